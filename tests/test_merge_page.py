"""The report's first page, on a study that has only traps, fixes and a validation. No model is involved."""

import shutil
from pathlib import Path

import pytest
from browser import *  # noqa: F403
from playwright.sync_api import expect
from studies import edit, git
from test_stacking import fixed

from tooltrial import Study

NOTES = "".join(f"note {number}\n" for number in range(600))
STAYS = """
[[labels.trap]]
id = 'stays'
label = 'A'
why = 'It only prints its <b>usage.'
question = 'Part z'
call = 't z'
witness = 't all'
test = 'grep -qx 3'
"""


@pytest.fixture(scope="module")
def validated(tmp_path_factory, prefect_server):
    folder = tmp_path_factory.mktemp("merge")
    study = fixed(folder, a={"NOTES": NOTES}, b={"part-b": "echo 3; seq 40 >&2\n", "cases": "Part b\n"})
    with (folder / "tooltrial.toml").open("a") as config:
        config.write(STAYS)
    study.waiting = Path(study.report().path).read_text()
    assert study.validate(repeats=2, max_attempts=40).ready
    return study


@pytest.fixture
def study(validated, tmp_path):
    return Study(shutil.copytree(validated.folder, tmp_path / "study"))


def test_fixes_that_no_agent_has_tried_are_shown_and_not_called_ready(validated):
    for said in ("Nothing is ready to merge yet", "No agent has tried the merge", "--exclude fix-b"):
        assert said in validated.waiting
    assert "git merge" not in validated.waiting


def test_one_page_holds_all_that_the_merge_is_decided_on(page, study):
    page.goto(Path(study.report().path).as_uri())
    shown, result = page.inner_text("main"), study.status().validation
    assert "git merge tooltrial/validated" in shown and "3 of 4" in shown and "Principles" not in shown
    commit = git(study.folder, "log", "--format=%H", "-1", "--grep=fix-b", result.branch)[:8]
    expect(page.locator(".commit:has(#trap-b) h3")).to_contain_text(commit)
    before, after = page.locator("#trap-b .output").all_inner_texts()
    assert (before, after.split()) == ("2", ["3", *map(str, range(1, 41))])
    assert "<b>usage" in page.inner_text("#merge-open + .card") and "+note 599" in shown
    assert result.replay.behaviour
    for change in result.replay.behaviour:
        assert f"tooltrial accept changes {change.id}" in shown
    assert study.accept_changes([change.id for change in result.replay.distinct]).accepted
    assert all(sentence.replace("`", "") in shown for sentence in result.replay.not_run)

    page.click("#merge-pairs-list summary")
    expect(page.locator("#merge-pairs-list tbody tr")).to_have_count(result.readiness.open.pairs)
    page.click("text=Pair 1")
    expect(page.locator("#view .lead")).to_contain_text("The answer was wrong before, and right after.")
    page.focus("#view a[rel=next]")
    for number in (2, 3):
        page.keyboard.press("Enter")
        expect(page.locator("#view h2")).to_contain_text(f"Pair {number}:")
    assert "Part s" not in page.content()


def test_a_trap_whose_question_was_sealed_later_is_only_named(study):
    edit(study.folder / "questions.yaml", "trap: b}", "trap: b, sealed: true}")
    study.validate(repeats=2, max_attempts=40)
    html = Path(study.report().path).read_text()
    assert "Part b" not in html and "It asks a sealed question" in html and "Part a" in html
    assert "A file is left out here" in html and "+note 599" in html
