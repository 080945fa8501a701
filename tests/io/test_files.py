"""Outputs lose nothing, wherever they go."""

import io
import os
import signal
import stat
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from platforms import unix_only
from rush_agents.core.interrupts import sigterm_as_interrupt
from rush_env import RushError
from rush_env.io.files import (
    building_folder,
    check_outputs,
    descriptor_of,
    printable,
    quoted,
    replacing,
    write_text,
)


@pytest.mark.parametrize(
    "name",
    [
        "in.json",
        "sub/../in.json",
        pytest.param("soft.json", marks=unix_only("links for all users")),
        "hard.json",
    ],
)
def test_an_input_is_no_output_under_any_name(folder, name):
    Path("in.json").write_text("mine")
    Path("sub").mkdir()
    if link := {"soft.json": os.symlink, "hard.json": os.link}.get(name):
        link("in.json", name)
    with pytest.raises(RushError, match="one of the inputs, and would be written over"):
        check_outputs([None, "new/other.json", name], [17, None, "tips", folder / "in.json"])
    assert not Path("new").exists()


def test_only_a_stream_may_be_named_twice(folder):
    check_outputs(["a.json", "b.json", os.devnull, os.devnull], ["a.json"])
    with pytest.raises(RushError, match="named twice"):
        check_outputs(["a.json", folder / "a.json"])
    assert not list(folder.iterdir())


def test_on_macos_names_that_differ_in_case_are_one_file(folder, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    for names in (["A.json", "a.json"], ["\u00e9.json", "e\u0301.json"]):
        with pytest.raises(RushError, match="named twice"):
            check_outputs(names)


def test_checking_an_output_leaves_nothing_behind(folder):
    Path("file").touch()
    check_outputs(["new/deep/a.json"])
    with pytest.raises(OSError, match=r"file/deep/a\.json"):
        check_outputs(["other/a.json", "file/deep/a.json"])
    assert os.listdir() == ["file"]


@unix_only("such permissions")
@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444, 0o755], ids=oct)
def test_a_replaced_file_keeps_its_permissions(folder, mode):
    Path("a").touch()
    Path("a").chmod(mode)
    with replacing("a") as draft:
        draft.write_text("new")
        assert stat.S_IMODE(draft.stat().st_mode) == 0o600
    assert (Path("a").read_text(), stat.S_IMODE(Path("a").stat().st_mode)) == ("new", mode)


@pytest.mark.parametrize(
    ("platform", "typed"),
    [
        ("linux", ["runs/a.json", "'my runs'", "'a&b'"]),
        ("win32", ["runs/a.json", '"my runs"', '"a&b"']),
    ],
)
def test_a_word_is_quoted_for_the_systems_shell(monkeypatch, platform, typed):
    monkeypatch.setattr(sys, "platform", platform)
    assert [quoted(word) for word in ("runs/a.json", "my runs", "a&b")] == typed


@unix_only("/dev/fd or named pipes among its files")
def test_an_open_file_is_added_to_and_a_pipe_is_written_to(folder):
    Path("log").write_text("old\n")
    with open("log", "a") as log:
        check_outputs([f"/dev/fd/{log.fileno()}"])
        write_text(f"/dev/fd/{log.fileno()}", "new\n")
    assert Path("log").read_text() == "old\nnew\n"
    os.mkfifo("pipe")
    check_outputs(["pipe"])
    threading.Thread(target=write_text, args=("pipe", "piped"), daemon=True).start()
    assert Path("pipe").read_text() == "piped"
    assert [descriptor_of(name) for name in ("/dev/stdout", "/dev/stderr", "log")] == [1, 2, None]


def test_a_folder_appears_whole_or_not_at_all(folder):
    def build(fails):
        with building_folder("sets/a") as draft:
            (draft / "data").write_text("x")
            assert not Path("sets/a").exists()
            if fails:
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        build(fails=True)
    assert os.listdir("sets") == []
    build(fails=False)
    with pytest.raises(RushError, match="already exists"):
        build(fails=False)
    assert (os.listdir("sets"), os.listdir("sets/a")) == (["a"], ["data"])


def test_text_has_a_plain_form_only_where_it_needs_one():
    streams = [io.TextIOWrapper(io.BytesIO(), name) for name in ("utf-8", "cp1252", "ascii")]
    texts = [printable("A♠ ── é λ", stream) for stream in streams]
    assert texts == ["A♠ ── é λ", r"AS -- é \u03bb", r"AS -- \xe9 \u03bb"]


def test_sigterm_interrupts_once_and_the_handler_is_put_back():
    with sigterm_as_interrupt(), sigterm_as_interrupt():
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGTERM)
        signal.raise_signal(signal.SIGTERM)
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_a_programs_own_handler_and_other_threads_are_left_alone():
    handler = sigterm_as_interrupt()(lambda: signal.getsignal(signal.SIGTERM))
    with ThreadPoolExecutor() as pool:
        assert pool.submit(handler).result() == signal.SIG_DFL
    before = signal.signal(signal.SIGTERM, print)
    try:
        assert handler() is print
    finally:
        signal.signal(signal.SIGTERM, before)
