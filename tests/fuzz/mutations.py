"""Small random changes to bytes, to text, and to what JSON holds."""

import copy
import json
import re

ODD_VALUES = [
    *(None, True, False, 0, 1, -1, 2, 13, 52, 211, 255, 2**31, 2**63, -(2**63), 10**30),
    *(0.5, -0.0, 1e-9, 1e9, 1e308, float("nan"), float("inf")),
    *("", " ", "0", "none", "AS", "draw", "draw1", "queens-only", "cleared", "\0", "\ud800", "²"),
    *([], [[]], [0], ["AS"] * 60, {}, {"": None}, {"mode": "draw1"}, {"self": 1}),
]
ODD_WORDS = [
    *map(json.dumps, ODD_VALUES),
    *("9" * 5000, "[" * 2000, "nan", "inf", "1979-05-27", "٣", "²", "#", "\n", ":", "=", "-"),
    *("<AS>", "(KH)", "KS", "2C", "==>", "0:", "Talon:", '"', "'", "\ufeff", "\r", "\x1b["),
]
_WORD = re.compile(r"([\w<>().+-]+)")


def of_bytes(rng, data):
    start = rng.randrange(len(data) + 1)
    end = start + rng.choice([0, 1, 1, 2, 8, 100, len(data)])
    middle = rng.choice([b"", b"\0", b"\xff" * 8, rng.randbytes(1), data[start:end] * 2])
    return data[:start] + middle + data[end:]


def of_text(rng, text):
    """Change a word or a line. Swapping and moving words often gives another valid file."""
    pieces = _WORD.split(text) if rng.random() < 0.8 else ["", *re.split("(?<=\n)()", text)]
    if len(pieces) < 2:
        return text
    one, other = (rng.randrange(1, len(pieces), 2) for _ in range(2))
    match rng.randrange(6):
        case 0 | 1:
            pieces[one], pieces[other] = pieces[other], pieces[one]
        case 2:
            pieces[one], pieces[other] = "", f"{pieces[one]} {pieces[other]}"
        case 3:
            pieces[one] = rng.choice(["", pieces[other], pieces[one] * 2])
        case 4:
            pieces[one] = rng.choice(["{}", "<{}>", "({})"]).format(pieces[one].strip("<>()"))
        case 5:
            pieces[one] = rng.choice(ODD_WORDS)
    return "".join(pieces)


def of_value(rng, value):
    """Replace, drop or copy one part of nested lists and dicts."""
    if not isinstance(value, dict | list) or not value or rng.random() < 0.03:
        return copy.deepcopy(rng.choice(ODD_VALUES))
    keys = list(value) if isinstance(value, dict) else range(len(value))
    value, key = copy.copy(value), rng.choice(keys)
    match rng.randrange(10):
        case 0:
            del value[key]
        case 1:
            value[key] = value[rng.choice(keys)]
        case _:
            value[key] = of_value(rng, value[key])
    return value


def of_file(rng, data):
    """One to three changes, of the kinds that suit the file."""
    for _ in range(rng.choice([1, 1, 2, 3])):
        kind = rng.random()
        try:
            if kind < 0.5 and data.startswith(b"{"):
                data = json.dumps(of_value(rng, json.loads(data))).encode()
            elif kind < 0.85:
                data = of_text(rng, data.decode()).encode()
            else:
                data = of_bytes(rng, data)
        except (ValueError, RecursionError):  # no longer JSON, or never text
            data = of_bytes(rng, data)
    return data
