"""Cards on their way from one scene to the next, and the pace of a replay."""

from collections.abc import Callable, Iterator

from rush_env.game.replay import Replay, Step
from rush_env.render.layout import READABLE, Sprite
from rush_env.render.scene import Scene, scenes_of
from rush_env.rules.moves import DRAW

DEFAULT_SPEED = 2.5  # game seconds shown in a second
GLIDE_SECONDS = 0.2
OPENING_SECONDS, CLOSING_SECONDS = 1.0, 3.0
_LONGEST_PAUSE = 30.0


def between(before: Scene, after: Scene, share: float) -> Scene:
    """The table a `share` of the way through a move. The bar changes when the cards land."""
    if share >= 1:
        return after
    eased = share * share * (3 - 2 * share)
    starts = {sprite.card: sprite for sprite in before.sprites}
    # Cards that change piles fly above the others, and are no part of any pile until they land.
    ends = sorted(after.sprites, key=lambda end: starts[end.card].pile != end.pile)
    return before._replace(sprites=tuple(_part_way(starts[end.card], end, eased) for end in ends))


def _part_way(start: Sprite, end: Sprite, share: float) -> Sprite:
    if start == end:
        return end
    turns = (start.side == "face") != (end.side == "face")
    turns |= (start.side in READABLE) != (end.side in READABLE)
    return (start if share < 0.5 else end)._replace(
        pile=end.pile if start.pile == end.pile else -1,
        x=start.x + (end.x - start.x) * share,
        y=start.y + (end.y - start.y) * share,
        width=max(abs(1 - 2 * share), 0.25) if turns else 1,
        tight=start.tight and end.tight,
    )


def step_seconds(step: Step) -> float:
    """How long a step is shown at speed 1: the time that a person took, or a steady pace."""
    if step.seconds is not None:
        return min(max(step.seconds, 0.2), _LONGEST_PAUSE)
    return 1.0 if step.move < DRAW and not step.misclick else 0.5


def film(
    replay: Replay, speed: float, frames_for: Callable[[int, float], int]
) -> Iterator[tuple[Scene, float]]:
    """Each frame of a replay, with the seconds that it stays.

    `frames_for(step, seconds)` says how many frames to spend on that step's glide.
    """
    scenes = scenes_of(replay)
    before, pause = next(scenes), OPENING_SECONDS
    for index, (step, after) in enumerate(zip(replay.steps, scenes, strict=True)):
        seconds = step_seconds(step) / speed
        glide = min(GLIDE_SECONDS, 0.6 * seconds)
        count = frames_for(index, glide) if before.sprites != after.sprites else 0
        yield before, pause + seconds - (glide if count else 0)
        for frame in range(1, count + 1):
            yield between(before, after, frame / (count + 1)), glide / count
        before, pause = after, 0
    yield before, CLOSING_SECONDS
