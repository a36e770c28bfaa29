"""Headless browsers. A test file gets the fixtures with `from browser import *  # noqa: F403`."""

import json
import os
import shutil
import subprocess
import time

import pytest

__all__ = ["browser", "page"]
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
OFFLINE = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.navigation.locationChangeRateLimit.count": 0,
    "dom.navigation.navigationRateLimit.count": 0,
}


def installed(*names):
    if program := next(filter(None, map(shutil.which, names)), None):
        return program
    stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    return stop(f"{names[0]} is not on PATH. On Debian: apt-get install {names[0]}")


def in_firefox(url, function, home):
    """What a JavaScript function gives on a page. Playwright cannot drive a stock Firefox, but BiDi can."""
    from websockets.sync.client import connect

    home.mkdir()
    (home / "user.js").write_text(
        "".join(f'user_pref("{k}", {json.dumps(v)});\n' for k, v in OFFLINE.items())
    )
    argv = [
        installed("firefox-esr", "firefox"),
        "--headless",
        "--profile",
        home,
        "--remote-debugging-port",
        "0",
    ]
    with subprocess.Popen(argv, env={"HOME": str(home), "PATH": os.environ["PATH"]}) as firefox:
        try:
            while not (home / "WebDriverBiDiServer.json").exists():
                assert firefox.poll() is None
                time.sleep(0.2)
            port = json.loads((home / "WebDriverBiDiServer.json").read_text())["ws_port"]
            with connect(f"ws://127.0.0.1:{port}/session", proxy=None) as socket:

                def ask(method, **params):
                    socket.send(json.dumps({"id": 1, "method": method, "params": params}))
                    return json.loads(socket.recv(timeout=300))["result"]

                ask("session.new", capabilities={})
                tab = ask("browsingContext.create", type="tab")["context"]
                ask("browsingContext.navigate", context=tab, url=url, wait="complete")
                script = f"({function})().then(JSON.stringify)"
                given = ask("script.evaluate", expression=script, target={"context": tab}, awaitPromise=True)
                return json.loads(given["result"]["value"])
        finally:
            firefox.terminate()


@pytest.fixture
def browser():
    """Started for each test: while Playwright runs, it holds the thread's event loop, which Prefect needs."""
    from playwright.sync_api import sync_playwright

    program = installed("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=program, args=QUIET)
        yield launched
        launched.close()


@pytest.fixture
def page(browser):
    page = browser.new_page(viewport={"width": 1280, "height": 900})
    page.set_default_timeout(120_000)  # Prefect's UI loads over a hundred scripts
    return page
