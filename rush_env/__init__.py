"""Solitaire Rush for Gymnasium. Importing this package registers the five environment ids.

The public names are those of `__init__.pyi`, each loaded on first use. Submodules are internal.
"""

import gymnasium
import lazy_loader

from rush_env.modes import MODES, env_id

__version__ = "0.1.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
# A star import must work without the `train` extra.
__all__.remove("RushVecEnv")

for _mode in MODES:
    gymnasium.register(
        env_id(_mode),
        entry_point="rush_env.envs.single:RushEnv",
        vector_entry_point="rush_env.envs.vector:RushVectorEnv",
        kwargs={"mode": _mode},
    )
