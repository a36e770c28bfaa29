"""What users stored with a release opens, whole, in every later one. Never change a file in `formats/`.

Each zip is `tooltrial export bundle` of the demo, and the json.gz beside it is what `seen` gave for it then.
0001-d3f0607 also holds a learnt rule, a finding, an `improve`, and results carried over to a later base.
"""

import gzip
import json
from pathlib import Path

import pytest

from tooltrial import Study
from tooltrial.experiments.lab import Lab
from tooltrial.model.learnt import Learnt, as_argv
from tooltrial.router.verdict import judge
from tooltrial.storage.database import FORMAT

FORMATS = Path(__file__).with_name("formats")


def seen(study):
    status = study.status()
    tables = {table: study.rows(table) for table in ("attempts", "calls", "pairs", "experiments")}
    parts = {
        "status": status.model_dump(mode="json", exclude={"stale"}),
        "attempt": study.attempt(1).model_dump(mode="json"),
        "experiment": study.experiment(1).model_dump(mode="json"),
    }
    return json.loads(json.dumps(parts | tables))


def cut_to(new, old):
    """The new value without the fields that were added since."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: cut_to(value, old[key]) for key, value in new.items() if key in old}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(cut_to, new, old))
    return pytest.approx(new) if isinstance(new, float) else new


def renamed(old):
    """A witness now has a `claim` in place of `differs`."""
    claims = {"more-rows": "missing", "fewer-rows": "extra", "other-output": "other", "other-state": "state"}
    if "differs" in old:
        old["claim"] = claims.get(old.pop("differs"), "same")
    return old


def test_a_finding_of_the_last_release_still_labels_calls(tmp_path):
    Study(tmp_path).unpack(FORMATS / "0001-d3f0607.zip")
    lab = Lab(tmp_path)
    (found,) = lab.store.notes.values(Learnt)
    assert found in lab.config.labels.learnt
    assert Study(tmp_path).classify(as_argv(found.example), question=found.question).label != "clean"


def test_this_format_has_a_fixture():
    assert (FORMATS / f"{FORMAT}.zip").exists()


@pytest.mark.parametrize("bundle", sorted(FORMATS.glob("*.zip")), ids=lambda path: path.stem)
def test_a_released_study_opens_whole(tmp_path, bundle):
    study = Study(tmp_path / "study")
    study.unpack(bundle)
    then = json.loads(gzip.decompress(bundle.with_suffix(".json.gz").read_bytes()), object_hook=renamed)
    assert cut_to(seen(study), then) == then
    assert "tooltrial/E/tag-closed" in Path(study.report().path).read_text()


def test_an_experiment_of_the_earlier_rule_is_continued_under_todays(tmp_path):
    Study(tmp_path).unpack(FORMATS / "0001.zip")
    store = Lab(tmp_path).store.experiments
    experiments = [record.experiment for record in store.all() if record.experiment.design]
    assert {each.design.by_benefit for each in experiments} == {False, True}
    for each in experiments:
        assert each.design.by_benefit == (each.design.method == "forks" or each.design.target == "effort")
        assert store.verdict(each.id).benefit_stop is None and judge(each).benefit_stop
