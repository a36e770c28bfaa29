"""What speaks for a change that no outcome settles: a proven change like it, or the branch's tests."""

import re
from collections.abc import Sequence

from tooltrial.router.replay.contract import Changed, Ruling, options, rule

Rulings = list[tuple[Changed, Ruling]]


def ruled(changes: Sequence[Changed], tests: str) -> Rulings:
    """Each change, in the light of the others. `tests` is the text of the branch's proofs."""
    alone = [(changed, rule(changed)) for changed in changes]
    caches = _caches(alone)
    return [
        (changed, _excused(changed, alone, caches, tests) or ruling)
        if ruling.kind == "other" and not ruling.harmful
        else (changed, ruling)
        for changed, ruling in alone
    ]


def _excused(changed: Changed, rulings: Rulings, caches: set[str], tests: str) -> Ruling | None:
    both, fixed = changed.both, [other for other, ruling in rulings if ruling.kind == "fixed"]
    if changed.meets_old_crash:
        fixes = any(other.command == changed.command for other in fixed)
        return Ruling("same-cause", "It now gets as far as a crash that the base has too.") if fixes else None
    if both.parts == ("state",) and set() < set(both.files) <= caches:
        return Ruling("same-cause", "It differs only in a cache, as a fixed call does.")
    if both.parts == ("stderr",) and any(set() < both.lost_messages <= f.both.lost_messages for f in fixed):
        return Ruling("same-cause", "It only loses a message that a fixed call loses too.")
    option = _deciding_option(changed, rulings)
    for other, ruling in () if any(case.attempt for case in changed.cases) else rulings:
        by_option = option and ruling.kind in ("fixed", "pairs") and option in options(other.argv)
        by_command = not option and ruling.kind == "fixed" and other.command == changed.command
        if (by_option or by_command) and set() < changed.effects <= other.effects:
            return Ruling("same-cause")
        refusal = other.both.new.stderr if ruling.kind == "guided" and other.stops_short else None
        if refusal and changed.stops_short and both.new.stderr == refusal:
            return Ruling("same-cause", "It is refused in the same words as a guided call.")
    if tests and all(_mentions(tests, word) for word in (*changed.command, option) if word):
        return Ruling("tested")
    return None


def _deciding_option(changed: Changed, rulings: Rulings) -> str:
    """The option that we added to a call, if the call does not change without it."""
    option = next((case.option for case in changed.cases if case.option), "")
    piped = int(changed.cases[0].call.stdin_latin1)  # one word of the call, its file, became stdin
    changes_anyway = any(
        option not in other.argv and len(set(other.argv) - set(changed.argv)) <= piped
        for other, ruling in rulings
        if other.effects and other.command == changed.command and ruling.kind != "help"
    )
    return "" if changes_anyway else option


def _caches(rulings: Rulings) -> set[str]:
    """What a fixed call makes from nothing, just as another command does, and so holds nothing of its own."""
    return {
        name
        for fixed, ruling in rulings
        if ruling.kind == "fixed"
        for name in fixed.both.files
        if fixed.both.new.files.get(name, "").startswith("made")
        if any(
            other.command != fixed.command
            and other.both.old.files.get(name) == fixed.both.old.files.get(name)
            for other, _ in rulings
        )
    }


def _mentions(text: str, word: str) -> bool:
    """`drop-index` may be `drop_index` in a test, or a part of its name."""
    spelt = "[-_]".join(map(re.escape, word.lstrip("-").split("-")))
    return bool(re.search(rf"(?i)(?<![a-z0-9]){spelt}(?![a-z0-9])", text))
