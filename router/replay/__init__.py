"""The replay: run the baseline's calls on base and candidate, and settle all that needs no agent."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tooltrial.model.attempt import UNEXPLAINED, Attempt
from tooltrial.model.call import Call
from tooltrial.model.experiment import EFFORT, WRONG_ANSWER
from tooltrial.model.label import class_of
from tooltrial.model.replay import Change, Objection, Replay
from tooltrial.router.replay import contract, helps, objections, variants
from tooltrial.router.replay.contract import Replayed
from tooltrial.router.replay.sides import BothSides, Side, Sides, identity
from tooltrial.router.replay.values import Values
from tooltrial.router.signs import is_target

__all__ = ["Side", "Sides", "Terms", "replay", "sees_the_same"]

RUN_ANYWAY = "To run the pairs all the same, pass --run-anyway."
_NOT_LABELS = (None, WRONG_ANSWER, UNEXPLAINED, EFFORT)


@dataclass(frozen=True)
class Terms:
    """What a candidate is held to, beside the baseline's calls."""

    target: str | None = None
    """None for a commit that claims to fix nothing, such as a merge."""
    declared: bool = False
    """It changes calls that worked on purpose."""
    run_anyway: bool = False
    skill_changed: bool = False
    questions: Mapping[str, str] = field(default_factory=dict)
    """The text of each, by id."""
    pages: Sequence[Call] = ()
    """The calls that print each page of the help."""
    listed: Sequence[Call] = ()
    """A call that works for each command that the help lists."""
    bank_changes: Sequence[str] = ()
    """A sentence for each reference or check that gives another result on the candidate."""
    values: Values = field(default_factory=Values)


class _Made(NamedTuple):
    """A call, and where it was made. Attempt 0 stands for none."""

    call: Call
    attempt: int = 0
    question: str = ""
    position: int = 0

    @property
    def context(self) -> object:
        """All that decides how it is judged."""
        call = self.call
        return identity(call), self.question, call.stdout_piped, call.stderr_discarded, call.label.name


def replay(baseline: Sequence[Attempt], sides: Sides, terms: Terms) -> Replay:
    recorded = [
        _Made(call, attempt.id, attempt.question, position)
        for attempt in baseline
        for position, call in enumerate(attempt.calls)
        if not call.refused
    ]
    calls = [made.call for made in recorded]
    pages = helps.all_of(calls, terms.pages)
    own = {identity(call) for call in calls}
    made_up = [
        call for call in (*terms.listed, *variants.true_zeros(calls, sides)) if identity(call) not in own
    ]
    sides.keep(calls)
    outcomes = sides.compare_all([*calls, *pages, *made_up])

    def outcome(call: Call) -> BothSides:
        return outcomes[identity(call)]

    changed = [made for made in (*recorded, *map(_Made, made_up)) if outcome(made.call).parts]
    cases = _cases(changed, outcomes, sides, terms)
    changes = tuple(cases[made.context].change(sides, *made[1:]) for made in changed)
    new_pages = [call for call in pages if outcome(call).parts]
    every_case = [*(_page_case(outcome(call)) for call in new_pages), *cases.values()]
    guidance = ("skill",) * terms.skill_changed + _new_help(every_case)
    touched = {made.attempt for made in recorded if outcome(made.call).parts or not outcome(made.call).whole}

    rejection = next(_rejections(list(cases.values()), sides, terms), None)
    foregone = None
    if terms.target and not rejection:
        if calls and not (changes or guidance or touched):
            foregone = f"Nothing that an agent sees has changed, in {len(calls)} calls, help or the skill."
        elif not (rejection := _hidden(recorded, outcomes, sides, terms)) and not guidance:
            foregone = _unmoved(recorded, outcomes, changes, terms.target)
    if foregone and not terms.run_anyway:
        rejection = f"{foregone} {RUN_ANYWAY}"
    return Replay(
        calls=len(calls),
        compared=sum(outcome(call).whole for call in calls),
        changes=changes,
        guidance=guidance,
        reach=tuple(
            attempt.id
            for attempt in baseline
            if attempt.id in touched
            or any(helps.concerns(shlex.split(page), attempt.calls) for page in guidance)
        ),
        rejection=rejection,
        foregone=bool(foregone and rejection),
        objections=()
        if rejection and not foregone
        else _objections(every_case, calls, outcomes, sides, terms),
        warnings=tuple(terms.bank_changes) if terms.declared else (),
    )


def sees_the_same(attempts: Sequence[Attempt], sides: Sides, pages: Sequence[Call]) -> list[Attempt]:
    """The attempts whose every call is unchanged. There are none if the help has changed."""
    calls = [call for attempt in attempts for call in attempt.calls if not call.refused]
    if any(outcome.parts for outcome in sides.compare_all(helps.all_of(calls, pages)).values()):
        return []
    sides.keep(calls)
    same = {key for key, outcome in sides.compare_all(calls).items() if outcome.whole and not outcome.parts}
    return [a for a in attempts if all(call.refused or identity(call) in same for call in a.calls)]


def _cases(
    made: Sequence[_Made], outcomes: Mapping[object, BothSides], sides: Sides, terms: Terms
) -> dict[object, Replayed]:
    """By context."""

    def examine(each: _Made) -> Replayed:
        question = terms.questions.get(each.question, "")
        return contract.examine(each.call, question, outcomes[identity(each.call)], sides)

    distinct = {each.context: each for each in made}
    cases = contract.with_shared_causes(list(sides.each(examine, distinct.values())), sides)
    return dict(zip(distinct, cases, strict=True))


def _page_case(outcome: BothSides) -> Replayed:
    assert outcome.base and outcome.candidate
    return Replayed(outcome.base, outcome.candidate, "", outcome.parts, kind="help")


def _new_help(cases: Sequence[Replayed]) -> tuple[str, ...]:
    """The arguments of each page that changed. A line that other calls now print too is no part of it."""
    elsewhere = {line for case in cases if case.kind != "help" for line in case.changed_messages}
    pages = (case for case in cases if case.kind == "help")
    changed = (page for page in pages if page.parts != ("stderr",) or not page.changed_messages <= elsewhere)
    return tuple(dict.fromkeys(shlex.join(page.old.argv) for page in changed))


def _rejections(cases: Sequence[Replayed], sides: Sides, terms: Terms) -> Iterator[str]:
    """Those that no flag lifts come first, and then the calls that worked."""
    if terms.target:
        yield from filter(None, (contract.false_fix(case, terms.target, sides) for case in cases))
    if not terms.declared:
        worked_first = sorted(cases, key=lambda case: case.recheck is not None)
        yield from filter(None, (contract.breach(case, sides) for case in worked_first))
        yield from (f"{change} {contract.DECLARE}" for change in terms.bank_changes)


def _hidden(
    recorded: Sequence[_Made], outcomes: Mapping[object, BothSides], sides: Sides, terms: Terms
) -> str | None:
    """Probes run on the candidate, so it could end a label by changing their results and not the call's."""
    target = terms.target or ""
    same = [
        made
        for made in recorded
        if class_of(made.call.label.name) == "C" and is_target(made.call.label.name, target)
        if (outcome := outcomes[identity(made.call)]).candidate and not outcome.parts
    ]

    def hides(made: _Made) -> str | None:
        call = outcomes[identity(made.call)].candidate
        assert call
        question, name = terms.questions.get(made.question, ""), made.call.label.name
        if sides.candidate.labelled(call, question, made.call).label.name == name:
            return None
        if sides.base.labelled(call, question, made.call).label.name != name:
            return None
        return contract.hiding(name, sides.line(call.argv))

    return next(filter(None, sides.each(hides, {made.context: made for made in same}.values())), None)


def _unmoved(
    recorded: Sequence[_Made], outcomes: Mapping[object, BothSides], changes: Sequence[Change], target: str
) -> str | None:
    """Why pairs could show nothing, if they could not.

    A call that now helps may also keep an agent from a failure that came after it. And class F rests on the
    wording of a hint, which no label reflects.
    """
    failing = [made for made in recorded if is_target(made.call.label.name, target)]
    if target in _NOT_LABELS or not failing or not all(outcomes[identity(m.call)].whole for m in failing):
        return None
    last = {made.attempt: made.position for made in failing}
    for change in changes:
        matters = change.before != change.after or change.in_behaviour or target == "F"
        if matters and change.call <= last.get(change.attempt, -1):
            return None
    return (
        f"Pairs could show nothing: all {len(failing)} recorded {target} calls are still {target}, and the "
        "help and the skill are unchanged."
    )


def _objections(
    cases: Sequence[Replayed],
    recorded: Sequence[Call],
    outcomes: Mapping[object, BothSides],
    sides: Sides,
    terms: Terms,
) -> tuple[Objection, ...]:
    helped = [
        case
        for case in cases
        if case.kind in ("fixed", "guided")
        if terms.target in _NOT_LABELS or is_target(case.old.label.name, terms.target or "")
    ]
    seen = {word for call in recorded for word in call.argv}
    commands = {word for page in terms.pages for word in page.argv}
    found = [
        objections.slow(outcomes.values(), cases, sides),
        objections.flood(cases, sides),
        objections.false_figure(cases, sides)
        or objections.with_other_values(helped, seen, commands, terms.values, sides),
    ]
    return tuple(filter(None, found))
