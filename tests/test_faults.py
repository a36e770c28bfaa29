"""Signals, a dead server, a full disk and a second run. After each, `resume` finishes the run."""

import itertools
import json
import os
import random
import signal
import subprocess
import tempfile
import threading

import pytest
from faults import Experiment, Runner, begun, count, kill, state_of, until
from studies import branch, scripted, study_of

from tooltrial import Study, TooltrialError
from tooltrial.evaluator import labels
from tooltrial.model.errors import Stopped
from tooltrial.standins.scripted_model import Reply, ScriptedModel
from tooltrial.system import disk, places, sandbox
from tooltrial.system.config import load_config
from tooltrial.system.workspace import Workspace

pytestmark = pytest.mark.usefixtures("prefect_server")
RUN = "[run]\nrepeats = 4\nconcurrency = 2\nallow_unsandboxed = true\n"
HANG = '[ "$1" = hang ] && { setsid sleep 900 & touch hanging; sleep 900; }; echo 3'
needs_sandbox = pytest.mark.skipif(not sandbox.program(), reason="needs bubblewrap")
slow = pytest.mark.slow


def hanging_in(*attempts):
    """A script under which these attempts, counted from 0, hang in the tool."""
    begun = itertools.count()
    return lambda r: Reply(command="t hang") if not r.step and next(begun) in attempts else count(r)


@pytest.mark.parametrize(
    ("number", "sandboxed"),
    [
        (signal.SIGKILL, "false"),
        (signal.SIGINT, "true"),
        pytest.param(signal.SIGKILL, "true", marks=slow),
        pytest.param(signal.SIGINT, "false", marks=slow),
        pytest.param(signal.SIGTERM, "true", marks=slow),
        pytest.param(signal.SIGTERM, "false", marks=slow),
        pytest.param(signal.SIGHUP, "false", marks=slow),
    ],
)
def test_a_signal_loses_no_finished_attempt_and_leaves_nothing_behind(tmp_path, number, sandboxed):
    with ScriptedModel(hanging_in(2, 3)) as model:
        study = study_of(tmp_path / "s", HANG, agent=scripted(model), rest=f"{RUN}sandbox = {sandboxed}")
        runner, before = Runner(study.folder, tmp_path / "tmp"), state_of(study.folder)
        process = runner.start("baseline")
        until(lambda: len(runner.files("*/work/hanging")) == 2)
        out, err = kill(process, number)
        if number in (signal.SIGINT, signal.SIGTERM):
            assert (process.returncode, "tooltrial resume" in out, "Traceback" in err) == (130, True, False)
        assert not runner.leftovers()
        status = study.status()
        assert (status.interrupted.command, status.spend.attempts) == ("baseline", 2)
        assert (study.resume().answers["right"], begun(model)) == (4, 6)
    assert state_of(study.folder) == before


@pytest.mark.slow
def test_three_kills_at_random_moments_change_no_result_and_pass_no_budget(tmp_path):
    with Experiment.prepared(tmp_path) as experiment:
        shares = [random.Random(seed).random() for seed in range(3)]
        kills = [
            experiment.killed(share, signal.SIGKILL, by_clock=not n, budget=n == 2)
            for n, share in enumerate(shares)
        ]
    assert not [fault for killed in kills for fault in killed.faults]
    assert any(killed.unfinished for killed in kills)


def test_a_kill_before_the_run_is_recorded_says_how_to_go_on(tmp_path):
    with pytest.raises(TooltrialError, match="run that command again"):
        study_of(tmp_path).resume()


def test_a_second_run_waits_and_pays_for_nothing_twice(tmp_path):
    waiting, results = threading.Event(), []

    def script(request):
        if second.ident is None:
            second.start()
        assert waiting.wait(300)
        return count(request)

    def run_again():
        study = Study(tmp_path, on_progress=lambda progress: "Waiting" in progress.title and waiting.set())
        results.append(study.baseline())

    second = threading.Thread(target=run_again)
    with ScriptedModel(script) as model:
        first = study_of(tmp_path, agent=scripted(model), rest=RUN.replace("= 2", "= 1")).baseline()
        second.join()
    assert (first.attempts_spent, results[0].attempts, results[0].attempts_spent, begun(model)) == (
        4,
        4,
        0,
        4,
    )


@slow
def test_a_dead_prefect_server_costs_no_attempt(tmp_path):
    env = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
    runner = Runner(tmp_path / "s", tmp_path / "tmp", env)

    def script(request):
        if len(model.requests) == 3:
            (server,) = [p for p in runner.processes() if p.cmdline()[2:4] == ["-m", "uvicorn"]]
            server.kill()
        return count(request)

    with ScriptedModel(script) as model:
        study_of(runner.folder, agent=scripted(model), rest=RUN)
        error = runner.run("baseline")["error"]
        assert (error["kind"], "Prefect server" in error["message"]) == ("stopped", True)
        assert (runner.run("resume")["result"]["answers"]["right"], begun(model)) == (4, 4)
    assert not runner.leftovers()


@needs_sandbox
@pytest.mark.parametrize("full", ["s/.tooltrial", pytest.param("tmp", marks=slow)])
def test_a_full_disk_stops_the_run_and_is_not_held_against_the_tool(tmp_path, full):
    """The commands run beside a small tmpfs of their own. The tool fills it during the third attempt."""
    small = tmp_path / full
    script = f'[ "$1" = fill ] && cat /dev/zero > {small}/filler 2>/dev/null; echo 3'
    asked = itertools.count()
    with ScriptedModel(lambda r: Reply(command="t fill") if next(asked) == 4 else count(r)) as model:
        study_of(
            tmp_path / "s", script, agent=scripted(model), rest=RUN.replace("= 2", "= 1") + "sandbox = false"
        )
        small.mkdir()
        mount = ("--dev-bind", "/", "/", "--size", str(2 * disk.RESERVE), "--tmpfs", str(small))
        both = f'"$@" baseline; rm {small}/filler; "$@" resume'
        runner = Runner(tmp_path / "s", tmp_path / "tmp", prefix=("bwrap", *mount, "sh", "-c", both, "sh"))
        first, second = map(json.loads, runner.start().communicate()[0].splitlines())
    assert (first["error"]["kind"], "is full" in first["error"]["message"]) == ("stopped", True)
    assert (second["result"]["answers"]["right"], second["result"]["labels"]) == (4, {"clean": 4})
    assert begun(model) == (5 if full == "tmp" else 4)


def interrupt_labelling_once(monkeypatch):
    def stop(*_):
        monkeypatch.undo()
        raise Stopped("The power went.")

    monkeypatch.setattr(labels, "label_calls", stop)


def test_an_attempt_that_was_paid_for_is_judged_on_resuming(tmp_path, monkeypatch):
    with ScriptedModel(count) as model:
        study = study_of(tmp_path, agent=scripted(model), rest=RUN)
        interrupt_labelling_once(monkeypatch)
        with pytest.raises(Stopped):
            study.baseline(repeats=1)
        assert (study.resume().answers["right"], begun(model)) == (1, 1)


def test_writes_to_a_backend_that_is_gone_are_never_counted_unlabelled(tmp_path, monkeypatch):
    hooks = "[backend]\nsetup = 'true'\nteardown = 'true'"
    with ScriptedModel(count) as model:
        script = '[ "$1" = --help ] || { echo 3; exit 1; }'
        study = study_of(tmp_path, script, tool="", agent=scripted(model), rest=RUN + hooks)
        interrupt_labelling_once(monkeypatch)
        with pytest.raises(Stopped):
            study.baseline(repeats=1)
        result = study.resume()
    assert (result.labels, result.cost) == ({"A": 1}, pytest.approx(4.4))


def test_a_failed_teardown_loses_no_judged_attempt(tmp_path):
    hooks = "[backend]\nsetup = 'true'\nteardown = '! rm broken'"

    def script(request):
        (tmp_path / "broken").touch()
        return count(request)

    with ScriptedModel(script) as model:
        study = study_of(tmp_path, tool="", agent=scripted(model), rest=RUN + hooks)
        with pytest.raises(Stopped, match="teardown"):
            study.baseline(repeats=1)
        assert (study.resume().answers["right"], begun(model)) == (1, 1)


def test_a_backend_is_removed_even_after_sigkill(tmp_path):
    hooks = "[backend]\nsetup = 'echo NAME=$(mktemp -p . backend-XXXXXX)'\nteardown = 'rm $NAME'"
    with ScriptedModel(hanging_in(0, 1)) as model:
        study = study_of(tmp_path / "s", HANG, agent=scripted(model), rest=RUN + hooks)
        runner = Runner(study.folder, tmp_path / "tmp")
        process = runner.start("baseline")
        until(lambda: len(runner.files("*/work/hanging")) == 2)
        assert len(list(study.folder.glob("backend-*"))) == 2
        kill(process, signal.SIGKILL)
        until(lambda: not list(study.folder.glob("backend-*")))


def test_clean_removes_builds_and_scratch_files_and_nothing_else(tmp_path, cli, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    study = study_of(tmp_path / "s")
    branch(study.folder, "tooltrial/a/kept", {"t": "echo 4"})
    study.baseline()
    before = study.status(), state_of(study.folder)
    with subprocess.Popen(["true"]) as ended:
        (places.scratch() / f"{ended.pid}-left/work").mkdir(parents=True)
    with Workspace(None) as alive:
        result = cli(study.folder, "clean")["result"]
        assert list(places.scratch().iterdir()) == [alive.root]
    assert (result["builds"], result["workspaces"]) == (1, 1)
    assert not places.builds(load_config(study.folder)).exists()
    assert (study.status(), state_of(study.folder)) == before
    assert study.classify(["count"]).call.stdout == "3\n"
