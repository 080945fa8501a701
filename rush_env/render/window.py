"""Desktop windows for a live game and for a replay.

They leave each other, and the program's own pygame, alone.
"""

import collections
import contextlib
import os
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

from PIL import Image

from rush_env.game.replay import Replay
from rush_env.render import art
from rush_env.render.layout import HEIGHT, MARGIN, WIDTH
from rush_env.render.motion import GLIDE_SECONDS, OPENING_SECONDS, between, step_seconds
from rush_env.render.pixels import Canvas, paint
from rush_env.render.scene import Scene, scenes_of
from rush_env.rules.errors import RushError, needs_extra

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
        self._height, self.clock = height, pygame.time.Clock()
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
        surface.fill(art.BAR)
        surface.blit(pygame.image.frombytes(image.tobytes(), image.size, "RGB"), self._corner())
        self.native.flip()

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


WITH_STRIP, STRIP_MIDDLE = HEIGHT + 48, HEIGHT + 24  # a strip below the table holds the controls


class Activity(Protocol):
    def handle(self, event: pygame.Event, point: tuple[float, float]) -> None:
        """React to an event. `point` is where on the table a mouse event happened."""

    def frame(self, scale: float) -> Image.Image:
        """Catch up with the clock, and paint."""


def run_window(activity: Activity) -> None:
    """Show an activity until its window is closed."""
    with contextlib.closing(Window(WITH_STRIP)) as window:
        while not window.closed:
            window.show(activity.frame(window.scale))
            window.clock.tick(FRAME_RATE)
            for event in window.events():
                activity.handle(event, window.on_table(getattr(event, "pos", (0, 0))))


class Glide(NamedTuple):
    """The way from one scene to another, begun at the time `start`."""

    before: Scene
    after: Scene
    start: float
    seconds: float = GLIDE_SECONDS

    def at(self, now: float) -> Scene:
        return between(self.before, self.after, (now - self.start) / self.seconds)


class LiveView:
    """The window of `render_mode="human"`. It glides to each scene, for as long as it is open."""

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
            window.clock.tick(FRAME_RATE)

    def close(self) -> None:
        if self.window:
            self.window.close()


_KEYS = "Space: pause    ← →: step    − +: speed    Home, End    Esc: close"
_FASTER = {pygame.K_PLUS: 2, pygame.K_EQUALS: 2, pygame.K_KP_PLUS: 2}
_SLOWER = {pygame.K_MINUS: 0.5, pygame.K_KP_MINUS: 0.5}


class Playback:
    def __init__(
        self, replay: Replay, speed: float, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._steps, self._scenes, self._clock = replay.steps, list(scenes_of(replay)), clock
        self.step, self.speed, self.playing = 0, speed, True
        self._since = clock() + OPENING_SECONDS
        self._glide = Glide(self._scenes[0], self._scenes[0], clock())

    def handle(self, event: pygame.Event, point: tuple[float, float]) -> None:
        last, key = len(self._steps), event.key if event.type == pygame.KEYDOWN else 0
        clicked = event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT
        targets = {
            pygame.K_LEFT: self.step - 1,
            pygame.K_RIGHT: self.step + 1,
            pygame.K_HOME: 0,
            pygame.K_END: last,
        }
        if key in targets or (clicked and point[1] >= HEIGHT):
            self.playing = False
            self._go(targets.get(key, round(last * point[0] / WIDTH)), GLIDE_SECONDS)
        elif key == pygame.K_SPACE or clicked:
            self.playing = not self.playing or self.step == last
            self._go(0 if self.step == last else self.step, GLIDE_SECONDS)
        else:
            self.speed = min(max(self.speed * (_FASTER | _SLOWER).get(key, 1), 0.1), 100)

    def _go(self, step: int, seconds: float) -> None:
        step = min(max(step, 0), len(self._steps))
        before = self._scenes[self.step if abs(step - self.step) == 1 else step]
        self.step, self._since = step, self._clock()
        self._glide = Glide(before, self._scenes[step], self._since, seconds)

    def frame(self, scale: float) -> Image.Image:
        if self.playing and self.step < len(self._steps):
            seconds = step_seconds(self._steps[self.step]) / self.speed
            if self._clock() - self._since >= seconds:
                self._go(self.step + 1, min(GLIDE_SECONDS, 0.4 * seconds))
        canvas = Canvas(paint(self._glide.at(self._clock()), scale, WITH_STRIP), scale)
        canvas.fill((0, HEIGHT, WIDTH * self.step / max(len(self._steps), 1), 3), art.GOLD)
        canvas.write(_KEYS, MARGIN, STRIP_MIDDLE, 12, art.MUTED)
        state = f"{self.speed:.3g}×" if self.playing else "paused"
        place = f"{state}   {self.step} / {len(self._steps)}"
        canvas.write(place, WIDTH - MARGIN, STRIP_MIDDLE, 13, align="right")
        return canvas.image
