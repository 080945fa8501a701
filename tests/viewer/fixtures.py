import os
import shutil

import pytest

from viewer import page_of, unavailable

FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]


@pytest.fixture(autouse=True)
def no_real_window(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")


@pytest.fixture(scope="module")
def browser():
    found = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    path = next(found, None) or unavailable("there is no Chromium")
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        unavailable("there is no Playwright")
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(
            executable_path=path, args=FLAGS, chromium_sandbox=not is_root
        )
        yield chromium
        chromium.close()


@pytest.fixture(scope="module")
def shared_tab(browser):
    """A new tab costs Chromium a second, so the tests of a file share one."""
    return browser.new_page(offline=True, has_touch=True)


@pytest.fixture
def tab(request):
    """The shared tab, unless the test asks for its `own_clock`."""
    if "own_clock" not in request.fixturenames:
        yield request.getfixturevalue("shared_tab")
        return
    with request.getfixturevalue("browser").new_page(offline=True) as own:
        yield own


@pytest.fixture
def own_clock():
    """Ask for this before stopping a tab's clock, which cannot be undone."""


@pytest.fixture
def visit(tab, tmp_path):
    """Open a page's text. It must raise no error, and ask for nothing but itself."""
    files, faults = [], []
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "console": lambda message: faults.append(message),
        "request": lambda request: request.url in files or faults.append(request),
    }

    def visit(page, size=(1280, 800)):
        file = tmp_path / f"page-{len(files)}.html"
        file.write_text(page, encoding="utf-8")
        files.append(file.as_uri())
        tab.set_viewport_size({"width": size[0], "height": size[1]})
        tab.goto(file.as_uri())
        return tab

    for event, listener in listeners.items():
        tab.on(event, listener)
    yield visit
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert not faults


@pytest.fixture
def show(visit):
    """Open the page of replays as they are, or of what `watch` gave, with its reviews."""
    return lambda *games, size=(1280, 800): visit(page_of(*games), size)
