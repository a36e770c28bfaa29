"""Money, and a provider that fails: the DSPy agent on a scripted model."""

import itertools

import pytest
from studies import branch, scripted, study_of

from tooltrial import TooltrialError
from tooltrial.experiments.lab import Lab
from tooltrial.model.errors import Stopped
from tooltrial.standins.scripted_model import Reply, ScriptedModel

pytestmark = pytest.mark.usefixtures("prefect_server")
RUN = "[run]\nrepeats = 6\nconcurrency = 2\nbackoff_seconds = 0.01\nallow_unsandboxed = true"


def count(request):
    return f"ANSWER: {request.results[0]}" if request.step else Reply(command="t count")


def test_a_budget_holds_and_every_repeat_reaches_the_model(tmp_path, cli):
    with ScriptedModel(count) as model:
        study = study_of(tmp_path, agent=scripted(model), rest=RUN)
        guess = cli(tmp_path, "baseline", "--dry-run", "--format", "text")
        assert "Cost: $108.00 to $600.00, going by the model's price" in guess
        first = study.baseline(budget=7)
        assert (first.attempts, first.planned, first.cost) == (3, 6, pytest.approx(7.7))
        assert "stopped by the budget of $7.00, at 3 of 6" in first.warnings[0]
        planned = study.dry_run.baseline()
        assert (planned.cost, str(planned.cost_range)) == (pytest.approx(6.6), "$6.60")
        assert "3 stored attempts" in planned.cost_range.basis
        assert (study.baseline().answers["right"], len(model.requests)) == (6, 13)
    assert study.status().spend.cost == pytest.approx(14.3)


def test_an_unknown_price_needs_an_attempt_cap_and_is_never_zero(tmp_path, cli):
    with ScriptedModel(count) as model:
        study = study_of(tmp_path, agent=scripted(model, ""), rest=RUN)
        with pytest.raises(TooltrialError, match="--max-attempts"):
            study.baseline(budget=5)
        assert not model.requests
        result = study.baseline(max_attempts=2)
    assert (result.attempts, result.cost) == (2, None)
    assert "unknown price" in cli(tmp_path, "status", "--format", "text")


def test_the_limit_that_stops_an_experiment_is_named_and_an_unknown_price_takes_no_dollars(tmp_path):
    def script(request):
        return "ANSWER: 3" if request.step > 1 else Reply(command=["t part", "t count"][request.step])

    tool = "case $1 in --help) echo usage;; count) echo 3;; part) %s;; *) exit 2;; esac"
    with ScriptedModel(script) as model:
        study = study_of(
            tmp_path, tool % "echo no >&2; exit 1", agent=scripted(model, ""), rest=RUN + "\nbudget = 1"
        )
        branch(tmp_path, "fix", {"t": tool % "echo part"})
        assert study.baseline(repeats=2, max_attempts=2).attempts == 2
        result = study.compare("fix", "A", max_attempts=5, review=False)
    assert "stopped by the limit of 5 attempts" in result.reason and result.pairs == 2
    assert [run.stopped_by for run in Lab(tmp_path).store.runs.all()] == [None, "the limit of 5 attempts"]


def test_a_server_that_reports_no_usage_does_not_slip_past_a_budget(tmp_path):
    body = {"model": "m", "choices": [{"message": {"content": "ANSWER: 3"}, "finish_reason": "stop"}]}
    with ScriptedModel(lambda r: Reply(body=body)) as model, pytest.raises(TooltrialError, match="no cost"):
        study_of(tmp_path, agent=scripted(model), rest=RUN).baseline(repeats=20, budget=5)
    assert len(model.requests) < 8


def test_a_rate_limited_attempt_is_run_again_and_not_held_against_the_tool(tmp_path):
    asked = itertools.count()
    with ScriptedModel(lambda r: Reply(error="rate-limit") if next(asked) in (2, 3) else count(r)) as model:
        result = study_of(tmp_path, agent=scripted(model), rest=RUN).baseline()
    assert (result.attempts, result.answers["right"], result.labels) == (6, 6, {"clean": 6})
    assert result.cost == pytest.approx(model.usage.input_tokens / 1000)


@pytest.mark.parametrize("fault", ["quota", "auth", "server"])
def test_a_lasting_fault_stops_the_run_resumably(tmp_path, fault):
    broken = True

    def script(request):
        return Reply(error=fault) if broken and len(model.requests) > 4 else count(request)

    with ScriptedModel(script) as model:
        study = study_of(tmp_path, agent=scripted(model), rest=RUN)
        with pytest.raises(Stopped, match="tooltrial resume"):
            study.baseline()
        status = study.status()
        assert status.interrupted.command == "baseline" and status.spend.attempts <= 2
        broken, before = False, len(model.requests)
        assert study.resume().answers["right"] == 6
        assert len(model.requests) - before == 2 * (6 - status.spend.attempts)
    with pytest.raises(TooltrialError, match="No run was interrupted"):
        study.resume()


def test_new_data_needs_a_new_baseline(tmp_path):
    study = study_of(tmp_path, tool="read_only = ['*']\ndata_version = 'cat release'", files={"release": "1"})
    assert [study.baseline().attempts_spent for _ in range(2)] == [2, 0]
    (tmp_path / "release").write_text("2")
    assert study.status().baseline is None
    assert study.baseline().attempts_spent == 2


def test_a_broken_reference_is_found_before_the_agent_is_paid(tmp_path):
    with ScriptedModel(count) as model:
        study = study_of(
            tmp_path, bank="- {id: q, question: q, reference: t | nonesuch}", agent=scripted(model), rest=RUN
        )
        with pytest.raises(Stopped, match="reference of question q"):
            study.baseline()
    assert not model.requests


def test_a_rubric_is_graded_by_the_model_and_charged(tmp_path):
    with ScriptedModel(lambda r: f"ANSWER: {'right' if 'Says three' in r.text else 'wrong'}") as model:
        bank = "- {id: a, question: q, rubric: Says three, starts: [t]}\n"
        bank += "- {id: b, question: q, rubric: Says four, starts: [t]}"
        judge = f"[model]\nmodel = 'judge'\nendpoint = '{model.url}'\nprice = {{input = 1000, output = 0}}"
        result = study_of(tmp_path, bank=bank, rest=judge).baseline(repeats=1)
    assert (result.answers["right"], result.answers["wrong"], result.cost) == (1, 1, pytest.approx(2.2))


def test_a_run_is_invalid_if_the_exam_moves(tmp_path):
    def script(request):
        (tmp_path / "questions.yaml").write_text("- {id: one, question: How many?, expect: 4}")
        return count(request)

    with ScriptedModel(script) as model, pytest.raises(TooltrialError, match="exam changed during the run"):
        study_of(tmp_path, agent=scripted(model), rest=RUN).baseline(repeats=1)
