"""A program written against a release keeps working."""

from cases import CASES
from releases.public_names import public_names


def test_no_released_name_argument_or_flag_is_gone():
    released = set((CASES / "public-names.txt").read_text().splitlines())
    assert "rush eval --resume" in released
    assert sorted(released - public_names()) == []
