"""The Prefect UI, as `tooltrial ui` serves it, in a real browser."""

import json
import os
import re
import signal
import subprocess
import sys
import threading
import urllib.error
import urllib.request
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
from browser import *  # noqa: F403
from faults import until
from playwright.sync_api import expect

from tooltrial import Study
from tooltrial.flows.ui.server import healthy

COMMAND = [sys.executable, "-c", "from tooltrial.cli.main import main; main()"]
PATIENCE = 60_000


@pytest.fixture(scope="module")
def ui(tmp_path_factory):
    """A demo study whose baseline ran on a server of its own, and whose experiment ran under `ui`."""
    study = Study.init(tmp_path_factory.mktemp("ui") / "demo", example="demo")
    env = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}

    def run(*argv):
        return json.loads(subprocess.check_output([*COMMAND, *argv], cwd=study.folder, env=env))["result"]

    baseline = run("baseline")
    with subprocess.Popen([*COMMAND, "ui"], cwd=study.folder, env=env, stdout=subprocess.PIPE) as serving:
        try:
            site = json.loads(serving.stdout.readline())["result"]["url"].removesuffix("/v2/runs")
            compared = run("compare", "fix", "--target", "c-truncated")
            yield SimpleNamespace(study=study, site=site, baseline=baseline, compared=compared)
        finally:
            serving.send_signal(signal.SIGINT)
    assert serving.returncode == 0 and not healthy(f"{site}/api")


def post(ui, path, body, **headers):
    headers["content-type"] = "application/json"
    request = urllib.request.Request(f"{ui.site}/api/{path}", json.dumps(body).encode(), headers)
    with urllib.request.urlopen(request) as reply:
        return json.load(reply)


def test_each_attempt_is_a_task_even_after_the_runs_own_server_has_gone(ui):
    run = {"id": {"any_": [ui.baseline["link"].split("/")[-1]]}}
    done = {"state": {"type": {"any_": ["COMPLETED"]}}}
    assert post(ui, "task_runs/count", {"flow_runs": run, "task_runs": done}) == ui.baseline["attempts"]


def test_the_ui_shows_runs_and_artifacts(ui, page):
    hosts = set()
    page.on("request", lambda request: hosts.add(request.url.split("/")[2]))
    page.goto(f"{ui.site}/v2/runs")
    for title in ("baseline: main", "compare: fix for c-truncated"):
        expect(page.get_by_text(title).first).to_be_visible(timeout=PATIENCE)
    for result, key, cell in (
        (ui.baseline, "failure-distribution", "c-truncated"),
        (ui.compared, "verdict-1", "confirmed"),
        (ui.compared, "pairs-1", "candidate"),
    ):
        page.goto(result["link"])
        page.get_by_role("tab", name="Artifacts").click()
        page.get_by_role("link", name=re.compile(key)).first.click()
        expect(page.get_by_role("cell", name=cell).first).to_be_visible(timeout=PATIENCE)
    assert hosts == {ui.site.removeprefix("http://")}


def launch(ui, page, flow):
    """Click on Quick run, and give the state in which the run ends."""
    (deployment,) = post(ui, "deployments/filter", {"flows": {"name": {"any_": [flow]}}})
    page.goto(f"{ui.site}/v2/deployments/deployment/{deployment['id']}")
    page.get_by_role("button", name="Run", exact=True).click()
    page.get_by_role("menuitem", name="Quick run").click()
    launched = {"deployments": {"id": {"any_": [deployment["id"]]}}}
    until(lambda: any(run["end_time"] for run in post(ui, "flow_runs/filter", launched)), 600, every=0.5)
    (run,) = post(ui, "flow_runs/filter", launched)
    return run["state_type"]


def test_a_replication_is_launched_from_the_ui(ui, page):
    assert launch(ui, page, "launch replication") == "COMPLETED"
    assert [(each.replicates, each.pairs > 0) for each in ui.study.status().experiments] == [
        (None, True),
        (1, True),
    ]


@pytest.mark.slow
def test_an_arm_launched_from_the_ui_is_a_subflow(ui, page):
    assert launch(ui, page, "launch arm") == "COMPLETED"
    (run,) = post(ui, "flow_runs/filter", {"flows": {"name": {"any_": ["arm"]}}})
    page.goto(f"{ui.site}/v2/runs/flow-run/{run['id']}")
    page.get_by_role("tab", name="Subflow Runs").click()
    expect(page.get_by_role("link", name="arm E").first).to_be_visible(timeout=PATIENCE)
    assert any(each.branch.startswith("tooltrial/E/") for each in ui.study.status().experiments)


def test_a_page_of_another_origin_cannot_start_a_run(ui, page):
    class Blank(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("content-type", "text/html")
            self.end_headers()

    (deployment,) = post(ui, "deployments/filter", {"flows": {"name": {"any_": ["launch baseline"]}}})
    path = f"deployments/{deployment['id']}/create_flow_run"
    with HTTPServer(("127.0.0.1", 0), Blank) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        with page.expect_response(re.compile("create_flow_run")) as response:
            send = (
                "url => fetch(url, {method: 'POST', mode: 'no-cors', body: new Blob(['{}'])}).catch(() => 0)"
            )
            page.evaluate(send, f"{ui.site}/api/{path}")
        page.close()
        other.shutdown()
    assert response.value.status == 403
    with pytest.raises(urllib.error.HTTPError, match="403"):
        post(ui, path, {}, Host="rebound.example")
    assert post(ui, "flow_runs/count", {"deployments": {"id": {"any_": [deployment["id"]]}}}) == 0
