"""Grading. The answers in fixtures/answers.json are model-written and model-labelled."""

import json
import random
from pathlib import Path

import pytest
from programs import settings, user  # noqa: F401
from studies import scripted, study_of

from tooltrial.evaluator import judge
from tooltrial.evaluator.answers import answer_in, compare, compare_pattern, form
from tooltrial.evaluator.attempt import regrade
from tooltrial.experiments.lab import Lab
from tooltrial.model.config import Config
from tooltrial.model.experiment import Slot
from tooltrial.model.question import Question
from tooltrial.standins.scripted_model import ScriptedModel

CASES = json.loads((Path(__file__).parent / "fixtures/answers.json").read_text())


def graded(answer, expect, question="How many?", **more):
    return compare(answer, expect, Question(id="q", question=question, **more))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["question"][:30])
def test_natural_answers_are_right_and_hedged_ones_are_not(case):
    question = Question(id="q", **{key: case[key] for key in case.keys() & Question.model_fields})

    def grades(kind):
        return {final: compare(answer_in(final) or final, question.expect, question) for final in case[kind]}

    assert grades("right") == dict.fromkeys(case["right"], "right")
    assert [final for final, grade in grades("not_right").items() if grade == "right"] == []
    assert "unclear" not in case or set(grades("unclear").values()) == {"ungraded"}


@pytest.mark.parametrize(
    ("final", "answer"),
    [
        ("There are 25: 24 and 1.\nANSWER: 25", "25"),
        ("**Answer:** 7\n", "7"),
        ("ANSWER: 1\nNo, wait.\n**ANSWER: 2**", "2"),
        ("ANSWER: 2\n- T-1\n- T-2", "2"),
        ("ANSWER:\n- a\n\n- b\n\nAnything else?", "- a\n- b"),
        ("The answer is 25.", None),
        ("ANSWER:", None),
    ],
)
def test_the_last_answer_line_counts(final, answer):
    assert answer_in(final) == answer


@pytest.mark.parametrize(
    ("answer", "expect", "grade"),
    [
        ("20", "42", "wrong"),
        ("20 or more", "20", "wrong"),
        ("10", "010", "wrong"),
        ("Pine Labs", "Harbor Books", "wrong"),
        ("a, b, c", ("a", "b"), "wrong"),
        ("unknown", "T-1", "wrong"),
        ("June 27, 2025", "2025-06-28", "wrong"),
        ("Reykjavi\u0301k", "reykjavík", "right"),
        ("2025-06-28", "6/28/2025", "right"),
        ("2025-06-28 11:00+02:00", "2025-06-28T09:00:00Z", "right"),
        ("03/04/2025", "2025-03-04", "ungraded"),
        ("2025-03-04", "03/04/2025", "ungraded"),
        ("June 28", "2025-06-28", "ungraded"),
        ("1.153", "1153", "ungraded"),
        ("3.14", "3.14159", "ungraded"),
        ("Printer jam", "T-235", "ungraded"),
        ("NYC", "New York City", "ungraded"),
        ("b, a", "a, b", "ungraded"),
        ("T-1 to T-3", ("T-1", "T-2", "T-3"), "ungraded"),
    ],
)
def test_only_a_plain_difference_is_wrong(answer, expect, grade):
    assert graded(answer, expect) == grade


def test_tolerance_is_inclusive_and_exact():
    assert [graded(answer, "0.3", tolerance=0.1) for answer in ("0.4", "0.41")] == ["right", "wrong"]


def test_a_version_is_never_taken_for_a_number():
    assert graded("3.1", "3.10", "Which version is it?") == "ungraded"
    assert graded("3.1", "3.10", as_text=True) == "wrong"


def test_a_pattern_sees_through_markup():
    question = Question(id="q", question="Which?")
    answers = ("**T-2**", "T-2 (Printer jam)", "T-2 (a guess)", "X-2")
    assert [compare_pattern(each, r"T-\d", question) for each in answers] == [
        "right",
        "right",
        "ungraded",
        "wrong",
    ]


def test_any_text_gets_a_grade_and_the_truth_itself_is_right():
    chance = random.Random(0)
    pieces = [*"019 ,.-:/()[]*_`#%$\n|\\e½٣", "June", "km", "no", "T-1", "9" * 30, " and ", "1e99", "PM"]
    for _ in range(3000):
        one, other = ("".join(chance.choices(pieces, k=chance.randint(1, 6))).strip() or "x" for _ in "ab")
        assert graded(one, one) == "right", one
        assert {graded(one, other), graded(one, (other, "7"))} <= {"right", "wrong", "ungraded"}


def test_the_form_does_not_tell_one_item_from_several():
    question = Question(id="q", question="Which?")
    assert form("T-1", question) == form(("T-1", "T-2"), question) == form((), question)
    assert form("7", question) == form(("7", "8"), question) != form("T-1", question)
    assert "YYYY-MM-DD" in form("2025-06-28", question)


def test_an_unclear_answer_goes_to_the_model_once_and_blind(tmp_path):
    def script(request):
        return (
            "Same number.\nANSWER: right" if "<truth>" in request.text else "Secret path.\nANSWER: 3 (drei)"
        )

    with ScriptedModel(script) as model:
        study = study_of(
            tmp_path, agent=scripted(model), rest="[run]\nconcurrency = 1\nallow_unsandboxed = true"
        )
        result = study.baseline(repeats=2)
    (asked,) = [request.text for request in model.requests if "<truth>" in request.text]
    assert "3 (drei)" in asked and "Secret path" not in asked and "Write a number" in model.requests[0].text
    assert (result.answers["right"], result.cost) == (2, pytest.approx(3.3))


def test_with_no_model_it_is_ungraded_and_shown(tmp_path):
    bank = "- id: one\n  question: Comments on issue #12?\n  expect: Harbor Books\n  starts: [t]\n"
    result = study_of(tmp_path, script="echo Harbor", bank=bank).baseline(repeats=1)
    cut, unclear = result.warnings[:2]
    assert result.answers["ungraded"] == 1 and "attempt-1" in unclear and "line 2" in cut


def test_a_stored_answer_is_read_again_beside_what_its_reference_printed_then(tmp_path):
    (live := tmp_path / "live").write_text("3")
    bank = "- {id: one, question: How many?, reference: 'cat {study}/live', starts: [t]}"
    study = study_of(tmp_path, bank=bank)
    study.baseline(repeats=1)
    live.write_text("4")
    lab = Lab(tmp_path)
    said = study.attempt(1).transcript.model_copy(update={"final": "There are three. ANSWER: **3** notes"})
    old = study.attempt(1).model_copy(update={"transcript": said, "answer": None, "grade": "wrong"})
    request = lab.request(Slot(key="", commit=old.commit, question="one", seed=0))
    assert regrade(request, old, lab.store.attempts.snapshot).attempt.summary.grade == "right"


@pytest.mark.parametrize("kind", ["claude", "codex"])
def test_any_agent_applies_a_rubric(kind, tmp_path, settings, paid):  # noqa: F811
    with ScriptedModel(lambda request: "It says three.\n**ANSWER: right**") as server:
        tool = {"name": "t", "run": "{build}/t"}
        config = Config.model_validate({"folder": tmp_path, "tool": tool, "agent": settings(kind, server)})
        assert judge.by_rubric(config, Question(id="q", question="q", rubric="Three"), "3").grade == "right"
