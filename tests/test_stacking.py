"""Fixes that were made side by side become one commit each on one branch, less any that does harm."""

import json

import pytest
from studies import branch, git, scripted, study_of

from tooltrial.candidates.picking import pick
from tooltrial.candidates.repository import Conflict, Repository
from tooltrial.experiments.candidate import checking
from tooltrial.experiments.lab import Lab
from tooltrial.experiments.merging import fixes, validation
from tooltrial.model.fix import Fix
from tooltrial.model.results import Limits
from tooltrial.model.trap import TrapResult
from tooltrial.standins.scripted_model import ScriptedModel

LOG = "# Changes\n\n## 1.0\n"
CASE = "\n@slow\ndef test_{}():\n    assert ok\n"


def test_added_lines_are_both_kept_and_a_real_conflict_is_named(tmp_path):
    study_of(tmp_path, files={"LOG.md": LOG, "cases.py": "import t\n"})
    for name in "ab":
        log = LOG.replace("## 1.0", f"## Next\n\n- Fix {name}\n\n## 1.0")
        branch(tmp_path, name, {"LOG.md": log, "cases.py": "import t\n" + CASE.format(name), name: ""})
    branch(tmp_path, "c", {"t": "echo 4"})
    branch(tmp_path, "d", {"t": "echo 5"})
    repository = Repository(tmp_path)
    a, b, c, d = map(repository.resolve, "abcd")
    both = pick(repository, a, b)
    assert repository.read(both, "LOG.md") == b"# Changes\n\n## Next\n\n- Fix a\n- Fix b\n\n## 1.0\n"
    assert repository.read(both, "cases.py").decode() == "import t\n" + CASE.format("a") + CASE.format("b")
    assert git(tmp_path, "log", "--format=%an %s", both).splitlines() == ["test b", "test a", "test Start"]
    assert pick(repository, a, b) == both
    with pytest.raises(Conflict, match="conflicts in t"):
        pick(repository, c, d)


TOOL = 'case $1 in a|b|c|s) . "$(dirname "$0")/part-$1";; all) echo 3;; *) echo usage;; esac'
TRAPS = "".join(
    f"[[labels.trap]]\nid = '{part}'\nlabel = 'c-truncated'\nharm = '{harm}'\nwhy = 'Cut.'\n"
    f"question = 'Part {part}'\ncall = 't {part}'\nwitness = 't all'\ntest = 'grep -qx 3'\n"
    for part, harm in zip("abc", ("result", "result", "data"), strict=True)
)
BANK = "".join(f"- {{id: {part}, question: Part {part}, expect: 3, trap: {part}}}\n" for part in "abc")
BANK += (
    "- {id: other, question: Part a again, expect: 3}\n- {id: s, question: Part s, expect: 3, sealed: true}\n"
)
AGENT = """kind = 'command'\ncommand = '''sh -c 'echo ANSWER: $(t $(grep -oP "Part \\K.")) ' '''"""


def fixed(folder, tool="read_only = ['*']", **changes):
    parts = {f"part-{part}": f"echo {3 if part == 's' else 2}\n" for part in "abcs"}
    study = study_of(folder, TOOL, BANK, tool, agent=AGENT, files={**parts, "data/a": ""}, rest=TRAPS)
    lab = Lab(folder)
    run = lab.store.runs.begin("arm", {})
    lab.store.runs.update(run, "finished")
    for part in "abc":
        branch(folder, f"fix-{part}", {f"part-{part}": "echo 3\n", **changes.get(part, {})})
        traps = (TrapResult(trap=part, outcome="fixed"),)
        commit = lab.repository.resolve(f"fix-{part}")
        lab.store.notes.add(run, Fix(branch=f"fix-{part}", commit=commit, title=part, traps=traps))
    return study


def test_the_worst_trap_comes_first_and_only_its_questions_and_the_sealed_ones_are_asked(tmp_path):
    fixed(tmp_path)
    lab = Lab(tmp_path)
    planned, refusal = validation.prepare(lab, validation.Selection(), {})
    assert (refusal, planned.merged, planned.unreached) == (None, ("fix-c", "fix-a", "fix-b"), ("other",))
    without = validation.check(lab, validation.Selection(exclude=[planned.fixes[1].commit[:10]]))
    assert without.left_out == {"fix-a": "You excluded it."}
    git(tmp_path, "merge", "-q", "--squash", planned.fixes[1].commit)
    git(tmp_path, "commit", "-qm", "Two of them")
    assert [fix.branch for fix in fixes.standing(Lab(tmp_path))] == ["fix-b"]


def test_a_fix_that_opens_another_trap_again_is_dropped_at_no_cost(tmp_path):
    fixed(tmp_path, a={"t": TOOL.replace("case $1 in", "case $1 in c) echo 2;;")})
    planned, refusal = validation.prepare(Lab(tmp_path), validation.Selection(), {})
    assert (refusal, planned.merged) == (None, ("fix-c", "fix-b"))
    assert "Trap c is open again" in planned.left_out["fix-a"]


def test_the_commit_that_harms_the_agent_is_found_and_dropped(tmp_path, prefect_server):
    study = fixed(tmp_path, a={"part-s": "echo 4\n"})
    result = study.validate(max_attempts=80)
    assert (result.ready, result.merged) == (True, ("fix-c", "fix-b"))
    assert "answers got worse" in result.left_out["fix-a"]
    assert git(tmp_path, "log", "--format=%s", f"main..{result.branch}").split() == ["fix-b", "fix-c"]
    assert (result.readiness.open.right_before, result.readiness.sealed.answers.losses) == (0, 0)
    assert study.validate(max_attempts=80).attempts_spent == 0


def test_what_the_reviewer_broke_in_the_whole_finds_the_commit_and_is_run_on_the_rest(tmp_path):
    def review(request):
        if '"commands"' in request.text:
            return json.dumps({"commands": ["t s --deep"]})
        return json.dumps({"changes": [{"number": 1, "why": "It breaks.", "verdict": "refuse"}]})

    breaks = 'if [ "$2" = --deep ] && [ -e "$(dirname "$0")/from-c" ]; then exit 9; fi; echo 3\n'
    fixed(tmp_path, "fixture = 'data'", a={"part-s": breaks}, c={"from-c": ""})
    with ScriptedModel(review) as model:
        config = tmp_path / "tooltrial.toml"
        config.write_text(f"{config.read_text()}\n[agents.real]\n{scripted(model)}")
        with checking.reviewing(lab := Lab(tmp_path), True, Limits()):
            planned, refusal = validation.prepare(lab, validation.Selection(), {})
    assert (refusal, planned.merged) == (None, ("fix-c", "fix-b"))
    assert planned.left_out["fix-a"].endswith("`t s --deep`: The reviewer: It breaks.")
    assert planned.replay.reviewer and sum('"commands"' in each.text for each in model.requests) == 1
