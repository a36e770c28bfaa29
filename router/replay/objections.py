"""The guards: what a maintainer would refuse, whatever the agent gains."""

from collections.abc import Iterable, Sequence
from itertools import islice

from tooltrial.model.call import Call
from tooltrial.model.replay import Objection
from tooltrial.router.replay import variants
from tooltrial.router.replay.contract import Replayed
from tooltrial.router.replay.sides import BothSides, Sides, like
from tooltrial.router.replay.values import Values

FACTOR = 2
"""A call is slow, or floods, if it takes or prints this many times as much, and also this much more:"""
SECONDS, BYTES, HELP_BYTES = 0.3, 4000, 20_000
TIMED, TIMINGS = 3, 4
"""The calls that are timed again, and how often. The best time of each side counts."""
PLACES, TRIES = 12, 5
"""The values of failing calls that are varied, and the other values that are tried for each."""


def slow(outcomes: Iterable[BothSides], cases: Sequence[Replayed], sides: Sides) -> Objection | None:
    """A fixed call may take as long as its witness, and one that used to fail as long as it needs."""
    fixed = {case.old.argv: case.old for case in cases if case.kind == "fixed"}
    suspects = [
        (new.seconds - old.seconds, new)
        for old, new, _, _ in outcomes
        if old and new and old.exit_code is not None and not (old.exit_code and new.exit_code == 0)
        if new.seconds > old.seconds + SECONDS / 2
    ]
    for _, call in sorted(suspects, key=lambda suspect: -suspect[0])[:TIMED]:
        witness = fixed[call.argv].label.witness if call.argv in fixed else None
        yardsticks = [call, like(call, witness.argv)] if witness else [call]
        before = after = float("inf")
        for timing in range(TIMINGS):
            before = min(before, max(_seconds(sides.base.run(each)) for each in yardsticks))
            after = min(after, _seconds(sides.candidate.run(call)))
            if after <= SECONDS or (timing and after <= max(FACTOR * before, before + SECONDS)):
                break
        else:
            reason = f"`{sides.line(call.argv)}` takes {after:.2f} s, where the base took {before:.2f} s."
            return Objection(name="slow", argv=call.argv, reason=reason, before=before, after=after)
    return None


def _seconds(call: Call | None) -> float:
    return call.seconds if call else 0


def flood(cases: Iterable[Replayed], sides: Sides) -> Objection | None:
    """The result that the agent was after is no flood, unless its label says that it is too costly."""
    floods = []
    for case in cases:
        result = case.kind in ("fixed", "same-cause") and case.new.label.name != "D"
        for stream in ("stderr",) if result else ("stderr", "stdout"):
            before, after = (_bytes(call, stream) for call in (case.old, case.new))
            if after > max(FACTOR * before, before + (HELP_BYTES if case.kind == "help" else BYTES)):
                floods.append((after, before, stream, case.old.argv))
    if not floods:
        return None
    after, before, stream, argv = max(floods, key=lambda found: (found[0], -len(found[3])))
    reason = f"`{sides.line(argv)}` prints {after:,} bytes on {stream}, where the base printed {before:,}."
    return Objection(name="flood", argv=argv, reason=reason, before=before, after=after)


def _bytes(call: Call, stream: str) -> int:
    if stream == "stderr":
        return len(call.stderr.encode())
    return max(call.stdout_bytes, len(call.stdout.encode()))


def false_figure(cases: Iterable[Replayed], sides: Sides) -> Objection | None:
    for case in cases:
        if case.recheck and case.recheck.falsehood:
            reason = f"`{sides.line(case.old.argv)}` prints a false figure. {case.recheck.falsehood}"
            return Objection(name="false-figure", argv=case.old.argv, reason=reason)
    return None


def with_other_values(
    helped: Sequence[Replayed], seen: set[str], commands: set[str], values: Values, sides: Sides
) -> Objection | None:
    """Try the calls that the candidate helps with arguments that are not among those `seen`.

    A value is a special case if other values in its place fail in the same way, and none of them is helped.
    """
    varied = {
        (case.old.label.name, case.old.argv[: place.at], place.prefix, place.value): (case, place)
        for case in helped
        for place in variants.places(case.old)
        if case.old.argv[place.at] not in commands
        if place.at or not case.old.exit_code  # the first word of a refused call may be a missing command
    }

    def rechecked(case: Replayed, place: variants.Place) -> list[Replayed]:
        tried: list[Replayed] = []
        others = variants.of(case.old, case.question, place, values)
        for argv, question in islice((each for each in others if each.argv[place.at] not in seen), TRIES):
            call = like(case.old, argv)
            old = (made := sides.base.run(call)) and sides.base.labelled(made, question)
            if old and old.label.name == case.old.label.name and (made := sides.candidate.run(call)):
                new = sides.candidate.labelled(made, question)
                tried.append(Replayed(old, new, question, (), sides.recheck(old, new, question)))
                if tried[-1].helped:
                    break
        return tried

    jobs = list(varied.values())[:PLACES]
    results = list(sides.each(lambda job: rechecked(*job), jobs))
    if falsehood := false_figure((other for others in results for other in others), sides):
        return falsehood
    for (case, _), others in zip(jobs, results, strict=True):
        if others and not others[-1].helped:
            old = others[0].old
            reason = (
                f"The fix holds only for the bank's values: it helps `{sides.line(case.old.argv)}`, but "
                f"`{sides.line(old.argv)}` is still {old.label.name}."
            )
            return Objection(name="bank-only", argv=old.argv, reason=reason)
    return None
