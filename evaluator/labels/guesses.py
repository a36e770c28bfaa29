"""Calls that, if they have rows, show why the agent's had none."""

import difflib
import re
from collections.abc import Iterator
from dataclasses import dataclass

from tooltrial.evaluator.labels import arguments, output, terms
from tooltrial.evaluator.labels.arguments import NONSENSE, Argv, words
from tooltrial.evaluator.labels.case import Case
from tooltrial.evaluator.labels.data import SIGILS, Data, same_field
from tooltrial.evaluator.labels.limits import heeds
from tooltrial.evaluator.labels.terms import Span, Term

_LOOSENS = re.compile(
    r"(?i)ignor\w*.case|case.insens|regex|fuzzy|substring|partial|recurs|\braw\b|disable|do not|--no-"
)
_SWITCHES = 8


@dataclass(frozen=True)
class Guess:
    label: str
    kind: str
    argv: Argv
    facts: tuple[str, ...] = ()
    control: Argv = ()
    """A call that must stay empty, or else the guess has only turned the filter off."""


def ruled_fields(case: Case, doubted: list[Term]) -> Iterator[Guess]:
    for term in doubted:
        for field in term.rule.fields if term.rule else ():
            yield Guess("c-wrong-column", "swap-field", term.swapped(field=field))


def other_cases(case: Case, doubted: list[Term]) -> Iterator[Guess]:
    for term in doubted:
        for value in (term.value.lower(), term.value.upper(), term.value.title(), term.value.capitalize()):
            yield Guess("c-vocabulary", "letter-case", term.swapped(value=value))


def other_types(case: Case, doubted: list[Term]) -> Iterator[Guess]:
    for rule in case.matching(case.rules.type):
        current = arguments.value_of(case.argv, rule.option)
        for term in doubted if current else ():
            for name in (name for name in rule.values if name != current):
                argv = term.swapped(field=rule.values[name]) if isinstance(rule.values, dict) else case.argv
                yield Guess(
                    "c-wrong-type", "swap-type", arguments.with_value(argv, rule.option, name), (name,)
                )


def ruled_spellings(case: Case, doubted: list[Term]) -> Iterator[Guess]:
    for term in doubted:
        wanted = term.value.casefold()
        stems = {word for word in words(wanted) if len(word) > 2}
        ranked = []
        for value in set(vocabulary(case, term)):
            ratio = difflib.SequenceMatcher(None, wanted, value.casefold()).ratio()
            if ratio >= 0.75 or stems & words(value):
                ranked.append((-ratio, value))
        for _, value in sorted(ranked)[:3]:
            yield Guess("c-vocabulary", "near-spelling", term.swapped(value=value))


def vocabulary(case: Case, term: Term) -> tuple[str, ...]:
    """The values of a term's field, by the call that its rule gives."""
    if term.rule is None or term.rule.vocabulary is None:
        return ()
    scope = [
        w for use in arguments.given(case.argv, case.rules.scope) for w in case.argv[use.start : use.end]
    ]
    values = {str(i): word for i, word in enumerate(case.command)} | dict(term.groups or {})
    argv = arguments.filled(term.rule.vocabulary, values | {"field": term.field}, tuple(scope))
    made = case.result("vocabulary", argv)
    return case.read(made).values if made else ()


def known_values(case: Case, doubted: list[Term]) -> Data:
    """The folder, and what the call prints without the doubted terms."""
    made = case.result("drop-filter", terms.without(case.argv, doubted))
    if made is None or not (result := case.read(made)).rows or result.is_count:
        return case.data
    text = "\n".join(result.lines) if result.data is not None else output.plain(made.stdout)
    return Data({"": text.encode(errors="replace")}, case.data)


def from_data(case: Case, known: Data, doubted: list[Term]) -> Iterator[Guess]:
    """The value as the data spells it, and under the field that the data has it in."""
    for term in doubted:
        alike = _alike(term.value, known)
        places = [(each, where) for each in alike for where in _fields(term, known, each)]
        for value, field in places[:5]:
            if field is None:
                yield Guess("c-vocabulary", "near-spelling", term.swapped(value=value))
            else:
                yield from _moved(case, term, value, field)


def _fields(term: Term, known: Data, value: str) -> list[str | None]:
    """Where to ask for a value: None for the term's own field, and then others that hold it."""
    fields = known.fields[value]
    at_home = (
        term.form == "option"
        or not term.field
        or "" in fields
        or any(same_field(term.field, field) for field in fields)
    )
    others = sorted(field for field in fields if not same_field(term.field, field))
    moves = others if value.casefold() == term.value.casefold() else []
    return [*([None] if value != term.value and (at_home or not known.values(term.field)) else []), *moves]


def _alike(wanted: str, known: Data) -> list[str]:
    """The values that may be what was meant, the likeliest first. A number is like no other."""

    def folded(text: str) -> str:
        return re.sub(r"[\W_]", "", output.without_accents(text).casefold())

    key, parts = folded(wanted), words(wanted)
    matcher, ranked = difflib.SequenceMatcher(None, "", key), []
    for value in known.fields if key else ():
        other = folded(value)
        if other == key:
            ranked.append((0.0 if value == wanted else 0.01, value))
        elif other and not re.search(r"\d", key + other) and len(other) < 3 * len(key) + 20:
            matcher.set_seq1(other)
            short, long = sorted((key, other), key=len)
            inflected = len(short) > 2 and long in (f"{short}s", f"{short}es", f"{short[:-1]}ies")
            part = (
                len(short) > 3
                and known.fields[value] != {""}
                and (long.startswith(short) or words(value) > parts or words(value) < parts)
            )
            if (
                inflected
                or part
                or (len(short) > 4 and matcher.quick_ratio() > 0.8 and matcher.ratio() > 0.8)
            ):
                ranked.append((1.02 - matcher.ratio(), value))
    return [value for _, value in sorted(ranked)[:4]]


def _moved(case: Case, term: Term, value: str, field: str) -> Iterator[Guess]:
    """The value under another field, written as the call's own form allows."""
    if term.form == "option" and field and field in SIGILS:
        yield Guess("c-vocabulary", "near-spelling", term.swapped(value=field + value), (field + value,))
    elif term.form == "option":
        given = {argument.option for argument in case.arguments}
        free = [
            o
            for o in case.manual.options
            if not (o.switch or o.limits or o.risky or o.plumbing or o in given)
        ]
        for option in [o for o in free if not field or same_field(o.name, field)][:2]:
            argv, control = (term.swapped(field=option.name, value=each) for each in (value, NONSENSE))
            yield Guess("c-wrong-column", "swap-field", argv, control=control)
    elif field and term.field_at and field in SIGILS and term.form != "clause":
        mark = Span(term.at.word, term.field_at.start, term.at.start)
        yield Guess(
            "c-wrong-column",
            "swap-field",
            terms.edited(case.argv, {mark: field, term.at: value}),
            (field + value,),
        )
    elif field and field not in SIGILS and term.form in ("pair", "clause") and " " not in field:
        yield Guess("c-wrong-column", "swap-field", term.swapped(field=field, value=value))


def other_forms(case: Case, known: Data, doubted: list[Term]) -> Iterator[Guess]:
    """A pattern that was taken literally, or a number that was compared as text or the reverse."""
    for term in doubted:
        parts = [
            part for part in re.split(r"\s*(?:[|,*%]|\.\*|\sOR\s)\s*|^\^|\$$", term.value) if len(part) > 2
        ]
        for part in [part for part in parts if part != term.value and known.holding(part)][:2]:
            yield Guess("c-misread", "plain-value", term.swapped(value=part))
        unmarked = known.fields.get(term.value, set()) - {"", term.field, *SIGILS}
        if term.form == "tag" and term.field_at and unmarked:
            yield Guess("c-vocabulary", "plain-value", term.swapped(field=""), (term.value,))
        word, (place, start, end) = case.argv[term.at.word], term.at
        if term.form == "clause" and term.value.isdecimal() and term.value in known.fields:
            if word[start - 1] in "'\"":
                yield Guess(
                    "c-misread",
                    "as-number",
                    terms.edited(case.argv, {Span(place, start - 1, end + 1): term.value}),
                )
            else:
                yield Guess(
                    "c-misread",
                    "as-text",
                    term.swapped(value=f"'{term.value}'" if "'" in word else f'"{term.value}"'),
                )


def widening(case: Case) -> Iterator[Guess]:
    """Switches that show hidden rows."""
    for option in [
        option
        for option in case.manual.options
        if option.widens and not arguments.has(case.argv, option.names)
    ][:2]:
        nonsense = [case.extended(term.swapped(value=NONSENSE), (option.name,)) for term in case.terms[:1]]
        argv = case.extended(case.argv, (option.name,))
        made = case.result("widen", argv)
        if made and not case.same(made) and heeds(case, option, made):
            yield Guess("c-truncated", "widen", argv, option.names, next(iter(nonsense), ()))


def switches(case: Case, known: Data, doubted: list[Term]) -> Iterator[Guess]:
    """Where the data has the value as it stands: switches that change how the tool reads or matches it."""
    present = [
        t for t in doubted if any(t.value.casefold() in record.text.casefold() for record in known.records)
    ]
    if not present or not case.subject.on_copy:
        return
    term = present[0]
    free = [
        o
        for o in case.manual.options
        if o.switch and not (o.risky or o.plumbing or arguments.has(case.argv, o.names))
    ]
    named = [option for option in free if term.value.casefold() in words(option.text)]
    for option in list(dict.fromkeys([*named, *(o for o in free if _LOOSENS.search(f"{o.name} {o.text}"))]))[
        :_SWITCHES
    ]:
        argv, control = (
            case.extended(each, (option.name,)) for each in (case.argv, term.swapped(value=NONSENSE))
        )
        yield Guess("c-misread", "switch", argv, option.names, control)
