"""The entry point: finds the subcommands, and turns errors into one line."""

import importlib
import os
import pkgutil
import sys
import warnings
from importlib.metadata import version
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from rush_agents.cli import commands, console
from rush_agents.core.interrupts import sigterm_as_interrupt

_SECTIONS = {
    "Commands": ("train", "eval", "watch", "play", "advise", "review"),
    "Experiments and deals": ("sweep", "export", "deal", "solve"),
}


class _InSections(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """List the commands under `_SECTIONS`, and then all the others."""
        room = formatter.width - 6 - max(map(len, self.commands))
        left = {name: one.get_short_help_str(room) for name, one in self.commands.items()}
        for title, names in {**_SECTIONS, "Maintenance": tuple(left)}.items():
            with formatter.section(title):
                formatter.write_dl([(name, left.pop(name)) for name in names if name in left])


app = typer.Typer(
    cls=_InSections,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _module in pkgutil.iter_modules(commands.__path__):
    _home = importlib.import_module(f"{commands.__name__}.{_module.name}")
    app.command(_module.name)(getattr(_home, _module.name))


def _show_version(wanted: bool) -> None:
    if wanted:
        print(version("solitaire-rush"))
        raise typer.Exit


@app.callback()
def _rush(
    _: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version."),
    ] = False,
) -> None:
    """Train, score and watch agents that play Solitaire Rush."""


def main() -> None:
    """Run the command. Set RUSH_DEBUG=1 to see the traceback of an error."""
    console.announce_compiling()
    console.survive_encoding()
    warnings.showwarning = lambda message, *_, **__: console.note(f"warning: {message}")
    # No command shows a plot, and Matplotlib will not load under a backend that it does not know.
    os.environ.pop("MPLBACKEND", None)
    try:
        with sigterm_as_interrupt():
            try:
                app(prog_name="rush")
            finally:
                if sys.stdout:  # fail now, and not while Python ends, if it cannot be written
                    with console.writing_stdout():
                        sys.stdout.flush()
    except Exception as error:
        from rush_env.rules.errors import MissingExtraError, RushError

        if os.environ.get("RUSH_DEBUG") or not isinstance(
            error, RushError | MissingExtraError | OSError
        ):
            raise
        console.note(console.error_line(error))
        sys.exit(1)
