"""Deal files of cards: each format, however it was saved, and what is wrong with a bad one."""

import contextlib
import json
import random
import re

import pytest

from cases import CASES
from rush_env import MODES, Deal, Game, RushError, read_deals
from rush_env.game.dealfiles.write import FORMATS, format_deals

SAMPLES = {
    "json": "deal-0.json",
    "pysol": "deal-0.pysol.txt",
    "solvitaire": "deal-0.solvitaire.json",
    "digits": "deal-0.digits.txt",
}
TEXTS = {format: (CASES / "formats" / name).read_text() for format, name in SAMPLES.items()}
JSON, PYSOL, SOLVITAIRE, DIGITS = TEXTS.values()
TABLE = (CASES / "inputs/printed-table.txt").read_text()
GROUPS = re.findall("...", DIGITS)
ZERO = Deal.from_number(0)
CARD = re.compile(r"\b(10|[A2-9TJQK])([CDHS])\b")
SYMBOLS = dict(zip("CDHS", ["♣", "♦\ufe0f", "♡", "♠"], strict=True))

HABITS = [
    str.upper,
    str.lower,
    lambda text: CARD.sub(lambda card: card[1].replace("T", "10") + card[2], text),
    lambda text: text.replace(" ", "\t") if "piles" not in text.lower() else text,
    lambda text: text.replace("\n", " \n\n"),
    lambda text: "My 3 hardest deals, 2024\n\n" + text,
    lambda text: "# deal: one of many\n" + text,
    str.rstrip,
]
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


@pytest.fixture
def read(tmp_path):
    def read(content, mode="draw3"):
        path = tmp_path / "deals.dat"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_deals(path, mode)

    return read


def written(deals, format):
    return "".join(format_deals(deals, format))


def with_keys(text, **keys):
    return json.dumps(json.loads(text) | keys)


@pytest.mark.parametrize("format", SAMPLES)
def test_deal_zero_is_read_and_written_as_the_samples_hold_it(format):
    assert read_deals(CASES / "formats" / SAMPLES[format]) == [ZERO]
    assert written([ZERO], format) == TEXTS[format]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("format", FORMATS)
def test_deals_round_trip_however_the_file_is_saved(read, format, mode):
    rng = random.Random(format + mode)
    for _ in range(12):
        deals = [Deal.from_number(rng.getrandbits(63), mode) for _ in range(rng.randint(1, 4))]
        text = written(deals, format)
        for habit in rng.sample(HABITS, rng.randint(0, 4)):
            text = habit(text)
        text = text.replace("\n", rng.choice(["\n", "\r\n", "\r"]))
        assert read(text.encode(rng.choice(ENCODINGS)), mode) == deals, text


@pytest.mark.parametrize(
    "text",
    [
        *(CARD.sub(lambda c: c[1] + SYMBOLS[c[2]], text) for text in (JSON, PYSOL, SOLVITAIRE)),
        *(PYSOL.replace(" ", separator) for separator in (",", ", ", ";", " | ", "\xa0")),
        re.sub("[<>]", "", PYSOL),
        re.sub(r"(\S+) ?", r'"\1",', PYSOL) + ",,,\n",
        "Foundations: H-0 C-0 D-0 S-0\n" + re.sub(r"\n(?=.)", "\n: ", PYSOL),
        PYSOL.replace("Talon:", "Stock").replace("\n8S", "\nTableau:\nColumn 1: 8S # easy"),
        "\n".join([*PYSOL.splitlines()[1:], PYSOL.splitlines()[0]]),
        "Stock of the day\nAs dealt\n" + PYSOL + "Good luck!\n",
        Game(0).to_text(),
        json.dumps(json.loads(JSON), indent=2),
        f"\x1b[32m{PYSOL}\x1b[0m",
        JSON.replace('["', "[“").replace('"]', "”]"),
        f'{{"name": "x", "deals": [{JSON}]}}',
        with_keys(JSON, stock=" ".join(ZERO.stock), waste=[], version=1),
        with_keys(SOLVITAIRE, waste=[], foundations=[[], [], [], []], foundation=[]),
        SOLVITAIRE.replace('"A', '"1').replace('"J', '"11').replace('"K', '"13'),
        *(separator.join(GROUPS) for separator in (" ", ",", "\n")),
        ";".join(group.lstrip("0") for group in GROUPS),
        DIGITS[:80] + "\n" + DIGITS[80:],
        f'id,cards\n7,"{DIGITS.strip()}"\n',
    ],
    ids=lambda text: None,
)
def test_other_spellings_give_the_same_deal(read, text):
    assert read(text) == [ZERO]


def test_a_number_is_kept_only_with_its_own_cards(read):
    numbers = [0, 1, "0", -1]
    deals = read("\n".join(with_keys(JSON, number=number) for number in numbers))
    assert [(deal, deal.number) for deal in deals] == [(ZERO, 0), *[(ZERO, None)] * 3]


def test_aces_may_stand_on_the_foundations_of_their_mode(read):
    deal = Deal.from_number(0, "ace-in-the-hole")
    text = with_keys(written([deal], "solvitaire"), foundations=["AC", "AD", "1H", "AS"])
    assert read(text, "ace-in-the-hole") == [deal]
    assert read(Game(deal, "ace-in-the-hole").to_text(), "ace-in-the-hole") == [deal]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (JSON.replace("9C", "8S"), r"8S appears twice \(column 1, card 1 and column 2, card 2\)"),
        (JSON.replace(', "TH"', ""), "line 1: TH is missing"),
        (JSON.replace('"JH", ', ""), "column 2 holds 9C, but .* 2 cards, not 1"),
        (JSON.replace("9C", "1C"), "column 2, card 2: '1C' is not a card"),
        (JSON.replace('"9C"', "null"), "column 2, card 2: None is not a card"),
        (JSON + JSON.replace("QH", "QS"), "deal 2, line 2: QS appears twice.*QH is missing"),
        (JSON.replace("stock", "stok"), "needs a 'stock'"),
        (JSON.replace("columns", "cols"), "needs 'columns' .* has 'cols', 'stock'"),
        (JSON.replace("{", '{"Stock": [], '), "'stock' twice"),
        (JSON[:100], "line 1: .*cut short"),
        (str(json.loads(JSON)), "line 1: not JSON at character 2"),
        (f"[{JSON},]", "not JSON at character"),
        (f"[{JSON},", "cut short"),
        (with_keys(JSON, version=2), "version 1"),
        (with_keys(JSON, waste=["QH"]), "QH is on the waste: .* mid-game"),
        (with_keys(SOLVITAIRE, foundations=[["AC"], []]), "AC is on a foundation.* mid-game"),
        (SOLVITAIRE.replace("2d", "2D"), r"2D \(column 3, card 2\) is face up"),
        (SOLVITAIRE.replace("10H", "14H"), "stock, card 1: '14H' is not a card"),
        (SOLVITAIRE.replace("10H", "KC"), r"stock, card 1 and the stock, card 2\)"),
        (PYSOL.replace("<2D>", "2D"), r"2D \(column 3, card 2\) is face up: .* mid-game"),
        (PYSOL.replace("8S", "8X"), "column 1, card 1: '8X' is not a card"),
        (PYSOL.replace("8S\n", ""), "7 columns, not 6"),
        (PYSOL + "\n" + PYSOL.replace(" 9C", ""), "deal 2, line 10: column 2 holds JH"),
        (PYSOL.partition("\n")[2], "no 'Talon:' line"),
        ("Foundations: H-2 C-0\n" + PYSOL, "line 1: 2H is on a foundation"),
        (PYSOL + "Waste: QH", "line 9: QH is on the waste"),
        (DIGITS[1:], "155 digits, where .* 156"),
        (DIGITS[:-4], "TH is missing"),
        (DIGITS + "145" + DIGITS[3:], "deal 2, line 2: group 1: '145' is not a card"),
        (DIGITS.replace("084113", "0841l3"), "group 2: '1l3' is not a card"),
        (" ".join(["113", *GROUPS[1:]]), "JH appears twice"),
        ("", "no deals found"),
        ("[]", "no deals found"),
        ("Dear diary,\nnothing today.", "no deals found"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not a text file"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_file_is_refused_with_the_place_and_the_card(read, text, message):
    with pytest.raises(RushError, match=r"deals\.dat: .*" + message):
        read(text)


@pytest.mark.parametrize(
    "text", [TABLE, TABLE.partition("Columns")[2], "1st try\n", '["a", "list"]', "[[tool]]"]
)
def test_a_file_in_no_known_format_is_told_the_formats(read, text):
    with pytest.raises(RushError, match=r"deals\.dat: no deal could be read as JSON .*PySolFC"):
        read(text)


def test_a_fault_in_a_format_that_is_certain_stands_alone(read):
    with pytest.raises(RushError, match=r"deals\.dat: line 1: TH is missing$"):
        read(PYSOL.replace(" TH", ""))


def test_windows_1252_loses_no_deal(read):
    assert read(f"Données – très dures\n{PYSOL}# déjà vu".encode("cp1252")) == [ZERO]


@pytest.mark.parametrize("format", ["json", "solvitaire"])
def test_several_deals_are_one_json_value(format):
    assert len(json.loads(written([ZERO, Deal.from_number(1)], format))) == 2


@pytest.mark.parametrize("format", SAMPLES)
@pytest.mark.parametrize("mode", ["queens-only", "ace-in-the-hole"])
def test_a_deal_of_another_mode_is_refused(read, format, mode):
    with pytest.raises(RushError, match=f"a deal of mode {mode}, not draw3"):
        read(written([Deal.from_number(n, mode) for n in range(2)], format))
    with pytest.raises(RushError, match=rf"[AK][CDHS] \(.*\) is not dealt in mode {mode}"):
        read(TEXTS[format], mode)


@pytest.mark.parametrize("format", SAMPLES)
def test_a_slip_of_the_keys_gives_the_same_deals_or_an_error(read, format):
    rng, deals = random.Random(format), [ZERO, Deal.from_number(1)]
    text, refused = written(deals, format), 300
    for _ in range(300):
        at = rng.randrange(len(text))
        slip = rng.choice(["", *'1 ,"<[]{}\nKHx'])
        with contextlib.suppress(RushError):
            assert read(text[:at] + slip + text[at + rng.randint(0, 1) :]) == deals, (at, slip)
            refused -= 1
    assert 100 < refused < 300
