"""Arguments that the tool misread or ignored."""

import re

from tooltrial.evaluator.labels import arguments
from tooltrial.evaluator.labels.arguments import words
from tooltrial.evaluator.labels.case import Case
from tooltrial.model.label import Label
from tooltrial.model.rules import Name

PROPER = r"[A-ZÀ-Þ][\w-]*"
QUALIFIERS = rf"(?:(?: |, | in | \(){PROPER})*"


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
    return None


def _resolved(case: Case, rule: Name, name: str) -> str | None:
    made = case.probe("resolve-name", arguments.filled(rule.resolve, {"value": name}))
    return " ".join(case.read(made).values) if made and made.exit_code == 0 else None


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
    telling = {word for word in only_got - words(" ".join(case.argv)) if word.isalpha()}
    for line in case.said(case.call):
        if telling & words(line):
            return case.guided(line, argv)
    evidence = f"The name resolves to {got[:120]!r}, but the question's {phrase!r} is {meant[:120]!r}."
    return case.label("c-wrong-entity", evidence, arguments.filled(rule.resolve, {"value": phrase}))


def dropped_input(case: Case) -> Label | None:
    for rule in case.matching(case.rules.drop):
        if not arguments.has(case.argv, rule.option) or case.output is None or not case.output.rows:
            continue
        if rule.contrast is None:
            variants = [tuple(word for word in case.argv if word not in rule.option)]
        else:
            bare = arguments.without(case.argv, arguments.given(case.argv, rule.option))
            variants = [bare, arguments.with_value(case.argv, rule.option, rule.contrast)]
        made = (case.probe("drop-argument", argv) for argv in variants)
        if all(each and each.exit_code == 0 and each.stdout == case.call.stdout for each in made):
            plain = case.probe("drop-argument", variants[0])
            for line in case.said(case.call):
                if plain and line not in case.said(plain) and any(name in line for name in rule.option):
                    return case.guided(line)
            return case.label("c-dropped-input", f"{rule.option[0]} changes nothing.", variants[0])
    return None
