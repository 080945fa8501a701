"""Chat agents, against a small server of our own on loopback."""

import json
import threading
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from rush_agents import ChatAgent, Report, evaluate, load, review
from rush_agents.players import chat_server
from rush_env import Replay, RushError

KEY = "sk-a-secret-that-no-file-may-hold"
FEW = {"deals": 3, "split": "validation", "workers": 1}


def first_move(messages):
    return "Moves: " + messages[-1]["content"].rpartition("Legal now: ")[2].split(", ")[0]


def completion(text, finish="stop"):
    message = {"role": "assistant", "content": text}
    usage = {"prompt_tokens": 100, "completion_tokens": 7}
    return 200, {"choices": [{"message": message, "finish_reason": finish}], "usage": usage}


IN_200 = [(200, {"error": {"message": "provider is down"}}), completion("", "error")]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        status, body = self.server.answer(request)
        data = body.encode() if isinstance(body, str) else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def server(monkeypatch):
    """Every test has it, so that none can reach the client's default address."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = []
        server.answer = lambda request: completion(first_move(request["messages"]))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setattr(chat_server, "FIRST_WAIT", 0.001)
        yield server
        server.shutdown()


def in_turn(server, *answers):
    """Give these answers, and the last one from then on."""
    server.answer = lambda _: answers[min(len(server.requests), len(answers)) - 1]


def test_a_function_that_takes_the_first_slot_plays_as_first_does():
    report = evaluate({"chat": ChatAgent(first_move), "first": "first"}, assisted=True, **FEW)
    assert report["chat"].actions == report["first"].actions
    assert report["chat"].track == "assisted"


def test_calls_are_capped_and_counted_and_prompts_do_not_grow(server, folder):
    evaluate("chat:org/model:7b?max_calls=30&temperature=0", out="report.json", **FEW)
    [result] = Report.load("report.json")
    assert result.counts == {
        "calls": [30] * 3,
        "prompt tokens": [3000] * 3,
        "reply tokens": [210] * 3,
        "unreadable replies": [0] * 3,
        "illegal moves": [0] * 3,
        "replies cut off": [0] * 3,
        "replies withheld": [0] * 3,
    }
    assert {(one["model"], one["temperature"]) for one in server.requests} == {("org/model:7b", 0)}
    sizes = [len(json.dumps(request["messages"])) for request in server.requests]
    assert (len(sizes), max(sizes) - min(sizes) < 400) == (90, True)
    replay = result.replay(0)
    assert (len(replay.replies), replay.outcome, result.track) == (30, "ended", "unassisted")
    assert review(replay, samples=4).decisions
    assert len(server.requests) == 90


def test_games_wait_side_by_side(server):
    together = threading.Barrier(3, timeout=60)

    def answer(_):
        if len(server.requests) > 1:
            together.wait()
        return completion("Moves: draw" if len(server.requests) == 1 else "Moves: end")

    server.answer = answer
    [result] = evaluate("chat:m?games_at_once=3", **FEW)
    assert sorted(result.counts["calls"]) == [1, 1, 2]


def test_an_unfinished_reply_plays_nothing_and_is_counted(server):
    cut, withheld = completion("Moves: end", "length"), completion(None, "content_filter")
    in_turn(server, completion("Moves: draw"), cut, withheld, completion(None))
    [result] = evaluate("chat:m", deals=1)
    counted = ("replies cut off", "replies withheld", "unreadable replies")
    assert [result.counts[name] for name in counted] == [[1], [1], [1]]
    replay = result.replay(0)
    assert (replay.stopped, sum(step.misclick for step in replay.steps)) == (
        "no move in 3 replies",
        3,
    )


def test_a_token_limit_that_cuts_every_reply_stops_the_run(server):
    in_turn(server, completion(None, "length"))
    with pytest.raises(RushError, match=r"token limit \(max_tokens=5\)"):
        evaluate("chat:m?max_tokens=5", deals=20)
    assert len(server.requests) == 3


@pytest.mark.parametrize("failure", IN_200)
def test_a_brief_outage_changes_no_game(failure, server):
    [calm] = evaluate("chat:m?max_calls=12", **FEW)
    answer = server.answer
    server.requests.clear()
    server.answer = lambda request: failure if 9 < len(server.requests) < 14 else answer(request)
    [troubled] = evaluate("chat:m?max_calls=12", **FEW)
    assert (troubled.actions, troubled.counts) == (calm.actions, calm.counts)


def test_the_waits_grow_and_then_the_servers_words_are_given(server, monkeypatch):
    waits = []
    monkeypatch.setattr(chat_server.time, "sleep", waits.append)
    in_turn(server, (503, [{"error": {"message": "overloaded"}}]))
    with pytest.raises(RushError, match="overloaded"):
        load("chat:m?max_retries=3").act("table")
    assert waits == [0.001, 0.002, 0.004]


def test_only_the_text_parts_of_a_reply_are_read(server):
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Moves: end"}]}
    in_turn(server, completion([thinking, {"type": "text", "text": "Moves: draw"}]))
    assert load("chat:m").act("table") == "Moves: draw"


def test_the_settings_shape_the_request(server, folder):
    (folder / "rules.txt").write_text("Play well.")
    in_turn(server, completion("Moves: draw"))
    settings = "temperature=.7&turns=2&rules_in=user&legal_moves=false&system_file=rules.txt"
    evaluate(f"chat:m?max_calls=5&{settings}", deals=1)
    last = server.requests[-1]
    assert (last.keys(), last["temperature"]) == ({"model", "messages", "temperature"}, 0.7)
    assert [one["role"] for one in last["messages"]] == ["user", "assistant"] * 2 + ["user"]
    assert last["messages"][0]["content"].startswith("Play well.\n\n")
    assert "Legal now" not in json.dumps(last)


def test_a_run_does_not_resume_on_another_server(server, rush, monkeypatch):
    in_turn(server, completion("Moves: end"))
    assert rush("eval chat:m --deals 1 --json report.json")[0] == 0
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/other")
    status, output = rush("eval chat:m --deals 2 --json report.json --resume")
    assert (status, "cannot resume" in output, len(server.requests)) == (1, True, 1)


def test_a_rate_limit_is_waited_out(server):
    in_turn(server, (429, {"error": "slow down"}), (503, {}), completion("Moves: end"))
    [result] = evaluate("chat:m", deals=1)
    assert (result.counts["calls"], result.errors, len(server.requests)) == ([1], {}, 3)


@pytest.mark.parametrize(
    "failure", [(500, {"error": "out of memory"}), (200, "<html>"), (200, {"choices": []}), *IN_200]
)
def test_a_failing_server_loses_no_game_and_scores_none(failure, server, rush):
    in_turn(server, completion("Moves: end"), completion("Moves: draw"), failure)
    command = "eval chat:m?games_at_once=1&max_retries=0 --deals 3 --json report.json"
    status, output = rush(command)
    assert status == 1
    assert output.index("3 games to play") < output.index("the server 127.0.0.1")
    [result] = Report.load("report.json")
    assert (len(result.deals), result.errors) == (1, {})
    server.requests.clear()
    in_turn(server, completion("Moves: end"))
    command = command.replace("max_retries=0", "timeout=30")
    assert rush(f"{command} --resume")[0] == 0
    assert (len(server.requests), len(Report.load("report.json").results[0].deals)) == (2, 3)


@pytest.mark.parametrize("status", [400, 401, 404])
def test_a_wrong_key_or_model_costs_one_call(status, server):
    in_turn(server, (status, {"error": {"message": f"no good: {KEY}"}}))
    with pytest.raises(RushError, match="no good") as failure:
        evaluate("chat:m", deals=20)
    assert len(server.requests) == 1
    assert KEY not in "".join(traceback.format_exception(failure.value))


def test_the_key_is_in_no_output(server, rush, folder):
    in_turn(server, completion(f"<b>{KEY}</b>\nMoves: end"))
    files = "--json r.json --csv r.csv --html r.html --replays games"
    status, output = rush(f"eval chat:m --deals 1 {files}")
    assert (status, len(server.requests)) == (0, 1)
    written = [file.read_text("utf-8") for file in folder.rglob("*.*")]
    assert (len(written), KEY in "".join([output, *written])) == (4, False)
    assert Replay.load(next(folder.glob("games/*"))).replies[0].text.startswith("<b>[the key]")


def test_a_function_that_fails_stops_the_run():
    with pytest.raises(RushError, match="chat function failed: ZeroDivisionError"):
        evaluate(ChatAgent(lambda messages: 1 / 0), **FEW)
    with pytest.raises(RushError, match="must return text, not None"):
        evaluate(ChatAgent(lambda messages: None), **FEW)


@pytest.mark.parametrize(
    ("name", "message"),
    [("chat:", "name the model"), ("chat:m?fast", "NAME=VALUE"), ("chat:m?max_calls=0", "from 1")],
)
def test_a_bad_name_is_refused(name, message):
    with pytest.raises(RushError, match=message):
        load(name)


def test_a_missing_key_is_named(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    with pytest.raises(RushError, match="needs OPENAI_API_KEY"):
        load("chat:m")
