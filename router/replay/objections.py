"""The guards: what a maintainer would refuse, whatever the agent gains."""

from collections.abc import Callable, Iterable

from tooltrial.model.call import Call
from tooltrial.model.replay import Objection
from tooltrial.router.replay.excuses import Rulings
from tooltrial.router.replay.sides import Argv, BothSides, Side, Sides, like

Line = Callable[[Argv], str]

FACTOR = 2
"""A call is slow, or floods, if it takes or prints this many times as much, and also this much more:"""
SECONDS, BYTES, HELP_BYTES = 0.3, 4000, 20_000
TIMED, TIMINGS = 3, 4
"""The calls that are timed again, and how often. The best time of each side counts."""


def slow(compared: Iterable[tuple[Call, BothSides]], sides: Sides, line: Line) -> Objection | None:
    """A call that misled may take as long as its witness, and one that used to fail as long as it needs.

    One that no longer ends is a change, which is ruled on. It is not waited for again here.
    """
    suspects = [
        (both.new.seconds - both.old.seconds, call)
        for call, both in compared
        if None not in (both.old.exit_code, both.new.exit_code)
        if not (both.old.exit_code and both.new.exit_code == 0)
        if both.new.seconds > max(both.old.seconds + SECONDS / 2, both.old.seconds * FACTOR**0.5)
    ]
    for _, call in sorted(suspects, key=lambda suspect: -suspect[0])[:TIMED]:
        yardsticks = [call, like(call, call.label.witness.argv)] if call.label.witness else [call]
        before = after = float("inf")
        for _ in range(TIMINGS):
            before = min(before, max(_seconds(sides.base, each) for each in yardsticks))
            after = min(after, _seconds(sides.candidate, call))
            if after <= max(FACTOR * before, before + SECONDS):
                break
        else:
            reason = f"`{line(call.argv)}` takes {after:.2f} s, where the base took {before:.2f} s."
            return Objection(name="slow", argv=call.argv, reason=reason, before=before, after=after)
    return None


def _seconds(side: Side, call: Call) -> float:
    return result.seconds if (result := side(call)) else 0


def flood(rulings: Rulings, line: Line) -> Objection | None:
    """A result that the change is meant to give is no flood."""
    floods = []
    for changed, ruling in rulings:
        old, new = changed.both.old, changed.both.new
        sizes = {"stderr": (len(old.stderr.encode()), len(new.stderr.encode()))}
        if ruling.kind in ("help", "guided", "message", "declared"):
            sizes["stdout"] = old.stdout_bytes, new.stdout_bytes
        for stream, (before, after) in sizes.items():
            if after > max(FACTOR * before, before + (HELP_BYTES if ruling.kind == "help" else BYTES)):
                floods.append((after, before, stream, changed.argv))
    if not floods:
        return None
    after, before, stream, argv = max(floods, key=lambda found: (found[0], -len(found[3])))
    reason = f"`{line(argv)}` prints {after:,} bytes on {stream}, where the base printed {before:,}."
    return Objection(name="flood", argv=argv, reason=reason, before=before, after=after)


def false_message(rulings: Rulings, line: Line) -> Objection | None:
    for changed, ruling in rulings:
        argv = changed.argv
        for falsehood in filter(None, (outcome.falsehood for outcome in changed.outcomes)):
            reason = f"`{line(argv)}` prints a false figure. {falsehood}"
            return Objection(name="false-figure", argv=argv, reason=reason)
        warnings = sorted(text for text in changed.both.new_messages if "warn" in text.lower())
        if ruling.kind == "message" and warnings and changed.outcome("right") and changed.both.new.files:
            reason = f"`{line(argv)}` does what was asked, and now warns all the same: {warnings[0][:300]}"
            return Objection(name="false-alarm", argv=argv, reason=reason)
    return None
