"""Desktop windows for frames, which leave each other and the program's own pygame alone."""

import collections
import os
import sys
from collections.abc import Iterator

from PIL import Image

from rush_env.errors import RushError, needs_extra
from rush_env.render.art import BAR
from rush_env.render.layout import HEIGHT, WIDTH

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
with needs_extra("play", "A window"):
    import pygame as pygame

FRAME_RATE = 60
NO_DISPLAY = "there is no display to open a window on"
_NO_HANDLERS = "SDL_NO_SIGNAL_HANDLERS"
_open_windows: list["Window"] = []


def _start_display() -> None:
    """Start SDL's video, or raise. Left to itself, SDL would turn SIGTERM into an event."""
    named = any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER")))
    if sys.platform == "linux" and not named:
        raise RushError(NO_DISPLAY)  # asking SDL would print Wayland's complaints
    was_set = _NO_HANDLERS in os.environ
    os.environ.setdefault(_NO_HANDLERS, "1")
    try:
        pygame.display.init()
    except pygame.error as error:
        raise RushError(f"{NO_DISPLAY} ({error})") from None
    finally:
        if not was_set:
            del os.environ[_NO_HANDLERS]
    if _is_invisible() and not os.environ.get("SDL_VIDEODRIVER"):
        raise RushError(NO_DISPLAY)


def _is_invisible() -> bool:
    return pygame.display.get_driver() in ("dummy", "offscreen")


def has_screen() -> bool:
    """Whether anybody would see a window."""
    try:
        _start_display()
    except RushError:
        return False
    return not _is_invisible()


def _hand_out_events() -> None:
    """A process has one queue. Each window gets its own events, and the program keeps the rest."""
    program_uses_pygame = pygame.get_init() or pygame.display.get_surface() is not None
    for event in pygame.event.get():
        owners = [one for one in _open_windows if one.native is getattr(event, "window", None)]
        if not owners and program_uses_pygame:
            pygame.event.post(event)
            continue
        for window in owners or _open_windows:
            window.inbox.append(event)


class Window:
    """Shows images of the table, which are to be painted at its `scale` to stay sharp."""

    def __init__(self, height: int = HEIGHT) -> None:
        _start_display()
        self._height, self._clock = height, pygame.time.Clock()
        zoom = 1.25 if pygame.display.get_desktop_sizes()[0][1] >= 1000 else 1
        size = round(WIDTH * zoom), round(height * zoom)
        self.native = pygame.Window("Solitaire Rush", size, resizable=True)
        self.inbox: collections.deque[pygame.Event] = collections.deque(maxlen=1024)
        _open_windows.append(self)

    @property
    def closed(self) -> bool:
        if self in _open_windows:
            try:
                self.native.get_surface()
            except pygame.error:  # the program has shut pygame down, and every window with it
                _open_windows.remove(self)
        return self not in _open_windows

    @property
    def scale(self) -> float:
        width, height = self.native.size
        return max(int(8 * min(width / WIDTH, height / self._height)), 2) / 8

    def _corner(self) -> tuple[int, int]:
        (width, height), scale = self.native.size, self.scale
        return round(width - WIDTH * scale) // 2, round(height - self._height * scale) // 2

    def on_table(self, position: tuple[int, int]) -> tuple[float, float]:
        """A mouse position in the layout's units."""
        left, top = self._corner()
        return (position[0] - left) / self.scale, (position[1] - top) / self.scale

    def show(self, image: Image.Image) -> None:
        surface = self.native.get_surface()
        surface.fill(BAR)
        surface.blit(pygame.image.frombytes(image.tobytes(), image.size, "RGB"), self._corner())
        self.native.flip()

    def tick(self) -> None:
        """Wait until the next frame is due."""
        self._clock.tick(FRAME_RATE)

    def events(self) -> Iterator["pygame.Event"]:
        """What has happened in this window. Its close button and Escape close it."""
        _hand_out_events()
        while self.inbox and not self.closed:
            event = self.inbox.popleft()
            is_escape = event.type == pygame.KEYDOWN and event.key == pygame.K_ESCAPE
            if is_escape or event.type in (pygame.QUIT, pygame.WINDOWCLOSE):
                self.close()
            else:
                yield event

    def close(self) -> None:
        """Close this window alone. Pygame stays running, as the program may be using it."""
        if not self.closed:
            self.native.destroy()
            _open_windows.remove(self)
            _hand_out_events()  # or the QUIT that follows a last window would close the next one
