"""The command line follows the spec that `audit` holds others to."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from studies import branch, study_of

from tooltrial import __version__, skill
from tooltrial.audit import audit
from tooltrial.cli.actions import ACTIONS, ERRORS

TOOLTRIAL = str(Path(sys.executable).with_name("tooltrial"))


def test_tooltrial_passes_its_own_audit():
    checks = audit([TOOLTRIAL])
    assert len(checks) > 30
    assert [(check.id, check.finding) for check in checks if check.status != "pass"] == []


def test_help_and_schema_load_nothing_slow():
    code = (
        "import sys; from tooltrial.cli.main import run; run(['--help']); run(['schema', 'compare']);"
        "print(*{name.partition('.')[0] for name in sys.modules})"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()[-1].split()
    assert "typer" in loaded and {"sqlalchemy", "prefect", "dspy", "git"}.isdisjoint(loaded)


@pytest.mark.parametrize(
    ("argv", "said"),
    [
        (["comprae"], "`tooltrial compare fix --target c-truncated`"),
        (["compare", "fix"], "--target"),
        (["baseline", "--budget", "ten"], "'ten'"),
        (["status", "--format", "xml"], "'xml'"),
        (["show", "first"], "'first'"),
        (["schema", "experimnt"], "`tooltrial schema experiment`"),
        (["skill", "install", "--for", "vim"], "'vim'"),
        (["arm"], "`tooltrial arm"),
    ],
)
def test_a_usage_error_is_an_envelope_with_a_command_to_copy(cli, tmp_path, argv, said):
    error = cli(tmp_path, *argv)["error"]
    assert (cli.code, error["code"], error["kind"]) == (2, 2, "usage_error")
    assert said in error["message"] and "`tooltrial " in error["message"]


def test_errors_go_to_stderr_as_text(cli, tmp_path):
    assert cli(tmp_path, "--format", "text", "status") == ""
    assert cli.code == 1 and "is not a study" in cli.stderr


def test_guesses_are_absorbed(demo, cli):
    status = cli(demo.folder, "status")
    for guess in (["list"], ["--json", "status"], ["results", "status"], ["status", "--format=json"]):
        assert cli(demo.folder, *guess) == status
    assert cli(demo.folder, "get", "--id=attempt-3") == cli(demo.folder, "show", "attempt-3")
    assert cli(demo.folder, "--version") == f"tooltrial {__version__}\n"


def test_every_command_that_spends_takes_the_same_limits(cli, tmp_path):
    for each in ACTIONS:
        leaf = cli(tmp_path, "schema", each.category, each.name)["result"]
        flags = {parameter["name"] for parameter in leaf["parameters"]}
        assert set(each.errors) <= set(ERRORS)
        if each.name == "check":  # it makes no attempt, and is free without --review
            assert {"--review", "--budget"} <= flags
        elif "--budget" in flags or each.name in (
            "baseline",
            "compare",
            "run",
            "validate",
            "replicate",
            "doctor",
        ):
            of_attempts = set() if each.name == "learn" else {"--seed", "--max-attempts"}
            assert {"--budget", "--dry-run", *of_attempts} <= flags, each.name


@pytest.mark.parametrize("harness", [*skill.Harness.__args__, "claude-code", "github-copilot", "gemini-cli"])
def test_the_skill_installs_for_each_harness(cli, tmp_path, monkeypatch, harness):
    monkeypatch.setenv("HOME", str(tmp_path))
    result = cli(tmp_path, "skill", "install", "--for", harness, "--format", "json")["result"]
    assert result["harness"] in harness and result["harness"] in skill.Harness.__args__
    assert Path(result["path"]).is_relative_to(tmp_path)
    assert Path(result["path"]).read_text() == cli(tmp_path, "skill", "show")


def test_only_harm_fails_the_build(demo, cli):
    harmless = cli(demo.folder, "compare", "comment-only", "--target", "c-truncated", "--fail-on-harm")
    assert (cli.code, harmless["result"]["verdict"]) == (0, "rejected")
    harmful = cli(demo.folder, "compare", "breaks-stdout", "--target", "c-truncated", "--fail-on-harm")
    assert (cli.code, harmful["error"]["kind"], harmful["result"]["verdict"]) == (5, "harm", "rejected")


def test_a_tools_text_stays_text_at_the_terminal(tmp_path, cli, prefect_server):
    nasty = "[bold red]x[/] \x1b[2J\x1b]0;title\x07"
    script = f"[ \"$1\" = --help ] || {{ echo '{nasty}' >&2; exit 1; }}"
    bank = json.dumps([{"id": "q", "question": "q", "expect": "3", "starts": [f"t '{nasty}'"]}])
    study_of(tmp_path, script, bank).baseline(repeats=1)
    branch(tmp_path, "loud", {"t": f"{script}\n# {nasty}\n"})
    cli(tmp_path, "compare", "loud", "--target", "A")
    for id_ in ("attempt-1", "1"):
        shown = cli(tmp_path, "show", id_, "--format", "text")
        assert "[bold red]x[/]" in shown and "\\x1b[2J" in shown and "\x1b" not in shown


def test_accents_work_under_an_ascii_locale(tmp_path, prefect_server):
    study_of(tmp_path, 'echo "$1"', "- {id: zürich, question: Où?, expect: Zürich, starts: [t Zürich]}")
    env = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    baseline = json.loads(subprocess.check_output([TOOLTRIAL, "baseline"], cwd=tmp_path, env=env))["result"]
    assert baseline["answers"]["right"] == 2
    shown = subprocess.check_output([TOOLTRIAL, "show", "attempt-1", "--format=text"], cwd=tmp_path, env=env)
    assert rb"Z\xfcrich" in shown
