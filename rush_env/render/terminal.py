"""A replay in the terminal."""

import sys
import time

from rich.console import Console
from rich.live import Live
from rich.text import Text

from rush_env.files import printable
from rush_env.render.motion import step_seconds
from rush_env.render.scene import Scene, scenes_of
from rush_env.render.text import as_text, coloured
from rush_env.replay import Replay


def show_in_terminal(replay: Replay, speed: float) -> None:
    """Animate in place. A pipe gets every position at once."""
    console, scenes = Console(), scenes_of(replay)
    if not (sys.stdout.isatty() and console.is_interactive):
        print(*(printable(as_text(scene)) for scene in scenes), sep="\n", end="")
        return

    def frame(scene: Scene) -> Text:
        return Text.from_ansi(coloured(printable(as_text(scene))), no_wrap=True)

    with Live(frame(next(scenes)), console=console, auto_refresh=False) as live:
        for step, scene in zip(replay.steps, scenes, strict=True):
            time.sleep(step_seconds(step) / speed)
            live.update(frame(scene), refresh=True)
