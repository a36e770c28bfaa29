"""Values that matched something else than was meant: another entity, or more than one."""

import re
from collections.abc import Sequence

from tooltrial.evaluator.labels import arguments
from tooltrial.evaluator.labels.arguments import words
from tooltrial.evaluator.labels.case import Case
from tooltrial.evaluator.labels.data import mentions
from tooltrial.evaluator.labels.terms import Term
from tooltrial.model.label import Label
from tooltrial.model.rules import Name

PROPER = r"[A-ZÀ-Þ][\w-]*"
QUALIFIERS = rf"(?:(?: |, | in | \(){PROPER})*"
_LOOSE = re.compile(r"(?i)substring|regex|regular expr|pattern|contain|fuzzy|\blike\b|~|%")
_NAMESAKES = 4


def wrong_entity(case: Case) -> Label | None:
    """The question's own name for the thing resolves to something else, which fits the question better."""
    for rule in case.matching(case.rules.name):
        value = arguments.value_of(case.argv, rule.option)
        head = re.match(r"\w+", value or "")
        if not (value and head):
            continue
        phrases = re.findall(rf"(?<!\w)(?i:{head[0]})\w*{QUALIFIERS}", case.question)
        if not phrases or any(words(phrase) == words(value) for phrase in phrases):
            continue
        got = _resolved(case, rule, value)
        meant = {phrase: _resolved(case, rule, phrase) for phrase in phrases}
        if got and got not in meant.values():
            for phrase, other in meant.items():
                if other and (label := _mistaken(case, rule, phrase, got, other)):
                    return label
        case.checks.append(f"A `name` rule: {value!r} resolves to nothing that the question rules out.")
    return None


def _resolved(case: Case, rule: Name, name: str) -> str | None:
    made = case.result("resolve-name", arguments.filled(rule.resolve, {"value": name}))
    return " ".join(case.read(made).values) if made else None


def _mistaken(case: Case, rule: Name, phrase: str, got: str, meant: str) -> Label | None:
    asked = {word for word in words(case.question) if len(word) > 2}
    only_got, only_meant = words(got) - words(meant), words(meant) - words(got)
    if only_got & asked:
        return None
    argv = arguments.with_value(case.argv, rule.option, phrase)
    if not only_meant & asked:
        unqualified = set(re.findall(rf"(?<=\W){PROPER}", case.question)) <= {*phrase.split(), "I"}
        if not (unqualified and case.output and not case.output.rows and case.rows("swap-name", argv)):
            return None
    facts = tuple(sorted(word for word in only_got - words(" ".join(case.argv)) if word.isalpha()))
    evidence = f"The name resolves to {got[:120]!r}, but the question's {phrase!r} is {meant[:120]!r}."
    return case.label("c-wrong-entity", evidence, argv, source="rule", facts=facts)


def one_of_namesakes(case: Case) -> Label | None:
    """A value fits several things in the data, and the tool silently took one of them."""
    if case.output is None or not case.output.rows:
        return None
    for term in (term for term in case.terms if len(term.value) > 2 and not term.ranged):
        names = _namesakes(case, term)
        if not 1 < len(names) <= _NAMESAKES or (
            case.question and not any(_named(case, name) for name in names)
        ):
            continue
        made = {name: case.result("namesake", term.swapped(value=name)) for name in names}
        taken = [name for name in names if case.same(made[name])]
        others = [name for name, call in made.items() if call and name not in taken and case.read(call).rows]
        if len(taken) == 1 and others and not _named(case, taken[0]):
            meant = max(others, key=lambda name: _named(case, name))
            evidence = f"{term.value!r} was taken for {taken[0]!r}, although it fits {meant!r} too."
            facts = tuple(sorted(words(taken[0]) - words(term.value)))
            return case.label("c-wrong-entity", evidence, term.swapped(value=meant), facts=facts)
    return None


def _named(case: Case, name: str) -> bool:
    return mentions(case.question.casefold(), name.casefold())


def _namesakes(case: Case, term: Term) -> list[str]:
    """The values of one field that start with the term's, or hold it as a word."""
    wanted = term.value.casefold()
    fitting = {
        value: fields - {""}
        for value, fields in case.data.fields.items()
        if wanted in (folded := value.casefold()) and (folded.startswith(wanted) or mentions(folded, wanted))
    }
    if any(value.casefold() == wanted and fields for value, fields in fitting.items()):
        return []
    fields = sorted({field for each in fitting.values() for field in each})
    field = next((each for each in fields if each == term.field), fields[0] if fields else None)
    return sorted(value for value, each in fitting.items() if field in each)


def extra_rows(case: Case) -> Label | None:
    """A value that some rows have whole also matched others, which have it only inside a longer word."""
    if case.output is None or case.output.is_count:
        return None
    for term in (term for term in case.terms if len(term.value) > 2 and not _is_loose(case, term)):
        whole = [row for row in case.output.lines if mentions(row.casefold(), term.value.casefold())]
        others = [row for row in case.output.lines if row not in whole]
        for longer in longer_words(case, term, others)[: 1 if whole else 0]:
            made = case.result("longer", term.swapped(value=longer))
            if made and case.read(made).rows and not case.same(made) and _filters(case, term):
                evidence = f"It also gives the rows of {longer!r}, as {case.shown(made.argv)} shows."
                return case.label("c-extra-rows", evidence, made.argv, exact=False, facts=(longer,))
    return None


def _filters(case: Case, term: Term) -> bool:
    """Whether the term picks rows, and not a table or a format that happens to be in them."""
    return term.form != "option" or bool(case.data.values(term.field))


def _is_loose(case: Case, term: Term) -> bool:
    """Whether the call asks for a partial match."""
    return term.ranged or bool(
        _LOOSE.search(
            f"{case.argv[term.at.word]} {term.option.name} {term.option.text}"
            if term.option
            else case.argv[term.at.word]
        )
    )


def longer_words(case: Case, term: Term, texts: Sequence[str]) -> list[str]:
    """Words that hold the term's value, and that the question does not name. A plural is none."""
    inside = re.compile(rf"(?i)[^\W_]*{re.escape(term.value)}[^\W_]*")
    inflected = re.compile(rf"(?i){re.escape(term.value)}\w?(e?s|e?d|ing|er)?")
    found = dict.fromkeys(word for text in texts for word in inside.findall(text))
    return [word for word in found if not inflected.fullmatch(word) and not _named(case, word)]


def longer_values(case: Case, term: Term) -> list[str]:
    """Other values of the term's field that hold its value. A child, as in `work/api`, is no other."""
    if not term.field or _is_loose(case, term):
        return []
    values = case.data.values(term.field)
    child = re.compile(rf"{re.escape(term.value)}[.:/]")
    longer = [each for each in values if term.value in each and each != term.value and not child.match(each)]
    return sorted(longer)[:3] if term.value in values else []
