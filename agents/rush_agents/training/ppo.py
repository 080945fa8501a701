"""The MaskablePPO model of a run, and a leaner buffer for it."""

import contextlib
from collections.abc import Callable, Generator, Iterator
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer, MaskableRolloutBufferSamples
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import get_device

from rush_agents.network.card_policy import CardPolicy
from rush_agents.network.kinds import CARDS, MLP
from rush_agents.network.policy import SlotPolicy
from rush_agents.network.scorer import ScorerPolicy
from rush_agents.network.weights import VALUE_UNIT
from rush_agents.training.config import TrainConfig
from rush_agents.training.environments import training_env
from rush_env.errors import RushError


class _Steps(MaskableRolloutBuffer):
    """Keeps each step's input as the policy took it. One step of all the games is a minibatch.

    So features are unpacked once and never copied, and no minibatch has a game twice.
    """

    policy: Any

    def __init__(self, size: int, _: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(size, Box(0, 1, (1,)), *args, **kwargs)

    def reset(self) -> None:
        RolloutBuffer.reset(self)
        self.inputs: list[tuple[Any, Any]] = []

    def add(self, *args: Any, action_masks: Any = None, **kwargs: Any) -> None:
        obs, *rest = args
        if isinstance(self.policy, ScorerPolicy):
            self.inputs.append((self.policy.latest_choices, None))
        else:
            self.inputs.append((self.to_torch(obs), action_masks))
        RolloutBuffer.add(self, np.zeros((self.n_envs, 1)), *rest, **kwargs)

    def get(self, batch_size: int | None = None) -> Generator[Any, None, None]:
        columns = (self.actions, self.values, self.log_probs, self.advantages, self.returns)
        for step in np.random.permutation(self.buffer_size):
            obs, masks = self.inputs[step]
            actions, values, log_probs, advantages, returns = (
                self.to_torch(column[step]) for column in columns
            )
            yield MaskableRolloutBufferSamples(
                obs, actions, values, log_probs, advantages, returns, masks
            )


def _checked_device(name: str) -> torch.device:
    if name == "auto":
        return get_device(name)
    try:
        torch.zeros(1, device=name).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).strip().splitlines()[0][:120]
        raise RushError(f"cannot train on device {name!r} ({cause}): try cpu or auto") from None
    return torch.device(name)


def _has_fast_bfloat16(device: torch.device) -> bool:
    """Whether this is a CPU with bfloat16 instructions, which halve the time of an update."""
    abilities: dict[str, Any] = getattr(torch.cpu, "get_capabilities", dict)()
    return device.type == "cpu" and bool(abilities.get("avx512_bf16"))


@contextlib.contextmanager
def without_denormals() -> Iterator[None]:
    """Unlikely moves have gradients so small that Intel's CPUs multiply them slowly."""
    flushed = not torch.tensor(1e-30).mul(1e-10).item()
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(flushed)


def new_model(config: TrainConfig, remaining: Callable[[], float]) -> MaskablePPO:
    """`remaining()` is the share of the budget that is left, which may be one of time."""
    shape: dict[str, Any] = {"width": config.width, "reward_scale": 1 / VALUE_UNIT}
    policy: Any = CardPolicy if config.network == CARDS else SlotPolicy
    if config.network == MLP:
        policy, shape = "MlpPolicy", {"net_arch": [2 * config.width, config.width]}
    model = MaskablePPO(
        policy,
        training_env(config),
        learning_rate=lambda _: config.learning_rate * remaining(),
        n_steps=config.rollout,
        batch_size=config.games,
        n_epochs=config.epochs,
        gamma=config.gamma,
        gae_lambda=config.gae_lambda,
        ent_coef=config.entropy,
        rollout_buffer_class=_Steps,
        policy_kwargs={**shape, "optimizer_kwargs": {"eps": 1e-5, "fused": True}},
        seed=config.seed,
        device=_checked_device(config.device),
    )
    model.set_logger(Logger(None, []))
    buffer: Any = model.rollout_buffer
    buffer.policy = model.policy
    if isinstance(model.policy, ScorerPolicy) and _has_fast_bfloat16(model.device):
        model.policy.hidden_dtype = torch.bfloat16
    return model
