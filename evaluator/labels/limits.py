"""Results that a limit or a page cut short."""

import re

from tooltrial.evaluator.labels import arguments, proof, state
from tooltrial.evaluator.labels.case import Case
from tooltrial.evaluator.labels.output import numbers
from tooltrial.model.label import Label, Source, Witness
from tooltrial.model.rules import Limit

_EXCERPTS = re.compile(r"head|tail|top|sample|last|latest|recent|next|preview|peek")
"""Subcommands whose very job is to give a few rows."""


def by_rule(case: Case) -> Label | None:
    for rule in case.matching(case.rules.limit) if case.output and case.output.rows else ():
        if not (rule.default or arguments.has(case.argv, rule.option)):
            continue
        if label := _cut(case, rule, "rule"):
            return label
        if not case.unsettled:
            case.checks.append("A `limit` rule: the limit was asked for, or a higher one gives no more rows.")
    return None


def by_the_help(case: Case) -> Label | None:
    """With no rule: the help lists an option that caps the rows."""
    if case.matching(case.rules.limit) or case.output is None:
        return None
    option = next((option for option in case.manual.options if option.limits), None)
    if option is None or any(map(_EXCERPTS.fullmatch, case.manual.command)) or state.change(case, case.call):
        return None
    return _cut(case, Limit(option=option.names, default=option.default or None), "probe")


def first_page(case: Case) -> Label | None:
    """A full page, where a switch would have fetched the rest."""
    for rule in case.matching(case.rules.paging):
        if case.output is None or arguments.has(case.argv, rule.unless):
            continue
        found = re.search(rule.pattern, " ".join(case.argv)) if rule.pattern else None
        asked = numbers(found[0])[-1:] if found else []
        size, rows = (asked or [rule.default])[0], case.output.rows
        if rows == size and not (asked and (size < rule.default or size in numbers(case.question))):
            witness = Witness(argv=case.extended(case.argv, rule.unless[:1]), source="rule", claim="missing")
            if (full := case.result("all-pages", witness.argv)) is None:
                return case.label("c-truncated", f"It gave {rows:,} rows, exactly one page.", suspected=True)
            # Pages that are printed in turn may read as fewer rows than one.
            claim = "other" if len(full.stdout) > len(case.call.stdout) else "missing"
            why = f"It gave one page of {rows:,} rows;"
            if label := proof.proven(case, "c-truncated", why, witness.model_copy(update={"claim": claim})):
                return label
        case.checks.append("A `paging` rule: there is no second page, or a short one was asked for.")
    return None


def _cut(case: Case, rule: Limit, source: Source) -> Label | None:
    """A candidate may have changed the default, so a call that gives no limit is always probed."""
    assert case.output
    rows, asked = case.output.rows, arguments.value_of(case.argv, rule.option)
    limit = rule.default if asked is None else int(asked[:18]) if asked.isdecimal() else 0
    if asked is not None and (not limit or limit <= rule.preview or limit in numbers(case.question)):
        return None
    argv = case.with_value(rule.option, str(max(rule.most, 2 * (limit or 0))))
    if (full := case.result("raise-limit", argv)) is None:
        why = f"It gave {rows:,} rows, exactly its limit."
        return case.label("c-truncated", why, suspected=True) if rows == limit and source == "rule" else None
    ours, theirs = case.output.lines, case.read(full).lines
    # With a notice in place of the last row, as many lines are fewer rows.
    swapped = len(ours) == len(theirs) > 2 and ours[:-1] == theirs[:-1] and ours[-1][:1] != theirs[-1][:1]
    if not (full.cut or swapped or case.read(full).rows > rows):
        return None
    witness = Witness(argv=argv, source=source, claim="missing")
    return proof.proven(case, "c-truncated", f"It gave {rows:,} rows;", witness)
