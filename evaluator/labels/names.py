"""A name that the tool resolved to something else than the question meant, by a `name` rule."""

import re

from tooltrial.evaluator.labels import arguments, proof, state
from tooltrial.evaluator.labels.arguments import words
from tooltrial.evaluator.labels.case import Case
from tooltrial.model.label import Claim, Label, Witness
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
        made = case.result("swap-name", argv) if unqualified and case.empty else None
        if not (made and case.read(made).rows):
            return None
    why = f"The name resolves to {got[:120]!r}, but the question's {phrase!r} is {meant[:120]!r}."
    claim: Claim = "state" if state.change(case, case.call) else "other"
    witness = Witness(argv=argv, source="rule", claim=claim)
    # A count may be right by luck, so all that is printed is compared.
    return proof.proven(case, "c-wrong-entity", why, witness, "swap-name", compare=".+")
