"""A replay as a video, written a frame at a time: a GIF within a budget of bytes, or an MP4."""

import concurrent.futures
import contextlib
import functools
import math
import subprocess
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import GifImagePlugin, Image, ImageChops, ImageColor

from rush_env.game.replay import Replay
from rush_env.io.files import PathLike, replacing
from rush_env.render import art
from rush_env.render.layout import HEIGHT, WIDTH
from rush_env.render.motion import film
from rush_env.render.pixels import paint
from rush_env.render.scene import Scene
from rush_env.rules.errors import needs_extra

_BYTES, _FRAMES = 2_700_000, 1300  # what glides may bring a file up to
_MOST_BYTES = 2_850_000  # which leaves room under 3 MB for two whole frames
_STILL_BYTES = 2000  # held back for each step to come
_GLIDE_RATE = 25
_SHORTEST = 2  # hundredths of a second; browsers slow down anything quicker
_CLEAR = 127  # the palette's last entry lets the frame before show through

# Colours that meet at an edge, where smoothing blends them.
_BLENDS = (
    *((art.PAPER, ink) for ink in (art.RED, art.BLACK, art.BLUE, art.EDGE, art.GOLD, art.HAIR)),
    *((art.PEEKED, ink) for ink in (art.RED, art.BLACK, art.BLUE)),
    *((art.BAR, ink) for ink in (art.WHITE, art.MUTED, art.GOLD, art.LOSS)),
    *((art.FELT, ink) for ink in (art.FELT_MARK, art.EDGE, art.BAR)),
    (art.BLUE, art.LIGHT_BLUE),
    (art.SKIN, art.HAIR),
    (art.GOLD, art.RED),
)


@functools.cache
def _palette() -> Image.Image:
    ends = np.array([[ImageColor.getrgb(colour) for colour in pair] for pair in _BLENDS])
    ramps = np.linspace(ends[:, 0], ends[:, 1], 5).round().astype(np.uint8)
    image = Image.new("P", (1, 1))
    image.putpalette(np.unique(ramps.reshape(-1, 3), axis=0).tobytes())
    return image


def _indexed(image: Image.Image) -> Image.Image:
    return image.quantize(palette=_palette(), dither=Image.Dither.NONE)


class _GifStream:
    """Pillow's own writer keeps every frame until the last; this one keeps one."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._shown: Image.Image | None = None
        self._owed = 0.0
        self.size = self.frames = 0

    def add(self, scene: Scene, seconds: float, limit: float) -> None:
        """A frame that is too brief, or comes after `limit` bytes, gives its time to the next."""
        self._owed += 100 * seconds
        delay = round(self._owed)
        if delay < _SHORTEST or self.size > limit:
            return
        self._owed -= delay
        image = paint(scene)
        patch, corner = self._start(image) if self._shown is None else _patch(self._shown, image)
        settings = {"duration": 10 * min(delay, 65_535), "transparency": _CLEAR, "disposal": 1}
        chunks = GifImagePlugin.getdata(patch, corner, **settings)
        self.size += self._file.write(b"".join(chunks))
        # The list belongs to a class that only the cycle collector frees.
        chunks.clear()
        self._shown = image
        self.frames += 1

    def _start(self, image: Image.Image) -> tuple[Image.Image, tuple[int, int]]:
        first = _indexed(image)
        first.putpalette(bytes(_palette().getpalette() or ()).ljust(3 * (_CLEAR + 1), b"\0"))
        header, _ = GifImagePlugin.getheader(first, info={"loop": 0, "optimize": False})
        self.size += self._file.write(b"".join(header))
        return first, (0, 0)


def _patch(old: Image.Image, new: Image.Image) -> tuple[Image.Image, tuple[int, int]]:
    """The part of `new` that differs from `old`, and its corner."""
    box = ImageChops.difference(old, new).getbbox() or (0, 0, 1, 1)
    was, now = (np.asarray(_indexed(image.crop(box))) for image in (old, new))
    return Image.fromarray(np.where(was == now, np.uint8(_CLEAR), now)), box[:2]


def write_gif(
    replay: Replay, path: PathLike, speed: float, progress: Callable[[int, int], None]
) -> None:
    """The longer the game, the fewer frames each glide gets. In the end positions are skipped."""
    steps = steps_left = len(replay.steps)
    reserve = min(_STILL_BYTES, _BYTES / max(steps, 1))
    with replacing(path) as draft, draft.open("wb") as file:
        stream = _GifStream(file)

        def frames_for(step: int, seconds: float) -> int:
            nonlocal steps_left
            steps_left = steps - step
            progress(step, steps)
            frame_size = (stream.size + 90_000) / (stream.frames + 30)
            affordable = min((_BYTES - stream.size) / frame_size, _FRAMES - stream.frames)
            return max(min(int(affordable / steps_left) - 1, round(seconds * _GLIDE_RATE)), 0)

        frames = film(replay, speed, frames_for)
        frame = next(frames)
        for following in frames:
            stream.add(*frame, limit=_MOST_BYTES - reserve * steps_left)
            frame = following
        stream.add(*frame, limit=math.inf)
        file.write(b";")


_MP4_RATE = 30
_MP4_SCALE = 1.5
_MP4_SETTINGS = (
    f"-y -v error -f rawvideo -pix_fmt rgb24 -s {WIDTH * _MP4_SCALE:.0f}x{HEIGHT * _MP4_SCALE:.0f} "
    f"-r {_MP4_RATE} -i - -c:v libx264 -pix_fmt yuv420p -preset veryfast -crf 20 "
    "-movflags +faststart -f mp4"
).split()


def write_mp4(
    replay: Replay, path: PathLike, speed: float, progress: Callable[[int, int], None]
) -> None:
    with needs_extra("video", "An MP4"):
        from imageio_ffmpeg import get_ffmpeg_exe
    with replacing(path) as draft:
        draft.touch()  # an unwritable place fails here, with a plainer message than ffmpeg's
        if complaint := _encode(get_ffmpeg_exe(), _frames(replay, speed, progress), draft):
            raise OSError(f"ffmpeg could not write {path}: {complaint}")


def _frames(replay: Replay, speed: float, progress: Callable[[int, int], None]) -> Iterator[bytes]:
    def frames_for(step: int, seconds: float) -> int:
        progress(step, len(replay.steps))
        return round(seconds * _MP4_RATE)

    due = 0.0
    for scene, seconds in film(replay, speed, frames_for):
        repeats = round(due + seconds * _MP4_RATE) - round(due)
        due += seconds * _MP4_RATE
        if repeats:
            yield from [paint(scene, _MP4_SCALE).tobytes()] * repeats


def _encode(program: str, frames: Iterable[bytes], file: Path) -> str:
    """Run ffmpeg, and return what went wrong. Its status alone may be 0 on a full disk."""
    command = [program, *_MP4_SETTINGS, str(file)]
    with (
        contextlib.suppress(BrokenPipeError),  # ffmpeg has stopped, and says why below
        subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as ffmpeg,
        concurrent.futures.ThreadPoolExecutor(1) as reader,
    ):
        assert ffmpeg.stdin
        assert ffmpeg.stderr
        errors = reader.submit(ffmpeg.stderr.read)
        with ffmpeg.stdin as pipe:
            pipe.writelines(frames)
    said = errors.result().decode(errors="replace").splitlines()
    if said:
        return said[0].rpartition(": ")[2]
    return f"it stopped with status {ffmpeg.returncode}" if ffmpeg.returncode else ""
