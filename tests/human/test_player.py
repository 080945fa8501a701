"""A person's games: the clock, what the page is told, the server and the saved files."""

import http.client
import json
import signal
import subprocess
import sys
import threading
import urllib.parse

import pytest

import rush_agents
from rush_agents.human.player import HumanPlayer
from rush_agents.human.schedule import Scheduled, games_of_a_set
from rush_agents.human.server import PlayServer
from rush_env import Game, Move, Replay, RushError
from rush_env.rules.cards import NAMES


class Person:
    def __init__(self, games):
        self.now = 0.0
        self.player = HumanPlayer(games, "tips", "tips", clock=lambda: self.now)

    def ask(self, do, **more):
        return self.player.answer({"do": do, "turn": self.look()["turn"], **more})

    def look(self):
        return self.player.answer({"do": "look"})

    def play(self, *moves, seconds=1):
        for move in moves:
            self.now += seconds
            self.ask("play", action=int(Move(move)))


def a_set(folder, deals=3, **options):
    return games_of_a_set(deals, "draw3", options, "validation", folder)


def send(address, body=None, **headers):
    url = urllib.parse.urlsplit(address)
    connection = http.client.HTTPConnection(url.hostname, url.port, timeout=120)
    data = body if isinstance(body, bytes | None) else json.dumps(body)
    connection.request("GET" if body is None else "POST", url.path, data, headers)
    with connection.getresponse() as answer:
        return answer.status, answer.read().decode()


@pytest.fixture
def server():
    with PlayServer(HumanPlayer([Scheduled(Game(0))], "tips", "tips")) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_the_clock_starts_with_the_first_move_and_runs_out_by_itself():
    person = Person([Scheduled(Game(0))])
    person.play("AC-up", seconds=1000)
    person.play("draw", seconds=2.5)
    person.now += 10
    assert person.look()["secondsLeft"] == 287.5
    person.now += 1000
    assert (person.look()["outcome"], person.look()["secondsLeft"]) == ("Time is up", 0)
    assert [step.seconds for step in person.player.replays[0].steps[:2]] == [0, 2.5]


def test_the_page_learns_nothing_of_unseen_cards_or_the_deal():
    text = Game(77).to_text(hidden=False)
    games = [Game(77), *(Game.from_text(text, rng) for rng in range(3))]
    assert len({game.key() for game in games}) == 4
    assert len({json.dumps(Person([Scheduled(game)]).ask("hint")) for game in games}) == 1


def test_a_card_that_was_peeked_at_is_marked():
    game = Game(0)
    person, move = Person([Scheduled(game)]), "AC-up"
    before = game.seen
    person.play(move, "undo")
    peeked = [one for one in person.look()["sprites"] if one["side"] == "peeked"]
    assert {NAMES[one["face"]] for one in peeked} == game.seen - before != set()


@pytest.mark.parametrize(
    "body",
    [b"{", b"\xff", b"[" * 1000, b" " * 2000, [], {"do": "play"}, {"do": "results", "turn": "1:0"}]
    + [{"do": "play", "turn": "1:0", "action": one} for one in (-1, 999, True, "draw", 1.5, 51)],
)
def test_a_malformed_request_changes_nothing(server, body):
    assert (send(server.address, body)[0], server.player.game.moves) == (400, [])


def test_a_stale_request_changes_nothing(server):
    request = {"do": "play", "turn": "1:0", "action": int(Move("draw"))}
    first, second = (json.loads(send(server.address, request)[1]) for _ in range(2))
    assert ("stale" in first, second["stale"], len(server.player.game.moves)) == (False, True, 1)


def test_the_token_and_a_loopback_host_are_needed_but_not_the_port(server):
    root = f"http://127.0.0.1:{server.server_port}/"
    for body in (None, {"do": "look"}):
        assert [send(address, body)[0] for address in (root, f"{root}guess/")] == [403, 403]
        assert send(server.address, body, Host="example.invalid")[0] == 403
        assert send(server.address, body, Host="localhost:9")[0] == 200
    assert server.server_address[0] == "127.0.0.1"


def test_a_set_goes_on_where_it_stopped_and_is_scored_beside_agents(tmp_path):
    person = Person(a_set(tmp_path))
    person.play("draw", "end")
    person.ask("next")
    person.play("draw", "draw")
    person.ask("hint")
    person.ask("hint")
    again = Person(a_set(tmp_path))
    assert (again.look()["place"], len(again.player.game.moves)) == ("Game 2 of 3", 2)
    report = rush_agents.evaluate({"me": str(tmp_path), "tips": "tips"}, workers=1)
    assert report["me"].notes == ("real clock", "1 hint", "1 unfinished")
    assert report["me"].deals == report["tips"].deals
    assert report.compare("tips", "me").mean_score.value > 0
    report.save_html(tmp_path / "page.html")
    with pytest.raises(RushError, match="give the same rules again"):
        a_set(tmp_path, undo_limit=0)


def test_mixed_rules_and_a_repeated_deal_are_refused_by_name(tmp_path):
    Replay.of(Game(0)).save(tmp_path / "a.json")
    for game in (Game(0), Game(1, undo_limit=0)):
        Replay.of(game).save(tmp_path / "b.json")
        with pytest.raises(RushError, match=r"a\.json .*b\.json"):
            rush_agents.evaluate([str(tmp_path), "tips"])


def test_a_persons_games_become_a_dataset(rush, folder, monkeypatch):
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(folder / "datasets"))
    Person(a_set(folder / "mine")).play("draw", "draw", "end", seconds=7)
    assert rush("export mine people/mine-v0")[0] == 0
    [episode] = minari.load_dataset("people/mine-v0").iterate_episodes()
    assert [str(Move(int(action))) for action in episode.actions] == ["draw", "draw", "end"]


def test_the_results_hold_the_rivals_game_on_the_same_deal():
    person = Person([Scheduled(Game(3))])
    person.play("draw", "end")
    mine, rivals = person.ask("results")["results"]["games"]
    assert (mine["review"]["cause"], mine["title"]) == ("gave up", "Draw 3 · deal 3")
    assert sum(rivals["steps"][-1][4:]) == rush_agents.watch("tips", deal=3).replays[0].score


@pytest.mark.skipif(sys.platform == "win32", reason="it sends signals")
@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_stopping_the_command_loses_no_move_and_no_earlier_game(stop, folder):
    (folder / "me.json").write_text("an earlier game")
    flags = "play --deal 0 --out me.json --rival tips --hints tips --no-browser"
    command = [sys.executable, "-m", "rush_agents", *flags.split()]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().strip()
            send(address, {"do": "play", "turn": "1:0", "action": int(Move("AC-up"))})
        finally:
            process.send_signal(getattr(signal, stop))
    assert process.returncode == (0 if stop == "SIGINT" else -signal.SIGKILL)
    assert Replay.load("me-2.json").moves == [Move("AC-up")]
    assert (folder / "me.json").read_text() == "an earlier game"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--out game.gif", ".json"),
        ("--deals 3 --out mine.json", "--out mine"),
        ("--deal 1 --deals 3", "not both"),
        ("--rival nobody", "nobody"),
        ("--split tset", "tset"),
    ],
)
def test_the_command_refuses_before_the_game(rush, flags, cause):
    status, output = rush(f"play --no-browser {flags}")
    assert (status, cause in output) == (1, True)
