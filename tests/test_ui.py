"""The Prefect UI, as `tooltrial ui` serves it, in a real browser. The model is scripted, and has a price."""

import json
import os
import re
import signal
import threading
import time
import urllib.error
import urllib.request
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
from browser import *  # noqa: F403
from faults import Runner, kill, until
from playwright.sync_api import expect
from studies import branch, scripted, study_of

from tooltrial import Study
from tooltrial.flows.ui.server import healthy
from tooltrial.standins.scripted_model import Reply, ScriptedModel

expect.set_options(timeout=60_000)
TOOL = """case $1 in
--help) echo usage;;
count) echo 3;;
[%s]) echo '<b>no' >&2; exit 1;;
[a-z]) echo "part $1";;
*) exit 2;;
esac"""
BANK = "".join(f"- {{id: {part}, question: Part {part} *now*, expect: 3}}\n" for part in "abc")
SEALED = "- {id: kept, question: Part z of the zebra, expect: 3, sealed: true}\n"
FIX = "fix/a-long-name_for_the_branch"


@contextmanager
def serving(runner, ending=signal.SIGINT):
    process = runner.start("ui")
    try:
        site = json.loads(process.stdout.readline())["result"]["url"].removesuffix("/v2/runs")
        yield site
    finally:
        kill(process, ending)
    assert not runner.leftovers() and not healthy(f"{site}/api")
    assert ending == signal.SIGKILL or process.returncode == 0


@contextmanager
def priced(folder, tool):
    """A study whose model answers only while `awake` is set. Request number `pause.after` clears that."""
    awake, pause = threading.Event(), SimpleNamespace(after=None)
    awake.set()

    def script(request):
        if "ANSWER" not in request.text:  # the reviewer
            return '{"calls": [], "changes": []}'
        if pause.after and len(model.requests) >= pause.after:
            pause.after = None
            awake.clear()
        awake.wait()
        commands = [f"t {re.search(r'Part (.)', request.text)[1]}", "t count"]
        return Reply(command=commands[request.step]) if request.step < 2 else "ANSWER: 3"

    with ScriptedModel(script) as model:
        agent = scripted(model, "price = {input = 10, output = 0}").replace("max_cost = 100", "max_cost = 1")
        rest = "[run]\nrepeats = 1\nallow_unsandboxed = true\n"
        study = study_of(folder / "study", tool, BANK + SEALED, agent=agent, rest=rest)
        env = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
        try:
            yield SimpleNamespace(
                study=study,
                runner=Runner(study.folder, folder / "tmp", env),
                model=model,
                awake=awake,
                pause=pause,
            )
        finally:
            awake.set()


@pytest.fixture(scope="module")
def ui(tmp_path_factory):
    """Its baseline ran on a server of its own, and its experiment and validation ran under `ui`."""
    with priced(tmp_path_factory.mktemp("ui"), TOOL % "a-c") as ui:
        branch(ui.study.folder, FIX, {"t": TOOL % "x"})
        ui.baseline = ui.runner.run("baseline")["result"]
        with serving(ui.runner) as ui.site:
            ui.compared = ui.runner.run("compare", FIX, "--target", "A")["result"]
            ui.validated = ui.runner.run("validate")["result"]
            yield ui


@pytest.fixture(autouse=True)
def awake_afterwards(request):
    """A test that fails while the model sleeps would hang the next."""
    ui = request.getfixturevalue("ui") if "ui" in request.fixturenames else None
    yield
    if ui:
        ui.pause.after = None
        ui.awake.set()


def post(ui, path, body, **headers):
    headers["content-type"] = "application/json"
    request = urllib.request.Request(f"{ui.site}/api/{path}", json.dumps(body).encode(), headers)
    for tries_left in reversed(range(5)):
        try:
            with urllib.request.urlopen(request) as reply:
                return json.load(reply)
        except urllib.error.HTTPError as error:
            if error.code != 503 or not tries_left:  # Prefect asks for a retry while its database is locked
                raise
            time.sleep(1)


def deployment_of(ui, flow):
    (deployment,) = post(ui, "deployments/filter", {"flows": {"name": {"any_": [flow]}}})
    return deployment["id"]


def run_named(ui, name):
    (run,) = post(ui, "flow_runs/filter", {"flow_runs": {"name": {"any_": [name]}}})
    return run


def ended(ui, name):
    until(lambda: run_named(ui, name)["end_time"], every=0.5)
    return run_named(ui, name)


def launched(ui, command, **parameters):
    """The run, once it has ended."""
    path = f"deployments/{deployment_of(ui, f'launch {command}')}/create_flow_run"
    return ended(ui, post(ui, path, {"parameters": parameters})["name"])


def summary(ui, run):
    own = {"artifacts": {"flow_run_id": {"any_": [run["id"]]}, "key": {"any_": ["summary"]}}}
    return "".join(each["data"] for each in post(ui, "artifacts/filter", own)).replace("\u2060", "")


def tasks_of(ui, result):
    return post(ui, "task_runs/filter", {"flow_runs": {"id": {"any_": [result["link"].split("/")[-1]]}}})


def test_each_attempt_is_a_task_even_after_the_runs_own_server_has_gone(ui):
    assert [task["state_type"] for task in tasks_of(ui, ui.baseline)] == ["COMPLETED"] * 3


def test_a_verdict_is_read_whole_on_its_runs_page(ui, page):
    hosts, missing = set(), []
    page.on("request", lambda request: hosts.add(request.url.split("/")[2]))
    page.on("response", lambda response: response.status == 404 and missing.append(response.url))
    page.goto(f"{ui.site}/v2/runs")
    for title in ("baseline: main", f"compare: {FIX} for A", "Confirmed", "Ready"):
        expect(page.get_by_text(title).first).to_be_visible()
    page.goto(ui.compared["link"])
    page.get_by_role("tab", name="Artifacts").click()
    cards = page.get_by_role("tabpanel").get_by_role("link")
    expect(cards).to_contain_text(["summary", "verdict-1", "pairs-1", "progress"])
    expect(cards.nth(1)).to_contain_text(f"{FIX}: confirmed")  # a card's text is loaded after its title
    shown = " ".join(cards.nth(1).inner_text().split())
    assert ui.compared["reason"] in shown.replace("\u2060", "")
    assert f"${ui.compared['cost']:.2f}" in cards.first.inner_text() and ui.compared["cost"] > 0
    assert not cards.locator("p").evaluate_all(
        "all => all.filter(p => p.offsetWidth > p.closest('a').offsetWidth"
        " || p.scrollWidth > p.clientWidth).length"
    )
    cards.nth(2).click()
    expect(page.get_by_role("cell", name="candidate").first).to_be_visible()
    assert hosts == {ui.site.removeprefix("http://")} and not missing


def test_an_attempts_page_has_its_calls_unless_its_question_is_sealed(ui, page):
    first = next(task for task in tasks_of(ui, ui.baseline) if task["name"].startswith("a "))
    page.goto(f"{ui.site}/v2/runs/task-run/{first['id']}")
    for line in ("Question: Part a *now*", "$ t a", "<b>no", "Call 1 is A: t a", "Grade: right"):
        expect(page.get_by_text(line).first).to_be_visible()
    until(lambda: any(task["name"].startswith("kept") for task in tasks_of(ui, ui.validated)), every=0.5)
    kept = next(task for task in tasks_of(ui, ui.validated) if task["name"].startswith("kept"))
    page.goto(f"{ui.site}/v2/runs/task-run/{kept['id']}")
    expect(page.get_by_text("This question is sealed")).to_be_visible()
    assert not post(ui, "logs/filter", {"logs": {"text": {"query": "zebra"}}})


def test_a_run_launched_from_the_form_shows_its_spend_and_its_result(ui, page):
    page.goto(f"{ui.site}/v2/deployments")
    for title in ("Improve the tool", "Measure the baseline", "Run arms", "Repeat an experiment"):
        expect(page.get_by_text(title).first).to_be_visible()
    page.goto(f"{ui.site}/v2/deployments/deployment/{deployment_of(ui, 'launch replication')}/run")
    page.get_by_label("Run Name").fill("once more")
    page.get_by_label("Budget (USD)").fill("-5")
    page.get_by_role("button", name="Submit").click()
    expect(page.get_by_text("-5 is less than").first).to_be_visible()
    page.get_by_label("Budget (USD)").fill("2.5")
    ui.awake.clear()
    page.get_by_role("button", name="Submit").dblclick()
    until(lambda: post(ui, "flow_runs/count", {"flow_runs": {"name": {"any_": ["once more"]}}}), 60, 0.5)
    address = f"{ui.site}/v2/runs/flow-run/{run_named(ui, 'once more')['id']}"
    page.goto(address)
    expect(page.get_by_text(re.compile(r"0 of at most \d+ attempts")).first).to_be_visible()
    ui.awake.set()
    assert ended(ui, "once more")["state_name"] == "Confirmed"
    copy = ui.study.status().experiments[-1]
    page.goto(f"{address}?tab=Artifacts")
    expect(page.get_by_role("link", name=re.compile("summary"))).to_contain_text(f"${copy.cost:.2f}")
    expect(page.get_by_role("link", name=re.compile(f"verdict-{copy.id}"))).to_contain_text(FIX)
    assert run_named(ui, "once more")["parameters"]["budget"] == 2.5
    assert copy.replicates == 1 and copy.cost > 0
    launches = {"deployments": {"id": {"any_": [deployment_of(ui, "launch replication")]}}}
    assert post(ui, "flow_runs/count", launches) == 1


def test_a_branch_is_checked_compared_and_validated_and_its_report_is_a_click_away(ui, page):
    branch(ui.study.folder, "copy", {"t": TOOL % "x"})
    checked = launched(ui, "check", branch="copy")
    assert checked["state_name"] == "Allowed" and "ran on both sides" in summary(ui, checked)
    compared = launched(ui, "compare", branch="copy", target="A")
    assert compared["state_name"] == "Confirmed" and "has the same files as" in summary(ui, compared)
    validated = launched(ui, "validate")
    page.goto(f"{ui.site}/v2/runs/flow-run/{validated['id']}?tab=Artifacts")
    card = page.get_by_role("link", name=re.compile("summary"))
    expect(card).to_contain_text("git merge tooltrial/validated")
    card.click()
    page.goto(page.get_by_role("link", name="Open the report").get_attribute("href"))
    expect(page.locator("h1")).to_have_text("Merge tooltrial/validated")
    page.click("header >> text=Attempts")
    expect(page.locator(".listed > li").first).to_contain_text("$0.")


def test_a_baseline_that_its_limit_cut_short_says_so(ui):
    run = launched(ui, "baseline", repeats=2, max_attempts=1)
    assert run["state_name"] == "Stopped by a limit" and "the limit of 1 attempt" in summary(ui, run)
    logs = post(ui, "logs/filter", {"logs": {"flow_run_id": {"any_": [run["id"]]}}})
    totals = {int(n) for log in logs for n in re.findall(r"at most (\d+) attempts", log["message"])}
    assert totals and max(totals) <= 4  # three were stored before


@pytest.mark.parametrize("where", ["terminal", pytest.param("form", marks=pytest.mark.slow)])
def test_a_cancelled_run_says_what_it_spent_and_is_resumed(ui, page, where):
    before, asked = ui.study.status().spend, len(ui.model.requests)
    ui.pause.after, repeats = asked + 12, {"terminal": 8, "form": 15}[where]
    if where == "terminal":
        process = ui.runner.start("baseline", "--repeats", str(repeats))
    else:
        launch = {"name": "cancel me", "parameters": {"repeats": repeats}}
        post(ui, f"deployments/{deployment_of(ui, 'launch baseline')}/create_flow_run", launch)
    until(lambda: not ui.awake.is_set())
    running = {"flow_runs": {"state": {"type": {"any_": ["RUNNING"]}}}, "sort": "START_TIME_ASC"}
    run = post(ui, "flow_runs/filter", running)[0]
    page.goto(f"{ui.site}/v2/runs/flow-run/{run['id']}")
    page.get_by_role("button", name="Open menu").click()
    page.get_by_role("menuitem", name="Cancel").click()
    page.get_by_role("alertdialog").get_by_role("button", name="Cancel Flow Run").click()
    until(lambda: summary(ui, run), every=0.5)
    said = summary(ui, run)
    ui.awake.set()
    own = {"flow_runs": {"id": {"any_": [run["id"]]}, "state": {"type": {"any_": ["CANCELLED"]}}}}
    until(lambda: post(ui, "flow_runs/count", own), every=0.5)
    if where == "terminal":
        assert "It was cancelled" in process.communicate()[0]
    spent = ui.study.status().spend - before
    assert spent.attempts and f"Spent: {spent.attempts} attempt" in said and "`tooltrial resume`" in said
    assert launched(ui, "resume")["state_name"] == "Completed"
    assert ui.study.status().baseline.attempts == 3 * repeats


@pytest.mark.parametrize("wrong", [{"arms": ["Z"]}, {"max_attempts": -5}, {"budget": 0}])
def test_a_wrong_value_is_refused_before_a_run_exists(ui, wrong):
    with pytest.raises(urllib.error.HTTPError, match="409"):
        post(ui, f"deployments/{deployment_of(ui, 'launch arm')}/create_flow_run", {"parameters": wrong})


def test_an_arm_with_nothing_to_try_says_why(ui, page):
    assert "There is no arm 'Z'" in launched(ui, "arm", arms="E, Z")["state"]["message"]
    run = launched(ui, "arm", arms="e")
    assert run["state_name"] == run_named(ui, "arm E")["state_name"] == "Nothing to try"
    page.goto(f"{ui.site}/v2/runs/flow-run/{run['id']}")
    expect(page.get_by_text("already confirmed: A").first).to_be_visible()


@pytest.mark.slow
def test_improve_is_launched_and_its_page_has_the_whole_spend(tmp_path):
    study = Study.init(tmp_path / "demo", example="demo")
    env = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
    ui = SimpleNamespace()
    with serving(Runner(study.folder, tmp_path / "tmp", env)) as ui.site:
        post(ui, f"deployments/{deployment_of(ui, 'launch improve')}/create_flow_run", {"name": "all"})
        until(lambda: run_named(ui, "all")["end_time"], 900, every=2)
        run = run_named(ui, "all")
        own = {"artifacts": {"flow_run_id": {"any_": [run["id"]]}}}
        cards = {each["key"]: each["data"] for each in post(ui, "artifacts/filter", own)}
    assert run["state_name"] == "Ready" and "validation" in cards
    assert f"Spent: {study.status().spend.attempts} attempts" in cards["summary"]


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
@pytest.mark.slow
def test_nothing_spends_unasked_after_the_ui_was_ended(tmp_path, ending):
    with priced(tmp_path, TOOL % "x") as ui:
        ui.awake.clear()
        with serving(ui.runner, ending) as ui.site:
            path = f"deployments/{deployment_of(ui, 'launch baseline')}/create_flow_run"
            post(ui, path, {"name": "dead"})
            until(lambda: ui.model.requests)
            post(ui, path, {"name": "queued"})
        asked = len(ui.model.requests)
        ui.awake.set()
        with serving(ui.runner) as ui.site:
            time.sleep(3)  # longer than the runner takes to look for work
            states = {run["name"]: run["state_type"] for run in post(ui, "flow_runs/filter", {})}
        assert states.pop("queued") == "CANCELLED" and "dead" in states
        assert set(states.values()) <= {"CRASHED", "CANCELLED", "FAILED"}
        assert len(ui.model.requests) == asked and ui.study.status().interrupted


def test_a_page_of_another_origin_cannot_start_a_run(ui, page):
    class Blank(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("content-type", "text/html")
            self.end_headers()

    deployment = deployment_of(ui, "launch improve")
    path = f"deployments/{deployment}/create_flow_run"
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
    assert post(ui, "flow_runs/count", {"deployments": {"id": {"any_": [deployment]}}}) == 0
