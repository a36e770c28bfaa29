"""Judging a write by a `write` rule, and by the state before and after it."""

import re

from tooltrial.evaluator.labels import arguments, data, output, proof, state
from tooltrial.evaluator.labels.case import Case
from tooltrial.evaluator.labels.data import mentions
from tooltrial.evaluator.labels.state import StateChange
from tooltrial.model.label import CLEAN, Label, Witness
from tooltrial.model.rules import Write

_SIBLINGS = 4


def write(case: Case) -> Label | None:
    rule = next(iter(case.matching(case.rules.write)), None)
    if not rule or arguments.has(case.argv, rule.unless) or (change := state.change(case, case.call)) is None:
        return None
    asked = {found[0] for word in case.argv for found in re.finditer(rule.target or "(?!)", word)}
    if not change:
        return _changed_nothing(case, rule, asked)
    return _changed_too_much(case, rule, asked, change) or case.fine(
        f"A `write` rule: it changed {', '.join(change.paths[:3])}."
    )


def _changed_nothing(case: Case, rule: Write, asked: set[str]) -> Label:
    """A sibling, the same call on another target, shows what the call would have written."""
    if any(c.argv == case.argv and c.label.name == CLEAN and c.before != c.after for c in case.earlier):
        return case.fine("It repeats a write that is already in effect.")
    files = case.subject.files(case.call.before) or {}
    records = [f"{path} {text}" for path, content in files.items() for text in data.records(content)]
    targets = (found[0] for record in records for found in re.finditer(rule.target or "(?!)", record))
    for other in [each for each in dict.fromkeys(targets) if each not in asked][: _SIBLINGS * len(asked)]:
        argv = tuple(word.replace(min(asked), other) for word in case.argv)
        made = case.result("other-target", argv)
        if not (made and (change := state.change(case, made))):
            continue
        old, new = (arguments.words(" ".join(text for _, text in s)) for s in (change.removed, change.added))
        written = {word for word in new - old if not word.isdecimal()}
        if written and any(mentions(r, min(asked)) and written <= arguments.words(r) for r in records):
            return case.fine("The write is already in effect.", argv)
        witness = Witness(argv=argv, source="rule", claim="state", exact=False)
        if label := proof.proven(case, "c-no-effect", "It succeeded and changed nothing, but", witness):
            return label
    return case.label("c-no-effect", "It succeeded, and the state is as it was.", suspected=True)


def _changed_too_much(case: Case, rule: Write, asked: set[str], change: StateChange) -> Label | None:
    """The changed folder is its own witness. To name all that it changed is to say so."""
    extra = set() if rule.creates else set(change.created)
    for path, text in (*change.removed, *change.added) if asked else ():
        if not any(mentions(f"{path} {text}", each) for each in asked):
            extra.add(found[0] if (found := re.search(rule.target or "", text)) else path)
    if not extra:
        return None
    lines = output.prose(case.call.stderr) + output.prose(case.call.stdout)
    if all(any(mentions(line, each) for line in lines) for each in extra):
        return case.guided(next(line for line in lines if mentions(line, min(extra))))
    return case.label("c-unintended-write", f"It also changed or made: {', '.join(sorted(extra)[:5])}.")
