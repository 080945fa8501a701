"""Importing, the kernel cache, the fall-back to plain Numba, and bounds checks."""

import errno
import logging
import os
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

from rush_env import RushError
from rush_env.engine import jit, numba_hooks

CALLER = """
from rush_env.engine.jit import kernel
from rush_between import answer

@kernel
def ask():
    return answer()
"""
CALLEE = """
from rush_env.engine.jit import inlined, kernel

@inlined
def number():
    return {}

@kernel
def answer():
    return number()
"""
ASK = "from rush_caller import ask; print(ask(), sum(ask.stats.cache_hits.values()))"
WITHOUT_A_HOOK = "import numba.core.compiler; del numba.core.compiler.CompileResult._reduce\n"
PINNED_RUN = """
from engine.test_signature import SIGNATURES, signature
from assist.test_assisted import test_the_games_are_those_of_v0
from rush_env.engine import jit

assert jit.hooks is None
assert signature("draw3") == SIGNATURES["draw3"]
test_the_games_are_those_of_v0("draw3")
print("pinned")
"""
CHECKED_RUN = """
import numpy as np, pytest
from engine.playouts import OPTION_SETS
from engine.test_decoder import fuzz
from engine.test_against_model import play_both
from rush_env import MODES, RushVectorEnv
from rush_env.engine.deal import read_count

with pytest.raises(IndexError):
    read_count(np.zeros(2, np.float32), 2, 1)
for mode in MODES:
    for number, options in enumerate(OPTION_SETS.values()):
        play_both(mode, options, number, look_every=100)
    env = RushVectorEnv(8, mode, assisted=True, go_back=True, all_features=True, undo_limit=40)
    env.reset(seed=0)
    for actions in np.random.default_rng(0).integers(12, size=(300, 8)):
        env.step(actions)
assert fuzz(2000)
print("checked")
"""


def run(code, folder, **variables):
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1", **variables}
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@pytest.fixture
def kernels(tmp_path):
    (tmp_path / "rush_caller.py").write_text(CALLER)
    (tmp_path / "rush_between.py").write_text("from rush_callee import answer")
    (tmp_path / "rush_callee.py").write_text(CALLEE.format(1))
    return tmp_path


def test_import_loads_no_torch_renderer_or_compiler(tmp_path):
    code = "import sys, rush_env; print(*sys.modules)"
    loaded = set(run(code, tmp_path, NUMBA_CACHE_DIR=str(tmp_path)))
    assert "rush_env" in loaded
    assert not loaded & {"torch", "numba", "PIL", "pygame", "matplotlib", "rush_env.render"}
    assert not list(tmp_path.iterdir())


def test_the_cache_serves_until_a_callee_is_edited(kernels):
    cache = str(kernels / "cache")
    assert run(ASK, kernels, NUMBA_CACHE_DIR=cache) == ["1", "0"]
    assert run(ASK, kernels, NUMBA_CACHE_DIR=cache) == ["1", "1"]
    (kernels / "rush_callee.py").write_text(CALLEE.format(2))
    assert run(ASK, kernels, NUMBA_CACHE_DIR=cache) == ["2", "0"]


def doubled(cells):
    return 2 * np.int64(cells[0])


def call_anew(folder, dtype):
    """What a new process would get, and whether it came from the cache."""
    kernel = numba_hooks.Kernel(doubled, folder, inline=False)
    return kernel(np.array([-1]).astype(dtype)), bool(kernel.stats.cache_hits)


@pytest.mark.parametrize("damage", [lambda data: data[:50], lambda data: data[:-9] + bytes(9)])
def test_a_damaged_cache_file_is_compiled_again(tmp_path, damage):
    call_anew(tmp_path, np.int8)
    (file,) = tmp_path.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert call_anew(tmp_path, np.int8) == (-2, False)
    assert call_anew(tmp_path, np.int8) == (-2, True)


def test_damage_and_then_a_full_disk_never_load_another_signatures_code(tmp_path, monkeypatch):
    def fill_up(path, data):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    assert call_anew(tmp_path, np.uint8) == (510, False)
    (file,) = tmp_path.iterdir()
    file.write_bytes(file.read_bytes()[:50])
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", fill_up)
        assert call_anew(tmp_path, np.int8) == (-2, False)
    assert list(tmp_path.iterdir()) == [file]
    assert call_anew(tmp_path, np.int8) == (-2, False)
    assert call_anew(tmp_path, np.uint8) == (510, False)
    assert [call_anew(tmp_path, dtype) for dtype in "bB"] == [(-2, True), (510, True)]


def test_kernels_run_with_nowhere_to_cache_and_a_warning_says_so(monkeypatch):
    under_a_file = Path(__file__) / "cache"
    assert call_anew(under_a_file, np.int8) == (-2, False)
    monkeypatch.setattr(jit, "_cache_folder", lambda module: under_a_file)
    with pytest.warns(UserWarning, match="set NUMBA_CACHE_DIR to a writable folder"):
        assert jit._working_hooks() is numba_hooks


def test_each_version_of_numba_has_folders_of_its_own(monkeypatch):
    folder_of = jit._cache_folder.__wrapped__
    ours = folder_of("rush_env.rules.cards")
    monkeypatch.setattr(numba, "__version__", "0.1")
    assert folder_of("rush_env.rules.cards") != ours


def test_a_new_kernel_uses_the_translations_that_are_cached(tmp_path, monkeypatch):
    for hits in (0, 1):
        callee = numba_hooks.Kernel(doubled, tmp_path, inline=False)
        monkeypatch.setitem(globals(), "CALLED", callee)
        caller = numba_hooks.Kernel(lambda cells: CALLED(cells) + 1, tmp_path / str(hits), False)  # noqa: F821
        assert caller(np.array([4])) == 9
        assert sum(callee._callee().stats.cache_hits.values()) == hits


def test_only_a_modules_first_compilation_is_logged(tmp_path, caplog, monkeypatch):
    logger = logging.getLogger("rush_env.compile")
    monkeypatch.setattr(logger, "handlers", [caplog.handler])
    monkeypatch.setattr(logger, "propagate", False)
    with caplog.at_level(logging.INFO, logger.name):
        for dtype in (np.int8, np.uint8):
            call_anew(tmp_path / "cache", dtype)
    assert caplog.messages == [f"compiling {__name__}"]


def test_other_peoples_functions_compile_as_ever():
    def nameless(number):  # as sympy.lambdify makes them
        return number + 1

    nameless.__module__ = None
    assert numba.njit(nameless)(1) == 2


def test_an_agents_kernels_depend_on_every_source_that_they_import():
    import rush_agents.players.search.beam

    sources = jit._closure(rush_agents.players.search.beam.__name__, set())
    behind = {"engine.moves", "engine.step", "solver.position", "rules.cards", "rules.moves"}
    assert {f"rush_env.{name}" for name in behind} <= sources


def test_running_without_the_compiler_is_refused_in_words(monkeypatch):
    monkeypatch.setattr(numba.config, "DISABLE_JIT", 1)
    with pytest.raises(RushError, match="NUMBA_DISABLE_JIT is not supported"):
        jit._working_hooks()


def takes_no_arguments():
    pass


@pytest.mark.parametrize(
    ("hook", "changed"),
    [
        ("numba.core.compiler.Compiler.__init__", takes_no_arguments),
        ("numba.core.codegen.CPUCodeLibrary._finalize_dynamic_globals", takes_no_arguments),
        ("numba.core.compiler.CompileResult._reduce", takes_no_arguments),
        ("numba.core.registry.CPUDispatcher.__init__", takes_no_arguments),
        ("numba.core.compiler.compile_result", lambda **entries: entries),
        ("rush_env.engine.numba_hooks._four_times", lambda number: 0),
    ],
)
def test_hooks_that_have_changed_are_given_up(hook, changed, tmp_path, monkeypatch):
    monkeypatch.setattr(jit, "_cache_folder", lambda module: tmp_path)
    monkeypatch.setattr(hook, changed)
    with pytest.warns(UserWarning, match="cannot keep compiled code with Numba"):
        assert jit._working_hooks() is None


def test_without_a_hook_kernels_are_plain_numba(kernels):
    code = f"{WITHOUT_A_HOOK}{ASK}; print(type(ask).__name__)"
    assert run(code, kernels, NUMBA_CACHE_DIR=str(kernels)) == ["1", "0", "CPUDispatcher"]


@pytest.mark.slow
def test_plain_numba_plays_the_pinned_games(tmp_path):
    code, tests = WITHOUT_A_HOOK + PINNED_RUN, Path(__file__).parents[1]
    assert run(code, tests, NUMBA_CACHE_DIR=str(tmp_path)) == ["pinned"]


@pytest.mark.slow
def test_games_stay_in_bounds():
    assert run(CHECKED_RUN, Path(__file__).parents[1], NUMBA_BOUNDSCHECK="1") == ["checked"]
