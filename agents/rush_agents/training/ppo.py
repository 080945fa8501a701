"""The MaskablePPO model of a run: its games, and a leaner buffer for it."""

import collections
import contextlib
import math
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import Any

import numpy as np
import psutil
from gymnasium.spaces import Box

from rush_agents.network.agent import NetworkAgent
from rush_agents.network.inference import VALUE_UNIT, Tensors, owners_of
from rush_agents.network.kinds import KINDS
from rush_agents.network.weights import Weights
from rush_agents.training.config import TrainConfig
from rush_agents.training.log import COLUMNS, LogRow
from rush_agents.training.pool import training_deals
from rush_env.assist.layout import Choices
from rush_env.rules.errors import RushError, needs_extra
from rush_env.rules.options import MAX_SLOTS

with needs_extra("train", "training"):
    import torch
    from sb3_contrib import MaskablePPO
    from sb3_contrib.common.maskable import buffers
    from stable_baselines3.common.buffers import RolloutBuffer
    from stable_baselines3.common.callbacks import ConvertCallback
    from stable_baselines3.common.logger import Logger
    from stable_baselines3.common.utils import get_device
    from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn, VecEnvWrapper

    from rush_agents.network.policy import ScorerPolicy, policy_class, set_weights, tensors_of
    from rush_env import RushVecEnv

_UNLIKELY = 0.003
_STEP_BYTES = 2000  # about what is kept of each step, with any network


class TrainingEnv(VecEnvWrapper):
    """A run's games, with undo and then without, as one. Rewards are in units of `VALUE_UNIT`."""

    def __init__(self, config: TrainConfig) -> None:
        rules = KINDS[config.network].training_options(config.rules())
        keywords: dict[str, Any] = rules.as_dict() | {"mode": rules.mode, "flat_info": False}
        deals = "train" if config.deals is None else training_deals(config)
        keywords |= {"deals": deals, "deal_order": "random", "reward_scale": 1 / VALUE_UNIT}
        without_undo = int(config.games * config.no_undo_share)
        self._parts = [RushVecEnv(config.games - without_undo, **keywords)]
        if without_undo:
            keywords["undo_limit"] = 0
            self._parts.append(RushVecEnv(without_undo, **keywords))
        super().__init__(self._parts[0])
        self.num_envs, self._bonus = config.games, config.clear_bonus / VALUE_UNIT
        self._starts = 0, self.venv.num_envs
        self.totals = collections.Counter[str]()  # of the games that have ended

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        seeds = (None if seed is None else seed + start for start in self._starts)
        return [one for part in self._parts for one in part.seed(next(seeds))]

    def reset(self) -> Any:
        return np.concatenate([part.reset() for part in self._parts])

    def step_async(self, actions: np.ndarray) -> None:
        for part, start in zip(self._parts, self._starts, strict=False):
            part.step_async(actions[start : start + part.num_envs])

    def step_wait(self) -> VecEnvStepReturn:
        obs, rewards, dones, infos = self.venv.step_wait()
        for *arrays, more in (part.step_wait() for part in self._parts[1:]):
            pairs: Any = zip((obs, rewards, dones), arrays, strict=True)
            (obs, rewards, dones), infos = map(np.concatenate, pairs), infos + more
        for game in np.flatnonzero(dones):
            cleared, score = int(infos[game]["is_success"]), infos[game]["score"]
            rewards[game] += self._bonus * cleared
            self.totals.update(games=1, clears=cleared, score=score)
        return obs, rewards, dones, infos

    def env_method(self, method_name: str, *args: Any, **kwargs: Any) -> Any:
        results = [part.env_method(method_name, *args, **kwargs) for part in self._parts]
        return np.concatenate(results)


def _likely_moves(choices: Choices, probs: Any, taken: np.ndarray) -> tuple[Choices, np.ndarray]:
    """The moves that an update needs to score, and their share of each game's probability.

    A move that was not taken has a gradient in proportion to its probability. Four in ten soon
    have next to none.
    """
    tables, starts, moves, actions = choices
    owners = owners_of(np.diff(starts))
    chances = probs.cpu().numpy()[np.arange(len(owners)) - starts[owners], owners]
    [kept] = np.nonzero((chances > _UNLIKELY) | (actions == taken[owners]))
    likely = Choices(tables, np.searchsorted(kept, starts), moves[kept], actions[kept])
    return likely, np.bincount(owners[kept], chances[kept])


class _Steps(buffers.MaskableRolloutBuffer):
    """Keeps each step's input as the policy took it. One step of all the games is a minibatch.

    So features are unpacked once and never copied, and no minibatch has a game twice.
    """

    policy: Any

    def __init__(self, size: int, _: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(size, Box(0, 1, (1,)), *args, **kwargs)

    def reset(self) -> None:
        RolloutBuffer.reset(self)
        self.inputs: list[tuple[Any, Any]] = []

    def add(self, *args: Any, action_masks: Any = None) -> None:  # type: ignore[override]
        obs, actions, rewards, starts, values, log_probs = args
        if isinstance(self.policy, ScorerPolicy):
            choices, share = _likely_moves(*self.policy.latest, actions[:, 0])
            self.inputs.append((choices, None))
            log_probs = log_probs - self.to_torch(np.log(share))
        else:
            self.inputs.append((self.to_torch(obs), action_masks))
        no_obs = np.zeros((self.n_envs, 1))
        RolloutBuffer.add(self, no_obs, actions, rewards, starts, values, log_probs)

    def get(self, batch_size: int | None = None) -> Generator[Any, None, None]:
        columns = (self.actions, self.values, self.log_probs, self.advantages, self.returns)
        for step in np.random.permutation(self.buffer_size):
            obs, masks = self.inputs[step]
            rest: list[Any] = [*(self.to_torch(column[step]) for column in columns), masks]
            yield buffers.MaskableRolloutBufferSamples(obs, *rest)


def _checked_device(name: str) -> torch.device:
    try:
        torch.zeros(1, device=get_device(name) if name == "auto" else name).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).strip().splitlines()[0][:120]
        raise RushError(f"cannot train on device {name!r} ({cause}): try cpu or auto") from None
    return get_device(name)


def _check_memory(config: TrainConfig) -> None:
    needed, there = config.games * config.rollout * _STEP_BYTES, psutil.virtual_memory().total
    if needed > there:
        raise RushError(
            f"games={config.games} with rollout={config.rollout} needs about {needed / 1e9:,.0f} "
            f"GB of memory, and this machine has {there / 1e9:,.0f} GB: lower one of them"
        )


@contextlib.contextmanager
def torch_settings(threads: int) -> Iterator[None]:
    """Flush denormals too: unlikely moves have gradients that Intel's CPUs multiply slowly."""
    before, flushed = torch.get_num_threads(), not torch.tensor(1e-30).mul(1e-10).item()
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_num_threads(before)
        torch.set_flush_denormal(flushed)


def new_model(config: TrainConfig, remaining: Callable[[], float]) -> MaskablePPO:
    """`remaining()` is the share of the budget that is left, which may be one of time."""
    rules = KINDS[config.network].training_options(config.rules())
    _check_memory(config)
    policy, keywords = policy_class(config.network, config.width, rules)
    model = MaskablePPO(
        policy,
        TrainingEnv(config),
        learning_rate=lambda _: config.learning_rate * remaining(),
        n_steps=config.rollout,
        batch_size=config.games,
        n_epochs=config.epochs,
        gamma=config.gamma,
        gae_lambda=config.gae_lambda,
        ent_coef=config.entropy,
        rollout_buffer_class=_Steps,
        policy_kwargs={**keywords, "optimizer_kwargs": {"eps": 1e-5, "fused": True}},
        seed=config.seed,
        device=_checked_device(config.device),
    )
    model.set_logger(Logger(None, []))
    buffer: Any = model.rollout_buffer
    buffer.policy = model.policy
    # Where a CPU has bfloat16 instructions, they halve the time of an update.
    has_bfloat16 = getattr(torch.cpu, "get_capabilities", dict[str, bool])().get("avx512_bf16")
    if isinstance(model.policy, ScorerPolicy) and model.device.type == "cpu" and has_bfloat16:
        model.policy.hidden_dtype = torch.bfloat16
    return model


def update(model: MaskablePPO) -> None:
    """Play one rollout, and learn from it."""
    # An assisted observation marks its own spare slots, and fetching masks takes time.
    reads_slots = (
        isinstance(model.policy, ScorerPolicy) and model.policy.encoder.actions <= MAX_SLOTS
    )
    callback = ConvertCallback(None)
    model.learn(1, callback, reset_num_timesteps=False, use_masking=not reads_slots)
    callback.locals.clear()  # they hold the callback itself, so a step's arrays would linger


class PpoLearner:
    """MaskablePPO as a `Learner`."""

    _MOMENTS = ("step", "exp_avg", "exp_avg_sq")

    def __init__(self, config: TrainConfig) -> None:
        self._config, self._remaining = config, 1.0
        self.model: Any = new_model(config, lambda: self._remaining)

    def tensors(self) -> Tensors:
        return tensors_of(self.model.policy)

    def set_tensors(self, tensors: Tensors) -> None:
        set_weights(self.model.policy, tensors)

    def start_from(self, weights: Weights) -> None:
        """An explorer may start from a move scorer: its further inputs begin with no weight."""
        fresh, first = self.tensors(), {}
        for name, array in weights.tensors.items():
            missing = np.subtract(fresh[name].shape, array.shape)
            if missing.any() and weights.network == self._config.network:
                raise RushError(
                    f"{self._config.init} was trained on other spaces: "
                    "give the same options as it had"
                )
            first[name] = np.pad(array, [(0, more) for more in missing])
        self.set_tensors(first)

    def optimizer_state(self) -> Tensors:
        policy = self.model.policy
        return {
            f"{name}/{moment}": value.cpu().numpy()
            for name, parameter in policy.named_parameters()
            for moment, value in policy.optimizer.state.get(parameter, {}).items()
        }

    def set_optimizer_state(self, state: Tensors) -> None:
        policy, moments = self.model.policy, {}
        for index, (name, parameter) in enumerate(policy.named_parameters() if state else ()):
            moments[index] = {one: torch.tensor(state[f"{name}/{one}"]) for one in self._MOMENTS}
            shapes = [value.shape for value in moments[index].values()]
            if shapes != [(), parameter.shape, parameter.shape]:  # fused Adam checks none
                raise ValueError(f"the optimiser's state for {name} has the wrong shape")
        policy.optimizer.load_state_dict(policy.optimizer.state_dict() | {"state": moments})

    def start(self, seed: int) -> None:
        self.model.set_random_seed(seed)

    def update(self, remaining: float) -> int:
        self._remaining, self.model.ent_coef = remaining, self._config.entropy * remaining
        update(self.model)
        if not all(parameter.isfinite().all() for parameter in self.model.policy.parameters()):
            raise RushError("training diverged: start again with a lower learning_rate")
        return self._config.games * self._config.rollout

    def log_row(self) -> LogRow:
        totals = self.model.env.totals
        row = {"train/games": totals["games"]}
        if totals["games"]:
            row["train/clear_rate"] = totals["clears"] / totals["games"]
            row["train/mean_score"] = totals["score"] / totals["games"]
        totals.clear()
        for name, value in self.model.logger.name_to_value.items():
            if (column := name.replace("train/", "ppo/")) in COLUMNS and math.isfinite(value):
                row[column] = float(value)
        return row

    def weights(self, tensors: Tensors) -> Weights:
        config = self._config
        return Weights(
            config.network, config.width, config.rules(), tensors, config.clear_bonus, config.gamma
        )

    def agent(self, weights: Weights) -> NetworkAgent:
        kind = KINDS[weights.network]
        rules = kind.training_options(weights.options)
        return NetworkAgent(
            kind.network(weights.tensors, rules), rules.mode, rules.as_dict(), rules
        )
