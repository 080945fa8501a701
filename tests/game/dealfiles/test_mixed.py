"""No reader passes over a line that may be a deal."""

import itertools

import pytest

from cases import CASES
from rush_env import Deal, RushError, read_deals
from rush_env.game.dealfiles.write import format_deals

FORMATS = ["json", "solvitaire", "pysol", "digits"]
PILES = (CASES / "formats/deal-4.piles.txt").read_text()
ARROWS = (CASES / "formats/deal-4.arrows.txt").read_text()


@pytest.fixture
def read(tmp_path):
    def read(*pieces):
        (tmp_path / "deals.txt").write_text("".join(pieces))
        return read_deals(tmp_path / "deals.txt")

    return read


def deals(*numbers):
    return [Deal.from_number(number) for number in numbers]


def written(number, format):
    return "".join(format_deals(deals(number), format))


@pytest.mark.parametrize(
    ("name", "numbers"),
    [("mixed-1-2-3.txt", [1, 2, 3]), ("deal-4.arrows.txt", [4]), ("deal-4.piles.txt", [4])],
)
def test_the_samples_are_read_whole(name, numbers):
    assert read_deals(CASES / "formats" / name) == deals(*numbers)


def test_another_programs_number_is_refused_with_its_line():
    with pytest.raises(RushError, match="line 2: 'Game: 512' may be a title or a deal"):
        read_deals(CASES / "formats/mixed-with-foreign-number.txt")


def test_formats_follow_each_other_in_any_order(read):
    texts = [(4, PILES), (4, ARROWS), *((n, written(n, one)) for n, one in enumerate(FORMATS))]
    for chosen in itertools.product(texts, repeat=3):
        numbers, pieces = zip(*chosen, strict=True)
        assert read(*pieces) == deals(*numbers), pieces


@pytest.mark.parametrize(
    "line", ["Game: 512", "deal 512", "Seed=512", "Deals: 512", "x = [512, 9]", "5, 6 games"]
)
@pytest.mark.parametrize("format", [*FORMATS, "numbers"])
def test_a_line_that_may_be_a_deal_is_refused_wherever_it_stands(read, format, line):
    for place in range(3):
        pieces = [written(7, format), written(8, format)]
        number = "".join(pieces[:place]).count("\n") + 1
        pieces.insert(place, line + "\n")
        with pytest.raises(RushError, match=f"line {number}: "):
            read(*pieces)


@pytest.mark.parametrize("format", ["pysol", "digits"])
def test_a_bare_number_among_cards_is_refused(read, format):
    with pytest.raises(RushError, match="line 1: "):
        read("512\n", written(7, format))
    with pytest.raises(RushError, match=f"line {written(7, format).count(chr(10)) + 1}: "):
        read(written(7, format), "512\n")


@pytest.mark.parametrize(
    "headings", [("Deal: 7", "Deal: 8"), ("Game #24", "Game #31"), ("Deal: 1", "Deal: 2")]
)
@pytest.mark.parametrize("format", ["pysol", "digits"])
def test_a_heading_above_every_deal_is_no_deal(read, format, headings):
    pieces = [f"{line}\n{written(n, format)}" for n, line in enumerate(headings, 7)]
    assert read(*pieces) == deals(7, 8)


def test_a_comment_does_not_make_a_number_a_title(read):
    assert read("17 # one of the hard deals\n18\n") == deals(17, 18)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ARROWS.replace("==> KS", "KS ==>"), "line 2: KS is on the waste"),
        (PILES.replace(" 0:", " 0: KS").replace("8: KS", "8:"), "KS is on the waste"),
        (PILES.replace(" 9:", " 9: 2C"), "2C is on a foundation"),
        (PILES.replace("-KC-AC", "KC -AC"), r"KC \(column 3, card 2\) is face up"),
        (PILES.replace(" 1: 7C\n", ""), "column 1 holds nothing"),
        (PILES.replace(" 2:", " 1:"), "line 3: .* two lines for pile 1"),
        ('{"deal": 1}\n084 113 024', "line 2: not JSON at character 1"),
        ('{"deal": 1, "deals": [2, 3]}', "both 'deal' and 'deals'"),
    ],
    ids=lambda value: value[:24],
)
def test_what_is_no_deal_is_refused(read, text, message):
    with pytest.raises(RushError, match=message):
        read(text)
