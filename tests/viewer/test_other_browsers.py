"""Both pages in Firefox and WebKit, which Playwright cannot drive as distributions build them.

A script in a page of its own works each one through a frame, and reports on the console.
"""

import contextlib
import glob
import html
import json
import os
import shutil
import signal
import subprocess
import threading
import urllib.parse

import pytest

from rush_agents import evaluate, watch
from viewer import unavailable

PREFERENCES = {
    "devtools.console.stdout.content": True,
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "termsofuse.bypassNotification": True,
}
SCRIPT = """
const painted = () => new Promise((done) => setTimeout(() => requestAnimationFrame(done), 50));

async function visit(frame, opener) {
  const page = frame.contentDocument, errors = [];
  const shown = (selector) => [...page.querySelectorAll(selector)].find((one) => one.offsetWidth);
  frame.contentWindow.onerror = (error) => errors.push(error);
  shown(opener).click();
  await painted();
  const seen = { flag: shown(".flag").textContent, chosen: Boolean(shown(".chosen")), errors };
  const { height, bottom } = page.querySelector(".table").getBoundingClientRect();
  seen.tableFits = height > 200 && bottom < shown("nav").getBoundingClientRect().top;
  seen.scrollsSideways = page.documentElement.scrollWidth > frame.clientWidth;
  seen.undone = frame.contentWindow.getComputedStyle(shown(".undone span")).textDecorationLine;
  shown("[value=chart]").click();
  await painted();
  await painted();
  seen.lines = page.querySelector(".plot").querySelectorAll(".series").length;
  return seen;
}

onload = async () => {
  const [replay, report] = document.querySelectorAll("iframe");
  const both = async () => [await visit(replay, ".to-lost"), await visit(report, ".kind .watch")];
  console.log(`SEEN:${encodeURIComponent(JSON.stringify(await both().catch(String)))}:`);
};
"""


def firefox(folder):
    program = shutil.which("firefox-esr") or shutil.which("firefox") or unavailable("no Firefox")
    lines = (f'user_pref("{name}", {json.dumps(value)});\n' for name, value in PREFERENCES.items())
    (folder / "user.js").write_text("".join(lines))
    return [program, "--headless", "--no-remote", "--offline", "--profile", folder]


def webkit(folder):
    found = shutil.which("xvfb-run") and glob.glob("/usr/lib/*/webkit2gtk-*/MiniBrowser")
    if not found:
        pytest.skip("WebKit is not tested: that takes Debian's libwebkit2gtk-4.1-0 and xvfb")
    return ["xvfb-run", "-a", found[0], "--enable-write-console-messages-to-stdout=true"]


@pytest.fixture(scope="module")
def harness(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    watch("pretrained", "tips", deal=4).save(folder / "replay.html")
    evaluate("pretrained", deals=[1], workers=1).save_html(folder / "report.html")
    pages = ((folder / f"{name}.html").read_text("utf-8") for name in ("replay", "report"))
    frames = (f'<iframe width=390 height=664 srcdoc="{html.escape(p)}"></iframe>' for p in pages)
    page = f"<!doctype html><meta charset=utf-8>{''.join(frames)}<script>{SCRIPT}</script>"
    (folder / "harness.html").write_text(page, "utf-8")
    return folder / "harness.html"


@pytest.mark.parametrize("browser_in", [firefox, webkit])
def test_both_pages_work(browser_in, harness, tmp_path):
    with subprocess.Popen(
        [*browser_in(tmp_path), harness.as_uri()],
        env={**os.environ, "HOME": str(tmp_path), "WEBKIT_DISABLE_COMPOSITING_MODE": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        start_new_session=True,
    ) as process:

        def stop():
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)

        watchdog = threading.Timer(120, stop)
        watchdog.start()
        try:
            line = next(line for line in process.stdout if "SEEN:" in line)
        finally:
            watchdog.cancel()
            stop()
    seen = json.loads(urllib.parse.unquote(line.partition("SEEN:")[2].partition(":")[0]))
    works = {"chosen": True, "errors": [], "tableFits": True, "scrollsSideways": False, "lines": 7}
    works["undone"] = "line-through"
    flags = [f"Next, {move} loses the game" for move in ("8♠\xa0→\xa09♥", "4♦\xa0→\xa05♠")]
    assert seen == [{"flag": flag, **works} for flag in flags]
