"""The arms, on real git, Prefect, DSPy and GEPA. The model is scripted, and the agent simulated."""

import re
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from proposers import assert_holds_no_exam, offering, prompts, proposing, section
from studies import branch, edit, git, scripted, study_of, write

from tooltrial import Study, TooltrialError
from tooltrial.arms.source import Source
from tooltrial.examples import prepared_drafts
from tooltrial.experiments.lab import Lab
from tooltrial.experiments.proposing import proposer_workspace
from tooltrial.model.arm import Finding, Frontier
from tooltrial.model.errors import Stopped
from tooltrial.model.proposal import Draft, Edit
from tooltrial.standins import scripted_proposer
from tooltrial.standins.scripted_model import Reply, ScriptedModel
from tooltrial.system import processes

TOOL = """case "$1" in
  count) echo 3 ;;
  --help) echo "usage: t count" ;;
  *) echo "no" >&2; exit 2 ;;
esac
"""
BANK = "".join(
    f"- {{id: q{n}, question: How many of kind {n}?, expect: 3, starts: [t tally]}}\n" for n in range(4)
)


def draft(name, *edits, target="A"):
    changes = tuple(Edit(path=path, old=old, new=new) for path, old, new in edits)
    return Draft(name=name, hypothesis=f"The idea of {name}.", target=target, finding="f", edits=changes)


ALIAS = draft("alias", ("t", "  count)", "  count|tally)"))


def replies(*drafts):
    """A script that gives these in turn, and then the last."""
    left, begun = list(drafts), []

    def answer(request):
        if not request.step:
            begun.append(left.pop(0) if left[1:] else left[0])
        given = begun[-1]
        return scripted_proposer.coding(given, request.step) if isinstance(given, Draft) else given

    return answer


@pytest.fixture
def small(tmp_path, prefect_server):
    """A tool that lacks the command `tally`, which every question starts with."""
    study = study_of(
        tmp_path / "small", TOOL, BANK, rest="[run]\nrepeats = 1\nmax_pairs = 10\nallow_unsandboxed = true"
    )
    study.baseline()
    return study


def test_bad_edits_are_measured_for_free_and_repaired(demo):
    repo = demo.folder / "tool"
    (repo / "README.md").write_text("unsaved work")
    before = [git(repo, *words) for words in (["status", "--porcelain"], ["rev-parse", "HEAD"], ["diff"])]
    with proposing(demo, offering(demo, "breaks-stdout", "edits-exam", "fix")) as server:
        result = demo.run_arms("e", candidates=1)
    assert [(c.branch, c.verdict, c.attempts > 0) for c in result.candidates] == [
        ("tooltrial/E/breaks-stdout", "rejected", False),
        ("tooltrial/E/edits-exam", "invalid", False),
        ("tooltrial/E/fix", "confirmed", True),
    ]
    fix, (row,) = result.candidates[-1], result.arms
    assert (fix.arm, fix.principle, fix.route) == ("E", "7.1", "routed")
    assert git(repo, "rev-parse", fix.branch).strip() == fix.commit
    assert (row.attempts, row.cost, row.scripted) == (fix.attempts, pytest.approx(3.3), False)
    assert before == [git(repo, *w) for w in (["status", "--porcelain"], ["rev-parse", "HEAD"], ["diff"])]

    first, second, third = prompts(server)
    assert "label: c-truncated." in section(first, "evidence") and "--limit" in section(first, "evidence")
    assert result.candidates[0].reason in section(second, "repair")
    assert re.search("breaks-stdout.*rejected.*\n.*edits-exam.*invalid", section(third, "earlier"))
    assert_holds_no_exam(demo, server.requests)


def test_an_objection_and_a_foregone_result_go_back_for_repair_at_no_cost(small):
    chatter = draft("chatter", ("t", 'case "$1"', 'echo hello >&2\ncase "$1"'))
    flood = draft("flood", ("t", "  count) echo 3", "  count|tally) seq 5000 >&2; echo 3"))
    with proposing(small, replies(chatter, flood, ALIAS)) as server:
        result = small.run_arms("E")
    assert [(c.branch.split("/")[-1], c.verdict, c.attempts > 0) for c in result.candidates] == [
        ("chatter", "rejected", False),
        ("alias", "confirmed", True),
    ]
    _, second, third = prompts(server)
    assert re.search("Pairs could show nothing.*now: stderr.*hello", section(second, "repair"), re.S)
    assert "`t tally` prints 23,893 bytes on stderr" in section(third, "repair")
    assert "The idea of flood. Not tested" in section(third, "earlier")


def test_a_real_agent_proposes_and_inherits_no_verdict_of_the_simulated_one(small):
    branch(small.folder, "alias", {"t": TOOL.replace("  count)", "  count|tally)")})
    assert small.compare("alias", "A").verdict == "confirmed"
    propose = replies(ALIAS)

    def script(request):
        if "<evidence>" in request.text:
            return propose(request)
        return "ANSWER: 3" if request.step else Reply(command="t tally")

    with ScriptedModel(script) as server:
        edit(small.folder / "tooltrial.toml", "kind = 'simulated'", scripted(server))
        small.baseline()
        result = small.run_arms("E", max_attempts=2)
    assert [(c.branch, c.attempts) for c in result.candidates] == [("tooltrial/E/alias", 2)]
    assert not result.arms[0].scripted and "already confirmed" not in str(result.arms[0].findings)
    (asked,) = (request for request in prompts(server) if "<evidence>" in request.text)
    assert "Verdict of the simulated agent: confirmed" in section(asked, "earlier")


@pytest.mark.slow
def test_an_example_runs_offline_and_says_that_it_was_scripted(demo, cli):
    result = cli(demo.folder, "arm", "run", "E", "--candidates", "1", "--max-attempts", "4")["result"]
    assert [(c["branch"], c["verdict"]) for c in result["candidates"]] == [
        ("tooltrial/E/fix", "inconclusive")
    ]
    assert (result["attempts_spent"], result["arms"][0]["scripted"]) == (4, True)
    for command in (["arm", "list"], ["show", "1"]):
        shown = cli(demo.folder, *command, "--format", "text")
        assert "tooltrial/E/fix" in shown and "proposer was scripted" in shown
    advice, _, threats = demo.markdown(1).partition("Threats to")
    assert advice.count("No model wrote the fixes") == 1 and threats and "may hold answers" not in threats


@pytest.mark.slow
def test_d_plans_from_the_audit_and_compares_the_tool_with_the_skill(demo):
    with proposing(demo, offering(demo, "fix", "skill-limit")) as server:
        result = demo.run_arms("D", candidates=2, max_attempts=18)
    plan = result.plan.hypotheses
    tool, skill = result.candidates
    assert [(h.lever, h.principle, h.outcome.experiment) for h in plan[:2]] == [
        ("tool", "7.1", tool.id),
        ("skill", "7.1", skill.id),
    ]
    pairs = [demo.experiment(each.id).schedule for each in (tool, skill)]
    assert {pair.control.question for pair in pairs[0]} == set(plan[0].questions) == set(plan[1].questions)
    assert pairs[1] and all(a.control.key == b.control.key for a, b in zip(*pairs, strict=False))
    assert "+++ b/SKILL.md" in demo.experiment(skill.id).diff
    assert any(h.check and h.questions for h in plan) and all(h.falsified_by for h in plan)
    assert all(h.outcome is None for h in plan[2:])
    assert "In the tool: " in result.arms[0].findings[0]
    assert_holds_no_exam(demo, server.requests)


@pytest.mark.slow
def test_a_gives_a_coding_agent_its_skill_and_only_the_source(demo):
    check = "build-and-install && printf 'head\\n' >tickets.tsv && desk count; rm tickets.tsv"
    look = Reply(command=f"find . -type f | sort; {check}")
    fix = next(each for each in prepared_drafts(demo.folder) if each.name == "fix")
    with proposing(demo, lambda r: scripted_proposer.coding(fix, r.step - 1) if r.step else look) as server:
        result = demo.run_arms("A", candidates=1, max_attempts=4)
    assert "# The research loop" in prompts(server)[0].text
    *files, count = server.requests[1].results[0].split()
    assert "./desk/reading.py" in files and count == "0"
    assert not [file for file in files if not re.fullmatch(r"\./(desk/\w+\.py|README.md|SKILL.md)", file)]
    (candidate,) = result.candidates
    assert (candidate.route, candidate.hypothesis) == ("bank", fix.hypothesis)
    assert re.findall(r"^\+\+\+ b/(.*)", demo.experiment(candidate.id).diff, re.M) == ["desk/reading.py"]
    (note,) = Lab(demo.folder).store.notes.values(Finding)
    assert (note.text, note.outcome.experiment) == (fix.finding, candidate.id)
    assert_holds_no_exam(demo, server.requests)


@pytest.mark.slow
def test_the_proposer_reruns_the_failing_call_and_sees_its_replay_before_it_submits(demo):
    fix, breaks = (
        next(d for d in prepared_drafts(demo.folder) if d.name == n) for n in ("fix", "breaks-stdout")
    )

    def script(request):
        number = re.search(r"^\[(\S+)\] \$ .*\n(?:(?!\[\d).*\n)*?label: c-truncated", request.text, re.M)[1]
        steps = [
            Reply(command=f"rerun {number} | cmp - ../calls/{number}/stdout && rerun {number} ls"),
            Reply(command="cp -R desk ../kept"),
            scripted_proposer.coding(breaks, 0),
            Reply(command="replay c-truncated; cp -R ../kept/. desk"),
            scripted_proposer.coding(fix, 0),
            Reply(command=f"rerun {number} 2>&1 >/dev/null"),
            Reply(command="replay c-truncated"),
            scripted_proposer.coding(fix, 1),
        ]
        return steps[request.step]

    with proposing(demo, script) as server:
        (candidate,) = demo.run_arms("E", candidates=1, max_attempts=2).candidates
    before, _, _, refused, _, after, passed = server.requests[-1].results
    assert before.split() == ["tickets.tsv"] and "--limit" in after
    assert refused.startswith("REFUSED.") and "stdout" in refused
    assert passed.startswith("PASSED.") and "c-truncated -> B" in passed
    assert [each.id for each in demo.status().experiments] == [candidate.id]
    assert_holds_no_exam(demo, server.requests)


def test_the_proposer_can_replay_under_a_long_tmpdir(small, tmp_path, monkeypatch):
    (deep := tmp_path / ("long" * 30)).mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(deep))
    source = Source({"t": b""}, frozenset())
    with proposer_workspace.opened(Lab(small.folder), source, {}, lambda draft: draft.target) as space:
        assert space.root.is_relative_to(deep)
        assert space.shell("replay c-truncated", seconds=60).stdout.strip() == "c-truncated"


def test_an_interruption_ends_the_replay_that_the_proposer_asked_for(small, monkeypatch):
    monkeypatch.setattr(processes, "interrupted", threading.Event())
    begun, waited = threading.Event(), []

    def replay(draft):
        begun.set()
        waited.append(processes.run(["sleep", "60"], seconds=60))

    opened = proposer_workspace.opened(Lab(small.folder), Source({"t": b""}, frozenset()), {}, replay)
    with ThreadPoolExecutor() as pool, pytest.raises(KeyboardInterrupt), opened as space:
        pool.submit(space.shell, "replay A", seconds=60)
        assert begun.wait(60)
        raise KeyboardInterrupt
    assert not waited


def test_c_creates_a_file_and_its_best_gets_fresh_pairs(small):
    moved = draft("new home", ("lib/x", "", "echo 3\n"), ("t", "  *)", '  tally) . "${0%/*}/lib/x" ;;\n  *)'))
    with proposing(small, replies(moved), "iterations = 2") as server:
        result = small.run_arms("C")
    frontier, (best,) = result.frontiers["C"], result.candidates
    assert [(p.parent, p.pareto) for p in frontier.points] == [(None, False), (0, True)]
    assert (frontier.best, frontier.points[1].commit, best.verdict) == (1, best.commit, "confirmed")
    assert result.attempts_spent == best.attempts + 4  # the child on each question, and the base on none
    assert not set(frontier.train) & set(frontier.validation)
    assert set(re.findall(r"kind (\d)", prompts(server)[0].text)) == {q[1] for q in frontier.train}


def test_b_creates_the_skill_and_may_find_the_base_best(small):
    manual = draft("manual", ("SKILL.md", "", "Be careful.\n"))
    with proposing(small, replies(ALIAS, manual), "iterations = 1") as server:
        result = small.run_arms("B")
    assert "belongs in the skill alone" in section(prompts(server)[1], "repair")
    assert (result.candidates, result.frontiers["B"].best, result.arms[0].error) == ((), 0, None)
    assert re.search("had 0 characters.*had 12.*The base was best", " ".join(result.arms[0].findings))


@pytest.mark.parametrize(
    ("reply", "message"),
    [("Sorry, I cannot.", "None of the proposer's answers"), (Reply(error="context"), "prompt is too long")],
)
def test_a_proposer_s_error_is_never_the_base_being_best(small, reply, message):
    with proposing(small, replies(reply), "iterations = 1"), pytest.raises(TooltrialError, match=message):
        small.run_arms("C")
    assert not Lab(small.folder).store.notes.of(Frontier)


def test_a_stopped_run_resumes_without_paying_again(small):
    idle = draft("idle", ("t", '"no"', '"nope"'))
    with proposing(small, replies(idle, Reply(error="quota"), ALIAS), "iterations = 2") as server:
        with pytest.raises(Stopped, match="quota.*tooltrial resume"):
            small.run_arms("C")
        result = small.resume()
    assert len(prompts(server)) == 3 and result.arms[0].cost == pytest.approx(2.2)
    assert [c.verdict for c in result.candidates] == ["rejected", "confirmed"]
    trials = {trial.fingerprint for trial in Lab(small.folder).store.attempts.entries("trial")}
    assert result.attempts_spent == result.candidates[1].attempts + len(trials)


def test_a_run_killed_among_its_pairs_resumes_to_the_same_result(small):
    def kill(progress):
        if progress.title.startswith("Pairs") and progress.done >= 4:
            raise KeyboardInterrupt

    with proposing(small, replies(ALIAS)) as server:
        with pytest.raises(KeyboardInterrupt):
            Study(small.folder, on_progress=kill).run_arms("E")
        result = small.resume()
    (candidate,) = result.candidates
    assert (len(prompts(server)), candidate.verdict, candidate.branch) == (
        1,
        "confirmed",
        "tooltrial/E/alias",
    )
    assert result.attempts_spent == candidate.attempts and len(small.status().experiments) == 1


def test_each_arm_has_a_budget_that_counts_the_proposer(small):
    misfit = "Sorry, I cannot."
    with proposing(
        small, replies(misfit, misfit, ALIAS), "repairs = 5\nbudgets = {E = 2}\nmax_attempts = 6"
    ) as server:
        result = small.run_arms(["E", "B", "D"], candidates=1)
    spent, tiny, last = result.arms
    assert (spent.cost, spent.attempts) == (pytest.approx(2.2), 0) and "E's budget of $2" in spent.findings[0]
    assert "too few to learn from" in tiny.error and tiny.cost == 0
    assert (last.attempts, len(prompts(server))) == (6, 3)
    assert Lab(small.folder).store.experiments.get(result.candidates[0].id).experiment.design.family == 3


def test_a_proposer_of_unknown_price_needs_a_cap(small):
    with proposing(small, replies(ALIAS), price="") as server:
        with pytest.raises(TooltrialError, match="price of the proposer.*--max-attempts"):
            small.run_arms("E")
        assert not prompts(server)
        assert small.run_arms("E", max_attempts=2).arms[0].cost is None


def test_a_repeat_is_sent_back_and_an_embedded_question_is_flagged(small):
    cheat = draft("cheat", ("t", "  count)", "  # How many of kind 2?\n  count|tally)"))
    with proposing(small, replies(ALIAS, ALIAS, cheat)) as server:
        small.run_arms("E", max_attempts=2)
        (second,) = small.run_arms("E", max_attempts=2).candidates
    assert "very files of tooltrial/E/alias" in section(prompts(server)[2], "repair")
    assert second.warnings[0] == "The diff holds the text of question q2."


@pytest.mark.parametrize(
    ("printed", "embedded", "flagged"),
    [("1153", "1,153", True), ("oak elm", "elm, oak", True), ("oak elm", "oak", False)],
)
def test_an_embedded_answer_is_flagged_though_only_a_reference_gives_it(
    tmp_path, prefect_server, printed, embedded, flagged
):
    bank = f"- {{id: q, question: Which ones, reference: printf '%s\\n' {printed}, starts: [t tally]}}"
    study = study_of(tmp_path, TOOL, bank, "read_only = ['*']", rest="[run]\nrepeats = 1")
    assert study.baseline().answers.get("right", 0) == 0
    branch(study.folder, "cheat", {"t": TOOL.replace("  count)", f"  tally) echo {embedded} ;;\n  count)")})
    warnings = study.compare("cheat", "A", max_attempts=2).warnings
    assert warnings == ("The diff holds the answer of question q.",) * flagged


def test_a_failing_protected_test_does_not_show_its_lines(tmp_path, prefect_server):
    files = {"tests/run": "set -v\nbash t tally && exit 1 # the hidden rule\nexit 0\n"}
    tool = "read_only = ['*']\nprotected = ['tests/']\ntest = 'bash tests/run'"
    study = study_of(tmp_path, TOOL, BANK, tool, rest="[run]\nrepeats = 1", files=files)
    study.baseline()
    with proposing(study, replies(ALIAS, Draft())) as server:
        (candidate,) = study.run_arms("E").candidates
    assert "the hidden rule" in candidate.reason and "own tests" in section(prompts(server)[1], "repair")
    assert not [request for request in server.requests if "the hidden rule" in request.text]


def test_the_arm_in_the_docs_runs_by_path_and_by_entry_point(small, tmp_path, monkeypatch):
    page = (Path(__file__).parents[1] / "docs/arms.md").read_text()
    points = "[tooltrial.arms]\nstubborn = stubborn:Stubborn\nbroken = nowhere:Arm\n"
    files = {"stubborn.py": re.search(r"```python\n(.*?)```", page, re.S)[1]}
    files |= {"s-1.dist-info/entry_points.txt": points, "s-1.dist-info/METADATA": "Name: s\nVersion: 1\n"}
    write(tmp_path / "site", files)
    monkeypatch.syspath_prepend(tmp_path / "site")
    monkeypatch.delitem(sys.modules, "stubborn", raising=False)
    with proposing(small, replies(ALIAS)):
        assert small.run_arms("stubborn:Stubborn").arms[0].findings == ("Try 1 removed A.",)
    listed = {arm.name: arm.strategy for arm in small.arms().arms}
    assert list(listed) == [*"ABCDE", "broken", "stubborn"] and "cannot be loaded" in listed["broken"]
    assert small.dry_run.run_arms("stubborn").attempts > 0


def test_a_dry_run_and_bad_input_spend_nothing(small, cli, tmp_path):
    dry = cli(small.folder, "arm", "run", "A,B", "C", "D", "E", "--dry-run")["result"]
    assert len(dry["parts"]) == 5 and 0 < dry["attempts"] <= dry["most_attempts"]
    for name, message in {"Z": "Choose from: A, B", "os:getcwd": "not an arm", "E": r"Add \[model\]"}.items():
        assert re.search(message, cli(small.folder, "arm", "run", name)["error"]["message"])
    assert "not the demo's" in cli(tmp_path, "demo", str(small.folder))["error"]["message"]
    assert small.status().spend.attempts == 4 and git(small.folder, "branch") == "* main\n"
    assert len(cli(tmp_path, "arm", "list")["result"]["arms"]) == 5


@pytest.mark.slow
def test_the_demo_gives_each_prepared_edit_its_verdict(tmp_path, cli, prefect_server):
    result = cli(tmp_path, "demo")["result"]
    verdicts = {each["branch"].rpartition("/")[2]: each for each in result["experiments"]}
    names = ("fix", "placebo", "breaks-stdout", "edits-exam")
    assert [(verdicts[name]["verdict"], verdicts[name]["attempts"] > 0) for name in names] == [
        ("confirmed", True),
        ("inconclusive", True),
        ("rejected", False),
        ("invalid", False),
    ]
    assert [(row["arm"], row["error"], row["attempts"] > 0) for row in result["arms"]] == [
        (name, None, True) for name in "ABCDE"
    ]
    assert result["validation"]["ready"]
    spent = Study(result["folder"]).status().spend
    assert "Verdicts" in cli(tmp_path, "demo", "--format", "text").rpartition("Arms")[2]
    assert Study(result["folder"]).status().spend == spent
