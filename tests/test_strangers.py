"""Tools that nobody wrote rules for. The calls are model-labelled."""

import statistics

import pytest
from playback import recorded
from proposers import proposing
from strangers import CASES, stranger
from studies import git, write

from tooltrial import Study


@pytest.fixture(scope="module")
def topydo(tmp_path_factory):
    return stranger("topydo", tmp_path_factory.mktemp("topydo"))


def test_the_general_probes_catch_topydos_traps_and_blame_no_good_call(topydo):
    score = topydo.classify_file(CASES / "calls-topydo.jsonl")
    assert (score.caught, score.misleading, score.misnamed, score.blamed) == (15, 15, 0, 0)
    assert max(call.probes for call in score.calls) <= 15
    assert statistics.median(call.probes for call in score.calls) <= 5


@pytest.mark.parametrize(
    ("argv", "clean"), [("help do", True), ("ls help", True), ("help ls", True), ("do 999", False)]
)
def test_help_is_no_failure_although_it_exits_with_1(topydo, argv, clean):
    assert (topydo.classify(argv.split()).label == "clean") == clean


def test_every_flaw_of_shelf_gets_its_label(tmp_path):
    write(tmp_path, {"shelf": (CASES / "shelf").read_text(), **{f"books/B-{n}": "" for n in (1, 2, 3)}})
    git(tmp_path, "init", "-qb", "main")
    git(tmp_path, "add", "shelf")
    git(tmp_path, "commit", "-qm", "Start")
    run = "{python} -I -S {build}/shelf"
    study = Study.init(tmp_path, name="shelf", run=run, fixture=tmp_path / "books", agent="simulated")
    assert [call for call in study.classify_file(CASES / "calls-shelf.jsonl").calls if not call.exact] == []


@pytest.mark.slow
def test_what_the_probes_miss_of_csvsql_a_real_models_witnesses_show(tmp_path):
    study = stranger("csvsql", tmp_path)
    alone = study.classify_file(CASES / "calls-csvkit.jsonl")
    assert (alone.caught, alone.blamed) == (8, 0) and alone.unchecked >= alone.missed
    with proposing(study, recorded("investigate-csvsql")):
        helped = study.classify_file(CASES / "calls-csvkit.jsonl", investigate=True)
    assert (helped.caught, helped.missed, helped.blamed) == (14, 0, 1)
    assert study.classify_file(CASES / "calls-csvkit.jsonl").caught == 14
