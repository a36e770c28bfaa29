"""The replay: the same calls on base and candidate, and all that they settle with no agent.

`sides` finds what changed, `contract` rules on it, and `objections` guards the rest. Here is what follows
for the baseline's attempts.
"""

import shlex
from collections.abc import Collection, Sequence

from tooltrial.model.attempt import Attempt
from tooltrial.model.replay import Replay
from tooltrial.router.replay import helps
from tooltrial.router.signs import is_target


def reach(baseline: Sequence[Attempt], touched: Collection[int], guidance: Sequence[str]) -> tuple[int, ...]:
    """The attempts that the candidate changes, or may. `touched` are those with such a call."""
    return tuple(
        attempt.id
        for attempt in baseline
        if attempt.id in touched or any(helps.concerns(shlex.split(page), attempt.calls) for page in guidance)
    )


def nothing_to_test(baseline: Sequence[Attempt], replay: Replay, target: str) -> str | None:
    """Why pairs could show nothing, if they could not.

    A call that now helps may also keep an agent from a failure that comes after it.
    """
    if replay.guidance or not replay.calls:
        return None
    if not replay.reach and not replay.changes:
        return f"Nothing that an agent sees has changed, in {replay.calls} calls, help or the skill."
    failing = [
        (a.id, at) for a in baseline for at, call in enumerate(a.calls) if is_target(call.label.name, target)
    ]
    last, changed = dict(failing), {change.attempt for change in replay.changes}
    if not failing or any(attempt in replay.reach and attempt not in changed for attempt in last):
        return None
    for change in replay.changes:
        # Class F rests on the wording of a hint, which no label reflects.
        matters = change.kind not in ("message", "help") or change.before != change.after or target == "F"
        if matters and change.call <= last.get(change.attempt, -1):
            return None
    return (
        f"Pairs could show nothing: all {len(failing)} recorded {target} calls are still {target}, and the "
        "help and the skill are unchanged."
    )
