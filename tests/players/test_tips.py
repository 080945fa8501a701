"""`tips` follows the published tips, and always comes to an end."""

import pytest

from rush_agents import evaluate, load
from rush_env import CLASSIC, MODES, Game, Move, RushError
from rush_env.rules.cards import NAMES

VALIDATION = range(10_000, 10_040)


def position(*lines, home="", **options):
    """A table where `?` is an unseen card."""
    named = " ".join(lines).replace("(", " ").replace(")", " ").split()
    tops = [NAMES.index(top) for top in home.split()]
    gone = [card for top in tops for card in NAMES[top - top % 13 : top + 1]]
    spare = [f"<{card}>" for card in NAMES if card not in named and card not in gone]
    text = "\n".join(lines)
    while "?" in text:
        text = text.replace("?", spare.pop(), 1)
    assert not spare
    return Game.from_text(f"foundations: {home}\n{text}", **options)


def first_moves(game, count):
    agent = load("tips", game.mode, **game.options.changed())
    for _ in range(count):
        game.play(agent.act(game.observation(), game.action_mask()))
    return " ".join(map(str, game.moves))


def test_it_opens_with_a_draw_and_then_sends_the_aces_up():
    opening = first_moves(Game(0), 4).split()
    assert opening[0] == "draw"
    assert sorted(opening[1:]) == ["AC-up", "AD-up", "AH-up"]


SIXES = "6C 6D 6H 6S"
TIPS = {
    "the deepest pile first": (
        ["1: ? ? 9H", "2: ? ? ? ? 8D", "3: ? ? ? TC", "4: ? ? ? 9S", "5: ? ? ? QH", "6: ? ? ? QD",
         "7: ? ? ? KH"],
        "8D-9S",
    ),
    "no space without a king": (
        ["1: 9H", "2: ? ? ? ? TC", "3: ? ? ? ? TS", "4: ? ? ? ? 8H", "5: ? ? ? 8D", "6: ? ? ? QH",
         "7: ? ? ? QD"],
        "end",
    ),
    "a space for a waiting king": (
        ["1: 9H", "2: ? ? ? ? TC", "3: ? ? ? ? KH", "4: ? ? ? ? 8H", "5: ? ? ? 8D", "6: ? ? ? QH",
         "7: ? ? ? QD"],
        "9H-TC KH-space",
    ),
    "the king that unblocks": (
        ["waste: KH KD KS", "stock: KC", "2: ? ? ? QH", "3: ? ? ? 8H", "4: ? ? ? 8D",
         "5: ? ? ? 8C", "6: ? ? ? 8S", "7: ? ? ? TH"],
        "KS-space QH-KS",
    ),
    "a peek where two cards want one place": (
        ["1: ? ? ? 9H", "2: ? ? (7C) 9D", "3: ? ? ? TC", "4: ? ? ? QH", "5: ? ? ? QD",
         "6: ? ? ? QC", "7: ? ? ? QS"],
        "9H-TC undo",
    ),
}  # fmt: skip


@pytest.mark.parametrize("tip", TIPS)
def test_each_tip(tip):
    lines, expected = TIPS[tip]
    assert first_moves(position(*lines, home=SIXES), len(expected.split())) == expected


def test_it_takes_a_card_back_to_free_another():
    lines = ["1: ? ? ? 8H", "2: ? ? ? 6H", "3: ? ? ? TH", "4: ? ? ? TD", "5: ? ? ? QH",
             "6: ? ? ? QD", "7: ? ? ? TC"]  # fmt: skip
    assert first_moves(position(*lines, home="7C 7D 4H 6S"), 2) == "7C-8H 6H-7C"


@pytest.mark.parametrize(
    "options",
    [
        {},
        dict(CLASSIC),
        {"time_limit": None, "undo_limit": 1, "thoughtful": True},
        {"time_limit": 25, "move_seconds": 2, "reset_penalty": 500, "free_resets": 0},
    ],
)
def test_it_never_loops_or_misclicks_in_any_mode(options):
    for result in evaluate("tips", "all", VALIDATION, workers=1, illegal="raise", **options):
        outcomes = set(result.games["outcome"])
        assert outcomes <= {"cleared", "ended", *["timeout"] * (result.options.time_limit == 25)}
        assert result.games["steps"].max() < 300


def test_it_plays_the_same_games_without_stock_moves():
    agents = {"short": "tips", "plain": load("tips", stock_moves=False)}
    short, plain = evaluate(agents, deals=VALIDATION, workers=1)
    assert short.actions != plain.actions
    assert all(short.game(n).moves == plain.game(n).moves for n in range(len(VALIDATION)))


def test_it_does_not_send_a_card_up_and_down_when_stuck():
    lines = ["1: ? ? ? 8H", "2: ? ? ? QC", "3: ? ? ? TH", "4: ? ? ? TD", "5: ? ? ? QH",
             "6: ? ? ? QD", "7: ? ? ? TC"]  # fmt: skip
    game = position(*lines, home="7C 7D 4H 6S")
    assert Move("7C-8H") in game.legal_moves()
    assert first_moves(game, 1) == "end"


def test_it_clears_far_more_than_the_greedy_rule_and_beats_random_in_every_mode():
    classic = evaluate("tips", deals=400, split="validation", workers=1, **CLASSIC)
    assert classic["tips"].clear_rate.low > 0.2
    report = evaluate(["tips", "random"], "all", VALIDATION[:20], workers=1)
    assert all(report.compare("tips", "random", mode).mean_score.low > 0 for mode in MODES)


def test_it_refuses_an_observation_of_another_mode_or_of_no_game():
    game = Game(0, "draw1")
    with pytest.raises(RushError, match="of mode draw1, and the agent plays draw3"):
        load("tips").act(game.observation(), game.action_mask())
    with pytest.raises(RushError, match="normalised or changed"):
        load("tips").act(game.observation() * 50, game.action_mask())


def test_random_plays_each_legal_move_but_end_and_obeys_its_seed():
    game, agent = Game(0), load("random")

    def choices(seed):
        agent.reset(seed)
        return [agent.act(game.observation(), game.action_mask()) for _ in range(100)]

    assert choices(1) == choices(1) != choices(2)
    assert set(choices(1)) == set(game.legal_moves()) - {Move("end")}
