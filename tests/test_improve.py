"""`improve`, on the demo, and on a small tool with a scripted model in every role."""

import json
import re

import pytest
from studies import git, scripted, study_of

from tooltrial import Study, TooltrialError
from tooltrial.standins.scripted_model import Reply, ScriptedModel

TOOL = """case "$*" in
  *--help) printf 'usage: t list [--all]\\n\\n  --all  Show all notes\\n';;
  "list --all") cat notes;;
  list) head -2 notes;;
  *) exit 2;;
esac
"""
RULE = {
    "call": "t list",
    "witness": "t list --all",
    "claim": "missing",
    "label": "c-truncated",
    "why": "It cuts.",
}


def model(first_call="t list --all"):
    """An agent that takes the safe route for the first questions, and `first_call` for the harder ones."""

    def script(request):
        if "You look for the calls" in request.text:
            return json.dumps({"findings": [RULE] * ("<attempts>" not in request.text)})
        if "Review these" in request.text:
            return json.dumps({"doubts": []})
        if "You work on an exam" in request.text:
            word = "hard" if "<traps>" in request.text else "easy"
            drafted = {"reference": "t list --all | wc -l", "answer": 3, "start": "t list | wc -l"}
            return json.dumps({"questions": [drafted | {"id": word, "question": f"How many {word} notes?"}]})
        if request.step:
            return f"ANSWER: {len(request.results[0].split())}"
        asked = re.search("Run `(.*)` once", request.text)
        return Reply(
            command=asked[1] if asked else first_call if "hard notes" in request.text else "t list --all"
        )

    return ScriptedModel(script)


def notes(folder, server):
    agent = scripted(server, "price = {input = 10, output = 0}")
    rest = "[run]\nallow_unsandboxed = true"
    return study_of(folder, TOOL, "", "fixture = 'data'", agent, rest, {"data/notes": "a\nb\nc\n"})


def test_it_asks_before_it_accepts_and_drafts_harder_questions_once(tmp_path, cli, prefect_server):
    with model() as server:
        study = notes(tmp_path, server)
        stopped = cli(tmp_path, "improve", "--budget", "5")["error"]["message"]
        assert "It cuts." in stopped and "`tooltrial accept rules`, or pass --yes" in stopped
        assert "learn: at most $1.00" in cli.stderr and len(server.requests) == 1
        asked = []
        result = study.improve(consent=lambda consent: asked.append(consent.what) or True)
        assert asked == ["rules", "questions", "questions"]
    assert (result.ready, result.branch, result.attempts_spent) == (False, None, 2)
    assert "no trouble" in result.reason and "known traps" in result.reason
    assert result.cost == pytest.approx(study.status().spend.cost)
    assert sum("<traps>" in request.text for request in server.requests) == 1


def test_a_read_only_command_needs_the_users_own_word(tmp_path, cli):
    study_of(tmp_path, TOOL, tool="proposed_read_only = ['list']")
    assert "tooltrial accept commands" in cli(tmp_path, "improve", "--yes")["error"]["message"]
    with pytest.raises(TooltrialError, match="cannot go on without"):
        Study(tmp_path).improve(consent=lambda consent: False)


def test_a_limit_holds_across_runs_and_a_larger_one_goes_on_to_a_ready_branch(demo):
    short = demo.improve(max_attempts=8)
    assert not short.ready and 0 < short.attempts_spent <= 8 and "--max-attempts" in short.reason
    done = demo.improve(max_attempts=70)
    assert done.ready and short.attempts_spent < done.attempts_spent <= 70 and done.simulated
    assert "c-truncated" in done.wrong[0] and done.changed and done.saves and done.branch in done.merge
    assert "showing" in git(demo.folder / "tool", "diff", "main", done.branch)
    again = demo.improve()
    assert (again.ready, again.branch, again.attempts_spent) == (True, done.branch, 0)
