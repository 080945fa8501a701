"""Feed damaged input to each reader: it must give something usable, or raise `RushError`.

For a long run, from `tests/`:  NUMBA_BOUNDSCHECK=1 python -m fuzz.readers ROUNDS [SEED [READER...]]
"""

import functools
import random
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

import rush_agents
import rush_env
from cases import CASES
from fuzz import mutations
from rush_agents.cli.maintainers.bank_builder import Builder, parts_of, prove
from rush_agents.network.weights import read_tensors, write_tensors
from rush_agents.training.config import merged
from rush_agents.training.folder import stored_settings
from rush_env import END, MODES, Game, Replay, RushError
from rush_env.solver import bank

SAMPLES = CASES / "samples"
RUNS = sorted(SAMPLES.glob("run-v*"))
NUMBERS = [b"17\n0\n20000\n", b'note,deal\n"a, b",17\nc,"20,000"\n', b'{"deals": [1, "2", 3.0]}']
SETTINGS = b"""steps = 2e6\nmode = "draw1"\nwidth = 8\nlearning-rate = 0.01
[options]\ntime_limit = "none"\nundo_limit = 3\nthoughtful = true\n"""


def damaged(rng, path, *originals):
    original = rng.choice(originals)
    data = original if isinstance(original, bytes) else original.read_bytes()
    path.write_bytes(mutations.of_file(rng, data))
    return path


def play_on(rng, game, steps):
    for _ in range(steps):
        if not game.over:
            game.play(rng.choice(game.legal_moves()[:-1] or [END]))
    return game


def use(rng, game):
    """What was read must stay in bounds, in the engine and in the solver."""
    rush_env.solve(game, max_nodes=200)
    obs = play_on(rng, game, 10).observation()
    assert 0 <= obs.min() <= obs.max() <= 1


def position(rng, folder):
    options = rng.choice([{}, {"stock_moves": True, "max_steps": 99}, {"time_limit": None}])
    game = Game(rng.randrange(1000), rng.choice(MODES), **options)
    won = rush_env.solve(game, max_nodes=200).actions
    for action in won[: rng.randrange(len(won) + 1)]:
        if not game.over:
            game.play(action)
    text = play_on(rng, game, 5).to_text()
    path = damaged(rng, folder / "position.txt", text.encode())
    game = Game.from_text(path.read_text(errors="replace"))
    return lambda: (_same_again(game), use(rng, game))


def _same_again(game):
    assert Game.from_text(game.to_text()).to_text() == game.to_text()


def deal_file(rng, folder):
    path = damaged(rng, folder / "deals", *sorted((CASES / "formats").iterdir()), *NUMBERS)
    deals = rush_env.read_deals(path)
    return lambda: use(rng, Game(deals[-1]))


def replay(rng, folder):
    read = Replay.load(damaged(rng, folder / "replay", *sorted(SAMPLES.glob("replay-v*.json"))))

    def check():
        read.save(folder / "again")
        assert Replay.load(folder / "again") == read
        use(rng, read.game())

    return check


def settings(rng, folder):
    config = rush_agents.TrainConfig.from_toml(damaged(rng, folder / "a.toml", SETTINGS), out="x")
    return lambda: use(rng, Game(0, config.mode, **config.rules().as_dict()))


def _damaged_run(rng, folder, *names):
    shutil.copytree(rng.choice(RUNS), folder, dirs_exist_ok=True)
    path = folder / rng.choice(names)
    if path.suffix == ".json" or rng.random() < 0.3:
        damaged(rng, path, path)
        return
    # With a true checksum, so that the checks behind it are reached.
    tensors, note = read_tensors(path)
    name = rng.choice(sorted(tensors))
    array = tensors.pop(name)
    if note and rng.random() < 0.6:
        tensors[name], note = array, mutations.of_value(rng, note)
    elif rng.random() < 0.9:
        odd = [array * 0, array * np.nan, array.ravel()[1:], array[None], array.astype(np.int8)]
        tensors[name] = np.array(rng.choice(odd))
    write_tensors(path, tensors, note)


def weights(rng, folder):
    _damaged_run(rng, folder, "weights.json", "weights.safetensors")
    agent = rush_agents.load(folder)
    return lambda: _plays(agent)


def _plays(agent):
    env = rush_env.RushEnv(agent.mode, **agent.env_options)
    obs, info = env.reset(seed=0)
    agent.reset(0)
    assert info["action_mask"][agent.act(obs, info["action_mask"])]


def run_settings(rng, folder):
    _damaged_run(rng, folder, "run.json")
    return merged(stored_settings(folder)).rules


@functools.cache
def _learner():
    from rush_agents.training.ppo import PpoLearner

    return PpoLearner(merged(stored_settings(RUNS[-1])))


def checkpoint(rng, folder):
    from rush_agents.training.folder import load_checkpoint
    from rush_agents.training.log import as_csv

    _damaged_run(rng, folder, "checkpoint.safetensors")
    progress, _ = load_checkpoint(folder, _learner())
    return lambda: (progress.best(), as_csv(progress.rows))


def bank_file(rng, folder):
    original = bank.FOLDER / rng.choice(["any-card.npz", "any-card-ratings.npz"])
    data = original.read_bytes()
    at = rng.choice([0, len(data) - 300, rng.randrange(len(data))])  # the index is at the end
    piece = mutations.of_bytes(rng, data[at : at + 300])
    (folder / "bank.npz").write_bytes(data[:at] + piece + data[at + 300 :])
    read = bank.read_arrays(folder / "bank.npz", list(bank.NODES))

    def check():
        for split, array in bank.read_arrays(original, list(bank.NODES)).items():
            assert np.array_equal(read[split], array)

    return check


def bank_part(rng, folder):
    [part] = parts = parts_of(["any-card"], ["train"], first=4)
    part.path(folder).parent.mkdir(exist_ok=True)
    part.path(folder).write_bytes(mutations.of_bytes(rng, bytes([1] * 4)))
    verdicts = prove(parts, Builder(folder, workers=1))["any-card"]["train"]
    return lambda: [bank.VERDICTS[verdicts[index]] for index in range(4)]


# Each reads damaged input, and returns a check that may not fail in any way.
READERS = {
    reader.__name__: reader
    for reader in (
        *(position, deal_file, replay, settings),
        *(weights, run_settings, checkpoint, bank_file, bank_part),
    )
}


def fuzz(name, rounds, seed):
    """How many inputs were read. The others were refused."""
    accepted = 0
    with tempfile.TemporaryDirectory() as folder:
        for number in range(seed, seed + rounds):
            try:
                try:
                    check = READERS[name](random.Random(number), Path(folder))
                except RushError:
                    continue
                check()
            except Exception as error:
                error.add_note(f"To see it again: python -m fuzz.readers 1 {number} {name}")
                raise
            accepted += 1
    return accepted


if __name__ == "__main__":
    rounds, seed = int(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 0
    for name in sys.argv[3:] or READERS:
        print(name, fuzz(name, rounds, seed), flush=True)
