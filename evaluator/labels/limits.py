"""Results that were cut short: by a limit, by a cap on the limit, or by a filter that is on by default."""

import re

from tooltrial.evaluator.labels import arguments, manual, state
from tooltrial.evaluator.labels.arguments import Argv
from tooltrial.evaluator.labels.case import Case
from tooltrial.evaluator.labels.options import Option
from tooltrial.evaluator.labels.output import Output, numbers
from tooltrial.model.call import Call
from tooltrial.model.label import Label
from tooltrial.model.rules import Limit

_EXCERPTS = re.compile(r"head|tail|top|sample|last|latest|recent|next|preview|peek")
"""Subcommands whose very job is to give a few rows."""
_WANTS_THE_DEFAULT = re.compile(
    r"(?i)\b(open|pending|active|current(ly)?|outstanding|remain\w*|left|still|unfinished|running|to do)\b"
)
_PAGING = ("--offset", "--skip", "--page")
_ROUND = 50
"""A cap on a limit is a multiple of this."""


def truncated(case: Case) -> Label | None:
    if case.output is None or not (rows := case.output.rows):
        return None
    ruled = case.matching(case.rules.limit)
    for rule in ruled or _in_the_help(case.manual):
        asked = arguments.value_of(case.argv, rule.option)
        if asked is not None and not asked.isdecimal():
            continue
        limit = rule.default if asked is None else int(asked[:18])
        if asked and limit and rows > limit and (label := _limit_ignored(case, rule, limit)):
            return label
        if asked and (not limit or limit <= rule.preview or limit in numbers(case.question)):
            case.checks.append(f"The limit of {asked} was asked for.")
        elif asked is None and (not limit if ruled else _is_excerpt(case)):
            continue
        elif label := _cut(case, rule, limit, given=asked is not None, source="rule" if ruled else "probe"):
            return label
    return None


def first_page(case: Case) -> Label | None:
    """A full page, where a switch would have fetched the rest."""
    for rule in case.matching(case.rules.paging):
        if case.output is None or arguments.has(case.argv, rule.unless):
            continue
        found = re.search(rule.pattern, " ".join(case.argv)) if rule.pattern else None
        asked = numbers(found[0])[-1:] if found else []
        size, rows = (asked or [rule.default])[0], case.output.rows
        if rows != size or (asked and (size < rule.default or size in numbers(case.question))):
            case.checks.append("It is no full page, or a short one was asked for.")
            continue
        argv = case.extended(case.argv, rule.unless[:1])
        if (full := case.result("all-pages", argv)) is None:
            return case.label("c-truncated", f"It gave {rows:,} rows, exactly one page.", suspected=True)
        if len(full.stdout) > len(case.call.stdout) or case.read(full).rows > rows:
            evidence = f"It gave one page of {rows:,} rows; {case.shown(argv)} gives more."
            return case.label("c-truncated", evidence, argv, differs="more-rows", facts=rule.unless)
        case.checks.append("There is no second page.")
    return None


def _in_the_help(book: manual.Manual) -> list[Limit]:
    found = [option for option in book.options if option.limits and not option.risky]
    return [Limit(option=option.names, default=option.default or None) for option in found[:1]]


def _is_excerpt(case: Case) -> bool:
    return any(map(_EXCERPTS.fullmatch, case.manual.command))


def unlimited(case: Case, argv: Argv) -> Argv:
    """Another call of the tool, with the limit raised if its subcommand has one."""
    other = Case(case.call.model_copy(update={"argv": argv}), None, case.subject)
    for rule in other.matching(case.rules.limit) or _in_the_help(other.manual):
        return other.with_value(rule.option, str(rule.most))
    return argv


def _limit_ignored(case: Case, rule: Limit, limit: int) -> Label | None:
    assert case.output
    bare = arguments.without(case.argv, arguments.given(case.argv, rule.option))
    smallest = case.with_value(rule.option, "2" if limit == 1 else "1")
    listed = not case.output.is_count and case.output.rows > limit + 3
    if (
        listed
        and case.same(case.result("drop-argument", bare))
        and case.same(case.result("contrast", smallest))
    ):
        evidence = f"{rule.option[0]} changes nothing: it gave {case.output.rows:,} rows."
        return case.label(
            "c-dropped-input", evidence, bare, differs="same-output", exact=False, facts=rule.option
        )
    return None


def _cut(case: Case, rule: Limit, limit: int | None, *, given: bool, source: str) -> Label | None:
    """A candidate may have changed the default, so a call that gives no limit is always probed."""
    assert case.output
    rows = case.output.rows
    if given and limit and rows < limit and rows % _ROUND:
        case.checks.append("It gave fewer rows than its limit.")
        return None
    argv = case.with_value(rule.option, str(max(rule.most, 2 * (limit or 0))))
    if (full := case.result("raise-limit", argv)) is None:
        exactly = rows == limit
        return (
            case.label("c-truncated", f"It gave {rows:,} rows, exactly its limit.", suspected=True)
            if exactly
            else None
        )
    if full.cut or _has_more(case.read(full), case.output):
        more = "more" if full.cut else f"{case.read(full).rows:,}"
        evidence = f"It gave {rows:,} rows; {case.shown(argv)} gives {more}."
        return case.label(
            "c-truncated", evidence, argv, differs="more-rows", facts=rule.option, source=source
        )
    if rows % _ROUND == 0 and (label := _capped(case, rule, argv)):
        return label
    case.checks.append("A higher limit gives no more rows.")
    return None


def _has_more(wider: Output, given: Output) -> bool:
    """With a notice among them, as many lines may be fewer rows."""
    swapped_a_notice = wider.rows == given.rows > 2 and len(set(given.lines) - set(wider.lines)) == 1
    return wider.rows > given.rows or (
        swapped_a_notice and _shape(wider.lines[-1]) != _shape(given.lines[-1])
    )


def _shape(line: str) -> str:
    return re.sub(r"[^\W\d]+", "a", re.sub(r"\d+", "0", line.lstrip("| ")))[:2]


def _capped(case: Case, rule: Limit, raised: Argv) -> Label | None:
    """A round number of rows, whatever the limit. The next page or another subcommand may show more."""
    assert case.output
    rows, shown = case.output.rows, case.output.lines
    stops = f"It stops at {rows:,} rows whatever the limit"
    pages = [
        (o.name, "2" if o.name == "--page" else str(rows)) for o in case.manual.options if o.name in _PAGING
    ]
    for page in pages[:1]:
        made = case.result("next-page", case.extended(raised, page))
        if made and set(case.read(made).lines) - set(shown):
            evidence = f"{stops}; {case.shown(made.argv)} gives more."
            return case.label("c-truncated", evidence, made.argv, exact=False, facts=(page[0], str(rows)))
        return None
    place = case.manual.places[-1] if case.manual.places else 0
    for name in [name for name in case.manual.siblings if re.fullmatch(manual.READS, name)][:2]:
        made = case.result("other-command", (*raised[:place], name, *raised[place + 1 :]))
        if made and case.read(made).rows > rows and case.read(made).lines[:rows] == shown:
            evidence = f"{stops}; {case.shown(made.argv)} gives {case.read(made).rows:,}."
            return case.label("c-truncated", evidence, made.argv, differs="more-rows")
    return None


def hidden_rows(case: Case) -> Label | None:
    """A switch that shows hidden rows gives more."""
    if case.output is None or not case.output.rows or _WANTS_THE_DEFAULT.search(case.question):
        return None
    if any(each.option and (each.option.widens or each.option.limits) for each in case.arguments):
        return None
    if isinstance(case.output.data, dict) and case.output.rows == 1 and not case.output.is_count:
        return None  # a lookup, and no listing
    for option in [option for option in case.manual.options if option.widens][:2]:
        made = case.result("widen", case.extended(case.argv, (option.name,)))
        if made and not state.change(case, made) and _adds_rows(case, made) and heeds(case, option, made):
            evidence = (
                f"It gave {case.output.rows:,} rows; {case.shown(made.argv)} gives {case.read(made).rows:,}."
            )
            return case.label("c-truncated", evidence, made.argv, differs="more-rows", facts=option.names)
        if made:
            case.checks.append(f"{option.name} shows no more rows.")
    return None


def heeds(case: Case, switch: Option, made: Call) -> bool:
    """Whether the call's own filters still hold. `--all` may only mean all dates, in place of those given."""
    for term in case.terms:
        narrows = not case.same(case.result("drop-argument", term.dropped))
        if narrows and case.same(case.result("widen", case.extended(term.dropped, (switch.name,))), made):
            return False
    return True


def _adds_rows(case: Case, made: Call) -> bool:
    """More of the same, and not more about the same."""
    assert case.output
    given, wider = case.output, case.read(made)
    if wider.rows <= given.rows or given.is_count or wider.data is not None:
        return wider.rows > given.rows
    shapes = {_shape(line)[:1] for line in given.lines}
    return any(_shape(line)[:1] in shapes for line in set(wider.lines) - set(given.lines))
