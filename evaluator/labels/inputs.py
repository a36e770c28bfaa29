"""Arguments that the tool ignored, or read as something else."""

import difflib
import re
from datetime import date
from itertools import islice
from typing import Any

from tooltrial.evaluator.labels import arguments, contrasts, guesses, limits, manual, state, terms
from tooltrial.evaluator.labels.arguments import NONSENSE, Argv
from tooltrial.evaluator.labels.case import Case
from tooltrial.evaluator.labels.data import SIGILS
from tooltrial.evaluator.labels.terms import Argument, Span, Term
from tooltrial.model.call import Call
from tooltrial.model.label import Label

_SHAPES_THE_RESULT = re.compile(
    r"(?i)\b(filter|only|ignor|without|keep|match|where|search|exclud|select|format|output|sort|order|group|column|field"
    r"|since|until|before|after|from|min|max|year|month|day|date|page|offset|tag|status|type|priorit|due)"
)
_COLUMNS = re.compile(r"field|column|select")
_ORDERS = re.compile(r"(?i)sort|order|revers|asc|desc")


def no_such_command(case: Case) -> Label | None:
    """A word stands in the place of a subcommand, and the tool took it for something else."""
    place = case.manual.stranger
    if place is None or case.output is None or not re.fullmatch(r"[a-z][a-z-]+", word := case.argv[place]):
        return None
    page = case.manual.pages[-1]
    verbs = next((each for each in (manual.READS, manual.WRITES) if re.fullmatch(each, word)), None)
    known = sorted(
        (*page.commands, *page.aliases), key=lambda name: -difflib.SequenceMatcher(None, word, name).ratio()
    )
    near = [name for name in known if verbs and re.fullmatch(verbs, name)] or difflib.get_close_matches(
        word, known, 1, 0.75
    )
    if not (near or verbs):
        return None

    def with_word(other: str) -> Argv:
        return (*case.argv[:place], other, *case.argv[place + 1 :])

    control = case.result("nonsense", with_word(NONSENSE))
    stored = any(
        word in record.text for record in (state.change(case, case.call) or state.StateChange()).added
    )
    if not (case.same(control) or (control and stored)):
        return None
    evidence = f"There is no subcommand {word!r}, and nothing said so"
    for name in near[:1]:
        made = case.result("near-command", with_word(name))
        if made and (state.change(case, made) or not case.same(made)):
            return case.label(
                "c-misread",
                f"{evidence}; {case.shown(made.argv)} works.",
                made.argv,
                facts=(word,),
                exact=False,
            )
    witness: dict[str, Any] = {"differs": "same-output", "exact": False, "facts": (word,)}
    return case.label("c-misread", f"{evidence}: nonsense does the same.", with_word(NONSENSE), **witness)


def foreign_date(case: Case) -> Label | None:
    """A date in another form gives the result of no day that it may mean, or the same in any year."""
    for term in case.terms if case.output else ():
        made = [case.result("iso-date", term.swapped(value=day)) for day in readings(case, term)]
        years = (term.swapped(value=re.sub(r"\d{4}", year, term.value)) for year in ("1970", "2999"))
        others = [call for call in made if call and not case.same(call) and case.read(call).rows]
        meant = [call for call in others if _names_the_month(case, call.argv[term.at.word])]
        if meant and len(made) > 1:
            others = made = list[Any](meant)
        if others and (others == made or all(case.same(case.result("contrast", argv)) for argv in years)):
            for call in others:
                evidence = (
                    f"It did not read {term.value} as a date: {case.shown(call.argv)} gives another result."
                )
                return case.label("c-misread", evidence, call.argv, exact=len(made) == 1, facts=(term.value,))
    return None


def _names_the_month(case: Case, word: str) -> bool:
    day = contrasts.ISO_DATE.search(word)
    return bool(day and re.search(rf"\b{date.fromisoformat(day[0]):%b}", case.question))


def readings(case: Case, term: Term) -> list[str]:
    """The days that a date may mean, unless the data has dates of that form and none of the usual one."""
    if not (days := contrasts.iso_readings(term.value)):
        return []
    values = case.data.values(term.field) or list(case.data.fields)
    alike = any(contrasts.shape(value) == contrasts.shape(term.value) for value in values)
    return [] if alike and not any(map(contrasts.ISO_DATE.match, values)) else days


def dropped_by_rule(case: Case) -> Label | None:
    for rule in case.matching(case.rules.drop):
        if not arguments.has(case.argv, rule.option) or case.output is None or not case.output.rows:
            continue
        if rule.contrast is None:
            variants = [tuple(word for word in case.argv if word not in rule.option)]
        else:
            bare = arguments.without(case.argv, arguments.given(case.argv, rule.option))
            variants = [bare, arguments.with_value(case.argv, rule.option, rule.contrast)]
        if all(case.same(case.result("drop-argument", argv)) for argv in variants):
            return _dropped(case, rule.option[0], variants[0], rule.option, source="rule")
        case.checks.append(f"A `drop` rule: {rule.option[0]} has an effect.")
    return None


def ignored_value(case: Case) -> Label | None:
    """The result is the same without a value, and with values that would surely change it."""
    if case.output is None or not case.output.rows:
        return None
    ruled = {name for rule in case.matching(case.rules.drop) for name in rule.option}
    for term in case.terms:
        name = term.argument.name if term.argument else ""
        if name in ruled or not must_matter(case, term) or (_ORDERS.search(name) and case.output.rows < 3):
            continue
        made = case.probe("drop-argument", term.dropped)
        if not case.same(case.result("drop-argument", term.dropped)):
            if made and made.exit_code == 0 and term.is_plain:
                case.checks.append(f"{spelt(term)} has an effect.")
            continue
        others = contrasts.far(case, term)
        if others and all(case.same(case.result("contrast", term.swapped(value=value))) for value in others):
            return _dropped(case, spelt(term), term.dropped, tuple(filter(None, (name, term.value))))
        if label := _misspelt(case, term):
            return label
        case.checks.append(f"{spelt(term)} changes nothing here, but another value would.")
    return None


def _misspelt(case: Case, term: Term) -> Label | None:
    """A value that does nothing, as an exclusion may, does something as the data spells it."""
    known = case.data.fields.get(term.value, set())
    for guess in islice(guesses.from_data(case, case.data, [term]), 0 if known - set(SIGILS) else 2):
        made = case.result(guess.kind, guess.argv)
        if made and not case.same(made) and case.same(case.result("nonsense", term.swapped(value=NONSENSE))):
            evidence = f"{spelt(term)} changes nothing, but {case.shown(guess.argv)} gives another result."
            return case.label(guess.label, evidence, guess.argv, facts=guess.facts)
    return None


def ignored_switch(case: Case) -> Label | None:
    """A switch that must show in the result does not: one for a format or an order, or an unknown one."""
    if case.output is None or case.output.rows < 1 or not case.manual.pages:
        return None
    for argument in (each for each in case.arguments if _must_show(case, each)):
        argv = terms.edited(case.argv, {argument.words[0]: None})
        nonsense = terms.edited(case.argv, {argument.words[0]: f"--{NONSENSE}"})
        made = case.result("drop-argument", argv)
        if (
            made
            and made.stdout == case.call.stdout
            and (argument.option or case.same(case.result("nonsense", nonsense)))
        ):
            return _dropped(case, argument.name, argv, (argument.name,))
    return None


def _must_show(case: Case, switch: Argument) -> bool:
    assert case.output
    name = switch.option.name if switch.option else switch.name
    if not name or (switch.option and switch.value):
        return False
    if name == "--json":
        return case.output.data is None and not (
            case.output.is_count or case.output.lines[0].startswith(("{", '"'))
        )
    return switch.option is None or (name == "--reverse" and len(set(case.output.lines)) > 2)


def ignored_column(case: Case) -> Label | None:
    """Of a list of fields, one is not known, and gives what nonsense gives: a blank column, or none."""
    for term in (
        term for term in case.terms if term.option and _COLUMNS.search(term.option.name) and case.output
    ):
        for found in list(re.finditer(r"[^,]+", term.value))[: 4 if "," in term.value else 0]:
            start, end = term.at.start + found.start(), term.at.start + found.end()
            made = case.result(
                "nonsense", terms.edited(case.argv, {Span(term.at.word, start, end): NONSENSE})
            )
            if (
                made
                and case.output
                and len(case.output.lines) > 2
                and case.read(made).lines[1:] == case.output.lines[1:]
            ):
                evidence = f"The field {found[0]!r} gives nothing: {case.shown(made.argv)} gives the same."
                return case.label(
                    "c-dropped-input",
                    evidence,
                    made.argv,
                    differs="same-output",
                    exact=False,
                    facts=(found[0],),
                )
    return None


def ignored_statement(case: Case) -> Label | None:
    """Of two statements in one argument, each has a result of its own, and only one is shown."""
    for i, word in enumerate(case.argv if case.output and case.output.rows else ()):
        if found := re.fullmatch(r"([^;'\"]*\w \w[^;]*);\s*(\w[^;]*);?", word, re.S):
            alone = (terms.edited(case.argv, {Span(i, 0, len(word)): part}) for part in found.groups())
            made = [case.result("one-statement", argv) for argv in alone]
            lost = [call for call in made if call and case.read(call).rows and not case.same(call)]
            if lost and any(map(case.same, made)):
                evidence = f"It shows only one result; {case.shown(lost[0].argv)} has one too."
                return case.label("c-dropped-input", evidence, lost[0].argv, exact=False)
    return None


def must_matter(case: Case, term: Term) -> bool:
    """Whether an agent would be misled if the term did nothing. Many an option bears only on some inputs."""
    if term.form == "operand" and term.at.word == 0 and not case.manual.pages:
        return False  # with no help to tell, it may be the subcommand
    if term.form != "option" or term.option is None:
        return True
    repeated = sum(argument.option == term.option for argument in case.arguments) > 1
    shapes = _SHAPES_THE_RESULT.search(f"{term.option.name} {term.option.text[:80]}")
    return bool(repeated or shapes or case.data.values(term.field))


def spelt(term: Term) -> str:
    """A term, as the call gives it."""
    if term.form == "clause" or term.argument is None:
        return f"The condition on `{term.field}`"
    return f"`{' '.join(term.argv[span.word] for span in term.argument.words)}`"


def _dropped(case: Case, what: str, bare: Argv, facts: Argv, **witness: Any) -> Label:
    evidence = f"{what} changes nothing: {case.shown(bare)} gives the same"
    if listing := _listing_that_filters(case, bare):
        evidence += f", but {case.shown(listing.argv)} has {case.read(listing).rows:,} rows."
        return case.label(
            "c-dropped-input", evidence, listing.argv, differs="fewer-rows", facts=facts, **witness
        )
    return case.label(
        "c-dropped-input", f"{evidence}.", bare, differs="same-output", exact=False, facts=facts, **witness
    )


def _listing_that_filters(case: Case, bare: Argv) -> Call | None:
    """For a count: another subcommand that lists the same rows, and does heed the argument."""
    if not (case.output and case.output.is_count and case.manual.places):
        return None
    place = case.manual.places[-1]
    for name in [name for name in case.manual.siblings if re.fullmatch(manual.READS, name)][:2]:
        whole, narrowed = (
            limits.unlimited(case, (*argv[:place], name, *argv[place + 1 :])) for argv in (bare, case.argv)
        )
        if case.rows("other-command", whole) == case.output.rows:
            made = case.result("other-command", narrowed)
            return made if made and case.read(made).rows < case.output.rows else None
    return None
