"""Checking hints. One counts only if it bears on the failure and, where it can be run, works."""

from tooltrial.evaluator.labels import arguments
from tooltrial.evaluator.labels.arguments import Argv, words
from tooltrial.evaluator.labels.case import Case
from tooltrial.evaluator.labels.suggestions import Suggestion, suggestions
from tooltrial.model.label import Label

NONSENSE = "qzxjv"
MOST = 6
"""Suggestions tried for one call."""


def for_error(case: Case) -> Label | None:
    """Class B, if the error names a next step."""
    control = (*case.argv[: len(case.argv) - len(case.command) + 1], f"--{NONSENSE}")
    own = words(" ".join(case.command[1:]))
    untried, broken = [], False
    for each in list(suggestions(case, case.said(case.call)))[:MOST]:
        if not (each.listed or (each.argv and words(each.text) & own)) and _stock(case, each, control):
            continue
        made = case.probe("hint", each.argv) if each.argv else None
        if made and made.exit_code == 0:
            return case.guided(each.line, each.argv or ())
        if made is None or (each.text.startswith("-") and len(each.text.replace("=", " ").split()) == 1):
            untried.append(each)  # a lone option may only lack its value
        else:
            broken = True
    if untried and not broken:
        return case.guided(untried[0].line, suspected=case.unsettled)
    return None


def for_empty(case: Case, spelling: str | None = None) -> Label | None:
    """Class B, if an empty result names a way to rows. `spelling` is the value that probes found."""
    values = {term.value for term in case.terms}
    control = case.terms[0].swapped(value=NONSENSE) if case.terms else None
    for each in list(suggestions(case, case.said(case.call)))[:MOST]:
        if case.subject.run is None:
            return case.guided(each.line, each.argv or (), suspected=True)
        made = case.probe("hint", each.argv) if each.argv else None
        if not (each.argv and made and made.exit_code == 0 and case.read(made).rows):
            continue
        keeps = any(value in word for value in values for word in each.argv)
        looks_up = spelling in case.read(made).values and any(t.field in each.argv for t in case.terms)
        if keeps or looks_up or not _stock(case, each, control or _unrelated(case)):
            return case.guided(each.line, each.argv)
    return None


def _unrelated(case: Case) -> Argv:
    """The call with nonsense for its last value."""
    scope = arguments.given(case.argv, case.rules.scope)
    return (*arguments.without(case.argv, scope)[:-1], NONSENSE)


def _stock(case: Case, suggestion: Suggestion, control: Argv) -> bool:
    """Whether the tool gives the same advice for an unrelated mistake."""
    made = case.probe("control", control)
    return made is not None and any(suggestion.text in line for line in case.said(made))
