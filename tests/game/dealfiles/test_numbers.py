"""Lists of deal numbers, and the limits of a deal file."""

import tracemalloc

import gymnasium as gym
import pytest

import rush_env
from rush_env import Deal, RushError, read_deals
from rush_env.game.dealfiles import jsonfile
from rush_env.game.dealfiles import read as limits


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "deals.csv").write_text(text, encoding="utf-8")
        return [deal.number for deal in read_deals(tmp_path / "deals.csv")]

    return read


@pytest.mark.parametrize(
    "text",
    [
        "17\n0\n20000\n",
        "17 0 20000",
        "17,0,20000",
        "17, 0,\n20000",
        "17;0\n20000",
        "[17, 0, 20000]",
        '{"deals": ["17", 0, 20000.0]}',
        '{"deal": 17, "score": 3}\n{"deal": 0}\n{"deal": 20000}',
        "3 hard deals\n\n17 # the worst\n 0\t\n,,\n020000",
        "Deals: 17, 0, 20000",
        "deal\n17\n0\ndeal\n20000",
        'Deal No.\n"17"\n\'0\n"20,000"',
        "17\n0\n20\u202f000",
        "１７\n0.0\n2.000000000000000000e+04",
        "score,deal\n5,17\n6,0\n7,20000",
        "#,deal\n#1,17\n# skip, 5\n#2,0\n#3,20000",
        ",deal\n0,17\n1,0\n2,20000",
        "sep=;\nResults, March\nseed;Deal Number;score\n1;17;1,5\n1;0;2,5\n;;\n1;20 000;3",
        'note,deal\n"a, b",17\n"two\nlines",0\n5" disk,20000',
        "deal\tscore\n17\t1\n0\t2\ndeal\tscore\n20000\t3",
        "| deal | score |\n|---|---|\n| 17 | 1 |\n| 0 | 2 |\n| 20000 | 3 |",
        ",17\n,0\n,20000",
        "My deals\n17 0 20000",
    ],
)
def test_numbers_are_read_as_people_write_them(read, text):
    assert read(text) == [17, 0, 20_000]


def test_numbers_that_look_like_digit_groups_stay_numbers(read):
    assert read(" ".join(map(str, range(11, 135)))) == list(range(11, 135))
    assert read("100,200,300") == [100, 200, 300]
    assert read(str(2**63 - 1)) == [2**63 - 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1\n2\n1O", "deal 3, line 3: '1O' is not a deal number"),
        ("1O\n2", "line 1: '1O' is not"),
        ("1\n-2", "line 2: .*from 0 to .* not -2"),
        (str(2**63), "from 0 to"),
        ("1\n2.5", "'2.5' is not"),
        ("1\n1,234", "'1,234' may be one number or several"),
        ("20 000", "may be one number or several"),
        ("20.000", "decimals or thousands"),
        ("1.23457E+18", "rounded"),
        ("0,17\n1,42", "needs a header"),
        (",0\n0,17\n1,20345\n2,99\n", "first column looks like row numbers"),
        (",0\n7,17\n", "first column looks like row numbers"),
        ("1 17\n2 20345\n3 99\n", "first column looks like row numbers"),
        ("Hardest\n0, 17, 3\n1, 20345\n", "first column looks like row numbers"),
        ("a,b\n0,17", "needs a header"),
        ("deal score\n0 17\n1 42", "needs a header"),
        ("deal,score\n1,2\n,3", "line 3: '' is not"),
        ("deal,score\n1,234,5", "3 cells under 2 headings"),
        ("deal,score\n1,2\nTotal,2", "'Total' is not"),
        ("deal,score\n1,2\n#REF!,2", "'#REF!' is not"),
        ("1\n#N/A\n2", "'#N/A' is not"),
        ('{"deals": 1000}', "'deals' must be a list"),
        ("[1, true]", "'True' is not"),
        ("[1, " + "9" * 5000 + "]", "thousands of digits"),
    ],
    ids=lambda value: value[:20],
)
def test_what_is_wrong_or_ambiguous_is_refused(read, text, message):
    with pytest.raises(RushError, match=r"deals\.csv: .*" + message):
        read(text)


def test_numbers_take_the_cards_of_the_mode(tmp_path):
    (tmp_path / "a").write_text("17")
    assert read_deals(tmp_path / "a", "queens-only") == [Deal.from_number(17, "queens-only")]


def test_a_long_list_takes_little_memory_on_its_way_into_an_environment(tmp_path):
    count = 30_000
    (tmp_path / "a").write_text("\n".join(map(str, range(10**6, 10**6 + count))))
    gym.make(rush_env.env_id("draw3"), deals=[0])
    tracemalloc.start()
    try:
        env = gym.make(rush_env.env_id("draw3"), deals=read_deals(tmp_path / "a"))
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert held < 120 * count
    env.reset()
    assert env.unwrapped.game.deal.number == 10**6


def test_a_file_past_the_size_limit_is_refused(tmp_path):
    with (tmp_path / "a").open("wb") as file:
        file.truncate(limits.MAX_BYTES + 1)
    with pytest.raises(RushError, match="limit of 128 MB"):
        read_deals(tmp_path / "a")


@pytest.mark.parametrize("depth", [jsonfile.MAX_NESTING + 2, 100_000])
def test_deep_nesting_is_refused(read, depth):
    with pytest.raises(RushError, match="limit of 32 levels"):
        read("[" * depth + "1" + "]" * depth)


@pytest.mark.parametrize("form", ["{}", "[{}]"])
def test_too_many_deals_or_lines_are_refused(read, monkeypatch, form):
    monkeypatch.setattr(limits, "MAX_DEALS", 5)
    monkeypatch.setattr(limits, "MAX_LINES", 9)
    assert len(read(form.format(", ".join("1" * 5)))) == 5
    with pytest.raises(RushError, match=r"limit of .* deals"):
        read(form.format(", ".join("1" * 6)))
    with pytest.raises(RushError, match="limit of 9 lines"):
        read(form.format("1" + "\n" * 10))
