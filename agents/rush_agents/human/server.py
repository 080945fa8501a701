"""The page of `rush play`, served to this machine alone."""

import json
import secrets
import threading
import urllib.parse
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from rush_agents.human.player import BadRequestError, HumanPlayer
from rush_agents.human.view import play_page
from rush_env import RushError

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_LONGEST_REQUEST = 1024


class PlayServer(ThreadingHTTPServer):
    """Listens on loopback at `address`, which holds a random token. `port` 0 takes a free one."""

    def __init__(self, player: HumanPlayer, port: int = 0) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise RushError(f"cannot listen on port {port}: {error.strerror}") from None
        self.player, self.page = player, play_page(is_served=True)
        self.one_at_a_time = threading.Lock()
        self.path = f"/{secrets.token_urlsafe(24)}/"
        self.address = f"http://127.0.0.1:{self.server_port}{self.path}"


class _Handler(BaseHTTPRequestHandler):
    server: PlayServer
    disable_nagle_algorithm = True
    timeout = 30

    def do_GET(self) -> None:
        if self._is_allowed():
            self._send(self.server.page, "text/html")

    def do_POST(self) -> None:
        if not self._is_allowed():
            return
        try:
            length = int(self.headers.get("Content-Length", ""))
            if not 0 < length <= _LONGEST_REQUEST:
                raise ValueError(length)
            request = json.loads(self.rfile.read(length))
        except (ValueError, RecursionError):
            self._send("The request is not a short JSON text.", status=HTTPStatus.BAD_REQUEST)
            return
        try:
            with self.server.one_at_a_time:
                view = self.server.player.answer(request)
        except BadRequestError as error:
            self._send(str(error), status=HTTPStatus.BAD_REQUEST)
        else:
            self._send(json.dumps(view), "application/json")

    def _is_allowed(self) -> bool:
        """Another site's page can reach loopback under its own name, so `Host` is checked too.

        Its port is not: a forwarded port may have any number.
        """
        try:
            host = urllib.parse.urlsplit(f"//{self.headers.get('Host', '')}").hostname
        except ValueError:
            host = None
        path = self.path.partition("?")[0].rstrip("/") + "/"
        if host in _LOOPBACK and secrets.compare_digest(path.encode(), self.server.path.encode()):
            return True
        self._send("Open the address that rush play printed.", status=HTTPStatus.FORBIDDEN)
        return False

    def _send(self, text: str, kind: str = "text/plain", status: int = HTTPStatus.OK) -> None:
        body = text.encode(errors="replace")
        headers = {
            "Content-Type": f"{kind}; charset=utf-8",
            "Content-Length": str(len(body)),
            "Cache-Control": "no-store",
            "Referrer-Policy": "no-referrer",
            "X-Content-Type-Options": "nosniff",
        }
        try:
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)
        except ConnectionError:
            pass  # the tab was closed

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are not logged: each holds the token."""
