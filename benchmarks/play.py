"""How long `rush play` takes to answer a move on loopback, with the saving of the game."""

import json
import tempfile
import threading
import time
import urllib.request
from pathlib import Path
from typing import Any

import numpy as np

import rush_agents
from rush_agents.human.player import HumanPlayer
from rush_agents.human.schedule import single_games
from rush_agents.human.server import PlayServer

DEAL = 3


def measure() -> dict[str, float]:
    moves = rush_agents.watch("explorer", deal=DEAL).replays[0].moves
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with tempfile.TemporaryDirectory() as folder:
        games = single_games(DEAL, "draw3", {}, "train", Path(folder, "game.json"))
        with PlayServer(HumanPlayer(games)) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()

            def ask(**request: Any) -> Any:
                with direct.open(server.address, json.dumps(request).encode()) as answer:
                    return json.load(answer)

            view, milliseconds = ask(do="look"), []
            for move in moves:
                start = time.perf_counter()
                view = ask(do="play", turn=view["turn"], action=int(move))
                milliseconds.append(1000 * (time.perf_counter() - start))
            server.shutdown()
    return {
        "moves": len(moves),
        "median_milliseconds": float(np.median(milliseconds)),
        "most_milliseconds": max(milliseconds),
    }
