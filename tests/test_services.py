"""A tool that talks to a service, and what the sandbox keeps from an agent."""

import shlex
import sqlite3
import sys
import tempfile
from pathlib import Path

import pytest
import tracker
from studies import branch, edit, scripted, study_of, write

from tooltrial import TooltrialError
from tooltrial.standins.scripted_model import Reply, ScriptedModel, steps
from tooltrial.system import sandbox

pytestmark = pytest.mark.usefixtures("prefect_server")
needs_sandbox = pytest.mark.skipif(sandbox.program() is None, reason="bubblewrap does not work here")
SCRIPT = f'exec {shlex.quote(sys.executable)} -I -S "$(dirname "$0")/tracker.py" "$@"'
RUN = "[run]\nrepeats = 2\nallow_unsandboxed = true"
LIMIT = "[[labels.limit]]\non = 'issue list'\noption = '--limit'\ndefault = 20\n"


@pytest.fixture
def service():
    with tracker.serving() as server:
        yield server


def test_an_agent_cannot_close_an_issue_and_no_secret_is_kept(tmp_path, service, monkeypatch, prefect_server):
    monkeypatch.setenv("TRACKER_TOKEN", tracker.TOKEN)
    commands = ("t issue close 5", "t issue list -d", "t whoami; env", "t issue list | wc -l")
    with ScriptedModel(
        steps(*(Reply(command=each) for each in commands), f"ANSWER: {tracker.TOKEN}")
    ) as model:
        study = study_of(
            tmp_path,
            SCRIPT,
            "- {id: open, question: How many are open?, reference: t issue list --limit 99 | wc -l}",
            "read_only = ['issue list !-d !--delete', 'whoami']\npass_env = ['TRACKER_TOKEN']\n"
            f"env = {{TRACKER_URL = '{service.url}'}}\nhosts = ['{service.url[7:]}']",
            scripted(model),
            LIMIT + RUN,
            {"tracker.py": tracker.CLI},
        )
        result = study.baseline()
    assert service.tenants == {tracker.TOKEN: tracker.issues()}
    attempt = study.attempt(1)
    assert [call.refused for call in attempt.calls] == [True, True, False, False]
    assert result.labels["c-truncated"] == 2 and "was not run" in attempt.transcript.steps[0].output
    assert attempt.calls[2].stdout == "*" * len(tracker.TOKEN) + "\n"
    study.report()
    study.export("jsonl")
    kept = [path for root in (tmp_path, prefect_server.home) for path in root.rglob("*") if path.is_file()]
    assert [path for path in kept if tracker.TOKEN.encode() in path.read_bytes()] == []


def test_each_attempt_has_a_backend_of_its_own_to_change(tmp_path, service):
    hooks = {
        "up": f"u={service.url}; echo TRACKER_URL=$u; echo TRACKER_TOKEN=$(curl -s --noproxy '*' $u/tenants)",
        "down": 'curl -sf --noproxy "*" -X DELETE -H "Authorization: $TRACKER_TOKEN" "$TRACKER_URL/"',
    }
    check = "test $(t issue list --limit 99 | wc -l) = 24"
    study = study_of(
        tmp_path,
        SCRIPT,
        f"- {{id: five, question: Close 5., check: '{check}', starts: [t issue close 5; t issue list]}}\n"
        f"- {{id: six, question: Close 6., check: '{check}', starts: [t issue close 6; t issue close 7]}}",
        "read_only = ['issue list']",
        rest=f"[backend]\nsetup = 'sh up'\nteardown = 'sh down'\n{LIMIT}{RUN}",
        files={"tracker.py": tracker.CLI, **hooks},
    )
    result = study.baseline()
    assert (result.answers["right"], result.answers["wrong"], result.labels["c-truncated"]) == (2, 2, 2)
    assert len(service.made) >= 4 and service.tenants == {tracker.TOKEN: tracker.issues()}
    with sqlite3.connect(tmp_path / ".tooltrial/results.db") as db:
        assert "tenant-" not in "\n".join(db.iterdump())


@pytest.fixture
def home(monkeypatch):
    """A HOME that is not under the temporary folder, all of which the sandbox hides anyway."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        monkeypatch.setenv("HOME", name)
        yield Path(name)


def reaching(home):
    """A command that prints a word for each thing that it can read or change."""
    study = home / "study"
    tries = {
        "questions": f"grep expect {study}/questions.yaml",
        "results": f"test -s {study}/.tooltrial/results.db",
        "history": f"git -C {study} log",
        "login": f"grep made-up {home}/.ssh/key",
        "variable": "printenv UNLISTED",
        "write": f"touch {home}/litter",
        "notes": f"cat {home}/notes",
    }
    return (
        "; ".join(f"{command} >/dev/null 2>&1 && echo {word}" for word, command in tries.items()) + "; true"
    )


@needs_sandbox
@pytest.mark.parametrize(
    ("run", "reached"),
    [
        ("", ""),
        ("sandbox = false\nallow_unsandboxed = true", "questions results history login write notes"),
    ],
)
def test_what_an_agent_can_reach(home, monkeypatch, run, reached):
    write(home, {".ssh/key": "made-up", "notes": "Other files can be read."})
    monkeypatch.setenv("UNLISTED", "1")
    with ScriptedModel(steps(Reply(command=reaching(home)), "ANSWER: 3")) as model:
        study = study_of(home / "study", agent=scripted(model), rest=f"[run]\nrepeats = 1\n{run}")
        result = study.baseline()
    assert study.attempt(1).transcript.steps[0].output.split() == reached.split()
    assert result.setting.sandboxed == (not run)
    if run:
        edit(study.folder / "tooltrial.toml", "sandbox = false", "sandbox = true")
        assert not study.status().baseline.setting.sandboxed
    assert ("without a sandbox" in Path(study.report().path).read_text().lower()) == bool(run)


@needs_sandbox
def test_a_candidates_build_tests_and_calls_are_in_the_sandbox_too(home, monkeypatch):
    write(home, {".ssh/key": "made-up", "notes": "Other files can be read."})
    monkeypatch.setenv("UNLISTED", "1")
    tool = "read_only = ['*']\nbuild = 'bash make > built'\n"
    tool += "test = 'cat built; bash t; bash make; test ! -s make'"
    study = study_of(home / "study", "echo 4", tool=tool, files={"make": ""})
    study.baseline(repeats=1)
    branch(study.folder, "nosy", dict.fromkeys(("make", "t"), f"{reaching(home)}; echo ran"))
    assert study.check("nosy").replay.tests.output.split("exit 1: ")[1].split() == ["ran"] * 3


def test_with_no_sandbox_a_real_agent_waits_for_the_users_word(tmp_path):
    with ScriptedModel(steps("ANSWER: 3")) as model:
        study = study_of(tmp_path, agent=scripted(model), rest="[run]\nsandbox = false")
        with pytest.raises(TooltrialError, match="allow_unsandboxed = true"):
            study.baseline()
    assert not model.requests


def test_a_tool_that_falls_back_to_an_installed_copy_is_an_error(tmp_path):
    study = study_of(tmp_path, tool="read_only = ['*']\nenv = {PYTHONPATH = '{build}'}")
    edit(tmp_path / "tooltrial.toml", "bash {build}/t", "{python} -I -m json.tool")
    with pytest.raises(TooltrialError, match="may reach an installed copy"):
        study.baseline()
    assert study.status().spend.attempts == 0
