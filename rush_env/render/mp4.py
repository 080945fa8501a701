"""A replay as an MP4, piped to ffmpeg a frame at a time."""

import concurrent.futures
import contextlib
import subprocess
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from rush_env.errors import needs_extra
from rush_env.files import PathLike, replacing
from rush_env.render.layout import HEIGHT, WIDTH
from rush_env.render.motion import film
from rush_env.render.pixels import paint
from rush_env.replay import Replay

with needs_extra("video", "An MP4"):
    import imageio_ffmpeg

_RATE = 30
_SCALE = 1.5
_SETTINGS = (
    f"-y -v error -f rawvideo -pix_fmt rgb24 -s {WIDTH * _SCALE:.0f}x{HEIGHT * _SCALE:.0f} "
    f"-r {_RATE} -i - -c:v libx264 -pix_fmt yuv420p -preset veryfast -crf 20 "
    "-movflags +faststart -f mp4"
).split()


def write_mp4(
    replay: Replay, path: PathLike, speed: float, progress: Callable[[int, int], None]
) -> None:
    with replacing(path) as draft:
        draft.touch()  # an unwritable place fails here, with a plainer message than ffmpeg's
        if complaint := _encode(_frames(replay, speed, progress), draft):
            raise OSError(f"ffmpeg could not write {path}: {complaint}")


def _frames(replay: Replay, speed: float, progress: Callable[[int, int], None]) -> Iterator[bytes]:
    def frames_for(step: int, seconds: float) -> int:
        progress(step, len(replay.steps))
        return round(seconds * _RATE)

    due = 0.0
    for scene, seconds in film(replay, speed, frames_for):
        repeats = round(due + seconds * _RATE) - round(due)
        due += seconds * _RATE
        if repeats:
            yield from [paint(scene, _SCALE).tobytes()] * repeats


def _encode(frames: Iterable[bytes], file: Path) -> str:
    """Run ffmpeg, and return what went wrong. Its status alone may be 0 on a full disk."""
    command = [imageio_ffmpeg.get_ffmpeg_exe(), *_SETTINGS, str(file)]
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
