"""Wrappers that change what an agent is shown: the mask in the observation, or no memory."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.utils import RecordConstructorArgs
from gymnasium.vector import VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space
from numpy.typing import DTypeLike

from rush_env.assist.candidates import candidate_mask
from rush_env.envs.base import BaseEnv
from rush_env.envs.batch import Info
from rush_env.rules.errors import RushError
from rush_env.rules.modes import get_mode
from rush_env.rules.observation import CARD, CARD_WIDTH, ObservationView


class _Showing:
    """Passes what `env` returns through `_shown`, which may change the mask in `info` too."""

    env: Any
    _shown: Any

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[Any, Info]:
        """Reset `env` with `seed` and `options`."""
        obs, info = self.env.reset(seed=seed, options=options)
        return self._shown(obs, info), info

    def step(self, action: Any) -> tuple[Any, Any, Any, Any, Info]:
        """Play `action` in `env`."""
        obs, reward, terminated, truncated, info = self.env.step(action)
        return self._shown(obs, info), reward, terminated, truncated, info


class MaskInObservation(_Showing, gym.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """Makes the observation of `env`, a single or a vector environment, a dict with the mask.

    | library | `obs_key` | `mask_key` | `mask_dtype` |
    |---|---|---|---|
    | RLlib (the defaults) | "observations" | "action_mask" | "float32" |
    | TorchRL | "observation" | "action_mask" | "bool" |
    | Tianshou | "obs" | "mask" | "bool" |

    With `candidates`, the mask of the unassisted game is narrowed by `candidate_mask`: in the
    observation, in `info` and in `action_masks()`. Results are then in the assisted track.
    """

    def __new__(cls, env: Any = None, *args: Any, **kwargs: Any) -> Any:
        if isinstance(env, VectorEnv):
            return _Vectorised(env, cls(_OneOfMany(env), *args, **kwargs))
        return super().__new__(cls)

    def __init__(
        self,
        env: gym.Env[Any, Any],
        obs_key: str = "observations",
        mask_key: str = "action_mask",
        mask_dtype: DTypeLike = "float32",
        candidates: bool = False,
    ) -> None:
        if not isinstance(env, gym.Env):
            raise RushError(
                f"MaskInObservation wraps a Gymnasium environment, not {type(env).__name__}: "
                "MaskablePPO finds the masks of a RushVecEnv by itself"
            )
        if obs_key == mask_key:
            raise RushError(f"obs_key and mask_key must differ, and both are {obs_key!r}")
        self.candidates = candidates = bool(candidates)
        if candidates and has_no_memory(env):
            raise RushError("candidates are chosen by cards that NoMemory hides: drop one of them")
        dtype: Any = np.dtype(mask_dtype).name
        RecordConstructorArgs.__init__(
            self, obs_key=obs_key, mask_key=mask_key, mask_dtype=dtype, candidates=candidates
        )
        gym.Wrapper.__init__(self, env)
        masks = gym.spaces.Box(0, 1, (env.action_space.n,), dtype)  # type: ignore[attr-defined]
        self.observation_space = gym.spaces.Dict({obs_key: env.observation_space, mask_key: masks})
        self._form, self._narrowed = (obs_key, mask_key, dtype), np.zeros(0, np.bool_)

    def _shown(self, obs: Any, info: Info) -> Any:
        if self.candidates:
            info["action_mask"] = candidate_mask(obs, info["action_mask"])
            self._narrowed = info["action_mask"] != 0
        obs_key, mask_key, dtype = self._form
        return {obs_key: obs, mask_key: np.array(info["action_mask"], dtype)}

    def action_masks(self) -> Any:
        """The mask that is in the observation. MaskablePPO calls this."""
        if self._narrowed.size:
            return self._narrowed.copy()
        return self.env.get_wrapper_attr("action_masks")()


class NoMemory(_Showing, gym.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """Shows only the cards that lie face up now in `env`, a single or a vector environment.

    Those are the foundations, the face-up cards of the columns, and the top of the waste: as many
    cards as one draw turns. Any other card looks as if it had never been seen.
    """

    def __new__(cls, env: Any = None) -> Any:
        if isinstance(env, VectorEnv):
            return _Vectorised(env, cls(_OneOfMany(env)))
        return super().__new__(cls)

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        game = env.unwrapped if isinstance(env, gym.Env) else None
        if not isinstance(game, BaseEnv):
            raise RushError(
                "NoMemory wraps a Solitaire Rush game or its native vector environment, "
                f"not {type(game or env).__name__}: wrap each single game instead"
            )
        for name in ("assisted", "stock_moves"):
            if getattr(game.options, name):
                raise RushError(f"with {name}=True the mask gives away cards that NoMemory hides")
        if env.observation_space != game.batch.stepper.observation_space():
            raise RushError("NoMemory needs the game's observation: put it inside other wrappers")
        RecordConstructorArgs.__init__(self)
        gym.Wrapper.__init__(self, env)
        self._draw = get_mode(game.options.mode).draw

    def _shown(self, obs: Any, info: Info) -> Any:
        shown, cover = np.array(obs), ObservationView(obs).count("cover")
        cards = shown[..., : 52 * CARD_WIDTH].reshape(*cover.shape, CARD_WIDTH)
        buried = (cards[..., CARD.waste] > 0) & (cover >= self._draw)
        cards[buried | cards[..., [CARD.face_down, CARD.stock]].any(-1)] = 0
        cards[cover > 0, CARD.reachable] = 0  # it would tell whether the stock has been seen
        return shown


def has_no_memory(env: Any) -> bool:
    if isinstance(env.single if isinstance(env, _Vectorised) else env, NoMemory):
        return True
    return isinstance(env, gym.Wrapper | VectorWrapper | _OneOfMany) and has_no_memory(env.env)


class _OneOfMany(gym.Env[Any, Any]):
    """Stands for one game of a vector environment, for a wrapper to be made around."""

    def __init__(self, env: Any) -> None:
        self.env, self.observation_space = env, env.single_observation_space
        self.action_space = env.single_action_space

    @property
    def unwrapped(self) -> Any:
        return self.env.unwrapped


class _Vectorised(_Showing, VectorWrapper):
    """Shows all the games of `env` as the wrapper `single` shows one."""

    def __init__(self, env: VectorEnv[Any, Any, Any], single: Any) -> None:
        VectorWrapper.__init__(self, env)
        self.single, self.single_observation_space = single, single.observation_space
        self.observation_space = batch_space(single.observation_space, self.num_envs)
        self._masks: Any = np.zeros(1, np.int8)

    def _shown(self, obs: Any, info: Info) -> Any:
        show = self.single._shown  # noqa: SLF001
        for game in np.flatnonzero(info.get("_final_obs", ())):
            last = {"action_mask": info["final_info"]["action_mask"][game]}
            info["final_obs"][game] = show(info["final_obs"][game], last)
            info["final_info"]["action_mask"][game] = last["action_mask"]
        given = info["_action_mask"][:, None]  # after a reset of some games, only theirs
        whole = {"action_mask": np.where(given, info["action_mask"], self._masks)}
        obs, self._masks = show(obs, whole), whole["action_mask"]
        info["action_mask"] = self._masks * given
        return obs

    def action_masks(self) -> Any:
        return self._masks != 0
