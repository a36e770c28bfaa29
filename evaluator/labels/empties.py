"""Explaining an empty result."""

from collections.abc import Iterable
from typing import Any

from tooltrial.evaluator.labels import arguments, guesses, state, terms
from tooltrial.evaluator.labels.arguments import NONSENSE, Argv
from tooltrial.evaluator.labels.case import FRAME, Case
from tooltrial.evaluator.labels.data import mentions, same_field
from tooltrial.evaluator.labels.guesses import Guess
from tooltrial.evaluator.labels.terms import Term
from tooltrial.model.label import Label


def empty(case: Case) -> Label | None:
    """By the study's rules where they cover the call, and otherwise by its form and the data."""
    if not case.empty or case.is_one_of(name for rule in case.rules.write for name in rule.on):
        return None
    if case.filters or (case.is_one_of(case.rules.queries) and not case.subject.run):
        return _by_rules(case)
    general = _in_general(case) if case.subject.run else None
    return general or (_by_rules(case) if case.is_one_of(case.rules.queries) else None)


def _by_rules(case: Case) -> Label | None:
    doubted = [
        term for term in case.filters if not _rows(case, "drop-filter", _alone(case, term, case.filters))
    ]
    if case.filters and not doubted:
        return case.fine("A true zero: each value has rows without the other filters.")
    slips = (guesses.ruled_fields, guesses.other_cases, guesses.other_types)
    if label := _first(case, (guess for make in slips for guess in make(case, doubted)), source="rule"):
        return label
    wide = [_widened(case, _alone(case, term, case.filters)) for term in doubted] or [
        _widened(case, case.argv)
    ]
    if all(_rows(case, "widen-scope", argv) for argv in wide):
        return case.fine(f"A true zero: {case.shown(wide[0])} has rows.", wide[0])
    if doubted and all(term.value in guesses.vocabulary(case, term) for term in doubted):
        return case.fine("A true zero: each value is in its field's vocabulary.")
    return (
        _first(case, guesses.ruled_spellings(case, doubted), source="rule")
        or _first(case, guesses.from_data(case, case.data, doubted))
        or case.label(
            "c-unknown",
            "It is empty, and no probe settles why.",
            suspected=case.unsettled or case.subject.run is None,
        )
    )


def _in_general(case: Case) -> Label | None:
    """A term for which the tool refuses nonsense has been checked by the tool, and is not in doubt."""
    open_ = [term for term in case.terms if case.same(case.result("nonsense", term.swapped(value=NONSENSE)))]
    doubted = [
        t for t in open_ if not t.ranged and not any(_matches(case, t, ts) for ts in (open_, case.terms))
    ]
    if label := _first(case, guesses.widening(case)):
        return label
    if not doubted:
        plain = case.terms and all(term.is_plain for term in case.terms)
        return case.fine("A true zero: each value has rows by itself, or is a bound.") if plain else None
    known = guesses.known_values(case, doubted)
    makers = (guesses.other_forms, guesses.from_data, guesses.switches)
    found = (guess for make in makers for guess in make(case, known, doubted))
    if label := _first(case, found):
        return label
    if not known.records:
        return _first(case, guesses.other_cases(case, doubted))
    for term in (term for term in doubted if len(term.value) > 2 and not term.value.isdecimal()):
        for record in case.data.holding(term.value):
            here = not term.field or any(
                same_field(term.field, f) and v == term.value for f, v in record.cells
            )
            if here and not _is_elsewhere(case, record.place):
                return case.label("c-unknown", f"It is empty, although {record.place} holds {term.value!r}.")
    unseen = (
        t.is_plain and not any(t.value.casefold() in r.text.casefold() for r in known.records)
        for t in doubted
    )
    return case.fine("A true zero: nothing like its value is in the data.") if any(unseen) else None


def _matches(case: Case, term: Term, among: list[Term]) -> bool:
    """Whether a term has rows without the others. A few lines may be a heading that nonsense gets too."""
    argv = _alone(case, term, among)
    if not _rows(case, "drop-filter", argv) or not (made := case.result("drop-filter", argv)):
        return False
    if case.read(made).is_count or len(case.read(made).lines) > FRAME:
        return True
    others = (other for other in among if other.at != term.at)
    control = case.result("nonsense", terms.without(case.argv, others, term.change(value=NONSENSE)))
    return not case.same(control, made)


def _is_elsewhere(case: Case, place: str) -> bool:
    """Whether the call names its files or tables, and this is none of them."""
    line = " ".join(case.argv)
    path, _, table = place.partition(":")
    names_files = any(case.path(word) in case.data.files for word in case.argv)
    return (names_files and path not in map(case.path, case.argv)) or bool(
        table and names_files and not mentions(line, table)
    )


def _first(case: Case, found: Iterable[Guess], **witness: Any) -> Label | None:
    for guess in found:
        if rows := _rows(case, guess.kind, guess.argv):
            if guess.control and _rows(case, "control", guess.control):
                continue
            evidence = f"It is empty, but {case.shown(guess.argv)} has {rows:,}."
            return case.label(
                guess.label, evidence, guess.argv, differs="more-rows", facts=guess.facts, **witness
            )
    return None


def _rows(case: Case, kind: str, argv: Argv) -> int:
    """How many rows a probe has. What the empty call printed too, such as a header, is none."""
    made = None if argv == case.argv else case.result(kind, argv)
    if made is None or case.same(made) or (case.subject.on_copy and state.change(case, made)):
        return 0
    assert case.output
    result = case.read(made)
    return (
        result.rows
        if result.is_count
        else len([line for line in result.lines if line not in case.output.lines])
    )


def _alone(case: Case, term: Term, among: list[Term]) -> Argv:
    """The call with no filter but this one."""
    return terms.without(case.argv, (other for other in among if other.at != term.at))


def _widened(case: Case, argv: Argv) -> Argv:
    return arguments.without(argv, arguments.given(argv, case.rules.scope))
