"""The botmap example. These tests fetch botmap from PyPI."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from benches import bench_of

from tooltrial.examples import init_example, prepared
from tooltrial.model.errors import TooltrialError
from tooltrial.system.bank import load_bank

pytestmark = pytest.mark.slow
LISTING = ("categories", "--in", "Monaco")
COUNT = ("count", "--in", "Monaco", "-t")


def git(study, *args):
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.com")
    return subprocess.run(
        ["git", *identity, *args], cwd=study / "tool", capture_output=True, check=True
    ).stdout


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("BOTMAP_CATEGORIES", raising=False)
        return init_example("botmap", tmp_path_factory.mktemp("botmap") / "a study")


def bench_at(study, *branches):
    git(study, "checkout", "--detach", "main")
    for branch in branches:
        git(study, "merge", "--no-edit", branch)
    return bench_of(study)


def test_the_environment_holds_no_botmap_to_fall_back_to(study):
    assert list(study.glob("runtime/venv/lib/*/site-packages/pyarrow"))
    assert not list(study.glob("runtime/venv/**/botmap*"))


def test_every_reference_has_rows_but_the_true_zero(study):
    bench = bench_at(study)
    with bench.open(b"") as recorder:
        answers = {
            question.id: int(
                recorder.space.shell(question.reference, seconds=120, merge=False).stdout.replace(",", "")
            )
            for question in load_bank(study / "questions.yaml")
        }
    assert [name for name, answer in answers.items() if not answer] == ["malta-motorways"]
    assert answers["distinct-categories"] > 200


@pytest.mark.parametrize(
    ("branch", "argv", "says"),
    [
        ("truncation-warning", LISTING, "Only 20 of"),
        ("placebo", LISTING, "Reading release"),
        ("wrong-column", (*COUNT, "infrastructure", "--where", "subtype=bench"), "--where class=bench"),
        ("wrong-type", (*COUNT, "place", "--where", "categories.primary=bench"), "-t infrastructure"),
    ],
)
def test_a_branch_speaks_on_stderr_and_keeps_stdout(study, branch, argv, says):
    before, after = bench_at(study).run(argv), bench_at(study, branch).run(argv)
    assert (before.exit_code, before.stderr) == (0, "")
    assert (after.exit_code, after.stdout) == (0, before.stdout)
    assert says in after.stderr


def test_search_finds_what_the_listing_hides_with_every_branch_merged(study):
    bench = bench_at(study, *(edit.branch for edit in prepared(study).edit))
    assert "gas_station" not in bench.run(LISTING).stdout
    found = bench.run((*LISTING, "--search", "GAS"))
    assert found.stdout.split()[1::2] == ["gas_station"]
    assert "Only" not in found.stderr
    assert "--search TERM" in bench.build.skill


def test_pip_gives_the_same_commits_and_a_file_gives_the_vocabulary(study, tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    without_uv = [folder for folder in os.get_exec_path() if not Path(folder, "uv").exists()]
    (tmp_path / "own.csv").write_text("category,basic_category,world_count\nkiosk,,3\n")
    with monkeypatch.context() as patch:
        patch.setenv("PATH", os.pathsep.join([str(tmp_path / "bin"), *without_uv]))
        patch.setenv("BOTMAP_CATEGORIES", str(tmp_path / "own.csv"))
        other = init_example("botmap", tmp_path / "study")
    assert git(other, "show-ref") == git(study, "show-ref")
    assert bench_at(other).run(LISTING).stdout.split() == ["1,200", "kiosk"]


def test_a_missing_vocabulary_is_named_and_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("BOTMAP_CATEGORIES", str(tmp_path / "absent.csv"))
    with pytest.raises(TooltrialError, match="BOTMAP_CATEGORIES names .*absent.csv"):
        init_example("botmap", tmp_path / "study")
    assert list(tmp_path.iterdir()) == []
