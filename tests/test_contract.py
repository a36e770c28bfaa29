"""The contract and its guards, on the demo's tool with a baseline."""

import shutil

import pytest
from demo_branches import make

from tooltrial import Study


@pytest.fixture(scope="module")
def desk(measured_demo, tmp_path_factory):
    folder = shutil.copytree(measured_demo, tmp_path_factory.mktemp("contract") / "demo")

    def replay(name, target="c-truncated", **options):
        make(folder / "tool", name)
        return Study(folder).dry_run.compare(name, target, **options).parts[0].replay

    replay.folder = folder
    return replay


@pytest.mark.parametrize(
    "name, target, argv, now",
    [
        ("limit1000", "c-truncated", ("list",), "135 lines"),
        ("honours-since", "c-dropped-input", ("count", "--since", "2025-06-01"), "stdout"),
        ("closes-one", "c-unintended-write", ("close", "T-140"), "tickets.tsv"),
    ],
)
def test_a_fix_of_the_cause_passes_with_no_flag_and_is_listed(desk, name, target, argv, now):
    found = desk(name, target)
    assert (found.rejection, found.objections) == (None, ())
    change = next(change for change in found.behaviour if change.argv == argv)
    assert change.kind in ("fixed", "guided") and now in change.now and change.was != change.now


@pytest.mark.parametrize(
    "name, says",
    [
        ("breaks-assign", "`desk assign"),
        ("limit-and-more", "`desk export`"),
    ],
)
def test_any_other_change_is_rejected(desk, name, says):
    found = desk(name)
    assert says in found.rejection and "accept changes" in found.rejection and found.harms


def test_another_command_may_refuse_in_the_words_of_a_guided_call(desk):
    found = desk("refuse-ambiguous")
    (change,) = [change for change in found.behaviour if change.argv == ("customer", "Harbor")]
    assert (change.kind, change.attempt, found.harms) == ("same-cause", 0, False)
    assert change.now in [other.now for other in found.changes if other.kind == "guided"]


@pytest.mark.parametrize(
    "name, objection, says", [("wrong-total", "false-figure", "135"), ("slow", "slow", "--json` takes")]
)
def test_a_guard_objects_with_the_call_and_its_figures(desk, name, objection, says):
    (found,) = desk(name).objections
    assert found.name == objection and says in found.reason


def test_boilerplate_moves_nothing_so_its_pairs_run_only_on_request(desk):
    found = desk("boilerplate")
    assert found.foregone and "--run-anyway" in found.rejection and found.changes and not found.harms
    assert Study(desk.folder).dry_run.compare("boilerplate", "c-truncated", run_anyway=True).attempts


def test_a_dry_run_shows_the_changes_and_fails_on_harm_whatever_the_stdout_flag(desk, cli):
    make(desk.folder / "tool", "loses-data")
    flags = (
        "--target",
        "c-truncated",
        "--dry-run",
        "--fail-on-harm",
        "--with-stdout-change",
        "--format",
        "text",
    )
    shown = cli(desk.folder, "compare", "loses-data", *flags)
    assert cli.code == 5 and "NOT ALLOWED: state" in shown and "Not run" in shown
