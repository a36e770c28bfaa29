import shutil
from pathlib import Path

import pytest
from benches import bench_of, script_bench

from tooltrial.evaluator.labels import (
    detectors,
    errors,
    fixtures,
    guesses,
    guidance,
    learnt,
    sabotage,
    sequence,
    writes,
)
from tooltrial.model.errors import TooltrialError
from tooltrial.model.label import LABELS

GUESSES = (
    "ruled_fields",
    "other_cases",
    "other_types",
    "ruled_spellings",
    "from_data",
    "widening",
    "switches",
    "other_forms",
)
CHECKS_OF_A_WRITE = (
    "_changed_others",
    "_changed_a_namesake",
    "_stored_an_option",
    "_stored_a_foreign_date",
    "_skipped_an_argument",
)


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    return script_bench(tmp_path_factory.mktemp("study"), "echo 1")


def test_the_gate_is_open_and_covers_every_label(bench):
    assert sabotage(bench.config, bench) == []
    assert {label for tool in fixtures.TOOLS for label in tool.expected} == set(LABELS)


@pytest.mark.parametrize("off", detectors.DETECTORS, ids=lambda detector: detector.__name__)
def test_disabling_a_detector_closes_the_gate(bench, monkeypatch, off):
    monkeypatch.setattr(detectors, "DETECTORS", [each for each in detectors.DETECTORS if each is not off])
    assert sabotage(bench.config, bench)


@pytest.mark.parametrize(
    ("module", "name", "idle"),
    [
        *((guesses, name, lambda *_: iter(())) for name in GUESSES),
        *((writes, name, lambda *_: None) for name in CHECKS_OF_A_WRITE),
        (errors, "worded_error", lambda *_: None),
        (learnt, "learnt", lambda *_: None),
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
    assert sabotage(bench.config, bench) == ["known.jsonl, line 2: `x` is A, but was labelled clean."]
    for line, cause in [("{", "not JSON"), ('{"argv": [], "accept": ["Z"]}', "no label 'Z'"), ("{}", "argv")]:
        (tmp_path / "known.jsonl").write_text(line)
        with pytest.raises(TooltrialError, match=f"line 1.*{cause}"):
            sabotage(bench.config, bench)
