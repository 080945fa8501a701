"""A replay as an MP4, piped to ffmpeg a frame at a time."""

import contextlib
from collections.abc import Callable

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
_SETTINGS = ["-preset", "veryfast", "-crf", "20", "-movflags", "+faststart"]


def write_mp4(
    replay: Replay, path: PathLike, speed: float, progress: Callable[[int, int], None]
) -> None:
    def frames_for(step: int, seconds: float) -> int:
        progress(step, len(replay.steps))
        return round(seconds * _RATE)

    size = round(WIDTH * _SCALE), round(HEIGHT * _SCALE)
    with replacing(path) as draft:
        draft.touch()  # an unwritable place fails here, with a plainer message than ffmpeg's
        pipe = imageio_ffmpeg.write_frames(
            str(draft), size, fps=_RATE, codec="libx264", quality=None, output_params=_SETTINGS
        )
        with contextlib.closing(pipe):
            pipe.send(None)
            due = 0.0
            for scene, seconds in film(replay, speed, frames_for):
                repeats = round(due + seconds * _RATE) - round(due)
                due += seconds * _RATE
                frame = paint(scene, _SCALE).tobytes() if repeats else b""
                for _ in range(repeats):
                    pipe.send(frame)
