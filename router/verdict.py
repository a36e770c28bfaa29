"""The verdict rule: when the evidence is enough, and what it then says."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from tooltrial.model.experiment import (
    Benefit,
    Decision,
    Design,
    Effect,
    Experiment,
    Guard,
    PaperFigure,
    Price,
    Verdict,
)
from tooltrial.router import signs
from tooltrial.router.evidence import MANY, effect, evidence, pairs_needed, path, sign_test
from tooltrial.router.plan import WORKING, price
from tooltrial.router.signs import Result

GUARD_ALPHA = 0.05
FUTILE = 0.1
"""Evidence so low that more pairs are a poor use of money."""

OBJECTIONS = {
    "graded": "answers were ungraded, so a wrong one could have won",
    "answers": "more attempts were wrong, incomplete or made without the tool ({before} to {after})",
    "other-failures": "other failures rose ({before} to {after})",
}


class Standing(NamedTuple):
    """Where a test stands, with the pairs that count and their signs."""

    stop: Literal["passed", "harm", "futility", "cap", "unfinished"]
    results: list[Result]
    scores: list[int]


def standing(design: Design, results: list[Result]) -> Standing:
    """The first pair that decides ends the test for good: no later pair counts."""
    scores = [signs.score(design, *result) for result in results]
    paths = (
        path(scores),
        path(-signs.plain(design, *result) for result in results),
        path(-signs.by_answer(*result) for result in results),
    )
    for pairs, (better, *worse) in enumerate(zip(*paths, strict=True), 1):
        if max(worse) >= 2 / design.alpha:
            return Standing("harm", results[:pairs], scores[:pairs])
        if better >= 1 / design.alpha and pairs >= design.least:
            return Standing("passed", results[:pairs], scores[:pairs])
    if len(scores) >= design.cap:
        return Standing("cap", results, scores)
    return Standing("futility" if _futile(design, scores) else "unfinished", results, scores)


def _futile(design: Design, scores: list[int]) -> bool:
    """The evidence is too low, or even a hopeful run of wins would not pass before the cap."""
    if len(scores) < max(design.least, 1):
        return False
    wins, left = scores.count(1), design.cap - len(scores)
    if design.extended:
        return pairs_needed(scores, design.alpha) > left
    hope = (wins + 5) / (len(scores) + 5)
    return evidence(wins, scores.count(-1)) < FUTILE or pairs_needed(scores, design.alpha) > hope * left


def judge(experiment: Experiment) -> Verdict:
    """The verdict, from nothing but what is stored."""
    if experiment.refusal:
        return Verdict(verdict=experiment.refusal.verdict, reason=experiment.refusal.reason, stop="gate")
    if experiment.replay and experiment.replay.rejection:
        return Verdict(verdict="rejected", reason=experiment.replay.rejection, stop="replay")
    design = experiment.design
    if design is None:
        return Verdict(verdict="inconclusive", reason="No pair has been planned.", stop="unfinished")
    state = stop, results, scores = standing(design, signs.finished(experiment.pairs))
    guards = _guards(design, results, scores)
    answers = _effect(
        [signs.earned(signs.by_answer(before, after), after) for before, after in results],
        [signs.by_answer(*result) for result in results],
        design.alpha,
    )
    effort = _effect(
        [signs.earned_effort(*result) for result in results],
        [signs.by_effort(*result) for result in results],
        design.alpha,
    )
    verdict, reason = _decide(design, state, guards, answers)
    more = _more(design, results, scores) if verdict == "inconclusive" else None
    return Verdict(
        verdict=verdict,
        benefit=_benefit(answers, effort),
        reason=f"{reason} {_advice(design, state, more)}" if more else reason,
        stop=stop,
        pairs=len(scores),
        wins=scores.count(1),
        losses=scores.count(-1),
        ties=scores.count(0),
        before=sum(signs.failures(before, design.target) for before, _ in results),
        after=sum(signs.failures(after, design.target) for _, after in results),
        signs=tuple(scores),
        evidence=tuple(path(scores)),
        threshold=1 / design.alpha,
        effect=_effect(scores, [signs.plain(design, *result) for result in results], design.alpha),
        answers=answers,
        effort=effort,
        guards=guards,
        paper=_paper_figure(design, results),
        more=more,
    )


def _decide(
    design: Design, state: Standing, guards: Sequence[Guard], answers: Effect
) -> tuple[Decision, str]:
    scores = state.scores
    tally = f"won {scores.count(1)}, lost {scores.count(-1)} and tied {scores.count(0)} {design.method}"
    if state.stop == "harm":
        harm = "answers got worse" if answers.high < 0 else f"{design.target} got worse"
        return "rejected", f"It does harm: {harm}. It {tally}."
    if state.stop != "passed":
        why = {
            "futility": f"It is unlikely to pass within the cap of {design.cap}",
            "cap": f"It reached the cap of {design.cap}",
            "unfinished": "The run stopped before the test could decide",
        }
        unearned = sum(signs.plain(design, *result) > 0 for result in state.results) - scores.count(1)
        spoilt = f" In {unearned} ties the target fell, but a wrong or incomplete attempt cannot win."
        return "inconclusive", f"{why[state.stop]}: it {tally}.{spoilt * (unearned > scores.count(1))}"
    passed = f"The test passed at {design.alpha * 100:.2g}%: it {tally}"
    scope = " This covers only the recorded situations." if design.method == "forks" else ""
    if objections := [OBJECTIONS[guard.name].format(**dict(guard)) for guard in guards if guard.objects]:
        return "provisional", f"{passed}. But {', and '.join(objections)}.{scope}"
    return "confirmed", f"{passed}, and no guard objects.{scope}"


def _guards(design: Design, results: list[Result], scores: list[int]) -> tuple[Guard, ...]:
    def rise(name: Literal["answers", "other-failures"], counts: list[tuple[int, int]]) -> Guard:
        p = sign_test([signs.fewer(*pair) for pair in counts])
        before, after = (sum(pair[side] for pair in counts) for side in (0, 1))
        return Guard(name=name, before=before, after=after, p=p, objects=p <= GUARD_ALPHA)

    target = design.target
    return (
        Guard(
            name="graded",
            before=sum(signs.ungraded(before) for before, _ in results),
            after=sum(signs.ungraded(after) for _, after in results),
            objects=any(
                s > 0 and signs.ungraded(after) for s, (_, after) in zip(scores, results, strict=True)
            ),
        ),
        rise("answers", [(not signs.sound(b), not signs.sound(a)) for b, a in results]),
        rise(
            "other-failures",
            [(signs.other_failures(b, target), signs.other_failures(a, target)) for b, a in results],
        ),
    )


def _effect(earned: list[int], plain: list[int], alpha: float) -> Effect:
    """Only earned wins speak for the candidate, but that handicap must not pass for harm."""
    return effect(earned, alpha).model_copy(update={"high": effect(plain, alpha).high})


def _benefit(answers: Effect, effort: Effect) -> Benefit:
    """Answers decide. Effort does only where answers do not lean the other way."""
    if answers.low > 0:
        return "shown"
    if answers.high < 0 or (effort.high < 0 and answers.size <= 0):
        return "harmed"
    return "shown" if effort.low > 0 and answers.size >= 0 else "unproven"


def _paper_figure(design: Design, results: list[Result]) -> PaperFigure | None:
    """Over the failing baseline attempts whose question the candidate was asked."""
    counts: dict[str, list[int]] = {}
    for _, after in results:
        counts.setdefault(after.question, []).append(signs.failures(after, design.target))
    sites = [site for site in design.sites if site.failing and site.question in counts]
    if not sites:
        return None
    return PaperFigure(
        attempts=sum(site.failing for site in sites),
        before=sum(site.failures for site in sites),
        after=sum(site.failing * sum(counts[site.question]) / len(counts[site.question]) for site in sites),
    )


def _more(design: Design, results: list[Result], scores: list[int]) -> Price:
    """Supposes that from here on it fares as a working fix would, where the controls leave room."""
    room = sum(signs.room(design, before) > 0 for before, _ in results)
    win, lose = (share * (room + 2 * design.recurrence) / (len(results) + 2) for share in WORKING)
    pairs = max(pairs_needed(scores, design.alpha, win, lose), design.least - len(scores))
    return price(pairs, [attempt for result in results for attempt in result])


def _advice(design: Design, state: Standing, more: Price) -> str:
    if more.pairs >= MANY:
        return "The controls leave too little to fix for more pairs to settle it."
    cap = max(len(state.scores) + more.pairs, design.cap + (state.stop != "unfinished"))
    cost = f" (${more.cost:.2f})" if more.cost else ""
    how = f", with a cap of at least {cap}" if cap > design.cap else ""
    return f"If it works, about {more.attempts} more attempts{cost} would show it{how}."
