from collections import Counter

import pytest

from tooltrial.model.config import Agent
from tooltrial.model.transcript import Step, Task
from tooltrial.standins.simulated_agent import run
from tooltrial.system.workspace import Workspace

TOOL = """#!/bin/sh
case "$*" in
  *--help) echo "Usage: t list [--limit N]" ;;
  "list --limit"*) printf 'apple\\nfig\\nplum\\n' ;;
  list) echo apple; printf "$NOTE" >&2 ;;
  "count plum") echo 7 ;;
  count*) echo 0 ;;
  hang) sleep 60 ;;
esac
"""
HINT = "Showing 1 of 3. Use --limit 3.\n"
LOOK_UP = "t list | grep plum\nt count $found"


def attempt(*starts, seed=0, note="", caps=None, **task):
    with Workspace(None) as space:
        (space.bin / "t").write_text(TOOL)
        (space.bin / "t").chmod(0o755)
        space.env["NOTE"] = note
        task = Task(prompt="How many plums?\n\nEnd with a line.", tool="t", seed=seed, starts=starts, **task)
        return run(Agent(kind="simulated", **caps or {}), task, space)


def answers(*starts, **given):
    finals = (attempt(*starts, seed=seed, **given).final for seed in range(60))
    return Counter(final.splitlines()[-1].removeprefix("ANSWER: ") for final in finals)


def test_it_mostly_believes_a_bare_zero_and_sometimes_tries_the_help():
    seen = answers(LOOK_UP)
    assert seen["0"] > 40
    assert seen["7"] > 0


def test_it_mostly_follows_a_hint_or_the_skill():
    for given in ({"note": HINT}, {"skill": "Always pass `--limit 1000` to `t list`."}):
        assert 45 < answers(LOOK_UP, **given)["7"] < 60


@pytest.mark.parametrize("note", ["t: read the orchard\n", "done\n", "3\n"])
def test_a_placebo_changes_no_command_and_no_answer(note):
    for seed in range(15):
        plain, noted = (attempt(LOOK_UP, "t list | wc -l", seed=seed, note=text) for text in ("", note))
        assert [step.command for step in plain.steps] == [step.command for step in noted.steps]
        assert plain.final == noted.final
        assert noted.steps[0].output.startswith(note)


def test_a_fork_goes_on_with_the_plan_that_was_begun():
    def forked(output):
        history = (Step(command="t list | grep plum", output=output, exit_code=1),)
        return answers("t count pear", LOOK_UP, history=history)

    assert forked(HINT)["7"] > 45
    assert forked("")["0"] > 40
    assert forked("[t] Read the orchard.\n") == forked("")


def test_it_reports_a_set_its_tokens_and_no_cost():
    transcript = attempt("t list --limit 3")
    assert transcript.final.endswith("\nANSWER: apple, fig, plum")
    assert (transcript.model, transcript.cost, transcript.ending) == ("simulated", 0.0, "finished")
    assert transcript.steps[0].ended > 0
    assert attempt("t list --limit 3", skill="x" * 400).usage.total == transcript.usage.total + 200


def test_without_a_start_it_does_not_guess():
    assert attempt().final.endswith("ANSWER: unknown")


def test_it_keeps_to_its_caps():
    capped = attempt("t list\nt list\nt list", caps={"max_steps": 2})
    assert (capped.ending, len(capped.steps), capped.final) == ("capped", 2, "")
    assert attempt("t hang", caps={"seconds": 0.2}).ending == "deadline"
    cut = attempt("t hang", caps={"command_seconds": 0.2})
    assert (cut.ending, cut.steps[0].exit_code) == ("finished", None)
