import pytest
from labs import TARGET, experiment, summary

from tooltrial.model.errors import TooltrialError
from tooltrial.model.experiment import Situation
from tooltrial.model.replay import Change, Replay
from tooltrial.router.evidence import path
from tooltrial.router.plan import NoHeadroom, Options, estimate, extend, forks_after, plan
from tooltrial.router.verdict import judge


def bank(*first, size=30, **fields):
    """Two repeats a question. The first questions' attempts are as given, and the rest are clean."""
    repeats = [*first, *[(summary(**fields),) * 2] * (size - len(first))]
    return [
        attempt.model_copy(update={"id": 2 * number + repeat, "question": f"q{number}"})
        for number, attempts in enumerate(repeats)
        for repeat, attempt in enumerate(attempts)
    ]


def questions(design):
    return [site.question for site in design.sites]


OFTEN = bank(*[(summary(2), summary(1))] * 3)
RARE = bank(*[(summary(1, "wrong"), summary())] * 2)
SITUATIONS = [Situation(attempt=0, question="q0", call=1), Situation(attempt=2, question="q1", call=0)]


def test_a_failure_that_comes_back_gets_pairs_on_its_questions():
    design = plan(OFTEN, TARGET, SITUATIONS)
    assert (design.method, design.route, questions(design)) == ("pairs", "routed", ["q0", "q1", "q2"])
    assert (design.sites[0].failing, design.sites[0].failures) == (2, 3)
    assert "3 questions" in design.reason
    assert plan(OFTEN[::-1], TARGET) == design
    assert questions(plan(OFTEN, "C")) == questions(design)


def test_a_rare_failure_gets_forks():
    design = plan(RARE, TARGET, SITUATIONS)
    assert (design.method, [site.situation for site in design.sites]) == ("forks", SITUATIONS)
    assert "comes back in only" in design.reason


TIE, WIN, LOSS = (summary(), summary()), (summary(1), summary()), (summary(), summary(1))


@pytest.mark.parametrize(
    "results, fields, alpha",
    [
        ([TIE] * 11, {}, 0.05),
        ([WIN, *[TIE] * 15], {}, 0.05),
        ([LOSS, *[TIE] * 10], {}, pytest.approx(0.05 * path([-1])[0])),
        ([TIE] * 4, {}, None),
        ([TIE] * 11, {"route": "subset"}, None),
        ([TIE] * 11, {"replica": 1}, None),
        ([TIE] * 11, {"cap": 7}, None),
        ([(summary(1), summary(1))] * 11, {}, None),
        ([(summary(), summary(0, "wrong"))] * 3 + [TIE] * 27, {}, None),
    ],
)
def test_forks_follow_futile_pairs_with_what_is_left_of_the_cap_and_the_alpha(results, fields, alpha):
    tried, small = experiment(results=results, **fields), bank((summary(1), summary()), size=2)
    forks = forks_after(tried, small, lambda: SITUATIONS[:1])
    assert (forks and forks.alpha) == alpha
    assert not forks or (forks.method, forks.cap + judge(tried).pairs) == ("forks", 30)


def test_a_method_can_be_forced():
    assert plan(RARE, TARGET, SITUATIONS, options=Options(method="pairs")).method == "pairs"
    assert plan(OFTEN, TARGET, SITUATIONS, options=Options(method="forks")).method == "forks"


def test_forks_need_graded_questions():
    ungraded = bank((summary(1, "ungraded"), summary(0, "ungraded")))
    design = plan(ungraded, TARGET, SITUATIONS[:1])
    assert design.method == "pairs" and "forks would not help" in design.reason


def test_the_route_keeps_within_the_candidates_reach():
    change = Change(attempt=2, question="q1", call=0, argv=(), parts=("stderr",), before=TARGET, after="B")
    replay = Replay(changes=(change,), reach=(2,))
    assert questions(plan(OFTEN, TARGET, replay=replay)) == ["q1"]
    assert questions(plan(RARE, TARGET, SITUATIONS, replay)) == ["q1"]
    assert plan(RARE, TARGET, SITUATIONS, Replay()).method == "pairs"
    assert questions(plan(RARE, TARGET, SITUATIONS, Replay(guidance=("skill",)))) == ["q0", "q1"]


def test_the_route_prefers_graded_questions():
    mixed = bank((summary(2, "ungraded"),) * 2, (summary(1),) * 2)
    assert questions(plan(mixed, TARGET)) == ["q1"]


def test_the_papers_designs():
    subset = plan(OFTEN, TARGET, options=Options(questions=("q9", "q1")))
    assert (subset.route, questions(subset), subset.least) == ("subset", ["q1", "q9"], 2)
    whole = plan(OFTEN, TARGET, options=Options(bank=True))
    assert (whole.route, len(whole.sites), whole.least) == ("bank", 30, 30)


def test_answers_and_effort_are_targets():
    assert questions(plan(RARE, "wrong-answer")) == ["q0", "q1"]
    assert len(plan(bank(), "effort").sites) == 30


def test_a_family_divides_alpha_and_a_low_cap_is_pointed_out():
    design = plan(OFTEN, TARGET, options=Options(family=5, cap=8))
    assert design.alpha == 0.01 and "fewer than 9 pairs" in design.reason


@pytest.mark.parametrize(
    "baseline, target, options",
    [
        (bank(), TARGET, Options()),
        (bank(), "wrong-answer", Options(bank=True)),
        (bank(calls=1), "effort", Options()),
        (OFTEN, "A", Options()),
    ],
)
def test_no_headroom(baseline, target, options):
    with pytest.raises(NoHeadroom, match="no headroom"):
        plan(baseline, target, options=options)


@pytest.mark.parametrize(
    "baseline, target, options, message",
    [
        (OFTEN, "truncated", {}, "Choose one of"),
        (OFTEN, "clean", {}, "Choose one of"),
        ([], TARGET, {}, "tooltrial baseline"),
        (OFTEN, TARGET, {"questions": ("nope",)}, "no attempt on nope"),
        (OFTEN, TARGET, {"questions": ("q0",), "bank": True}, "not both"),
        (OFTEN, TARGET, {"cap": 0}, "at least 1"),
        (OFTEN, TARGET, {"method": "forks"}, "No fork can start"),
        (OFTEN, "effort", {"method": "forks"}, "cannot test effort"),
        (bank(grade="ungraded"), "effort", {}, "needs graded answers"),
    ],
)
def test_bad_requests_name_the_cause(baseline, target, options, message):
    with pytest.raises(TooltrialError, match=message):
        plan(baseline, target, options=Options(**options))


def test_only_a_higher_cap_extends():
    design = plan(OFTEN, TARGET)
    assert extend(design, 30) == extend(design, 5) == design
    assert extend(design, 31).cap == 31


def test_an_estimate_goes_by_the_routed_questions():
    dear = bank(*[(summary(2, cost=0.5, seconds=300),) * 2] * 3, cost=0.01)
    found = estimate(plan(dear, TARGET), dear, concurrency=4)
    assert (found.largest.attempts, found.largest.cost, found.largest.seconds) == (60, 30, 4500)
    assert 12 <= found.expected.attempts < 40
    assert estimate(plan(OFTEN, TARGET), OFTEN).expected.cost is None
