"""`rush compile`."""

import os
import tempfile
import time
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

import typer

_MOST_WORKERS = 4  # more would mostly compile the same kernels side by side


def compile(
    parts: Annotated[
        list[str] | None,
        typer.Argument(
            help="game, assisted, all-features, solver or shipped agents. All by default."
        ),
    ] = None,
) -> None:
    """Compile the kernels now, on every core, so that no later command waits."""
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    from rush_agents.core.shipped import SHIPPED
    from rush_env.engine.jit import CACHE, hooks
    from rush_env.rules.errors import RushError, unknown

    uses = _USES | {name: partial(_use_agent, name) for name in SHIPPED}
    for name in parts or ():
        if name not in uses:
            raise unknown("part", name, uses)
    if hooks is None:
        raise RushError("nothing compiled could be kept with this version of Numba")
    try:
        tempfile.TemporaryFile(dir=CACHE).close()
    except OSError:
        raise RushError(f"cannot write to {CACHE}: set NUMBA_CACHE_DIR to another folder") from None
    print(f"Compiling into {CACHE}. From nothing, all parts take a minute or two.", flush=True)
    names = list(dict.fromkeys(parts or uses))
    # Each process finds in the cache what the others have finished.
    workers = min(os.cpu_count() or 1, len(names), _MOST_WORKERS)
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        for name, seconds in zip(names, pool.map(_timed, map(uses.get, names)), strict=True):
            print(f"{name}: {seconds:.1f} s", flush=True)


def _timed(use: Callable[[], None]) -> float:
    start = time.monotonic()
    use()
    return time.monotonic() - start


def _use_game() -> None:
    from rush_env import UNDO, Game, Simulator, candidate_mask

    game = Game(0)
    game.play(game.legal_moves()[0])
    game.play(UNDO)
    str(Game.from_observation(game.observation(), 0))
    Game.from_text(game.to_text())
    _use_environments()
    candidate_mask(game.observation(), game.action_mask())
    Simulator().sample(game.observation())


def _use_environments(**options: Any) -> None:
    from rush_env import RushEnv, RushVectorEnv

    for dtype in ("float32", "uint8"):
        env = RushEnv(obs_dtype=dtype, **options)
        env.step(env.reset(seed=0)[1]["action_mask"].argmax())
        env.action_masks()
        env.state()
        envs = RushVectorEnv(2, obs_dtype=dtype, **options)
        envs.step(envs.reset(seed=0)[1]["action_mask"].argmax(1))


def _use_solver() -> None:
    from rush_env import deal_numbers, solve

    solve(int(deal_numbers("draw3", "validation")[0]))


def _use_agent(name: str) -> None:
    from rush_agents import evaluate
    from rush_env import deal_numbers

    # The searching agents turn to the solver only when they are stuck.
    winnable = deal_numbers("draw3", "validation").tolist()
    lost = min(set(range(winnable[0], winnable[-1])) - set(winnable))
    evaluate(name, deals=[winnable[0], lost], workers=1)


_USES: dict[str, Callable[[], None]] = {
    "assisted": partial(_use_environments, assisted=True),
    "all-features": partial(_use_environments, assisted=True, all_features=True),
    "solver": _use_solver,
    "game": _use_game,
}
