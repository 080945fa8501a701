"""Chat agents, against a small server of our own on loopback."""

import json
import threading
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from rush_agents import ChatAgent, Report, evaluate, load, review, watch
from rush_env import Replay, RushError

KEY = "sk-a-secret-that-no-file-may-hold"
FEW = {"deals": 3, "split": "validation", "workers": 1}


def first_move(messages):
    return "Moves: " + messages[-1]["content"].rpartition("Legal now: ")[2].split(", ")[0]


def completion(text, finish="stop"):
    message = {"role": "assistant", "content": text}
    usage = {"prompt_tokens": 100, "completion_tokens": 7}
    return 200, {"choices": [{"message": message, "finish_reason": finish}], "usage": usage}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        status, body = self.server.answer(request)
        data = body.encode() if isinstance(body, str) else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.send_header("Retry-After-Ms", "1")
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
        return completion("draw" if len(server.requests) == 1 else "end")

    server.answer = answer
    [result] = evaluate("chat:m?games_at_once=3", **FEW)
    assert sorted(result.counts["calls"]) == [1, 1, 2]


def test_empty_and_cut_off_replies_are_the_models_own(server):
    in_turn(
        server, completion(None), completion("<think>AS-up or", "length"), completion("Moves: 7")
    )
    [replay] = watch("chat:m", deal=0).replays
    assert [reply.text for reply in replay.replies] == ["", "<think>AS-up or", "Moves: 7"]
    assert (replay.outcome, sum(step.misclick for step in replay.steps)) == ("ended", 3)


def test_a_rate_limit_is_waited_out(server):
    in_turn(server, (429, {"error": "slow down"}), (503, {}), completion("end"))
    [result] = evaluate("chat:m", deals=1)
    assert (result.counts["calls"], result.errors, len(server.requests)) == ([1], {}, 3)


@pytest.mark.parametrize(
    "failure", [(500, {"error": "out of memory"}), (200, "<html>"), (200, {"choices": []})]
)
def test_a_failing_server_loses_no_game_and_scores_none(failure, server, rush):
    in_turn(server, completion("end"), completion("draw"), failure)
    command = "eval chat:m?games_at_once=1&max_retries=0 --deals 3 --json report.json"
    status, output = rush(command)
    assert status == 1
    assert output.index("3 games to play") < output.index("the server 127.0.0.1")
    [result] = Report.load("report.json")
    assert (len(result.deals), result.errors) == (1, {})
    server.requests.clear()
    in_turn(server, completion("end"))
    assert rush(f"{command} --resume")[0] == 0
    assert (len(server.requests), len(Report.load("report.json").results[0].deals)) == (2, 3)


@pytest.mark.parametrize("status", [401, 404])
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
