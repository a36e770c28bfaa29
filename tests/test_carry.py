"""A commit that no agent can see costs nothing."""

import pytest
from studies import branch, edit, git, study_of

from tooltrial import TooltrialError

TOOL = """case "${@: -1}" in
  count) echo 3 ;;
  size) echo 5 ;;
  unused) echo 7 ;;
  --help) echo "usage: t count" ;;
  *) echo "no" >&2; exit 2 ;;
esac
"""
BANK = """
- {id: tally, question: How many?, expect: 3, starts: [t tally]}
- {id: size, question: How large?, expect: 5, starts: [t size]}
"""


@pytest.fixture
def study(tmp_path, prefect_server):
    files = {"README.md": "t\n", "SKILL.md": "Use t.\n", ".gitignore": ".tooltrial\n"}
    study = study_of(tmp_path / "small", TOOL, BANK, files=files)
    assert study.baseline().attempts_spent == 4
    return study


def commit(study, path, old, new):
    edit(study.folder / path, old, new)
    git(study.folder, "commit", "-qam", "Move on")


def test_the_baseline_keeps_the_attempts_that_a_commit_cannot_have_changed(study):
    def again():
        result = study.baseline()
        assert result.attempts == 4
        return result.attempts_spent, result.carried

    commit(study, "README.md", "t", "The tool t")
    assert study.dry_run.baseline().attempts == 0 and again() == (0, 4)
    commit(study, "t", "echo 5", "echo 6")
    with pytest.raises(TooltrialError, match="again only the 2 attempts"):
        study.dry_run.run_arms("E")
    assert again() == (2, 2)
    commit(study, "t", "echo 7", "echo 8")
    assert again() == (0, 4)
    commit(study, "t", "usage: t count", "usage: t count|size")
    assert again() == (4, 0)
    commit(study, "SKILL.md", "Use t.", "Use t count.")
    assert again() == (4, 0)


def test_an_attempt_of_another_agent_or_question_is_not_carried(study):
    commit(study, "README.md", "t", "The tool t")
    edit(study.folder / "questions.yaml", "How large?", "How big?")
    assert study.dry_run.baseline().attempts == 2
    edit(study.folder / "tooltrial.toml", "'simulated'", "'simulated'\nmax_steps = 9")
    assert study.dry_run.baseline().attempts == 4


def test_a_confirmation_stands_until_a_commit_changes_what_its_pairs_saw(study):
    branch(study.folder, "alias", {"t": TOOL.replace("count)", "count|tally)")})
    first = study.compare("alias", "A")
    assert (first.verdict, first.carried_to) == ("confirmed", None)

    commit(study, "README.md", "t", "The tool t")
    again = study.compare("alias", "A")
    assert (again.id, again.verdict, again.attempts_spent) == (first.id, "confirmed", 0)
    assert again.carried_to == git(study.folder, "rev-parse", "main").strip()
    assert study.dry_run.validate().parts[0].what == "alias"

    commit(study, "t", 'echo "no"', 'echo "no such command"')
    study.baseline()
    assert study.experiment(first.id).carried_to is None
    with pytest.raises(TooltrialError, match="confirmed"):
        study.validate()
