"""Explaining an empty result."""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass

from tooltrial.evaluator.labels import arguments, hints
from tooltrial.evaluator.labels.arguments import Argv, Term, words
from tooltrial.evaluator.labels.case import Case
from tooltrial.model.label import CLEAN, Label


@dataclass(frozen=True)
class Guess:
    """A call that, if it has rows, shows why the agent's had none."""

    label: str
    kind: str
    argv: Argv
    spelling: str | None = None


def empty(case: Case) -> Label | None:
    if not (case.terms or case.is_one_of(case.rules.queries)) or case.output is None or case.output.rows:
        return None
    if case.is_one_of(name for rule in case.rules.write for name in rule.on):
        return None
    doubted = [term for term in case.terms if not _has_rows(case, "drop-filter", _alone(case, term))]
    if case.terms and not doubted:
        return case.label(CLEAN, "A true zero: each value has rows without the other filters.")
    slips = (guess for make in (other_fields, other_cases, other_types) for guess in make(case, doubted))
    if label := _first(case, slips):
        return label
    wide = [_widened(case, _alone(case, term)) for term in doubted] or [_widened(case, case.argv)]
    if all(_has_rows(case, "widen-scope", argv) for argv in wide):
        return case.label(CLEAN, f"A true zero: {case.shown(wide[0])} has rows.", wide[0])
    if doubted and all(term.value in _vocabulary(case, term) for term in doubted):
        return case.label(CLEAN, "A true zero: each value is in its field's vocabulary.")
    return (
        _first(case, near_spellings(case, doubted))
        or hints.for_empty(case)
        or case.label("c-unknown", "It is empty, and no probe settles why.", suspected=case.unsettled)
    )


def other_fields(case: Case, terms: list[Term]) -> Iterator[Guess]:
    for term in terms:
        for field in term.rule.fields:
            yield Guess("c-wrong-column", "swap-field", term.swapped(field=field))


def other_cases(case: Case, terms: list[Term]) -> Iterator[Guess]:
    for term in terms:
        for value in (term.value.lower(), term.value.upper(), term.value.title(), term.value.capitalize()):
            yield Guess("c-vocabulary", "letter-case", term.swapped(value=value), value)


def other_types(case: Case, terms: list[Term]) -> Iterator[Guess]:
    for rule in case.matching(case.rules.type):
        current = arguments.value_of(case.argv, rule.option)
        for term in terms if current else ():
            for name in (name for name in rule.values if name != current):
                argv = term.swapped(field=rule.values[name]) if isinstance(rule.values, dict) else case.argv
                yield Guess("c-wrong-type", "swap-type", arguments.with_value(argv, rule.option, name))


def near_spellings(case: Case, terms: list[Term]) -> Iterator[Guess]:
    for term in terms:
        wanted = term.value.casefold()
        stems = {word for word in words(wanted) if len(word) > 2}
        ranked = []
        for value in set(_vocabulary(case, term)):
            ratio = difflib.SequenceMatcher(None, wanted, value.casefold()).ratio()
            if ratio >= 0.75 or stems & words(value):
                ranked.append((-ratio, value))
        for _, value in sorted(ranked)[:3]:
            yield Guess("c-vocabulary", "near-spelling", term.swapped(value=value), value)


def _first(case: Case, guesses: Iterator[Guess]) -> Label | None:
    for guess in guesses:
        if rows := _has_rows(case, guess.kind, guess.argv):
            evidence = f"It is empty, but {case.shown(guess.argv)} has {rows:,}."
            return hints.for_empty(case, guess.spelling) or case.label(guess.label, evidence, guess.argv)
    return None


def _has_rows(case: Case, kind: str, argv: Argv) -> int | None:
    return None if argv == case.argv else case.rows(kind, argv)


def _alone(case: Case, term: Term) -> Argv:
    """The call with no filter but this one."""
    options = [option for rule in case.matching(case.rules.filter) for option in rule.option]
    others = [use for use in arguments.given(case.argv, options) if use.end - 1 != term.index]
    return arguments.without(case.argv, others)


def _widened(case: Case, argv: Argv) -> Argv:
    return arguments.without(argv, arguments.given(argv, case.rules.scope))


def _vocabulary(case: Case, term: Term) -> tuple[str, ...]:
    if term.rule.vocabulary is None:
        return ()
    scope = [
        w for use in arguments.given(case.argv, case.rules.scope) for w in case.argv[use.start : use.end]
    ]
    values = {str(i): word for i, word in enumerate(case.command)} | term.match.groupdict("")
    argv = arguments.filled(term.rule.vocabulary, values | {"field": term.field}, tuple(scope))
    made = case.probe("vocabulary", argv)
    return case.read(made).values if made and made.exit_code == 0 else ()
