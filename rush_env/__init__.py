"""Solitaire Rush for Gymnasium. Importing this package registers the ten environment ids.

The public names are those of `__init__.pyi`, each loaded on first use. Submodules are internal.
"""

import gymnasium
import lazy_loader

from rush_env.rules.modes import MODES, env_id

__version__ = "0.4.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
# A star import must work without the `train` extra.
__all__ = [name for name in __all__ if name not in ("RushVecEnv", "RecordVecReplays")]

for _mode in MODES:
    for _aids in ({}, {"assisted": True}):
        gymnasium.register(
            env_id(_mode, **_aids),
            entry_point="rush_env.envs.single:RushEnv",
            vector_entry_point="rush_env.envs.vector:RushVectorEnv",
            kwargs={"mode": _mode, **_aids},
        )
