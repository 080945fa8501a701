"""`rush deal`."""

import random
from pathlib import Path

import pytest

from cases import CASES
from rush_env import Deal, read_deals, solve


@pytest.fixture
def rush(rush, folder):
    """Runs `rush deal` beside `list.txt`."""
    (folder / "list.txt").write_text("5\n6\n7\n")
    return lambda arguments: rush(f"deal {arguments}")


def test_it_prints_a_deal(rush):
    assert rush("0") == (0, (CASES / "formats/deal-0.pysol.txt").read_text())
    assert rush("0 --format digits") == (0, (CASES / "formats/deal-0.digits.txt").read_text())
    assert rush("list.txt --pick 2 --mode queens-only") == rush("6 --mode queens-only") != rush("6")


@pytest.mark.parametrize(
    ("name", "format"),
    [
        ("a.json", "json"),
        ("new/a.JSONL", "jsonl"),
        ("a.solvitaire.json", "solvitaire"),
        ("a.digits.txt", "digits"),
        ("a.csv", "numbers"),
        ("a.txt", "pysol"),
    ],
)
def test_it_converts_by_the_name(rush, name, format):
    assert rush(f"list.txt --out {name}") == (0, f"Wrote 3 deals to {Path(name)} as {format}.\n")
    assert read_deals(name) == [Deal.from_number(number) for number in (5, 6, 7)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("0 --out list.txt", "list.txt exists"),
        ("list.txt --pick 1 --out ./list.txt --force", "is one of the inputs"),
        ("cards.json --format numbers --out list.txt --force", "has no number"),
        ("0 --format pysl --out list.txt --force", "did you mean 'pysol'"),
        ("list.txt --pick 4", "holds only 3"),
        ("0 --out .", "is a folder"),
        ("absent.txt", "absent.txt: No such file"),
        ("", "give a deal number, a file (to --pick from) or --fresh"),
        ("0 --fresh 2", "only one of them"),
        ("--fresh 2 --out new/a.csv", "fresh deals have no numbers"),
        ("0 --mode draw2", "unknown mode"),
    ],
)
def test_an_error_is_one_line_and_loses_nothing(rush, tmp_path, arguments, message):
    rush("0 --out cards.json")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    status, printed = rush(arguments)
    assert (status, printed.count("\n")) == (1, 1)
    assert message in printed
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_force_replaces(rush):
    assert rush("0 --out list.txt --force")[0] == 0
    assert read_deals("list.txt") == [Deal.from_number(0)]


@pytest.mark.parametrize("mode", ["draw3", "ace-in-the-hole"])
def test_fresh_deals_are_winnable_and_new_each_time(rush, monkeypatch, mode):
    system = random.Random(0)
    monkeypatch.setattr(random, "SystemRandom", lambda: system)
    for name in ("a.json", "b.txt"):
        assert rush(f"--fresh 6 --mode {mode} --out {name}")[0] == 0
    deals = read_deals("a.json", mode) + read_deals("b.txt", mode)
    assert len(set(deals)) == 12
    assert {(deal.number, solve(deal, mode).verdict) for deal in deals} == {(None, "winnable")}
