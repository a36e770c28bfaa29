"""What reports conclude from given results: the ledger, the advice and the threats."""

import csv
import io
import random

import pytest

from tooltrial.model.attempt import Summary
from tooltrial.model.principle import PRINCIPLES
from tooltrial.model.results import Comparison, Setting, Spend, Status, Validated
from tooltrial.reports import advice, exports, plots
from tooltrial.reports.findings import Findings
from tooltrial.reports.ledger import ledger
from tooltrial.reports.threats import threats

REAL = Setting(agent="default", kind="claude", sandboxed=True)
PASS = {"verdict": "confirmed", "stop": "passed"}
FLAT = {"verdict": "inconclusive", "stop": "futility"}
HARM = {"verdict": "rejected", "stop": "harm", "benefit": "harmed"}
NAMED = {"principle": "7.1"}
READY = Validated(
    id=1, ready=True, reason="Held.", branch="done", commit="m", merged=["fix"], conflicts={}, setting=REAL
)


def findings(*results, validation=None, **more):
    usual = {"branch": "fix", "commit": "c", "base": "b", "target": "c-truncated", "reason": "", "pairs": 8}
    usual |= {"setting": REAL, "threshold": 20}
    made = [Comparison(id=n, **usual | result) for n, result in enumerate(results, 1)]
    empty = {"baseline": None, "spend": Spend(), "stale": 0, "interrupted": None}
    return Findings(
        status=Status(tool="t", experiments=made, validation=validation, **empty),
        baseline=[Summary(question="q", labels={"c-truncated": 3, "c-unknown": 1})],
        pairs={result.id: () for result in made},
        principles=PRINCIPLES,
        **{"base": "main", "bank": [], "sealed": 1, "load": None, "diff": None} | more,
    )


@pytest.mark.parametrize(
    ("results", "status", "benefit"),
    [
        ([], "untested", "unproven"),
        ([PASS | NAMED], "confirmed", "unproven"),
        ([PASS | NAMED | {"benefit": "shown"}, FLAT | NAMED | {"commit": "other"}], "confirmed", "shown"),
        ([PASS | NAMED | {"verdict": "provisional"}], "provisional", "unproven"),
        ([PASS], "indirect", "unproven"),
        ([PASS | {"target": "C"}], "indirect", "unproven"),
        ([PASS | {"target": "A"}], "untested", "unproven"),
        ([PASS | {"principle": "7.5"}], "untested", "unproven"),
        ([PASS, FLAT | {"replicates": 1}], "inconclusive", "unproven"),
        ([PASS | NAMED, FLAT | NAMED | {"replicates": 1}], "contested", "unproven"),
        ([PASS | NAMED, FLAT | NAMED | {"replicates": 1, "stop": "unfinished"}], "confirmed", "unproven"),
        ([PASS | NAMED, HARM | {"target": "effort"}], "contested", "harmed"),
        ([PASS | NAMED | {"benefit": "harmed"}], "contested", "harmed"),
        ([HARM | NAMED], "harmful", "harmed"),
        ([FLAT | NAMED], "inconclusive", "unproven"),
        ([PASS | NAMED | {"verdict": "invalid"}], "untested", "unproven"),
        ([NAMED | {"verdict": "rejected", "stop": "gate", "pairs": 0}], "untested", "unproven"),
    ],
)
def test_a_principles_status_comes_from_its_experiments(results, status, benefit):
    claim = ledger(findings(*results)).principles[0]
    assert (claim.id, claim.status, claim.benefit, claim.failures) == ("7.1", status, benefit, 3)


def test_the_ledger_names_untested_labels_and_loses_no_evidence():
    claims = {
        c.id: c for c in ledger(findings(PASS | {"principle": "7.5"}, PASS | {"principle": "x"})).principles
    }
    assert claims["7.5"].untested == ("c-unknown",)
    assert [each.experiment for each in claims["x"].experiments] == [2]


def test_only_a_validation_calls_a_branch_ready():
    waiting = advice.advice(findings(PASS | {"benefit": "shown"}))
    assert (waiting.branch, waiting.command) == (None, "tooltrial validate")
    assert advice.advice(findings(PASS, validation=READY, validated={1})).branch == "done"
    failed = READY.model_copy(update={"ready": False, "branch": None})
    assert "did not pass" in advice.advice(findings(PASS, validation=failed, validated={1})).reason


def test_harm_found_after_a_validation_withdraws_it():
    found = advice.advice(findings(PASS, HARM | {"replicates": 1}, validation=READY, validated={1}))
    assert found.branch is None and "no longer confirmed" in found.reason


def test_a_newer_commit_on_a_validated_branch_is_not_passed_off_as_validated():
    found = advice.advice(findings(PASS, PASS | {"commit": "new"}, validation=READY, validated={1}))
    assert [result.id for result in found.candidates] == [1] and "lacks experiment 2" in found.reason


def test_a_failed_replication_and_a_missing_sandbox_stand_beside_the_advice():
    bare = {"setting": REAL.model_copy(update={"sandboxed": False})}
    study = findings(PASS, FLAT | bare | {"replicates": 1}, validation=READY, validated={1})
    sandbox, replication = advice.cautions(study, advice.advice(study).candidates)
    assert "without a sandbox" in sandbox and "experiment 2" in replication
    assert advice.cautions(findings(PASS), []) == []


def test_threats_come_from_the_data():
    found = dict(threats(findings(PASS | {"method": "forks"}, FLAT, FLAT | {"threshold": 100}, sealed=0)))
    assert "at most 11%" in found["Many tests"]
    assert {"Benefit unproven", "Not repeated", "Recorded situations", "No questions were held back"} < set(
        found
    )
    other = {"replicates": 1, "agrees": True, "setting": Setting(agent="b", kind="codex", sandboxed=True)}
    assert threats(findings(PASS | {"benefit": "shown"}, PASS | other)) == []


def test_no_separator_makes_a_formula_of_any_text():
    draw = random.Random(1)
    cells = ["".join(draw.choices('=+-@ \t\r\n;,"a', k=draw.randint(1, 6))) for _ in range(3000)]
    file = io.StringIO(newline="")
    exports.write_csv(({"id": 1, "text": cell} for cell in cells), ["id", "text"], file)
    for separator in ",;\t":
        read = csv.reader(io.StringIO(file.getvalue(), newline=""), delimiter=separator)
        assert not [cell for row in read for cell in row if cell.lstrip().startswith(("=", "+", "-", "@"))]


def test_the_wilson_interval_has_its_known_values():
    assert plots.wilson(0, 10) == pytest.approx((0, 0.2129), abs=1e-4)
    assert plots.wilson(5, 10) == pytest.approx((0.2693, 0.7307), abs=1e-4)
