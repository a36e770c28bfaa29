import pytest

from tooltrial.evaluator.score import recovery, score
from tooltrial.model.attempt import Attempt
from tooltrial.model.call import Call
from tooltrial.model.label import Hint, Label
from tooltrial.model.rules import Weights
from tooltrial.model.transcript import Step, Transcript, Usage


def attempt(labels, grade="right", tokens=300, seconds=10, ending="finished"):
    """Call n ends at n + 0.5 s, in a step of 100 tokens that ends just after it."""
    hint = Hint(text="Try", argv=(), fate="followed")
    calls = [
        Call(argv=(), started=n, seconds=0.5, label=Label(name=name, hint=hint if name == "B" else None))
        for n, name in enumerate(labels)
    ]
    steps = [Step(command="t", tokens=100, ended=n + 0.6) for n in range(len(labels))]
    transcript = Transcript(steps=steps, usage=Usage(input_tokens=tokens), ending=ending)
    return Attempt(question="q", calls=calls, answer="1", grade=grade, seconds=seconds, transcript=transcript)


def test_recovery_counts_what_followed_the_first_failure():
    found = recovery(
        [
            attempt(["B", "clean", "clean"]),
            attempt(["clean", "clean", "c-truncated"], "wrong"),
            attempt(["clean"]),
            attempt(["A", "E"], "wrong"),
        ]
    )
    assert (found.failed, found.rate, found.hints_followed) == (2, 0.5, 1)
    assert (found.extra_calls, found.extra_tokens, found.extra_seconds) == (1, 100, 8.5)


def test_the_score_has_the_papers_weights():
    usual = [attempt(["clean"])]
    assert score(usual[0], usual, Weights()).total == pytest.approx(60 + 10 + 10)
    assert score(attempt(["clean"], tokens=100, seconds=20), usual, Weights()).total == pytest.approx(
        60 + 20 + 5
    )
    assert score(attempt(["A"], "wrong"), usual, Weights()).total == pytest.approx(6 + 2 + 20)
    assert score(usual[0], usual, Weights(tokens=0, time=0)).total == pytest.approx(100)


def test_an_incomplete_attempt_scores_nothing_and_an_ungraded_one_has_no_score():
    assert score(attempt(["clean"], ending="deadline"), [], Weights()).total == 0
    assert score(attempt(["clean"], "ungraded"), [], Weights()) is None
