import random

import pytest
from labs import design, experiment, summary

from tooltrial.model.experiment import Refusal, Verdict
from tooltrial.model.replay import Change, Objection, Replay
from tooltrial.router import signs
from tooltrial.router.verdict import judge

WIN, LOSS, TIE = (summary(2), summary(0)), (summary(0), summary(1)), (summary(1), summary(1))
RIGHT, WRONG, HUNG = summary(), summary(grade="wrong"), summary(grade="wrong", complete=False)
FINAL = {"verdict", "benefit", "stop", "signs", "evidence", "effect", "guards", "savings"}
DESIGNS = [
    {},
    {"method": "forks"},
    {"by_benefit": True},
    *({"target": t} for t in ("C", "effort", "wrong-answer", "unexplained")),
]


def verdict(results, **fields):
    return judge(experiment(results=results, **fields))


def any_attempt(rng):
    return summary(
        rng.randrange(3),
        rng.choice(["right", "right", "wrong", "ungraded"]),
        labels={"A": rng.randrange(2), "unexplained": rng.randrange(2)},
        complete=rng.random() < 0.8,
        calls=rng.randrange(6),
    )


def test_a_confirmed_verdict_carries_its_figures():
    found = verdict([WIN] * 3 + [TIE] + [WIN] * 3)
    assert (found.verdict, found.benefit, found.stop) == ("confirmed", "unproven", "passed")
    assert (found.pairs, found.wins, found.losses, found.ties, found.before, found.after) == (
        7,
        6,
        0,
        1,
        13,
        1,
    )
    assert found.evidence[-2] < found.threshold == 20 <= found.evidence[-1]
    assert 0 < found.effect.low < found.effect.size == 6 / 7
    assert (found.paper.attempts, found.paper.before, found.paper.after) == (2, 4, 2 / 7)
    assert found.more is None
    assert Verdict.model_validate_json(found.model_dump_json()) == found


def test_a_target_that_falls_while_answers_stay_wrong_is_explained():
    found = verdict([(summary(1, "wrong"), WRONG)] * 12)
    assert found.verdict == "inconclusive" and "In 11 ties the target fell" in found.reason
    assert "ties the target fell" not in verdict([TIE] * 12).reason


def test_pairs_count_in_the_order_scheduled():
    found = verdict([WIN, (summary(0), None), *[WIN] * 10])
    assert (found.verdict, found.stop, found.pairs) == ("inconclusive", "unfinished", 1)


@pytest.mark.parametrize("fields", DESIGNS)
def test_an_unsound_candidate_never_wins_and_a_placebo_never_gains(fields):
    rng, planned = random.Random(0), design(**fields)
    scores = set()
    for _ in range(2000):
        one, other = any_attempt(rng), any_attempt(rng)
        scores.add(score := signs.score(planned, one, other))
        if not other.complete or other.grade == "wrong" or other.calls == 0:
            assert score <= 0
        assert score + signs.score(planned, other, one) <= 0
        assert signs.plain(planned, one, other) == -signs.plain(planned, other, one)
    assert scores == {-1, 0, 1}


@pytest.mark.parametrize("fields", DESIGNS)
def test_a_final_verdict_stays_final(fields):
    rng, final = random.Random(1), 0
    for _ in range(60):
        good = [(summary(3, rng.choice(["right", "wrong"]), calls=9), RIGHT) for _ in range(20)]
        results = [pair[:: rng.choice([1] * 15 + [-1])] for pair in good]
        if (found := verdict(results, **fields)).verdict != "inconclusive":
            final += 1
            later = [(any_attempt(rng), any_attempt(rng)) for _ in range(40)]
            again = verdict(results + later, cap=90, extended=True, **fields)
            assert again.model_dump(include=FINAL) == found.model_dump(include=FINAL)
    assert final > 10


@pytest.mark.parametrize("quitter", [WRONG, HUNG, summary(calls=0)])
def test_quitting_is_not_a_fix(quitter):
    found = verdict([(summary(3), quitter)] * 30)
    assert found.wins == 0 and found.verdict in ("rejected", "inconclusive")


def test_a_fork_that_hangs_loses_to_a_right_answer():
    found = verdict([(WRONG, RIGHT), (RIGHT, HUNG), (WRONG, HUNG), (RIGHT, RIGHT)], method="forks")
    assert found.signs == (1, -1, 0, 0)


def test_a_warning_does_not_explain_away_a_wrong_answer():
    unexplained = summary(grade="wrong", labels={"unexplained": 1})
    warned = summary(grade="wrong", labels={"B": 1})
    assert verdict([(unexplained, RIGHT), (RIGHT, warned)], target="unexplained").signs == (1, -1)


def test_effort_goes_by_the_answer_and_then_by_the_cost():
    long, gave_up = summary(calls=9), summary(grade="wrong", calls=9)
    results = [(long, RIGHT), (RIGHT, long), (gave_up, RIGHT), (long, WRONG), (RIGHT, gave_up)]
    found = verdict([*results, (long, summary(grade="ungraded"))], target="effort", by_benefit=True)
    assert found.signs == (1, -1, 1, -1, -1, 0)


def test_a_class_counts_its_subtypes():
    swapped = (summary(1), summary(labels={"c-unknown": 1}))
    assert verdict([WIN, swapped], target="C").signs == (1, 0)


@pytest.mark.parametrize(
    "results, guard",
    [
        ([(summary(2, "ungraded"), summary(0, "ungraded"))] * 6, "graded"),
        ([(summary(2), WRONG)] * 5 + [WIN] * 6, "answers"),
        ([(summary(2), summary(calls=0))] * 5 + [WIN] * 6, "answers"),
        *(([(summary(2), summary(labels={x: 1}))] * 6, "other-failures") for x in ("A", "c-unknown", "D")),
    ],
)
def test_a_guard_makes_it_provisional(results, guard):
    found = verdict(results)
    assert found.verdict == "provisional"
    assert [g.name for g in found.guards if g.objects] == [guard]


@pytest.mark.parametrize("label", ["B", "F"])
def test_hints_never_count_against_it(label):
    assert verdict([(summary(2), summary(labels={label: 2}))] * 6).verdict == "confirmed"


def test_harm_is_rejected():
    assert "c-truncated got worse" in verdict([LOSS] * 8).reason
    found = verdict([(summary(2), WRONG)] * 8)
    assert (found.verdict, found.benefit, found.stop) == ("rejected", "harmed", "harm")
    assert "answers got worse" in found.reason


def test_the_handicap_is_not_taken_for_harm():
    found = verdict([(summary(1, "wrong"), summary(0, "wrong")), (WRONG, summary(1, "wrong"))] * 15, least=30)
    assert (found.verdict, found.losses) == ("inconclusive", 15)
    assert found.effect.high > 0


def test_a_family_needs_more_evidence():
    assert verdict([WIN] * 8, family=5, alpha=0.01).verdict == "inconclusive"
    assert verdict([WIN] * 9, family=5, alpha=0.01).verdict == "confirmed"


@pytest.mark.parametrize(
    "results, cap, stop",
    [([LOSS, WIN, LOSS] * 3, 30, "futility"), ([TIE] * 15, 30, "futility"), ([WIN] * 5 + [TIE], 6, "cap")],
)
def test_an_inconclusive_verdict_prices_more_evidence(results, cap, stop):
    found = verdict([tuple(a.model_copy(update={"cost": 0.25}) for a in pair) for pair in results], cap=cap)
    assert (found.verdict, found.stop) == ("inconclusive", stop)
    assert found.more.pairs >= 1 and found.more.cost == found.more.pairs / 2
    assert f"{found.more.attempts} more attempts (${found.more.cost:.2f})" in found.reason


def test_an_objection_of_the_replay_bars_confirmed_and_changes_in_behaviour_are_counted():
    def change(argv, *parts):
        return Change(attempt=1, question="q0", argv=argv, parts=parts, before="A", after="B", kind="guided")

    changes = change(("a",), "stdout"), change(("b",), "state"), change(("c",), "stderr")
    slow = Objection(name="slow", argv=("a",), reason="`a` takes 1.2 s, and took 0.1 s.")

    def judged(results, **fields):
        return judge(experiment(results=results).model_copy(update={"replay": Replay(**fields)}))

    found = judged([WIN] * 6, changes=changes)
    assert found.verdict == "confirmed" and found.reason.endswith("2 calls change in behaviour.")
    for results, expected in (([WIN] * 6, "provisional"), ([WIN], "inconclusive")):
        found = judged(results, objections=(slow,))
        assert found.verdict == expected and slow.reason in found.reason


def test_the_gate_and_the_replay_come_first():
    passed = experiment(results=[WIN] * 6)
    invalid = judge(passed.model_copy(update={"refusal": Refusal(verdict="invalid", reason="the exam")}))
    rejected = judge(passed.model_copy(update={"replay": Replay(rejection="stdout"), "design": None}))
    assert (invalid.verdict, invalid.reason, invalid.pairs) == ("invalid", "the exam", 0)
    assert (rejected.verdict, rejected.reason, rejected.stop) == ("rejected", "stdout", "replay")
