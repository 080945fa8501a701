"""A desktop window for frames."""

import os
import sys
from collections.abc import Iterator

from PIL import Image

from rush_env.errors import needs_extra
from rush_env.render.art import BAR
from rush_env.render.layout import HEIGHT, WIDTH

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
with needs_extra("play", "A window"):
    import pygame as pygame

FRAME_RATE = 60


def has_screen() -> bool:
    """Whether anybody would see a window. SDL falls back on an invisible one."""
    named = any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER")))
    if sys.platform == "linux" and not named:
        return False  # asking SDL would print Wayland's complaints
    try:
        pygame.display.init()
    except pygame.error:
        return False
    return pygame.display.get_driver() not in ("dummy", "offscreen")


class Window:
    """Shows images of the table, which are to be painted at its `scale` to stay sharp."""

    def __init__(self, height: int = HEIGHT) -> None:
        self._height = height
        self._clock = pygame.time.Clock()
        self.closed = False
        self._open()

    def _open(self) -> "pygame.Surface":
        pygame.display.init()
        zoom = 1.25 if pygame.display.get_desktop_sizes()[0][1] >= 1000 else 1
        pygame.display.set_caption("Solitaire Rush")
        return pygame.display.set_mode((WIDTH * zoom, self._height * zoom), pygame.RESIZABLE)

    @property
    def _surface(self) -> "pygame.Surface":
        # A process has one window, which another environment may have closed.
        return pygame.display.get_surface() or self._open()

    @property
    def scale(self) -> float:
        width, height = self._surface.get_size()
        return max(int(8 * min(width / WIDTH, height / self._height)), 2) / 8

    def _corner(self) -> tuple[int, int]:
        (width, height), scale = self._surface.get_size(), self.scale
        return round(width - WIDTH * scale) // 2, round(height - self._height * scale) // 2

    def on_table(self, position: tuple[int, int]) -> tuple[float, float]:
        """A mouse position in the layout's units."""
        left, top = self._corner()
        return (position[0] - left) / self.scale, (position[1] - top) / self.scale

    def show(self, image: Image.Image) -> None:
        surface = self._surface
        surface.fill(BAR)
        surface.blit(pygame.image.frombytes(image.tobytes(), image.size, "RGB"), self._corner())
        pygame.display.flip()

    def tick(self) -> None:
        """Wait until the next frame is due."""
        self._clock.tick(FRAME_RATE)

    def events(self) -> Iterator["pygame.Event"]:
        """What has happened. The close button and Escape set `closed`."""
        for event in pygame.event.get():
            if event.type == pygame.QUIT or (
                event.type == pygame.KEYDOWN and event.key == pygame.K_ESCAPE
            ):
                self.closed = True
                return
            yield event

    def close(self) -> None:
        self.closed = True
        pygame.display.quit()
