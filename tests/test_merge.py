"""What `validate` merges and asks, on a small tool with two faults that are fixed apart."""

import shutil

import pytest
from studies import branch, edit, git, study_of

from tooltrial import Study, TooltrialError
from tooltrial.experiments.candidate import results
from tooltrial.experiments.lab import Lab
from tooltrial.experiments.merging import branches_to_merge

FAILS, WORKS = "echo no >&2; exit 1\n", "echo 3\n"
TOOL = 'case $1 in a|b|c|d|s) . "$(dirname "$0")/part-$1";; *) echo usage;; esac'
BANK = "".join(
    f"- {{id: {part}, question: Part {part}, expect: 3, starts: [t {part}], sealed: {part == 's'}}}\n"
    for part in "abcds"
)


@pytest.fixture(scope="module")
def confirmed(tmp_path_factory, prefect_server):
    parts = {f"part-{part}": FAILS if part in "ab" else WORKS for part in "abcds"}
    study = study_of(tmp_path_factory.mktemp("merge"), TOOL, BANK, files=parts, rest="[run]\nrepeats = 1")
    branch(study.folder, "fix-a", {"part-a": WORKS})
    branch(study.folder, "fix-b", {"part-b": WORKS, "part-s": "echo 4\n"})
    study.baseline()
    assert [each.verdict for each in study.compare_all(["fix-a", "fix-b"], "A").experiments] == [
        "confirmed"
    ] * 2
    return study.folder


@pytest.fixture
def study(confirmed, tmp_path):
    return Study(shutil.copytree(confirmed, tmp_path / "study"))


def choice(study, *branches, exclude=(), agent=None):
    chosen, left_out = branches_to_merge.choose(Lab(study.folder, agent), branches, exclude)
    return sorted(result.branch for result in chosen), left_out


def test_a_broken_question_blocks_the_merge_until_its_branch_is_excluded(study, cli):
    broken = study.validate(repeats=1)
    assert (broken.ready, broken.branch, sorted(broken.merged)) == (False, None, ["fix-a", "fix-b"])
    assert "sealed question s (6 of 6 right on the base, 0 with the changes)" in broken.reason
    assert broken.readiness.unreached == ("c", "d")

    planned = study.dry_run.validate(exclude=["fix-b"], repeats=2)
    result = cli(study.folder, "validate", "--exclude", "fix-b", "--repeats", "2")["result"]
    assert (result["ready"], result["left_out"]) == (True, {"fix-b": "You excluded it."})
    assert result["attempts_spent"] == planned.attempts == 8
    assert git(study.folder, "diff", "fix-a", result["branch"]) == ""
    assert study.validate(branches=["fix-a"], repeats=1).attempts_spent == 0


def test_a_branch_that_is_gone_or_has_moved_is_left_out(study):
    git(study.folder, "branch", "-m", "fix-a", "renamed")
    branch(study.folder, "more", {"part-c": FAILS}, "fix-b")
    git(study.folder, "branch", "-f", "fix-b", "more")
    chosen, left_out = choice(study)
    assert not chosen and "no longer exists" in left_out["fix-a"] and "has changed" in left_out["fix-b"]
    with pytest.raises(TooltrialError, match="fix-b: The branch has changed"):
        study.validate()
    with pytest.raises(TooltrialError, match="more cannot be validated. No experiment has confirmed"):
        study.validate(branches=["renamed", "more"])
    assert choice(study, "renamed")[0] == ["renamed"]


def test_a_new_commit_message_keeps_the_confirmation_and_the_new_commit_is_merged(study):
    tip = git(study.folder, "commit-tree", "-p", "main", "-m", "Reworded", "fix-a^{tree}").strip()
    git(study.folder, "branch", "-f", "fix-a", tip)
    assert branches_to_merge.merged(Lab(study.folder), ["fix-a"]).commit == tip


def test_a_name_that_is_no_branch_is_refused(study):
    for names in ({"branches": ["fix-z"]}, {"exclude": ["fix-z"]}):
        with pytest.raises(TooltrialError, match="no ref 'fix-z'. Its branches: fix-a"):
            study.validate(**names)


def test_a_verdict_by_the_simulated_agent_does_not_count_for_a_real_one(study):
    edit(study.folder / "tooltrial.toml", "kind = 'simulated'", "kind = 'dspy'\nmodel = 'real'")
    chosen, left_out = choice(study)
    assert not chosen and "confirmed with agent default (simulated), not with" in left_out["fix-a"]
    assert not branches_to_merge.confirmed(Lab(study.folder))


def test_a_replication_that_disagrees_holds_a_branch_back_and_one_that_is_unfinished_does_not(study):
    copy = study.replicate(1, max_attempts=2)
    assert (copy.stop, choice(study)[0]) == ("unfinished", ["fix-a", "fix-b"])
    lab = Lab(study.folder)
    verdict = results.conclude(lab, results.record(lab, copy.id))
    lab.store.experiments.conclude(copy.id, verdict.model_copy(update={"stop": "futility"}), lab.evaluator)
    chosen, left_out = choice(study)
    assert chosen == ["fix-b"] and f"experiment {copy.id}, ended inconclusive" in left_out["fix-a"]


@pytest.mark.parametrize("name", ["tooltrial", "tooltrial/validated/mine"])
def test_a_branch_in_the_way_is_found_before_anything_is_spent(study, name):
    git(study.folder, "branch", name)
    spent = study.status().spend.attempts
    with pytest.raises(TooltrialError, match=f"a branch named {name}. Rename"):
        study.validate()
    assert study.status().spend.attempts == spent
