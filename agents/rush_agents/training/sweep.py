"""Many training runs side by side, with one table and one plot of them all."""

import contextlib
import dataclasses
import itertools
import json
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rush_agents.core.workers import run_tasks
from rush_agents.network.run_folder import CHECKPOINT, SETTINGS, run_files
from rush_agents.training import folder
from rush_agents.training.config import TrainConfig, combined, merged, out_of
from rush_agents.training.log import Progress, as_csv, derived, save_curves
from rush_agents.training.run import Watcher, train
from rush_env.io.files import read_versioned, replacing, write_text
from rush_env.rules.errors import RushError
from rush_env.rules.modes import get_mode

AXES = ("mode", "network", "seed")
LOG, PLOT = "learning-curves.csv", "learning-curves.png"
PLAN, FORMAT, VERSION = "sweep.json", "solitaire-rush-sweep", 1
_NAME = "{mode}-{network}-seed{seed}"
Files = dict[str, bytes]  # a run, on its way to or from a worker that does not share our disk


def _begun(out: Path) -> dict[str, dict[str, Any]]:
    """The settings of the runs that sweeps have begun in `out`, by their folders' names."""
    paths = sorted(out.glob(f"*-seed*/{SETTINGS}"))
    runs = {path.parent.name: folder.stored_settings(path.parent) for path in paths}
    return {name: runs[name] for name in runs if name == _NAME.format(**runs[name])}


def _planned(out: Path) -> dict[str, dict[str, Any]]:
    """The same for the runs of the latest sweep, which may have stopped before it began them."""
    runs = read_versioned(out / PLAN, FORMAT, VERSION).get("runs") if (out / PLAN).exists() else []
    if not isinstance(runs, list):
        raise RushError(f"{out / PLAN}: damaged, it has no runs")
    checked = [folder.checked_settings(out / PLAN, settings, out) for settings in runs]
    return {_NAME.format(**settings): settings for settings in checked}


def grid(
    layers: Sequence[Mapping[str, Any]], axes: Mapping[str, Sequence[Any]], resume: bool = False
) -> list[TrainConfig]:
    """A run in a folder of its own for each combination of `axes`, with the settings of `layers`.

    To `resume`, whatever those leave open is as in the stored runs.
    """
    out, runs = Path(out_of(layers)), {}
    stored = _begun(out) | _planned(out) if resume else {}
    for base in stored.values() or [combined(*layers)]:
        lists = (axes.get(name) or [base.get(name, getattr(TrainConfig, name))] for name in AXES)
        for values in itertools.product(*lists):
            name = _NAME.format(**(own := dict(zip(AXES, values, strict=True))))
            runs[name] = merged(stored.get(name, base), *layers, own | {"out": out / name})
    return list(runs.values())


def _files(out: Path) -> Files:
    return {path.relative_to(out).as_posix(): path.read_bytes() for path in run_files(out)}


def _mirror(out: Path, files: Files) -> None:
    """Make the run in `out` the one of `files`."""
    here = _files(out)
    for name in here.keys() - files.keys():
        (out / name).unlink()
    for name, data in reversed(files.items()):
        if here.get(name) != data:
            with replacing(out / name) as draft:
                draft.write_bytes(data)


def _train(task: tuple[TrainConfig, bool, Files]) -> Files:
    """A resume if it may be, so that a task whose worker died goes on from its checkpoint."""
    config, overwrite, files = task
    if not run_files(config.out):
        _mirror(Path(config.out), files)
    return _files(train(config, resume=not overwrite, overwrite=overwrite))


def sweep(
    configs: Sequence[TrainConfig],
    *,
    resume: bool = False,
    overwrite: bool = False,
    workers: int | None = None,
    ray: str | None = None,
    progress: Watcher | None = None,
) -> list[Progress]:
    """Train the runs of a `grid`, and return their logs in its order."""
    for config in configs:
        folder.check_may_write(config, resume, overwrite)
    configs = [dataclasses.replace(config, out=Path(config.out).resolve()) for config in configs]
    plan = {"format": FORMAT, "version": VERSION, "runs": [*map(folder.settings_to_store, configs)]}
    write_text(Path(configs[0].out).parent / PLAN, json.dumps(plan, indent=2) + "\n")
    tasks = ((config, overwrite, _files(Path(config.out))) for config in configs)
    with contextlib.closing(run_tasks(_train, tasks, workers=workers, ray=ray)) as finished:
        for done, (index, files) in enumerate(finished, 1):
            _mirror(out := Path(configs[index].out), files)
            if progress:
                progress(done, len(configs), out.name)
    _summarise(configs)
    return [folder.load_checkpoint(config.out)[0] for config in configs]


def _summarise(configs: Sequence[TrainConfig]) -> None:
    """The table and the plot cover the runs of earlier sweeps too, if only their seeds differ."""
    out, methods = Path(configs[0].out).parent, {(one.mode, one.network): one for one in configs}
    rows, groups, titles = [], dict[str, list[Any]](), {}
    for name, settings in _begun(out).items():
        peer = methods.get((settings["mode"], settings["network"]))
        if peer and (differ := folder.differences(settings | {"seed": peer.seed}, peer)):
            cause = f"{out / name} is left from an earlier sweep, with {differ}"
            warnings.warn(f"{cause}; the curves leave it out", stacklevel=3)
        elif (out / name / CHECKPOINT).exists():
            log = folder.load_checkpoint(out / name)[0].rows
            rows += [{axis: settings[axis] for axis in AXES} | row for row in log]
            groups.setdefault("{mode}, {network}".format(**settings), []).append(log)
            titles[settings["mode"]] = get_mode(settings["mode"]).title
    with derived(out / LOG) as path:
        write_text(path, as_csv(rows, AXES))
    with derived(out / PLOT) as path:
        save_curves(path, groups, f"{', '.join(titles.values())}: a line for each seed")
