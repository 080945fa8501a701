"""Chromium, Firefox and WebKit behind one small interface, with a real mouse and real keys.

Playwright cannot drive the last two as distributions build them, so they get WebDriver's commands:
Firefox through its own Marionette, and WebKit through WebKitWebDriver. Both listen on loopback.
"""

import contextlib
import glob
import http.client
import json
import os
import shutil
import signal
import socket
import subprocess
import time

from viewer import unavailable

KEYS = {
    "Tab": "\ue004",
    "Enter": "\ue007",
    "Escape": "\ue00c",
    "Home": "\ue011",
    "ArrowRight": "\ue014",
}
PREFERENCES = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "termsofuse.bypassNotification": True,
}


class Chromium:
    def __init__(self, tab):
        self.open, self.back, self.forward = tab.goto, tab.go_back, tab.go_forward
        self.click_at, self.press, self._tab = tab.mouse.click, tab.keyboard.press, tab

    def run(self, body):
        """What the body of an asynchronous function returns."""
        return self._tab.evaluate(f"async () => {{ {body} }}")

    def stroke(self, kind, *points):
        """Press at the first point, by "mouse" or "touch", and let go at the last."""
        if kind == "touch":
            devtools = self._tab.context.new_cdp_session(self._tab)
            for at, (x, y) in enumerate(points):
                event = {"type": "touchMove" if at else "touchStart"}
                event["touchPoints"] = [{"x": x, "y": y}]
                devtools.send("Input.dispatchTouchEvent", event)
            devtools.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
            return
        self._tab.mouse.move(*points[0])
        self._tab.mouse.down()
        self._tab.mouse.move(*points[-1], steps=3)
        self._tab.mouse.up()


class WebDriver:
    """`send(name, path, parameters)` takes a command by Marionette's name and by its HTTP path."""

    def __init__(self, send):
        self._send = send

    def open(self, url):
        self._send("Navigate", "url", {"url": url})

    def back(self):
        self._send("Back", "back", {})

    def forward(self):
        self._send("Forward", "forward", {})

    def run(self, body):
        script = {"script": f"return (async () => {{ {body} }})();", "args": []}
        return self._send("ExecuteScript", "execute/sync", script)

    def click_at(self, x, y):
        self.stroke("mouse", (x, y))

    def stroke(self, kind, *points):
        first, *rest = ({"type": "pointerMove", "x": round(x), "y": round(y)} for x, y in points)
        down, up = ({"type": f"pointer{e}", "button": 0} for e in ("Down", "Up"))
        self._act("pointer", first, down, *rest, up, id=kind, parameters={"pointerType": kind})

    def press(self, key):
        self._act(
            "key", *({"type": f"key{e}", "value": KEYS.get(key, key)} for e in ("Down", "Up"))
        )

    def _act(self, kind, *actions, **more):
        source = {"type": kind, "id": kind, "actions": actions, **more}
        self._send("PerformActions", "actions", {"actions": [source]})


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextlib.contextmanager
def listening(command, port, home):
    """Run a program, and give a connection to it once it takes one."""
    env = {**os.environ, "HOME": str(home), "WEBKIT_DISABLE_COMPOSITING_MODE": "1"}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=env, start_new_session=True, **quiet) as process:
        try:
            deadline = time.monotonic() + 120
            while True:
                with socket.socket() as connection:
                    connection.settimeout(120)
                    if connection.connect_ex(("127.0.0.1", port)) == 0:
                        yield connection
                        return
                assert process.poll() is None, f"{command} has stopped"
                assert time.monotonic() < deadline, f"{command} does not listen"
                time.sleep(0.2)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)


@contextlib.contextmanager
def firefox(home):
    program = shutil.which("firefox-esr") or shutil.which("firefox") or unavailable("no Firefox")
    port = free_port()
    settings = {**PREFERENCES, "marionette.port": port}.items()
    (home / "user.js").write_text(
        "".join(f'user_pref("{k}", {json.dumps(v)});\n' for k, v in settings)
    )
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", home]
    with (
        listening([*command, "--offline"], port, home) as connection,
        connection.makefile("rb") as answers,
    ):

        def receive():
            return json.loads(
                answers.read(int(b"".join(iter(lambda: answers.read(1) or b":", b":"))))
            )

        def send(name, path, parameters):
            message = json.dumps([0, 1, f"WebDriver:{name}", parameters])
            connection.sendall(f"{len(message)}:{message}".encode())
            *_, error, result = receive()
            assert not error, error
            return result and result.get("value")

        receive()  # its greeting
        send("NewSession", "", {})
        yield WebDriver(send)


@contextlib.contextmanager
def webkit(home):
    programs = glob.glob("/usr/lib/*/webkit2gtk-*/MiniBrowser")
    if not (programs and shutil.which("WebKitWebDriver") and shutil.which("xvfb-run")):
        unavailable("WebKit takes Debian's webkit2gtk-driver and xvfb")
    port = free_port()

    def post(path, parameters):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, 120)) as server:
            server.request("POST", f"/session{path}", json.dumps(parameters))
            answer = server.getresponse()
            value = json.load(answer)["value"]
        assert answer.status == 200, value
        return value

    with listening(["xvfb-run", "-a", "WebKitWebDriver", f"--port={port}"], port, home):
        browser = {"webkitgtk:browserOptions": {"binary": programs[0], "args": ["--automation"]}}
        session = post("", {"capabilities": {"alwaysMatch": browser}})["sessionId"]
        yield WebDriver(lambda name, path, parameters: post(f"/{session}/{path}", parameters))
