"""Flags that several commands share."""

import json
from typing import Annotated, Any

import typer

MODE_HELP = "draw3, draw1, any-card, queens-only or ace-in-the-hole."
Mode = Annotated[str, typer.Option(help=MODE_HELP)]
Modes = Annotated[str, typer.Option(help="A mode, several with commas, or all.")]
RuleOptions = Annotated[
    list[str] | None,
    typer.Option(
        "--option",
        "-o",
        metavar="NAME=VALUE",
        help="A rule option, such as undo_limit=0 or time_limit=none. Repeat it for more.",
    ),
]
Classic = Annotated[
    bool,
    typer.Option(
        "--classic", help="Classic Klondike: any shuffle, no undo, clock or reset penalty."
    ),
]
Trust = Annotated[
    bool, typer.Option("--trust", help="Open a saved model that holds pickled code, and run that.")
]
OwnMode = Annotated[
    str | None, typer.Option(help=f"{MODE_HELP}  [default: a trained agent's own, or draw3]")
]
Workers = Annotated[int | None, typer.Option(min=1, help="Local processes.  [default: one a core]")]
RayAddress = Annotated[
    str | None,
    typer.Option(
        "--ray", metavar="ADDRESS", help="Use this Ray cluster instead of local processes."
    ),
]


def mode_names(text: str) -> list[str]:
    """The modes that a `Modes` flag names."""
    from rush_env.rules.modes import MODES, get_mode

    names = MODES if text == "all" else text.split(",")
    return list(dict.fromkeys(get_mode(name.strip()).name for name in names))


def rule_options(pairs: list[str] | None, classic: bool = False) -> dict[str, Any]:
    """The keywords that `--option` and `--classic` stand for."""
    from rush_env import CLASSIC, RushError

    options: dict[str, Any] = dict(CLASSIC) if classic else {}
    for pair in pairs or ():
        name, equals, text = (part.strip() for part in pair.partition("="))
        if not equals:
            raise RushError(f"--option takes NAME=VALUE, not {pair!r}")
        try:
            value = None if text.lower() == "none" else json.loads(text.lower())
        except ValueError:
            value = text
        options[name.replace("-", "_")] = value
    return options
