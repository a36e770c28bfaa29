"""Judging a write by the state before and after it."""

import difflib
import re
from typing import Any

from tooltrial.evaluator.labels import arguments, contrasts, inputs, manual, matches, output, state, terms
from tooltrial.evaluator.labels.arguments import NONSENSE
from tooltrial.evaluator.labels.case import Case
from tooltrial.evaluator.labels.data import Item, mentions
from tooltrial.evaluator.labels.state import StateChange
from tooltrial.evaluator.labels.terms import Term
from tooltrial.model.call import Call
from tooltrial.model.label import CLEAN, Label
from tooltrial.model.rules import Write

_NEEDLESS = re.compile(r"\b(already|up.to.date)\b", re.I)
_REHEARSAL = re.compile(r"--(dry[-_]?run|check|preview|simulate|no-act|diff)\b")
_STATEMENT = re.compile(r"(?i)\s*(update \S+ set|insert into|delete from|drop table|alter table)\b")
_CONSENT = ("--yes", "-y", "--force")
_SIBLINGS = 4


def write(case: Case) -> Label | None:
    """A call that changed the folder, or was meant to, gets its label here."""
    rule = next(iter(case.matching(case.rules.write)), None)
    if rule and arguments.has(case.argv, rule.unless):
        return None
    if not rule and (not case.subject.on_copy or _cannot_write(case)):
        return None
    if (change := state.change(case, case.call)) is None:
        return None
    if not change:
        return _changed_nothing(case, by_rule=bool(rule))
    checks = (
        _changed_others,
        _made_a_namesake,
        _changed_a_namesake,
        _stored_an_option,
        _stored_a_verb,
        _stored_a_foreign_date,
        _skipped_an_argument,
    )
    found = (check(case, change) for check in checks)
    return (
        (rule and _broke_the_rule(case, rule, change))
        or next(filter(None, found), None)
        or case.fine(f"It changed {', '.join(change.paths[:3])}, and no probe found fault with the change.")
    )


def _cannot_write(case: Case) -> bool:
    declared = case.subject.read_only(case.argv) or arguments.has(case.argv, case.rules.output)
    return declared or case.manual.reads or any(map(_REHEARSAL.match, case.argv))


def _changed_nothing(case: Case, *, by_rule: bool) -> Label | None:
    """A sibling, the same call with another value, shows what the call would have done."""
    named = by_rule or case.manual.writes or _asks_for_a_write(case)
    brief = len(case.read(case.call).lines) <= 1
    if not named and (case.call.stdout.strip() or not case.manual.command):
        return None
    if any(
        call.argv == case.argv and call.label.name == CLEAN and call.before != call.after
        for call in case.earlier
    ):
        return case.fine("It repeats a write that is already in effect.")
    if any(map(_NEEDLESS.search, output.printed(case.call).splitlines())) and brief:
        return case.fine("It said that there was nothing to do.")
    siblings = _siblings(case)
    for term, made, change in siblings:
        if _in_effect(case, term, change) or _undoes(case, made):
            return case.fine("The write is already in effect.", made.argv)
    for option in (option for name in _CONSENT if (option := case.manual.option(name)) and option.switch):
        agreed = case.result("consent", case.extended(case.argv, (option.name,)))
        if agreed and state.change(case, agreed):
            evidence = f"It succeeded and changed nothing, but {case.shown(agreed.argv)} makes the change."
            return case.label("c-no-effect", evidence, agreed.argv, differs="other-state")
    for term, made, _ in siblings[:1]:
        evidence = f"It succeeded and changed nothing, although {case.shown(made.argv)} does."
        about = [
            word for record in case.data.holding(term.value)[:1] for _, word in record.cells if len(word) > 3
        ]
        facts = (*(each.value for each in case.terms), *about[:20])
        return case.label("c-no-effect", evidence, made.argv, differs="other-state", exact=False, facts=facts)
    if by_rule or (named and brief and _names_something(case) and any(case.data.files.values())):
        return case.label("c-no-effect", "It succeeded, and the state is as it was.")
    return None


def _names_something(case: Case) -> bool:
    """An item, or a file as an operand. One that an option names may only be where the data is."""
    return bool(case.terms) or any(not argument.name for argument in case.arguments)


def _asks_for_a_write(case: Case) -> bool:
    """In a tool with no subcommands, an option or a statement does."""
    options = [argument.name.lstrip("-") for argument in case.arguments if argument.name.startswith("--")]
    switches = [a.name.lstrip("-") for a in case.arguments if a.value is None]
    by_option = any(
        re.fullmatch(manual.CHANGES, name) for name in options if name in switches or not case.manual.command
    )
    return by_option or any(map(_STATEMENT.match, case.argv))


def _siblings(case: Case) -> list[tuple[Term, Call, StateChange]]:
    """For each term, the first other value with which the call does change something."""
    found, left = [], _SIBLINGS
    for term in case.terms:
        for value in (contrasts.near(case, term) or [NONSENSE])[:left]:
            left -= 1
            made = case.result("other-value", term.swapped(value=value))
            if made and (change := state.change(case, made)):
                found.append((term, made, change))
                break
    return found


def _in_effect(case: Case, term: Term, elsewhere: StateChange) -> bool:
    """Whether the term's item has already what the same write gives another."""
    written = elsewhere.new_words - {NONSENSE}
    if not elsewhere.removed:  # it adds an item
        return bool(elsewhere.added and case.data.holding(term.value))
    items = [record for record in case.data.holding(term.value) if record not in elsewhere.removed]
    return bool(written) and len(items) == 1 and written <= arguments.words(items[0].text)


def _undoes(case: Case, sibling: Call) -> bool:
    """Whether the call, made after its sibling, puts everything back. Then it was in effect."""
    again = case.probe("round-trip", case.argv, case.call.model_copy(update={"before": sibling.after}))
    whole_way = again and state.change(case, again.model_copy(update={"before": case.call.before}))
    return whole_way is not None and not whole_way


def _broke_the_rule(case: Case, rule: Write, change: StateChange) -> Label | None:
    extra = set() if rule.creates else set(change.created)
    asked = {found[0] for word in case.argv for found in re.finditer(rule.target or "(?!)", word)}
    for record in (*change.removed, *change.added) if asked else ():
        if not any(mentions(f"{record.place} {record.text}", each) for each in asked):
            extra.add(found[0] if (found := re.search(rule.target or "", record.text)) else record.place)
    return _unintended(case, sorted(extra)) if extra else None


def _unintended(case: Case, extra: list[str]) -> Label:
    """The changed folder is its own witness. To name all that it changed is to say so."""
    lines = output.prose(case.call.stderr) + output.prose(case.call.stdout)
    if all(any(mentions(line, each) for line in lines) for each in extra):
        return case.guided(next(line for line in lines if mentions(line, extra[0])))
    return case.label("c-unintended-write", f"It also changed or made: {', '.join(extra[:5])}.")


def _changed_others(case: Case, change: StateChange) -> Label | None:
    """It names an id or a tag, and also changed items of the same table that have neither."""
    named = [r for r in change.removed if any(mentions(r.text, term.value) for term in case.terms)]
    others = [r for r in change.removed if r not in named and r.place in {each.place for each in named}]
    for term in case.terms:
        for longer in matches.longer_values(case, term):
            made = any(mentions(r.text, longer) for r in others) and case.result(
                "longer", term.swapped(value=longer)
            )
            if made:
                evidence = f"It also changed what has {longer!r}, as {case.shown(made.argv)} does."
                return case.label(
                    "c-unintended-write", evidence, made.argv, differs="other-state", exact=False
                )
        if contrasts.shape(term.value) not in ("a", "0") and len(case.data.holding(term.value)) == 1:
            ids = [_id_like(record, term.value) for record in others]
            if ids and all(ids):
                return _unintended(case, sorted(set(ids)))
    return None


def _id_like(record: Item, id_: str) -> str:
    return next((value for _, value in record.cells if contrasts.shape(value) == contrasts.shape(id_)), "")


def _made_a_namesake(case: Case, change: StateChange) -> Label | None:
    """A slip in a file's name made a new file, where the one that was meant is changed in place."""
    for term in (term for term in case.terms if case.path(term.value) in change.created):
        others = [path for path in case.data.files if path not in map(case.path, case.argv)]
        for meant in difflib.get_close_matches(case.path(term.value), others, 1, 0.85):
            made = case.result("near-spelling", term.swapped(value=meant))
            edit = state.change(case, made) if made else None
            if made and edit and meant in edit.paths and not edit.removed:
                evidence = f"It made {term.value} anew, where {case.shown(made.argv)} adds to {meant}."
                return case.label("c-unintended-write", evidence, made.argv, differs="other-state")
    return None


def _stored_an_option(case: Case, change: StateChange) -> Label | None:
    for argument in (each for each in case.arguments if each.name and not each.option):
        was_there = any(mentions(record.text, argument.name) for record in change.removed)
        if not was_there and any(mentions(record.text, argument.name) for record in change.added):
            argv = terms.edited(case.argv, {argument.words[0]: f"--{NONSENSE}"})
            if case.result("nonsense", argv):
                evidence = (
                    f"It has no option {argument.name}, and stored it as text, as {case.shown(argv)} does."
                )
                facts = (argument.name,)
                return case.label("c-misread", evidence, argv, differs="same-state", exact=False, facts=facts)
    return None


def _stored_a_verb(case: Case, change: StateChange) -> Label | None:
    """A tool with no subcommands took `list` or `search` for the start of some text to store."""
    verb = case.argv[0] if case.argv else ""
    if re.fullmatch(manual.READS, verb) and case.manual.pages and not case.manual.command:
        argv = (NONSENSE, *case.argv[1:])
        if verb in change.new_words and case.result("nonsense", argv):
            evidence = f"It has no subcommand {verb!r}, and stored it as text, as {case.shown(argv)} does."
            return case.label("c-misread", evidence, argv, differs="same-state", exact=False, facts=(verb,))
    return None


def _changed_a_namesake(case: Case, change: StateChange) -> Label | None:
    """The question names a thing, and the call changed only what has a longer name."""
    texts = [record.text for record in change.removed]
    for term in (term for term in case.terms if len(term.value) > 2 and mentions(case.question, term.value)):
        if not any(mentions(text.casefold(), term.value.casefold()) for text in texts):
            for longer in matches.longer_words(case, term, texts)[:1]:
                made = case.result("longer", term.swapped(value=longer))
                if made and change.is_like(state.change(case, made)):
                    evidence = (
                        f"{term.value!r} was taken for {longer!r}: {case.shown(made.argv)} does the same."
                    )
                    return case.label(
                        "c-wrong-entity",
                        evidence,
                        made.argv,
                        differs="same-state",
                        exact=False,
                        facts=(longer,),
                    )
    return None


def _stored_a_foreign_date(case: Case, change: StateChange) -> Label | None:
    for term in case.terms:
        stored = any(term.value in record.text for record in change.added)
        for day in inputs.readings(case, term)[: int(stored)]:
            if made := case.result("iso-date", term.swapped(value=day)):
                evidence = f"It stored {term.value} as text, where {case.shown(made.argv)} stores a date."
                return case.label("c-misread", evidence, made.argv, differs="other-state")
    return None


def _skipped_an_argument(case: Case, change: StateChange) -> Label | None:
    """The same change comes about without one of its values."""
    for term in (term for term in case.terms if inputs.must_matter(case, term)):
        if any(mentions(record.text, term.value) for record in (*change.added, *change.removed)):
            continue
        made = case.result("drop-argument", term.dropped)
        if not (made and change.is_like(state.change(case, made))):
            continue
        witness: dict[str, Any] = {"differs": "same-state", "exact": False, "facts": (term.value,)}
        kin = [
            t
            for t in case.terms
            if t.form == "operand" and contrasts.shape(t.value) == contrasts.shape(term.value)
        ]
        if term in kin and kin[1:] and contrasts.shape(term.value) != "a":
            if change.removed and _in_effect(case, term, change):
                continue
            evidence = f"It did nothing to {term.value}: {case.shown(made.argv)} makes the same change."
            return case.label("c-no-effect", evidence, made.argv, **witness)
        others = [case.result("contrast", term.swapped(value=value)) for value in contrasts.far(case, term)]
        if others and all(each and change.is_like(state.change(case, each)) for each in others):
            evidence = f"{inputs.spelt(term)} changes nothing: {case.shown(made.argv)} makes the same change."
            return case.label("c-dropped-input", evidence, made.argv, **witness)
    return None
