"""MaskablePPO with a leaner way to collect and keep experience. The update is the library's own."""

import contextlib
from collections.abc import Generator, Iterator
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBufferSamples
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import get_device

from rush_agents.network.policy import MoveScorerPolicy
from rush_agents.network.weights import VALUE_UNIT
from rush_agents.training.config import TrainConfig
from rush_agents.training.practice import Practice
from rush_env.errors import RushError
from rush_env.fronts.assist import spaces


class _Steps(RolloutBuffer):
    """Keeps each step's input as the policy took it. One step of all the games is a minibatch.

    So features are computed once and never copied, and no minibatch has a game twice.
    """

    def __init__(self, size: int, _: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(size, Box(0, 1, (1,)), *args, **kwargs)

    def reset(self) -> None:
        super().reset()
        self.inputs: list[tuple[Any, Any]] = []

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
def _without_denormals() -> Iterator[None]:
    """Unlikely moves have gradients so small that Intel's CPUs multiply them slowly."""
    flushed = not torch.tensor(1e-30).mul(1e-10).item()
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(flushed)


class Learner(MaskablePPO):
    """Call `deal`, then `collect` and `update` in turn."""

    def __init__(self, config: TrainConfig) -> None:
        self.is_scorer = config.network == "move-scorer"
        shape: dict[str, Any] = {"net_arch": [2 * config.width, config.width]}
        if self.is_scorer:
            shape = {"width": config.width, "reward_scale": 1 / VALUE_UNIT}
        super().__init__(
            MoveScorerPolicy if self.is_scorer else "MlpPolicy",
            None,  # type: ignore[arg-type]
            learning_rate=lambda remaining: config.learning_rate * remaining,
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
            _init_setup_model=False,
        )
        self.observation_space, self.action_space = (
            spaces.observation_space(),
            spaces.action_space(),
        )
        self.n_envs = config.games
        self._setup_model()
        self.set_logger(Logger(None, []))
        self.config = config
        if isinstance(self.policy, MoveScorerPolicy) and _has_fast_bfloat16(self.device):
            self.policy.hidden_dtype = torch.bfloat16

    def deal(self, seed: int) -> None:
        """Start new games, and new random numbers."""
        self.set_random_seed(seed)
        self.practice = Practice(self.config, seed)
        self._starts = np.ones(self.n_envs, np.bool_)
        self._input = self._observe_games()

    def _observe_games(self) -> tuple[Any, Any]:
        obs, masks = self.practice.observe()
        return obs if self.is_scorer else torch.tensor(obs, device=self.device), masks

    def collect(self) -> dict[str, int]:
        """Play a rollout. Returns how many games ended, their clears and their total score."""
        buffer: Any = self.rollout_buffer
        buffer.reset()
        blank = np.zeros((self.n_envs, 1), np.float32)
        totals = {"games": 0, "clears": 0, "score": 0}
        with torch.no_grad():
            for _ in range(self.n_steps):
                obs, masks = self._input
                chosen, values, log_probs = self.policy(obs, action_masks=masks)
                actions = chosen.cpu().numpy()
                played = self.practice.play(actions)
                rewards = (played.points + self.config.clear_bonus * played.cleared) / VALUE_UNIT
                buffer.add(blank, actions, rewards, self._starts, values, log_probs)
                buffer.inputs.append(self._input)
                self._starts, self._input = played.over, self._observe_games()
                totals["games"] += int(played.over.sum())
                totals["clears"] += int(played.cleared.sum())
                totals["score"] += int(played.scores[played.over].sum())
            buffer.compute_returns_and_advantage(
                self.policy.predict_values(self._input[0]), self._starts
            )
        return totals

    def update(self, remaining: float) -> dict[str, float]:
        """Learn from the last rollout with `remaining` of the budget left; return the losses."""
        self._current_progress_remaining = remaining
        self.ent_coef = self.config.entropy * remaining
        with _without_denormals():
            self.train()
        if not all(parameter.isfinite().all() for parameter in self.policy.parameters()):
            raise RushError("training diverged: start again with a lower learning_rate")
        return {name: float(value) for name, value in self.logger.name_to_value.items()}
