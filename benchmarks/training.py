"""Training steps a second at the defaults of `rush train`, and where a step's time goes.

A step is a move that the network chose; the forced moves after it count as the environment's work.
The time is wall time, after some updates have made the games as long as they are in most of a run.
Validation and checkpoints are left out.
"""

import collections
import contextlib
import time
from collections.abc import Iterator
from typing import Any
from unittest import mock

import torch

from rush_agents import TrainConfig
from rush_agents.training.ppo import Learner

WARM_UP, TIMED = 20, 20  # updates


@contextlib.contextmanager
def _timing(owner: Any, method: str, seconds: dict[str, float], part: str) -> Iterator[None]:
    original = getattr(owner, method)

    def timed(*args: Any, **kwargs: Any) -> Any:
        start = time.perf_counter()
        result = original(*args, **kwargs)
        seconds[part] += time.perf_counter() - start
        return result

    with mock.patch.object(owner, method, timed):
        yield


def _train(learner: Learner, updates: int) -> float:
    start = time.perf_counter()
    for _ in range(updates):
        learner.collect()
        learner.update(remaining=1)
    return time.perf_counter() - start


def measure() -> dict[str, float]:
    """Steps a second, and microseconds a step for each part."""
    config = TrainConfig(out="unused")
    torch.set_num_threads(config.threads)
    learner, steps = Learner(config), TIMED * config.games * config.rollout
    learner.deal(seed=0)
    _train(learner, WARM_UP)
    seconds: dict[str, float] = collections.defaultdict(float)
    with contextlib.ExitStack() as stack:
        for owner, method, part in (
            (learner.practice, "play", "environment"),
            (learner.practice, "observe", "policy: features"),
            (learner.policy, "forward", "policy: network"),
            (learner.policy, "predict_values", "policy: network"),
            (learner.policy, "evaluate_actions", "policy: network"),
            (torch.Tensor, "backward", "policy: network"),
        ):
            stack.enter_context(_timing(owner, method, seconds, part))
        total = _train(learner, TIMED)
    seconds["library: buffer, loss, optimiser"] = total - sum(seconds.values())
    parts = {f"{part}, µs a step": 1e6 * spent / steps for part, spent in seconds.items()}
    torch.set_num_threads(2)
    two_threads = steps / _train(learner, TIMED)
    return {"steps a second": steps / total, **parts, "steps a second, threads=2": two_threads}
