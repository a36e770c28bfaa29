"""Tools that nobody wrote rules for. The calls are model-labelled."""

import pytest
from playback import recorded
from proposers import proposing
from strangers import CASES, stranger
from studies import git, write

from tooltrial import Study


@pytest.fixture(scope="module")
def topydo(tmp_path_factory):
    return stranger("topydo", tmp_path_factory.mktemp("topydo"))


@pytest.mark.slow
def test_with_no_model_no_good_call_of_topydo_is_blamed_and_none_is_called_checked(topydo):
    score = topydo.classify_file(CASES / "calls-topydo.jsonl")
    assert (score.blamed, score.unchecked) == (0, score.good + score.missed) and score.caught


@pytest.mark.parametrize("argv", ["help do", "ls help", "help ls"])
@pytest.mark.slow
def test_help_is_no_failure_although_it_exits_with_1(topydo, argv):
    result = topydo.classify(argv.split())
    assert (result.call.exit_code, result.label) == (1, "clean")


def test_the_general_probes_name_rightly_what_they_catch_of_shelf(tmp_path):
    write(tmp_path, {"shelf": (CASES / "shelf").read_text(), **{f"books/B-{n}": "" for n in (1, 2, 3)}})
    git(tmp_path, "init", "-qb", "main")
    git(tmp_path, "add", "shelf")
    git(tmp_path, "commit", "-qm", "Start")
    run = "{python} -I -S {build}/shelf"
    study = Study.init(tmp_path, name="shelf", run=run, fixture=tmp_path / "books", agent="simulated")
    score = study.classify_file(CASES / "calls-shelf.jsonl")
    assert (score.caught, score.misnamed, score.blamed) == (9, 0, 0)


@pytest.mark.slow
def test_what_the_probes_miss_of_csvsql_a_real_models_witnesses_show(tmp_path):
    study = stranger("csvsql", tmp_path)
    alone = study.classify_file(CASES / "calls-csvkit.jsonl")
    assert (alone.blamed, alone.unchecked) == (0, alone.good + alone.missed) and alone.missed
    with proposing(study, recorded("investigate-csvsql")):
        helped = study.classify_file(CASES / "calls-csvkit.jsonl", investigate=True)
    assert (helped.caught, helped.missed, helped.blamed) == (14, 0, 1)
    assert study.classify_file(CASES / "calls-csvkit.jsonl").caught == 14
