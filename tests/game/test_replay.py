import json
import pickle

import pytest

from cases import CASES, read_cases
from rush_env import END, UNDO, Deal, Game, Move, Replay, RushError
from viewer import PEEKING, played, random_game, worked_game

SAMPLE = CASES / "samples" / "replay-v1.json"
SAMPLE_2 = CASES / "samples" / "replay-v2.json"


def reloaded(game, tmp_path, **words):
    replay = Replay.of(game, **words)
    replay.save(tmp_path / "game.json")
    loaded = Replay.load(tmp_path / "game.json")
    assert loaded == replay
    assert loaded.game().to_text() == game.to_text()
    return loaded


def test_worked_games_round_trip(tmp_path):
    misclicks = 0
    for case in read_cases("games.jsonl"):
        replay = reloaded(worked_game(case), tmp_path)
        assert (replay.score, replay.deal.number) == (case["score"], case["number"])
        misclicks += sum(step.misclick for step in replay.steps)
    assert misclicks


@pytest.mark.parametrize("seed", range(5))
def test_stock_moves_are_saved_as_plain_steps(seed, tmp_path):
    replay = reloaded(random_game(seed, 500, stock_moves=True, time_limit=40), tmp_path)
    plain = played(*replay.moves, deal=seed, time_limit=40)
    assert (plain.score, plain.misclicks, plain.outcome) == (replay.score, 0, "timeout")


def test_real_timings_and_words_are_kept(tmp_path):
    game = played("AC-up")
    game.play("draw", 2.3456)
    game.play("end", 400)
    replay = reloaded(game, tmp_path, agent='Zoë "♠"', note="two\nlines")
    assert [step.seconds for step in replay.steps] == [None, 2.346, 400]
    assert (replay.agent, replay.note, replay.outcome) == ('Zoë "♠"', "two\nlines", "timeout")


def test_a_game_without_a_step_round_trips(tmp_path):
    replay = reloaded(Game(3), tmp_path)
    assert (replay.score, replay.outcome, replay.moves) == (0, None, [])


def test_positions_along_the_way():
    replay = Replay.of(played(*PEEKING))
    texts = [played(*PEEKING[:count]).to_text() for count in range(len(PEEKING) + 1)]
    assert [game.to_text() for game in replay.games()] == texts
    assert replay.game(2).to_text() == texts[2]
    assert pickle.loads(pickle.dumps(replay)) == replay
    with pytest.raises(RushError, match="steps must be from 0 to 7"):
        replay.game(8)


@pytest.mark.parametrize("options", [{}, {"time_limit": None, "mode": "queens-only"}])
@pytest.mark.parametrize("steps", [0, 30])
def test_a_game_from_a_position_round_trips(options, steps, tmp_path):
    start = random_game(1, 25, **options).to_text()
    game = Game.from_text(start)
    for count in range(steps):
        moves = game.legal_moves()[:-1]
        game.play(moves[count % len(moves)])
    replay = reloaded(game, tmp_path)
    assert (replay.deal, replay.start, replay.score) == (None, start, game.score)
    assert [game.to_text() for game in replay.games()][:1] == [start]


def test_a_game_that_undoes_past_its_start_has_no_replay():
    game = Game.from_observation(played("AC-up").observation(), 0)
    game.play("undo")
    with pytest.raises(RushError, match="undid a step from before its start"):
        Replay.of(game)


def test_the_sample_of_version_2_opens_and_is_written_alike(tmp_path):
    replay = Replay.load(SAMPLE_2)
    assert (replay.deal, replay.game(0).score, replay.score) == (None, 60, 180)
    assert [decision.step for decision in replay.decisions] == [0, 1, 3]
    assert replay.decisions[2] == (3, ((END, 0.125, 0), (UNDO, 0.875, 2)), 1, -12.5)
    replay.save(tmp_path / "again.json")
    assert Replay.load(tmp_path / "again.json").decisions == replay.decisions


def test_the_sample_of_version_3_opens(tmp_path):
    sample = CASES / "samples" / "replay-v3.json"
    replay = Replay.load(sample)
    assert replay.replies == ((0, "No idea <b>♠</b>", ""), (1, "MOVES: AC-up, draw", ""))
    assert (replay.score, replay.value_note) == (60, "It includes 100 for a clear.")
    assert (replay.hints, replay.stopped, replay.value_unit) == (0, "", "reward")
    with pytest.raises(RushError, match="a reply's step must be from 0 to 3"):
        load_changed(tmp_path, lambda data: data["replies"][0].update(step=4), sample)


def test_the_sample_of_version_4_opens_and_is_written_alike(tmp_path):
    sample = CASES / "samples" / "replay-v4.json"
    replay = Replay.load(sample)
    assert (replay.hints, replay.value_unit) == (2, "chance")
    assert replay.replies[1] == (2, "Moves: KS-up", "illegal move: KS-up")
    assert replay.stopped == "the model reached its limit of 2 calls"
    replay.save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_text() == sample.read_text()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d["decisions"][0].update(chosen=1), "decision 1: .* not the chosen move, draw"),
        (lambda d: d["decisions"][0].update(chosen=2), "decision 1: chosen must be from 0 to 1"),
        (lambda d: d["decisions"][1].update(step=0), "decision 2: step must be from 1 to 5"),
        (lambda d: d["decisions"][1].update(value=float("nan")), "value must be a finite"),
        (lambda d: d["decisions"][2]["alternatives"][1].update(undos=3), "decision 3: .* not the"),
        (lambda d: d["decisions"][2]["alternatives"][0].pop("probability"), "field `probability`"),
        (lambda d: d["decisions"].append(7), r"Expected `object`, got `int` - at .*decisions\[3"),
        (lambda d: d.update(start=7), "Expected `str . null`, got `int` - at `..start`"),
        (lambda d: d.update(start="stock: AC"), "missing"),
        (lambda d: d.update(deal={}), "both a 'deal' and a 'start'"),
    ],
)
def test_damage_to_a_start_or_a_decision_is_named(change, message, tmp_path):
    with pytest.raises(RushError, match=f"bad.json: .*{message}"):
        load_changed(tmp_path, change, SAMPLE_2)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_sample_of_version_1_opens(encoding, tmp_path):
    path = tmp_path / "saved again.json"
    path.write_text(SAMPLE.read_text(), encoding=encoding, newline="\r\n")
    replay = Replay.load(path)
    assert (replay.agent, replay.deal, replay.score) == ("me", Deal.from_number(0), 131)
    assert replay.steps[2] == (Move("KS-up"), 60, None, True)
    assert replay.steps[4].seconds == 1.234


def load_changed(tmp_path, change, sample=SAMPLE):
    data = json.loads(sample.read_text())
    change(data)
    (tmp_path / "bad.json").write_text(json.dumps(data))
    return Replay.load(tmp_path / "bad.json")


def test_the_cards_count_and_not_the_number(tmp_path):
    replay = load_changed(tmp_path, lambda data: data["deal"].update(number=5))
    assert (replay.deal, replay.deal.number) == (Deal.from_number(0), None)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d["steps"][1].update(move="QS-up"), "step 2: QS-up is illegal"),
        (lambda d: d["steps"][1].update(score=70), "step 2: .* is 60, and the file says 70"),
        (lambda d: d["steps"][1].update(misclick=True), "step 2: draw is legal"),
        (lambda d: d["steps"][0].update(move="fly"), "step 1: 'fly' is not a move"),
        (lambda d: d["steps"][4].update(seconds=-1), "step 5: seconds must be"),
        (lambda d: d["steps"].insert(0, None), r"Expected `object`, got `null` .*steps\[0"),
        (lambda d: d["steps"].append(d["steps"][1]), "step 7: draw comes after the end"),
        (lambda d: d["steps"].pop(), r"score 120 \(unfinished\), and the file says 131"),
        (lambda d: d.update(steps={}), "Expected `array`, got `object` - at `..steps`"),
        (lambda d: d.pop("deal"), "'deal' is missing"),
        (lambda d: d["deal"]["stock"].pop(), "TH is missing"),
        (lambda d: d.update(mode="draw2"), "unknown mode"),
        (lambda d: d["options"].update(cls=1), "unknown option 'cls'"),
        (lambda d: d.update(agent=7), "Expected `str`, got `int` - at `..agent`"),
        (lambda d: d.update(version=5), "newer than this release"),
        (lambda d: d.update(hints=-1), "hints must be"),
        (lambda d: d.update(value_unit="chances"), "unknown value_unit 'chances'"),
        (lambda d: d.update(format="other"), "not a solitaire-rush replay"),
    ],
)
def test_damage_is_named(change, message, tmp_path):
    with pytest.raises(RushError, match=f"bad.json: .*{message}"):
        load_changed(tmp_path, change)


def test_a_stock_move_is_not_a_plain_step(tmp_path):
    game = played("AH-up", stock_moves=True, thoughtful=True)
    move = next(move for move in game.legal_moves() if move.card in game.stock)

    def change(data):
        data["options"].update(stock_moves=True, thoughtful=True)
        data["steps"] = [{"move": "AH-up", "score": 60}, {"move": str(move), "score": 70}]

    with pytest.raises(RushError, match=r"step 2: .* its draws are missing"):
        load_changed(tmp_path, change)
