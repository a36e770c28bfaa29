"""The verdict: what an experiment's evidence says, in figures and in words."""

from collections.abc import Sequence
from typing import Literal

from tooltrial.model.experiment import (
    Benefit,
    BenefitStop,
    Decision,
    Design,
    Effect,
    Experiment,
    Guard,
    PaperFigure,
    Price,
    Saving,
    Verdict,
)
from tooltrial.model.replay import Replay
from tooltrial.router import benefit, signs
from tooltrial.router.evidence import MANY, effect, pairs_needed, sign_test
from tooltrial.router.plan import WORKING, price
from tooltrial.router.signs import Result
from tooltrial.router.standing import SUSPECT, Standing, standings

GUARD_ALPHA = 0.05

OBJECTIONS = {
    "graded": "answers were ungraded, so a wrong one could have won",
    "answers": "more attempts were wrong, incomplete or made without the tool ({before} to {after})",
    "other-failures": "other failures rose ({before} to {after})",
}
BENEFIT: dict[BenefitStop, str] = {
    "shown": "The agent does better.",
    "harmed": "The agent does worse.",
    "ruled-out": "If the agent does better at all, it is by little.",
    "futility": "More pairs are unlikely to show that the agent does better.",
    "cap": "The cap was reached before it was shown whether the agent does better.",
    "unfinished": "It is not yet shown whether the agent does better.",
}


def judge(experiment: Experiment) -> Verdict:
    """The verdict, from nothing but what is stored."""
    if experiment.refusal:
        return Verdict(verdict=experiment.refusal.verdict, reason=experiment.refusal.reason, stop="gate")
    if experiment.replay and experiment.replay.rejection:
        return Verdict(verdict="rejected", reason=experiment.replay.rejection, stop="replay")
    design = experiment.design
    if design is None:
        return Verdict(verdict="inconclusive", reason="No pair has been planned.", stop="unfinished")
    finished = signs.finished(experiment.pairs)
    history = standings(design, finished)
    last = history[-1]
    counted, results = finished[: last.pairs], finished[: last.judged]
    scores, plain = _scores(design, results)
    signed = [(score > 0) - (score < 0) for score in scores]
    guards = _guards(design, results, signed)
    answers = _effect(
        [signs.earned(signs.by_answer(before, after), after) for before, after in counted],
        [signs.by_answer(*result) for result in counted],
        design.alpha,
    )
    effort = _effect(
        [signs.earned_effort(*result) for result in counted],
        [signs.by_effort(*result) for result in counted],
        design.alpha,
    )
    replay = experiment.replay or Replay()
    verdict, reason = _decide(last, signed, plain, guards, replay)
    more = _more(design, results, scores) if verdict == "inconclusive" else None
    uncounted = len(experiment.pairs) - last.pairs
    sentences = (
        reason,
        _advice(last, more) if more else "",
        *(objection.reason for objection in replay.objections),
        _changes(len(replay.behaviour)),
        _uncounted(uncounted),
    )
    savings = benefit.savings(counted, design.alpha)
    outcomes: dict[BenefitStop, Benefit] = {"shown": "shown", "harmed": "harmed"}
    return Verdict(
        verdict=verdict,
        reason=" ".join(filter(None, sentences)),
        stop=last.stop,
        pairs=len(signed),
        wins=signed.count(1),
        losses=signed.count(-1),
        ties=signed.count(0),
        before=sum(signs.failures(before, design.target) for before, _ in results),
        after=sum(signs.failures(after, design.target) for _, after in results),
        signs=tuple(signed),
        evidence=tuple(each.evidence for each in history[1 : last.judged + 1]),
        threshold=1 / design.alpha,
        effect=_effect(scores, plain, design.alpha),
        answers=answers,
        effort=effort,
        savings=savings,
        uncounted=uncounted,
        guards=guards,
        paper=_paper_figure(design, results),
        more=more,
        benefit=outcomes.get(last.benefit_stop, "unproven"),
        benefit_stop=last.benefit_stop,
        benefit_reason=_benefit_reason(last, counted, savings),
        benefit_evidence=tuple(each.benefit.evidence() for each in history[1:]),
    )


def _scores(design: Design, results: Sequence[Result]) -> tuple[Sequence[float], Sequence[float]]:
    """Of each pair: what the test bets on, and the same with both sides treated alike."""
    if design.by_benefit:
        gains = [benefit.gain(*result) for result in results]
        return [g.size if g.sound else min(g.size, 0) for g in gains], [gain.size for gain in gains]
    return [signs.score(design, *r) for r in results], [signs.plain(design, *r) for r in results]


def _decide(
    last: Standing, signed: list[int], plain: Sequence[float], guards: Sequence[Guard], replay: Replay
) -> tuple[Decision, str]:
    design, wins = last.design, signed.count(1)
    tally = f"won {wins}, lost {signed.count(-1)} and tied {signed.count(0)} {design.method}"
    if last.stop == "harm":
        target = "right answers cost more" if design.by_benefit else f"{design.target} got worse"
        answers = last.benefit.answers_worse.evidence() >= 1 / design.alpha
        return "rejected", f"It does harm: {'answers got worse' if answers else target}. It {tally}."
    if last.stop != "passed":
        why = {
            "futility": f"It is unlikely to pass within the cap of {design.cap}",
            "cap": f"It reached the cap of {design.cap}",
            "unfinished": "The test has not had all its pairs yet",
        }
        unearned = sum(score > 0 for score in plain) - wins
        spoilt = f" In {unearned} ties the target fell, but a wrong or incomplete attempt cannot win."
        return "inconclusive", f"{why[last.stop]}: it {tally}.{spoilt * (unearned > wins)}"
    chance = f"{design.alpha * 100:.2g}%"
    passed = f"It {tally}. A change that does nothing passes this test at most {chance} of the time."
    scope = " This covers only the recorded situations." if design.method == "forks" else ""
    objections = [OBJECTIONS[guard.name].format(**dict(guard)) for guard in guards if guard.objects]
    if replay.objections:
        objections.append("the replay objects")
    if objections:
        return "provisional", f"{passed} But {', and '.join(objections)}.{scope}"
    return "confirmed", f"{passed}{scope}"


def _changes(calls: int) -> str:
    return {0: "", 1: "1 call changes in behaviour."}.get(calls, f"{calls} calls change in behaviour.")


def _uncounted(pairs: int) -> str:
    one = "1 more pair was under way, and does not count."
    return {0: "", 1: one}.get(pairs, f"{pairs} more pairs were under way, and do not count.")


def _benefit_reason(last: Standing, counted: Sequence[Result], savings: Sequence[Saving]) -> str:
    if counted and all(signs.ungraded(after) for _, after in counted):
        return "No answer was graded, so no benefit can be shown. Give the questions an `expect`."
    sentences = [BENEFIT[last.benefit_stop], benefit.in_words(counted, savings)]
    if last.benefit_stop in ("unfinished", "cap") and last.stop != "harm":
        cap = " and a higher `--max-pairs`" * (last.benefit_stop == "cap")
        sentences.append(f"To go on, run `tooltrial compare` with `--until benefit`{cap}.")
    return " ".join(filter(None, sentences))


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


def _effect(earned: Sequence[float], plain: Sequence[float], alpha: float) -> Effect:
    """Only earned wins speak for the candidate, but that handicap must not pass for harm."""
    return effect(earned, alpha).model_copy(update={"high": effect(plain, alpha).high})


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


def _more(design: Design, results: list[Result], scores: Sequence[float]) -> Price:
    """Supposes that from here on it fares as a working fix would, where the controls leave room."""
    room = sum(signs.room(design, before) > 0 for before, _ in results)
    win, lose = (share * (room + 2 * design.recurrence) / (len(results) + 2) for share in WORKING)
    pairs = max(pairs_needed(scores, design.alpha, win, lose), design.least - len(scores))
    return price(pairs, [attempt for result in results for attempt in result])


def _advice(last: Standing, more: Price) -> str:
    design = last.design
    if last.harm >= SUSPECT and last.evidence < 1:
        return "So far it looks harmful."
    if design.by_benefit and last.benefit_stop == "ruled-out":
        return BENEFIT["ruled-out"]
    if more.pairs >= MANY:
        return "The controls leave too little to fix for more pairs to settle it."
    cap = max(last.judged + more.pairs, design.cap + (last.stop != "unfinished"))
    cost = f" (${more.cost:.2f})" if more.cost else ""
    how = f", with a cap of at least {cap}" if cap > design.cap else ""
    return f"If it works, about {more.attempts} more attempts{cost} would show it{how}."
