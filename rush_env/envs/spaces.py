"""What all three environment classes declare."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete

from rush_env.engine.features import OBSERVATION_SIZE
from rush_env.errors import unknown
from rush_env.moves import NUM_ACTIONS

RENDER_MODES = ("ansi", "rgb_array", "human")
RENDER_FPS = 4


def metadata() -> dict[str, Any]:
    return {"render_modes": list(RENDER_MODES), "render_fps": RENDER_FPS}


def observation_space() -> "Box[Any]":
    return Box(0.0, 1.0, (OBSERVATION_SIZE,), np.float32)


def batched(space: "Box[Any]", size: int) -> "Box[Any]":
    """`batch_space`, but with bounds that share one row: in full they outweigh the games."""
    batch = Box(0.0, 1.0, (size, *space.shape), np.float32)
    for name in ("low", "high", "bounded_below", "bounded_above"):
        setattr(batch, name, np.broadcast_to(getattr(space, name), batch.shape))
    return batch


def action_space() -> "Discrete[Any]":
    return Discrete(NUM_ACTIONS)


def checked_render_mode(render_mode: str | None) -> str | None:
    if render_mode is not None and render_mode not in RENDER_MODES:
        raise unknown("render_mode", render_mode, RENDER_MODES)
    return render_mode
