"""The README and the docs say what the code does."""

import re
from pathlib import Path

import pytest

import rush_agents
import rush_env
from rush_env import SlotLayout
from rush_env.rules.observation import CARD_SCALES, TABLE_SCALES
from rush_env.rules.options import OPTION_NAMES

DOCS = Path(__file__).parents[1] / "docs"
README = "../README.md"
PAGES = [README, *sorted(path.name for path in DOCS.glob("*.md"))]


def page(name):
    return (DOCS / name).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "name",
    [
        README,
        "rules.md",
        "environment.md",
        "assisted.md",
        "experiments.md",
        "networks.md",
        "deals.md",
        "solver.md",
        "agents.md",
        "analysis.md",
        "evaluation.md",
        "language-models.md",
        "reports.md",
        "stable-baselines3.md",
        "offline.md",
        "simulator.md",
    ],
)
def test_the_examples_run(name, folder, rush, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(folder))
    if name == "offline.md":
        assert rush("export tips rush/tips-v0 --deals 3")[0] == 0
    examples, names = re.findall(r"```python\n(.*?)```", page(name), re.DOTALL), {}
    assert examples
    for number, example in enumerate(examples, 1):
        example = re.sub(r"learn\([\d_]+", "learn(1", example)  # less work
        example = re.sub(r"deals=200\b", "deals=5", example).replace("(2_000, 256)", "(2, 256)")
        exec(compile(example, f"{name}, example {number}", "exec"), names)


def test_every_link_leads_somewhere():
    links = [
        (name, *link)
        for name in PAGES
        for link in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page(name))
    ]
    assert len(links) > len(PAGES)
    for name, file, anchor in links:
        target = (DOCS / name).parent / file if file else DOCS / name
        assert target.exists(), (name, file)
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text(encoding="utf-8"), re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
            assert anchor in anchors, (name, file)


def test_the_readme_repeats_rows_of_the_leaderboard():
    rows = re.findall(r"^\|.*% to .*", page(README), re.MULTILINE)
    draw3 = page("leaderboard.md").split("### ")[1].splitlines()
    assert rows
    assert set(rows) <= set(draw3)


def test_every_feature_is_listed_in_order_with_its_scale():
    rows = re.findall(r"^\| `(\w+)` \| (\d+) \|", page("environment.md"), re.MULTILINE)
    scales = [*CARD_SCALES._asdict().items(), *TABLE_SCALES._asdict().items()]
    assert [(name, int(scale)) for name, scale in rows] == scales


def test_the_reference_names_all_that_is_public():
    named = set(re.findall(r"`(\w+)`", page("api.md")))
    assert {*rush_env.__all__, *rush_agents.__all__} <= named


def test_every_option_is_listed():
    listed = re.findall(r"^\| `(\w+)` \|", page("environment.md"), re.MULTILINE)
    listed += re.findall(r"^\| `(\w+)` \|", page("assisted.md"), re.MULTILINE)
    assert set(OPTION_NAMES) <= set(listed)


def test_every_default_feature_of_the_assisted_game_is_explained():
    explained = re.findall(r"`(\w+)`", page("assisted.md"))
    assert {feature.name for feature in SlotLayout(go_back=True).features} <= set(explained)
