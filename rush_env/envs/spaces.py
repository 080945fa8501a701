"""What all three environment classes declare."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete

from rush_env.engine.features import AT, COUNTS_SIZE, OBSERVATION_SIZE, SCALES
from rush_env.envs.steppers import Stepper
from rush_env.errors import unknown

RENDER_MODES = ("ansi", "rgb_array", "human")
RENDER_FPS = 4


def metadata() -> dict[str, Any]:
    return {"render_modes": list(RENDER_MODES), "render_fps": RENDER_FPS}


def observation_space(stepper: Stepper) -> "Box[Any]":
    if stepper.layout:
        return Box(*stepper.layout.bounds(), dtype=stepper.dtype.type)
    if stepper.dtype == np.float32:
        return Box(0.0, 1.0, (OBSERVATION_SIZE,), np.float32)
    high = np.full(COUNTS_SIZE, 255, np.uint8)
    high[:OBSERVATION_SIZE], high[AT.clock] = SCALES.clip(0, 255), 255
    return Box(np.zeros_like(high), high, dtype=np.uint8)


def batched(space: "Box[Any]", size: int) -> "Box[Any]":
    """`batch_space`, but with bounds that share one row: in full they outweigh the games."""
    batch = Box(0, 1, (size, *space.shape), space.low.dtype.type)
    for name in ("low", "high", "bounded_below", "bounded_above"):
        setattr(batch, name, np.broadcast_to(getattr(space, name), batch.shape))
    batch.low_repr, batch.high_repr = space.low_repr, space.high_repr
    return batch


def action_space(stepper: Stepper) -> "Discrete[Any]":
    return Discrete(stepper.actions)


def checked_render_mode(render_mode: str | None) -> str | None:
    if render_mode is not None and render_mode not in RENDER_MODES:
        raise unknown("render_mode", render_mode, RENDER_MODES)
    return render_mode
