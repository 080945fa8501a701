"""The window of `render_mode="human"`."""

import time
import warnings

from rush_env.errors import RushError
from rush_env.render.motion import GLIDE_SECONDS, between
from rush_env.render.pixels import paint
from rush_env.render.scene import Scene
from rush_env.render.window import Window, has_screen


class LiveView:
    """Glides to each scene that it is given. With its window closed, or none, it draws no more."""

    def __init__(self, seconds_a_step: float) -> None:
        self.window: Window | None = None
        try:
            self.window = Window()
        except RushError as error:
            advice = 'render_mode="rgb_array" and "ansi" need none'
            warnings.warn(f"Nothing is drawn: {error}. {advice}.", stacklevel=2)
        self._seconds = seconds_a_step if has_screen() else 0.0
        self._shown: Scene | None = None

    def show(self, scene: Scene) -> None:
        window, before, start = self.window, self._shown or scene, time.monotonic()
        self._shown = scene
        while window and not window.closed:
            elapsed = time.monotonic() - start
            done = elapsed >= self._seconds or before == scene
            frame = scene if done else between(before, scene, elapsed / GLIDE_SECONDS)
            window.show(paint(frame, window.scale))
            list(window.events())
            if done:
                return
            window.tick()

    def close(self) -> None:
        if self.window:
            self.window.close()
