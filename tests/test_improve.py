"""`improve`, on the demo, and on a small tool with a scripted model in every role."""

import json
import re
import subprocess
from contextlib import nullcontext
from pathlib import Path

import pytest
from studies import edit, git, scripted, study_of, write

from tooltrial import Study, TooltrialError
from tooltrial.experiments.checkup import data
from tooltrial.experiments.lab import Lab
from tooltrial.standins.scripted_model import Reply, ScriptedModel

TOOL = """case "$*" in
  *--help) printf 'usage: t list [--all]\\n\\n  --all  Show all notes\\n';;
  "add "*) echo "$2" >>"${NOTES:-notes}";;
  "list --all") cat "${NOTES:-notes}";;
  list|"") head -2 "${NOTES:-notes}";;
  *) exit 2;;
esac
"""
TRAP = {
    "id": "cut",
    "label": "c-truncated",
    "harm": "result",
    "why": "It cuts <b>lists</b>.",
    "question": "Is there a note c?",
    "call": "t list",
    "witness": "t list --all",
    "test": "grep -q c",
}
FIX = "sed -i 's/head -2/cat/' t; submit cut <<<'List every note'"


def model(traps=(TRAP,)):
    def script(request):
        text, first = request.text, not request.step
        if "You look for the calls" in text or "You reported traps" in text:
            return json.dumps({"findings": list(traps) * ("<calls>" not in text and "<failed>" not in text)})
        if "Make sample data" in text:
            return Reply(command="for n in a b c; do t add $n; done; echo x >~/.trc") if first else "Done."
        if "Review these" in text:
            return json.dumps({"doubts": []})
        if "You work on an exam" in text:
            drafted = {"reference": "t list --all | wc -l", "answer": 3, "start": "t list | wc -l"}
            asked = [drafted | {"id": n, "question": f"How many notes, {n}?", "trap": "cut"} for n in "wxyz"]
            return json.dumps({"questions": asked})
        if "You maintain" in text:
            return Reply(command=FIX) if first else "Done."
        if "ANSWER: 42" not in text:
            return '{"commands": []} {"changes": [{"number": 1, "why": "It follows.", "verdict": "allow"}]}'
        doctor = re.search("Run `(.*)` once", text)
        return (
            Reply(command=doctor[1] if doctor else "t list")
            if first
            else f"ANSWER: {len(request.results[0].split())}"
        )

    return ScriptedModel(script)


def notes(folder, server, tool="fixture = 'data'"):
    agent = scripted(server, "price = {input = 10, output = 0}")
    return study_of(
        folder, TOOL, "", tool, agent, "[run]\nallow_unsandboxed = true", {"data/notes": "a\nb\nc\n"}
    )


def test_from_no_data_to_a_pull_request_with_consent_at_each_step(tmp_path, cli, prefect_server):
    with model() as server:
        study = notes(tmp_path, server, tool="")
        edit(tmp_path / "tooltrial.toml", "[agent]", "proposed_read_only = []\n[agent]")
        assert "Shall the model make one" in cli(tmp_path, "improve", "--budget", "5")["error"]["message"]
        assert "learn: at most $1.25" in cli.stderr and not server.requests
        asked = []
        result = study.improve(consent=lambda consent: asked.append(consent.what) or True)
        paid = len(server.requests)
        again = study.improve()
        assert (again.branch, again.cost, len(server.requests)) == (result.branch, 0, paid)
    assert asked == ["fixture", "rules", "questions"] and (tmp_path / "fixture-home/.trc").is_file()
    assert result.ready and [fix.title for fix in result.fixes] == ["List every note"]
    assert result.cost == pytest.approx(study.status().spend.cost) and not study.status().baseline
    request = result.pull_request
    assert request.title == "List every note" and Path(request.file).read_text() == request.text
    assert "$ t list\na\nb\n```" in request.text and "$ t list\na\nb\nc\n```" in request.text
    assert "<b>" not in request.text and "notes, z" not in request.text
    assert re.search(r"\| Sealed.*\| 0 → [1-9]", request.text)

    git(tmp_path.parent, "init", "-q", "--bare", remote := f"{tmp_path}.git")
    git(tmp_path, "remote", "add", "origin", remote)
    assert not git(remote, "branch")
    subprocess.run(["bash", "-ec", "\n".join(request.commands[:2])], check=True)
    assert git(remote, "log", "--format=%s", result.branch).split("\n")[0] == "List every note"


def test_nothing_is_spent_on_a_tool_that_cannot_read_its_data(tmp_path):
    with model() as server:
        study = notes(tmp_path, server, tool="fixture = 'data'\nenv = {NOTES = 'elsewhere'}")
        with pytest.raises(TooltrialError, match=r"(?s)can read its data.*elsewhere.*tool\.env"):
            study.improve(yes=True)
    assert not server.requests


@pytest.mark.parametrize(("said", "stops"), [("no config", True), ("$1 needs an id", False)])
def test_commands_that_only_lack_arguments_do_not_stop_it(tmp_path, said, stops):
    page = "usage: t COMMAND\\n\\nCommands:\\n  show  One note\\n  drop  Remove one\\n"
    helps = f"""--help) printf '{page}';; *--help) echo "usage: t $1 ID";;"""
    tool = f'case "$*" in {helps} *) echo "{said}"; exit 1;; esac'
    study_of(tmp_path, tool, "", "fixture = 'data'", files={"data/notes": "a"})
    with (
        (lab := Lab(tmp_path)).bench(lab.base) as bench,
        pytest.raises(TooltrialError) if stops else nullcontext(),
    ):
        assert "not known" in data.check(lab, bench)


@pytest.mark.parametrize("test", ["grep -q c", "grep -q a"])
def test_a_report_becomes_a_trap_only_if_its_test_fails(tmp_path, cli, prefect_server, test):
    with model([TRAP | {"test": test}]) as server:
        notes(tmp_path, server)
        write(tmp_path, {"report.txt": "My third note is missing."})
        result = cli(tmp_path, "improve", "--from", "report.txt", "--yes")["result"]
    assert "My third note is missing." in server.requests[0].text
    assert result["ready"] == (test == TRAP["test"]) != ("could not be reproduced" in result["reason"])


def test_a_read_only_command_needs_the_users_own_word(tmp_path, cli):
    study_of(tmp_path, TOOL, tool="proposed_read_only = ['list']")
    assert "tooltrial accept commands" in cli(tmp_path, "improve", "--yes")["error"]["message"]
    with pytest.raises(TooltrialError, match="cannot go on without"):
        Study(tmp_path).improve(consent=lambda consent: False)


@pytest.mark.slow
def test_the_demo_needs_no_key_and_a_limit_holds_across_runs(tmp_path, prefect_server):
    demo = Study.init(tmp_path / "demo", example="demo")
    short = demo.improve(max_attempts=4)
    assert not short.ready and short.attempts_spent == 4 and "--max-attempts" in short.reason
    done = demo.improve(max_attempts=60)
    assert done.ready and 4 < done.attempts_spent <= 40 and done.simulated and not done.unfixed
    outcomes = [each.outcome for fix in done.fixes for each in fix.traps]
    assert sorted(outcomes) == ["fixed"] * 4 + ["guided"] * 2
    assert all(fix.replay.tests.proving for fix in done.fixes)
    fewer = demo.improve(exclude=["tooltrial/E/tag-closed"])
    log = git(demo.folder / "tool", "log", "--format=%s", f"main..{fewer.branch}").splitlines()
    assert log[::-1] == [fix.title for fix in done.fixes if fix.branch != "tooltrial/E/tag-closed"]
    assert "You excluded it" in fewer.pull_request.text
