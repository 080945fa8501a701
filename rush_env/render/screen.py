"""What the two windows share: the table with a strip below it, and the loop that runs them."""

import contextlib
from typing import Protocol

from PIL import Image

from rush_env.render import art
from rush_env.render.layout import HEIGHT, WIDTH
from rush_env.render.motion import GLIDE_SECONDS, between
from rush_env.render.pixels import Canvas, paint_table
from rush_env.render.scene import Scene
from rush_env.render.window import Window, pygame

STRIP_HEIGHT = 48
STRIP_MIDDLE = HEIGHT + STRIP_HEIGHT / 2


class Activity(Protocol):
    def handle(self, event: pygame.Event, point: tuple[float, float]) -> None:
        """React to an event. `point` is where on the table a mouse event happened."""

    def frame(self, scale: float) -> Image.Image:
        """Catch up with the clock, and paint."""


def run_window(activity: Activity) -> None:
    """Show an activity until its window is closed."""
    with contextlib.closing(Window(HEIGHT + STRIP_HEIGHT)) as window:
        while not window.closed:
            window.show(activity.frame(window.scale))
            window.tick()
            for event in window.events():
                activity.handle(event, window.on_table(getattr(event, "pos", (0, 0))))


def table_with_strip(scene: Scene, scale: float) -> Canvas:
    canvas = paint_table(scene, scale, HEIGHT + STRIP_HEIGHT)
    canvas.fill((0, HEIGHT, WIDTH, STRIP_HEIGHT), art.BAR)
    return canvas


class Glide:
    """The way from one scene to another, begun at the time `start`."""

    def __init__(
        self, before: Scene, after: Scene, start: float, seconds: float = GLIDE_SECONDS
    ) -> None:
        self._before, self._after, self._start, self._seconds = before, after, start, seconds

    def at(self, now: float) -> Scene:
        return between(self._before, self._after, (now - self._start) / self._seconds)
