"""The design of an experiment: where its pairs go, whether they are forks, and what they will cost."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean

from tooltrial.model.attempt import UNEXPLAINED, Summary
from tooltrial.model.base import Frozen
from tooltrial.model.errors import TooltrialError
from tooltrial.model.experiment import (
    EFFORT,
    WRONG_ANSWER,
    Design,
    Estimate,
    Experiment,
    Method,
    Price,
    Route,
    Site,
    Situation,
    Until,
)
from tooltrial.model.label import CLEAN, LABELS
from tooltrial.model.replay import Replay
from tooltrial.router import signs
from tooltrial.router.evidence import pairs_needed
from tooltrial.router.standing import SUSPECT, benefit_cap, standings

ALPHA = 0.05
SELDOM, HOPELESS = 0.4, 0.1
"""A failure that comes back less often than the first may get forks, and than the second does."""
WORKING = (0.7, 0.03)
"""For estimates: the shares of pairs that a working fix wins and loses, where the control leaves room."""
SAVING = (0.6, 0.15)
"""The same for the benefit, which a change that saves a fifth of the tokens wins and loses about as often."""
TARGETS = (*(label for label in LABELS if label not in (CLEAN, "E")), "C", WRONG_ANSWER, UNEXPLAINED, EFFORT)


class NoHeadroom(TooltrialError):
    """The baseline shows nothing for a candidate to fix."""

    kind = "no_headroom"


class Options(Frozen):
    """What the user may choose."""

    questions: tuple[str, ...] = ()
    """A fixed subset, in place of the route."""
    bank: bool = False
    method: Method | None = None
    cap: int = 30
    cap_is_default: bool = False
    """The user did not choose the cap, so it rises to cover a subset, the bank or the benefit."""
    until: Until = "verdict"
    seed: int = 0
    family: int = 1
    """The most candidates that this run will screen, together or one after another."""


def has_headroom(baseline: Sequence[Summary]) -> bool:
    """Some attempt gave a wrong answer, or met a failure that is charged to the tool."""
    return any(attempt.grade == "wrong" or signs.other_failures(attempt) for attempt in baseline)


def plan(
    baseline: Sequence[Summary],
    target: str,
    situations: Sequence[Situation] = (),
    replay: Replay | None = None,
    options: Options | None = None,
) -> Design:
    """Design an experiment, or raise NoHeadroom.

    `baseline` holds no sealed question. `situations` are the target's calls from which a fork can start, in
    an order that does not depend on ids or time.
    """
    options = options or Options()
    route: Route = "subset" if options.questions else "bank" if options.bank else "routed"
    _check(baseline, target, options)
    asked: dict[str, list[Summary]] = defaultdict(list)
    for attempt in baseline:
        if not options.questions or attempt.question in options.questions:
            asked[attempt.question].append(attempt)
    sites = [_site(asked[question], target) for question in sorted(asked)]
    if route == "routed":
        sites, recurrence = _route(sites, asked, target, replay), _recurrence(sites)
        where = f"the {_count(len(sites), 'question')} where the baseline showed {target}"
        reason = f"Pairs go to {where}; it comes back in about {recurrence:.0%} of attempts there."
    else:
        recurrence = fmean(site.failing / site.attempts for site in sites)
        where = "the whole bank" if options.bank else "the chosen subset"
        reason = f"Pairs go through {where} in turn: {_count(len(sites), 'question')}."

    method: Method = "pairs"
    forks = _forks(situations, asked, target, replay)
    if options.method == "forks" and not forks:
        raise TooltrialError(
            f"No fork can start: that takes a recorded {target} call on a graded question, which can be "
            "run again and which the candidate changes. Use pairs."
        )
    free = options.method is None and route == "routed" and target not in (WRONG_ANSWER, UNEXPLAINED, EFFORT)
    better = free and forks and _forks_promise_more(forks, baseline, recurrence, options.until)
    if options.method == "forks" or better:
        why = "As asked" if options.method else f"{target} comes back in only {recurrence:.0%} of attempts"
        reason = f"{why}, so forks start from {_count(len(forks), 'recorded situation')}."
        method, sites, recurrence = "forks", forks, 1
    elif free and recurrence < SELDOM:
        why = "the agent mostly got past it" if forks else "no graded situation that changes can be forked"
        reason += f" That is seldom, but forks would not help: {why}."

    alpha = ALPHA / options.family
    least = 0 if route == "routed" else len(sites)
    cap = max(options.cap, least) if options.cap_is_default else options.cap
    if cap < (fewest := max(pairs_needed([], alpha), least)):
        reason += f" It cannot pass in fewer than {fewest} pairs, so it will need a higher cap."
    design = Design(
        target=target,
        method=method,
        route=route,
        sites=tuple(sites),
        cap=cap,
        least=least,
        family=options.family,
        alpha=alpha,
        seed=options.seed,
        recurrence=recurrence,
        by_benefit=method == "forks" or target == EFFORT,
        reason=reason,
    )
    if options.until == "verdict":
        return design
    return pursue(design, baseline, None if options.cap_is_default else cap)


def pursue(design: Design, baseline: Sequence[Summary], cap: int | None = None) -> Design:
    """The same test, going on after its verdict while the benefit is open: to `cap`, or twice its own."""
    questions = {site.question for site in design.sites}
    if all(attempt.grade == "ungraded" for attempt in baseline if attempt.question in questions):
        return design
    cap = max(cap or benefit_cap(design), design.benefit_cap, design.cap)
    return design.model_copy(update={"benefit_cap": cap, "cap": cap if design.by_benefit else design.cap})


def forks_after(
    experiment: Experiment, baseline: Sequence[Summary], situations: Callable[[], Sequence[Situation]]
) -> Design | None:
    """Forks for what is left of the cap, if pairs proved futile since their controls seldom met the failure.

    The pairs' test must then be closed for good. The forks get what it has left of its alpha, so the two
    together pass a change that does nothing no more often than one would.
    """
    design = experiment.design
    if not design or design.by_benefit or design.route != "routed" or design.extended or design.replica:
        return None
    results = signs.finished(experiment.pairs)
    last = standings(design, results)[-1]
    met = sum(signs.room(design, before) > 0 for before, _ in results[: last.judged])
    seldom = last.judged >= pairs_needed([], ALPHA) and met < SELDOM * last.judged
    if last.stop != "futility" or last.harm >= SUSPECT or not seldom:
        return None
    asked = {site.question: [a for a in baseline if a.question == site.question] for site in design.sites}
    sites = tuple(_forks(situations(), asked, design.target, experiment.replay))
    cap, alpha = design.cap - last.judged, design.alpha * min(last.evidence, 1)
    if not sites or pairs_needed([], alpha) > cap:
        return None
    reason = (
        f"Only {met} of {last.judged} controls met the failure in experiment {experiment.id}, so forks start "
        f"from {_count(len(sites), 'recorded situation')}."
    )
    forks = {"method": "forks", "by_benefit": True, "recurrence": 1, "benefit_cap": 0}
    return design.model_copy(update=forks | {"sites": sites, "cap": cap, "alpha": alpha, "reason": reason})


def extend(design: Design, cap: int) -> Design:
    """The same test with a higher cap. A cap that is no higher changes nothing."""
    return design.model_copy(update={"cap": cap, "extended": True}) if cap > design.cap else design


def replicate(design: Design, replica: int, seed: int | None = None) -> Design:
    """The design for the `replica`th replication, from 1. It stands alone, so it has the whole 5%."""
    seed = design.seed if seed is None else seed
    fresh = {"replica": replica, "seed": seed, "family": 1, "alpha": ALPHA, "extended": False}
    return design.model_copy(update=fresh)


def estimate(design: Design, baseline: Sequence[Summary], concurrency: int = 1) -> Estimate:
    """What an experiment takes if the candidate works, and at most, going by the baseline's attempts."""
    questions = {site.question for site in design.sites}
    like = [attempt for attempt in baseline if attempt.question in questions]
    win, lose = (share * design.recurrence for share in WORKING)
    expected = max(pairs_needed([], design.alpha, win, lose, most=design.cap), design.least)
    largest = max(design.cap, design.benefit_cap)
    if design.benefit_cap:
        expected = max(expected, pairs_needed([], design.alpha, *SAVING, most=largest))
    at_once = min(concurrency, 2 * max(pairs_needed([], design.alpha), design.least))
    return Estimate(
        expected=price(min(expected, largest), like, at_once), largest=price(largest, like, at_once)
    )


def price(pairs: int, like: Sequence[Summary], concurrency: int = 1) -> Price:
    """The price of some pairs whose attempts are like these."""
    costs = [attempt.cost for attempt in like if attempt.cost is not None]
    seconds = fmean(attempt.seconds for attempt in like) if like else 0
    return Price(
        pairs=pairs,
        attempts=2 * pairs,
        cost=2 * pairs * fmean(costs) if costs else None,
        seconds=math.ceil(2 * pairs / concurrency) * seconds,
    )


def _check(baseline: Sequence[Summary], target: str, options: Options) -> None:
    if target not in TARGETS and not target.startswith("c-"):
        raise TooltrialError(f"{target!r} cannot be a target. Choose one of: {', '.join(TARGETS)}.")
    if options.cap < 1 or options.family < 1:
        raise TooltrialError("The cap on pairs and the number of candidates must be at least 1.")
    if options.questions and options.bank:
        raise TooltrialError("Choose either a subset of questions or the whole bank, not both.")
    if not baseline:
        raise TooltrialError("There is no baseline to route by. Run `tooltrial baseline` first.")
    if unknown := sorted(set(options.questions) - {attempt.question for attempt in baseline}):
        raise TooltrialError(
            f"The baseline has no attempt on {', '.join(unknown)}. Name questions of the bank that are not "
            "sealed, or run `tooltrial baseline` again."
        )
    chosen = [attempt for attempt in baseline if attempt.question in options.questions] or baseline
    if target in (WRONG_ANSWER, UNEXPLAINED, EFFORT) and all(a.grade == "ungraded" for a in chosen):
        raise TooltrialError(f"The target {target} needs graded answers. Give the questions an `expect`.")
    if target == EFFORT and options.method == "forks":
        raise TooltrialError(
            "A fork starts at a failing call, so it cannot test effort as a target. Name that call's label."
        )
    if not has_headroom(baseline) and not any(_shown(attempt, target) for attempt in baseline):
        raise NoHeadroom(
            "The bank has no headroom: the baseline has no failures and no wrong answers to fix. "
            f"Add harder questions{'' if target == EFFORT else ', or use the target effort'}."
        )


def _shown(attempt: Summary, target: str) -> int:
    """Effort can be saved only on a right answer that took several calls."""
    idle = target == EFFORT and not (signs.right(attempt) and attempt.calls > 1)
    return 0 if idle else signs.failures(attempt, target)


def _site(attempts: Sequence[Summary], target: str, situation: Situation | None = None) -> Site:
    counts = [_shown(attempt, target) for attempt in attempts]
    return Site(
        question=attempts[0].question,
        situation=situation,
        attempts=len(attempts),
        failing=sum(map(bool, counts)),
        failures=sum(counts),
        wrong=sum(map(signs.wrong, attempts)),
    )


def _route(
    sites: list[Site], asked: dict[str, list[Summary]], target: str, replay: Replay | None
) -> list[Site]:
    """The questions that showed the target, within the candidate's reach, and graded if most are."""
    sites = [site for site in sites if site.failing]
    if not sites:
        seen = {label for attempts in asked.values() for attempt in attempts for label in attempt.labels}
        others = ", ".join(sorted(seen - {CLEAN, "E"})) or WRONG_ANSWER
        raise NoHeadroom(
            f"The bank has no headroom for {target}: no baseline attempt shows it. Try: {others}."
        )
    if replay:
        reach = set(replay.reach)
        sites = [site for site in sites if any(a.id in reach for a in asked[site.question])] or sites
    graded = [site for site in sites if any(a.grade != "ungraded" for a in asked[site.question])]
    return graded if 2 * sum(s.failing for s in graded) >= sum(s.failing for s in sites) else sites


def _recurrence(sites: Sequence[Site]) -> float:
    """How often a failing attempt's other repeats fail too.

    Few repeats say little, so it is at least what rates spread exponentially over the questions would give.
    """
    overall = sum(site.failing for site in sites) / sum(site.attempts for site in sites)
    least = 2 * overall / (1 + overall)
    again = sum(site.failing * (site.failing - 1) for site in sites)
    chances = sum(site.failing * (site.attempts - 1) for site in sites)
    return max((again + 2 * least) / (chances + 2), least)


def _wrong_share(forks: Sequence[Site]) -> float:
    return (sum(site.wrong for site in forks) + 1) / (len(forks) + 2)


def _forks_promise_more(
    forks: Sequence[Site], baseline: Sequence[Summary], recurrence: float, until: Until
) -> bool:
    """Pairs can be won as often as the failure comes back; forks, as often as it costs the answer.

    For the benefit, a pair that does not meet the failure is only noise.
    """
    if until == "benefit":
        return recurrence < SELDOM
    costs_the_answer = _wrong_share(forks) - fmean(map(signs.wrong, baseline))
    return recurrence < min(max(costs_the_answer, HOPELESS), SELDOM)


def _forks(
    situations: Sequence[Situation], asked: dict[str, list[Summary]], target: str, replay: Replay | None
) -> list[Site]:
    """The graded situations in which the two sides would show the agent something different."""
    if replay:
        changed = {(change.attempt, change.call) for change in replay.changes}
        direct = [s for s in situations if (s.attempt, s.call) in changed]
        situations = direct if direct or not replay.guidance else situations
    return [
        _site([attempt], target, situation)
        for situation in situations
        for attempt in asked.get(situation.question, ())
        if attempt.id == situation.attempt and attempt.grade != "ungraded"
    ]


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
