"""Explaining an empty result, by a call much like it that has rows."""

import difflib
from collections.abc import Iterable, Iterator

from tooltrial.evaluator.labels import arguments, filters, guidance, proof, state
from tooltrial.evaluator.labels.arguments import Argv, words
from tooltrial.evaluator.labels.case import Case
from tooltrial.evaluator.labels.filters import Term
from tooltrial.model.label import Label, Witness

Slip = tuple[str, str, Argv]
"""A label, the kind of probe, and the call that the agent may have meant."""


def empty(case: Case) -> Label | None:
    """By the `filter` and `type` rules. What they cannot explain is left open."""
    ruled = case.filters or case.is_one_of(case.rules.queries)
    if not ruled or case.is_one_of(name for rule in case.rules.write for name in rule.on) or not case.empty:
        return None
    if case.subject.run is None:
        return case.label("c-unknown", "It is empty, and no probe could run.", suspected=True)
    doubted = [term for term in case.filters if not _has_rows(case, "drop-filter", _alone(case, term))]
    if case.filters and not doubted:
        return case.fine("A true zero: each value has rows without the other filters.")
    if label := _first(case, _slips(case, doubted)):
        return label
    narrow = [_alone(case, term) for term in doubted] or [case.argv]
    wide = [arguments.without(argv, arguments.given(argv, case.rules.scope)) for argv in narrow]
    if all(_has_rows(case, "widen-scope", argv) for argv in wide):
        return case.fine(f"A true zero: {case.shown(wide[0])} has rows.", wide[0])
    if doubted and all(term.value in _vocabulary(case, term) for term in doubted):
        return case.fine("A true zero: each value is in its field's vocabulary.")
    if label := _first(case, _spellings(case, doubted)) or guidance.for_empty(case):
        return label
    case.checks.clear()
    return None


def other_case(case: Case) -> Label | None:
    """With no rule: a value has rows in another letter case."""
    if case.filters or case.output is None or case.output.rows or state.change(case, case.call):
        return None
    for i, value in list(case.values.items())[-3:]:
        for other in _cases(value):
            argv = (*case.argv[:i], case.argv[i].removesuffix(value) + other, *case.argv[i + 1 :])
            witness = Witness(argv=argv, claim="missing")
            if label := proof.proven(case, "c-vocabulary", "It is empty, but", witness, "letter-case"):
                return label
    return None


def _slips(case: Case, doubted: list[Term]) -> Iterator[Slip]:
    for term in doubted:
        yield from (("c-wrong-column", "swap-field", term.swapped(field=each)) for each in term.rule.fields)
    for term in doubted:
        yield from (("c-vocabulary", "letter-case", term.swapped(value=each)) for each in _cases(term.value))
    for rule in case.matching(case.rules.type):
        current = arguments.value_of(case.argv, rule.option)
        for term in doubted if current else ():
            for name in (name for name in rule.values if name != current):
                argv = term.swapped(field=rule.values[name]) if isinstance(rule.values, dict) else case.argv
                yield "c-wrong-type", "swap-type", arguments.with_value(argv, rule.option, name)


def _cases(value: str) -> list[str]:
    forms = dict.fromkeys((value.lower(), value.upper(), value.title(), value.capitalize()))
    return [form for form in forms if form != value]


def _spellings(case: Case, doubted: list[Term]) -> Iterator[Slip]:
    for term in doubted:
        wanted = term.value.casefold()
        stems = {word for word in words(wanted) if len(word) > 2}
        ranked = []
        for value in set(_vocabulary(case, term)):
            ratio = difflib.SequenceMatcher(None, wanted, value.casefold()).ratio()
            if ratio >= 0.75 or stems & words(value):
                ranked.append((-ratio, value))
        for _, value in sorted(ranked)[:3]:
            yield "c-vocabulary", "near-spelling", term.swapped(value=value)


def _vocabulary(case: Case, term: Term) -> tuple[str, ...]:
    """The values of a term's field, by the call that its rule gives."""
    if term.rule.vocabulary is None:
        return ()
    uses = arguments.given(case.argv, case.rules.scope)
    scope = tuple(word for use in uses for word in case.argv[use.start : use.end])
    values = {str(i): word for i, word in enumerate(case.command)} | term.found.groupdict("")
    argv = arguments.filled(term.rule.vocabulary, values | {"field": term.field}, scope)
    made = case.result("vocabulary", argv)
    return case.read(made).values if made else ()


def _first(case: Case, slips: Iterable[Slip]) -> Label | None:
    for name, kind, argv in slips:
        witness = Witness(argv=argv, source="rule", claim="missing")
        if _has_rows(case, kind, argv) and (label := proof.proven(case, name, "It is empty, but", witness)):
            return label
    return None


def _has_rows(case: Case, kind: str, argv: Argv) -> bool:
    """What the empty call printed too, such as a header, is no row."""
    made = None if argv == case.argv else case.result(kind, argv)
    return made is not None and not case.same(made) and case.read(made).rows > 0


def _alone(case: Case, term: Term) -> Argv:
    """The call with no filter but this one."""
    return filters.without(case.argv, (other for other in case.filters if other is not term))
