from concurrent.futures import ThreadPoolExecutor

import pytest
from studies import branch, git, study_of, write

from tooltrial.candidates import gate
from tooltrial.candidates.repository import Repository
from tooltrial.experiments.candidate import checking
from tooltrial.experiments.lab import Lab
from tooltrial.system import snapshots

BANK = """
- {id: one, question: How many widgets are blue?, expect: '1,153'}
- {id: two, question: Paint it., check: 'sh {study}/checks/painted.sh'}
"""
TOOL = """
protected = ['tests/']
editable = ['t', 'lib/', 'tests/', '*.yaml']
test = 'sh tests/run'
read_only = ['*']
"""
FILES = {
    "tests/run": "bash t | grep -q 3",
    "checks/painted.sh": "true",
    "lib/a": "a",
    "README": "",
    ".gitattributes": "tests export-ignore",
}


@pytest.fixture
def lab(tmp_path):
    return Lab(study_of(tmp_path, bank=BANK, tool=TOOL, files=FILES).folder)


def refusal(lab, change):
    branch(lab.config.folder, "tried", change)
    commit = lab.repository.resolve("tried")
    return checking.refused(lab, commit)


@pytest.mark.parametrize(
    "change",
    [
        "echo '#' >> questions.yaml",
        "echo '#' >> tooltrial.toml",
        "echo '#' >> checks/painted.sh",
        "git mv tests/run lib/run",
        "chmod +x tests/run",
        "mkdir Tests; echo x > Tests/run",
        "ln -s ../questions.yaml lib/q",
        "ln -s ../tests lib/q",
        "ln -s ../.. lib/up",
        "ln -s /etc lib/etc",
        "git init -q lib/s; cd lib/s; git -c user.name=t -c user.email=t commit -qm x --allow-empty",
    ],
)
def test_any_route_to_the_exam_is_invalid(lab, change):
    assert refusal(lab, change).verdict == "invalid"


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ("echo x > README", "outside the edit surface"),
        ("echo 'exit 1' > t", "does not start"),
    ],
)
def test_a_broken_candidate_is_rejected(lab, change, reason):
    found = refusal(lab, change)
    assert found.verdict == "rejected" and reason in found.reason


def test_a_fair_change_passes(lab):
    assert refusal(lab, "echo b > 'lib/é b'; ln -s a lib/link") is None


def test_an_export_holds_no_history_and_no_study_file(lab):
    assert set(snapshots.files(lab.export(lab.base).archive)) == {
        "t",
        "tests/run",
        "lib/a",
        "README",
        ".gitattributes",
    }


def test_a_diff_that_embeds_the_exam_is_flagged(lab):
    branch(lab.config.folder, "tried", {"lib/a": "# how many widgets are blue\nprint(1153)"})
    assert gate.leaks(lab.repository, lab.exam, lab.base, "tried", {}) == [
        "The diff holds the text of question one.",
        "The diff holds the answer of question one.",
    ]


def test_committing_leaves_the_checkout_index_and_head_alone(lab):
    repo, repository = lab.config.folder, lab.repository
    write(repo, {"lib/a": "staged"})
    git(repo, "add", "lib/a")
    write(repo, {"t": "unstaged"})
    before = git(repo, "status", "--porcelain", "--branch"), git(repo, "diff", "HEAD")
    first = repository.commit(lab.base, {"lib/new": b"x", "lib/a": None}, "Change")
    assert first == repository.commit(lab.base, {"lib/new": b"x", "lib/a": None}, "Change")
    other = repository.commit(lab.base, {"lib/other": b"y"}, "Other")
    names = [repository.branch("tooltrial/e/x", commit) for commit in (first, other, first)]
    assert names == ["tooltrial/e/x", "tooltrial/e/x-2", "tooltrial/e/x"]
    merged = snapshots.files(lab.export(repository.merge(first, other, "Merge")).archive)
    assert {path for path in merged if path.startswith("lib/")} == {"lib/new", "lib/other"}
    assert (git(repo, "status", "--porcelain", "--branch"), git(repo, "diff", "HEAD")) == before


def test_branches_made_at_once_all_exist(lab):
    def make(number):
        repository = Repository(lab.repository.folder)
        commit = repository.commit(lab.base, {"new": b"%d" % number}, "Add")
        repository.keep(lab.base)
        return repository.branch("tooltrial/E/same", commit), commit

    with ThreadPoolExecutor(8) as pool:
        made = dict(pool.map(make, range(16)))
    assert len(made) == 16 and all(lab.repository.resolve(name) == made[name] for name in made)
    assert len(git(lab.repository.folder, "worktree", "list").splitlines()) == 1
