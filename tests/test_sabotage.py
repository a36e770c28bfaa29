import shutil
from pathlib import Path

import pytest
from benches import bench_of, script_bench

from tooltrial.evaluator.labels import detectors, empties, fixtures, guidance, proof, sabotage, sequence
from tooltrial.model.errors import TooltrialError
from tooltrial.model.label import LABELS


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    return script_bench(tmp_path_factory.mktemp("study"), "echo 1")


def test_the_gate_is_open_and_covers_every_label(bench):
    assert sabotage(bench.config, bench) == []
    assert set(fixtures.EXPECTED) == set(LABELS) - {"c-unknown"}


@pytest.mark.parametrize("off", detectors.DETECTORS, ids=lambda detector: detector.__name__)
def test_disabling_a_detector_closes_the_gate(bench, monkeypatch, off):
    monkeypatch.setattr(detectors, "DETECTORS", [each for each in detectors.DETECTORS if each is not off])
    assert sabotage(bench.config, bench)


@pytest.mark.parametrize(
    ("module", "name", "idle"),
    [
        (empties, "_slips", lambda *_: iter(())),
        (empties, "_spellings", lambda *_: iter(())),
        (proof, "_shows", lambda *_: None),
        (proof, "_shows", lambda *_: "differs"),
        (guidance, "for_error", lambda *_: None),
        (guidance, "judge", lambda case, label: label),
        (sequence, "follow", lambda calls, _: calls),
    ],
)
def test_disabling_a_part_of_one_closes_it_too(bench, monkeypatch, module, name, idle):
    monkeypatch.setattr(module, name, idle)
    assert sabotage(bench.config, bench)


def test_the_demos_labelled_calls_come_out_right(tmp_path):
    study = shutil.copytree(Path(__file__).parents[1] / "configs/demo", tmp_path / "study")
    bench = bench_of(study)
    rules = bench.config.labels.model_copy(update={"calls": Path("labelled-calls.jsonl")})
    assert sabotage(bench.config.model_copy(update={"labels": rules}), bench) == []


def test_a_missed_call_of_the_studys_closes_the_gate(tmp_path):
    bench = script_bench(tmp_path, "echo 1", rest="[labels]\ncalls = 'known.jsonl'")
    (tmp_path / "known.jsonl").write_text('\n{"argv": ["x"], "accept": ["A"]}\r\n')
    assert sabotage(bench.config, bench) == ["known.jsonl, line 2: `x` is A, but was labelled unchecked."]
    for line, cause in [("{", "not JSON"), ('{"argv": [], "accept": ["Z"]}', "no label 'Z'"), ("{}", "argv")]:
        (tmp_path / "known.jsonl").write_text(line)
        with pytest.raises(TooltrialError, match=f"line 1.*{cause}"):
            sabotage(bench.config, bench)
