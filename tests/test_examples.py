import shutil
import subprocess

import pytest
from benches import bench_of

from tooltrial import examples
from tooltrial.candidates.build import run_in
from tooltrial.examples import init_example, prepared
from tooltrial.model.errors import TooltrialError
from tooltrial.system.bank import load_bank


def git(study, *args):
    return subprocess.run(
        ["git", *args], cwd=study / "tool", capture_output=True, text=True, check=True
    ).stdout


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    return init_example("demo", tmp_path_factory.mktemp("demo"))


def test_the_tool_is_a_clean_repository_on_main(demo):
    assert git(demo, "status", "--short", "--branch") == "## main\n"
    branches = git(demo, "branch", "--format=%(refname:short)").split()
    assert branches == ["breaks-stdout", "comment-only", "edits-exam", "fix", "main", "placebo"]
    assert git(demo, "diff", "--name-only", "main", "edits-exam").split() == [
        "desk/reading.py",
        "tests/check.py",
    ]


def test_hashes_do_not_depend_on_the_users_git(demo, tmp_path, monkeypatch):
    (tmp_path / "git").mkdir()
    (tmp_path / "git/ignore").write_text("*.md\n")
    (tmp_path / "git/config").write_text("[commit]\ngpgsign = true\n[user]\nname = other\n")
    with monkeypatch.context() as patch:
        patch.setenv("XDG_CONFIG_HOME", str(tmp_path))
        patch.setenv("GIT_DIR", str(tmp_path / "elsewhere"))
        patch.setenv("TZ", "Asia/Tokyo")
        again = init_example("demo", tmp_path / "a study")
    assert git(again, "show-ref") == git(demo, "show-ref")
    assert not any(path.is_symlink() for path in again.rglob("*"))


def test_a_used_folder_or_an_unknown_name_is_refused(tmp_path):
    (tmp_path / "notes").write_text("mine")
    for folder in (tmp_path, tmp_path / "notes"):
        with pytest.raises(TooltrialError, match="not an empty folder"):
            init_example("demo", folder)
    with pytest.raises(TooltrialError, match="cannot be written"):
        init_example("demo", tmp_path / "notes/below")
    with pytest.raises(TooltrialError, match="Choose from: .*demo"):
        init_example("presets", tmp_path / "new")
    assert [path.name for path in tmp_path.iterdir()] == ["notes"]


@pytest.mark.parametrize("folder", [".", "new/study"])
def test_a_failure_leaves_nothing(tmp_path, monkeypatch, folder):
    monkeypatch.setitem(examples._GIT, "GIT_AUTHOR_DATE", "never")
    with pytest.raises(TooltrialError, match="`git commit` failed"):
        init_example("demo", tmp_path / folder)
    assert list(tmp_path.iterdir()) == []


def test_every_prepared_edit_fits_and_passes_the_tools_tests(demo, tmp_path):
    for edit in prepared(demo).edit:
        study = shutil.copytree(demo, tmp_path / edit.branch, ignore=shutil.ignore_patterns(".git"))
        edit.apply(study / "tool")
        bench = bench_of(study)
        assert run_in(bench.config, bench.build.folder, bench.config.tool.test).ok, edit.branch


def test_an_edit_that_does_not_fit_says_so(demo, tmp_path):
    with pytest.raises(TooltrialError, match="fix does not fit"):
        prepared(demo).edit[0].apply(tmp_path)


def test_the_demos_answers_are_those_of_its_fixture(demo):
    head, *lines = (line.split("\t") for line in (demo / "fixture/tickets.tsv").read_text().splitlines())
    tickets = [dict(zip(head, line, strict=True)) for line in lines]

    def having(**wanted):
        return [ticket for ticket in tickets if wanted.items() <= ticket.items()]

    true = {
        "distinct-tags": str(len({ticket["tag"] for ticket in tickets})),
        "vpn-tickets": str(len(having(tag="vpn-access"))),
        "newest-open": having(status="open")[-1]["id"],
        "urgent": str(len(having(priority="urgent"))),
        "refunds": str(len(having(tag="refund"))),
        "passwords": str(len(having(tag="password"))),
        "harbor-books": str(len(having(customer="Harbor Books"))),
        "waiting-teams": tuple(sorted({ticket["team"] for ticket in having(status="waiting")})),
        "tax-tickets": str(len(having(tag="tax-form"))),
        "newest-apps": having(team="apps")[-1]["customer"],
        "security-tickets": str(len(having(team="security"))),
    }
    bank = load_bank(demo / "questions.yaml")
    assert {question.id: question.expect for question in bank if question.expect} == true
