"""The main job, end to end, on the demo with the simulated agent."""

import json
import urllib.request

import pytest
from studies import branch, edit, git, study_of

from tooltrial import Study, TooltrialError


def test_a_baseline_finds_silent_failures_and_is_paid_for_once(demo, cli):
    result = cli(demo.folder, "baseline")["result"]
    assert (result["attempts"], result["attempts_spent"]) == (28, 0)
    assert result["labels"]["c-truncated"] >= 6
    assert "simulated" in cli(demo.folder, "status", "--format", "text")


def test_a_fix_is_confirmed_validated_and_replicated(demo, cli, prefect_server):
    tool = demo.folder / "tool"
    plan = demo.dry_run.compare("fix", "c-truncated")
    assert 10 <= plan.attempts <= plan.most_attempts and demo.status().spend.attempts == 28

    result = cli(demo.folder, "compare", "fix", "--target", "c-truncated")["result"]
    assert result["verdict"] == "confirmed" and result["before"] > result["after"]
    assert 2 * result["pairs"] <= result["attempts_spent"] <= 2 * result["pairs"] + 2
    assert result["link"] in cli.stderr
    with urllib.request.urlopen(f"{prefect_server.url}/flow_runs/{result['link'].split('/')[-1]}") as reply:
        assert json.load(reply)["state_type"] == "COMPLETED"

    again = demo.compare("fix", "c-truncated", seed=5)
    assert (again.id, again.pairs, again.attempts_spent) == (result["id"], result["pairs"], 0)

    copy = demo.replicate(again.id)
    assert (copy.replicates, copy.original.verdict, copy.attempts_spent) == (
        again.id,
        "confirmed",
        copy.attempts,
    )
    ids = [{a.id for p in demo.experiment(e.id).schedule for a in (p.before, p.after)} for e in (again, copy)]
    assert ids[0].isdisjoint(ids[1]) and min(ids[0]) > 28

    validated = demo.validate(repeats=1)
    assert validated.ready and validated.readiness.sealed.pairs >= 3
    assert 0 < validated.readiness.open.pairs < 14  # only the questions that the change reaches
    assert git(tool, "diff", "fix", validated.branch) == ""
    assert git(tool, "status", "--porcelain", "--branch") == "## main\n"


@pytest.mark.slow
def test_a_placebo_runs_its_pairs_and_is_not_confirmed(demo):
    result = demo.compare("placebo", "c-truncated", run_anyway=True)
    assert (result.verdict, result.benefit) == ("inconclusive", "unproven")
    assert result.replay.changes and result.pairs >= 5 and result.more.pairs > 0


@pytest.mark.parametrize(
    ("ref", "verdict", "stop"),
    [
        pytest.param("comment-only", "rejected", "replay", marks=pytest.mark.slow),
        pytest.param("breaks-stdout", "rejected", "replay", marks=pytest.mark.slow),
        ("edits-exam", "invalid", "gate"),
    ],
)
def test_the_free_rungs_spend_nothing(demo, ref, verdict, stop):
    result = demo.compare(ref, "c-truncated")
    assert (result.verdict, result.stop, demo.status().spend.attempts) == (verdict, stop, 28)


@pytest.mark.slow
def test_a_limit_stops_a_test_that_then_goes_on(demo):
    first = demo.compare("fix", "c-truncated", max_attempts=5)
    assert (first.verdict, first.pairs, first.attempts_spent) == ("inconclusive", 2, 4)
    with pytest.raises(TooltrialError, match="design is fixed"):
        demo.compare("fix", "c-truncated", bank=True)
    git(demo.folder / "tool", "branch", "renamed", "fix")
    second = demo.compare("renamed", "c-truncated")
    assert (second.id, second.verdict, second.signs[:2]) == (first.id, "confirmed", first.signs)
    assert second.attempts == second.attempts_spent + 4


@pytest.mark.slow
def test_candidates_in_one_run_share_controls_and_the_five_percent(demo):
    both = demo.compare_all(["fix", "placebo"], "c-truncated", run_anyway=True, max_attempts=9)
    assert [each.threshold for each in both.experiments] == [40, 40]
    assert both.attempts_spent < sum(each.attempts for each in both.experiments)


def test_forks_start_from_the_failing_call(demo):
    result = demo.compare("fix", "c-truncated", method="forks")
    assert (result.method, result.verdict) == ("forks", "confirmed")
    pair = demo.experiment(result.id).schedule[0]
    recorded = demo.attempt(pair.control.situation.attempt).calls[pair.control.situation.call]
    control, candidate = (demo.attempt(side.id) for side in (pair.before, pair.after))
    assert recorded.argv == control.calls[0].argv == candidate.calls[0].argv and candidate.given == 1
    assert (bool(control.calls[0].stderr), bool(candidate.calls[0].stderr)) == (False, True)


def test_changed_answers_need_a_regrade_which_moves_the_verdict(demo):
    result = demo.compare("fix", "c-truncated", questions=["distinct-tags"])
    assert result.verdict == "confirmed"
    spent = demo.status().spend.attempts
    edit(demo.folder / "questions.yaml", "expect: 31", "expect: 32")
    for refused in (lambda: demo.compare("placebo", "c-truncated"), demo.validate):
        with pytest.raises(TooltrialError, match="tooltrial regrade"):
            refused()
    moves = demo.regrade().moves
    assert {move.what for move in moves} == {"grade", "verdict"}
    status = demo.status()
    assert (status.experiments[0].verdict, status.stale, status.spend.attempts) == ("inconclusive", 0, spent)


def test_a_closed_sabotage_gate_starts_no_experiment(demo):
    with (demo.folder / "labelled-calls.jsonl").open("a") as file:
        file.write('{"argv": ["count"], "accept": ["c-wrong-type"]}\n')
    demo.regrade()
    with pytest.raises(TooltrialError, match="sabotage gate is closed"):
        demo.compare("fix", "c-truncated")
    assert demo.status().spend.attempts == 28


def test_a_bank_without_headroom_spends_nothing(tmp_path, prefect_server):
    study = study_of(tmp_path, bank="- {id: one, question: How many?, starts: [t count]}")
    assert "no headroom" in study.baseline().warnings[0]
    branch(tmp_path, "chatty", {"t": "echo 3; echo hello >&2"})
    result = study.compare("chatty", "A")
    assert (result.verdict, result.attempts_spent) == ("inconclusive", 0) and "no headroom" in result.reason


def test_a_branch_behind_the_base_is_tried_as_merged(tmp_path, prefect_server):
    study = study_of(tmp_path, script='[ "$1" = --help ] || exit 1\n\n\n# end\n')
    branch(tmp_path, "old", {"t": "echo 3\n\n\n# end\n"})
    branch(tmp_path, "clash", {"t": '[ "$1" = --help ] || exit 1\n\n\n# fin\n'})
    edit(tmp_path / "t", "# end", "# the end")
    edit(tmp_path / "questions.yaml", "How many", "How many now")
    git(tmp_path, "commit", "-qam", "Move on")
    study.baseline()
    assert (
        study.compare("clash", "A").reason == "It cannot be merged into main: it conflicts in t. Rebase it."
    )
    result = study.compare("old", "A")
    assert (result.verdict, git(tmp_path, "show", f"{result.commit}:t")) == (
        "confirmed",
        "echo 3\n\n\n# the end\n",
    )


def test_attempts_that_run_at_once_share_no_folder_and_no_home(tmp_path, prefect_server):
    script = "echo x >> here; echo x >> ~/there; sleep 0.2; cat here ~/there | wc -l"
    bank = "- {id: q, question: q, expect: 2, starts: [t count]}"
    study = study_of(tmp_path, script, bank, rest="[run]\nconcurrency = 10\nsandbox = false")
    study.baseline(repeats=10)
    assert {study.attempt(id_).calls[0].stdout.strip() for id_ in range(1, 11)} == {"2"}


LISTING = 'case $1 in list) seq 9 | head -n "${3:-3}";; *) echo usage;; esac'


@pytest.mark.parametrize("noise", ["echo read >&2", '[ "$1" = --help ] && echo more'], ids=["call", "help"])
def test_a_candidate_that_blinds_the_probe_is_rejected(tmp_path, prefect_server, noise):
    """The answer is right either way, and with its limit capped no probe could show the listing to be cut."""
    bank = "- {id: first, question: Which is first?, expect: 1, starts: ['t list | sed -n 1p']}"
    rule = "[[labels.limit]]\noption = ['--limit']\ndefault = 3"
    study = study_of(tmp_path, LISTING, bank, rest=rule)
    assert study.baseline().labels == {"c-truncated": 2}
    branch(study.folder, "capped", {"t": f"{noise}\n" + LISTING.replace("${3:-3}", "3")})
    result = study.compare("capped", "c-truncated")
    assert (result.verdict, result.attempts_spent) == ("rejected", 0)
    assert "`t list --limit 10000`" in result.reason and "a call that worked" in result.reason


def test_pairs_that_seldom_meet_the_failure_give_way_to_forks(tmp_path, prefect_server):
    study = Study.init(tmp_path / "demo", example="demo")
    starts = ["desk values tag | wc -l", *(f"desk values tag --limit {n} | wc -l" for n in range(50, 69))]
    question = {"id": "tags", "question": "How many tags are in use?", "expect": 31, "starts": starts}
    (study.folder / "questions.yaml").write_text(json.dumps([question]))
    study.baseline(repeats=2, seed=2)  # one of the two takes the first start
    assert study.dry_run.compare("fix", "c-truncated").parts[0].method == "pairs"
    forks = study.compare("fix", "c-truncated")
    pairs = study.experiment(forks.id - 1)
    assert (pairs.stop, forks.method, forks.verdict) == ("futility", "forks", "confirmed")
    assert pairs.pairs + forks.cap == pairs.cap and forks.attempts_spent == pairs.attempts + forks.attempts
    again = study.compare("fix", "c-truncated")
    assert (again.id, again.attempts_spent) == (forks.id, 0)
