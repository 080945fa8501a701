"""Every block of docs/your-agent.md runs, in order."""

import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs/your-agent.md"


def test_the_page_runs_and_prints_what_it_shows(rush, folder):
    printed = []
    for kind, code in re.findall(r"^```(\w+)\n(.*?)^```", PAGE.read_text("utf-8"), re.M | re.S):
        if kind == "python":
            (folder / code.splitlines()[0].removeprefix("# ")).write_text(code)
        elif kind == "text":
            assert figures(code) <= figures(printed[-1])
        else:
            status, text = rush(code.removeprefix("rush "))
            assert status == 0, text
            printed.append(text)
    rules, forgetful = printed
    assert "forgetful:Forgetful (no memory)" in forgetful
    assert "tips - my_agent:Eager" in rules
    assert len(list((folder / "replays").iterdir())) == 2


def figures(text):
    """The lines of tables, without their layout and CPU times."""
    return {" ".join(re.sub(r"[\d.]+ ms|─", "", line).split()) for line in text.splitlines()}
