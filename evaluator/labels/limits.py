"""Results that a limit cut short."""

import re

from tooltrial.evaluator.labels import arguments
from tooltrial.evaluator.labels.case import Case
from tooltrial.evaluator.labels.output import numbers
from tooltrial.model.call import Call
from tooltrial.model.label import Label
from tooltrial.model.rules import Limit

NOTICE = re.compile(r"truncat|showing|shown|more\b|\d of \d|total|next|omitted|remaining|limit|cut\b", re.I)


def truncated(case: Case) -> Label | None:
    for rule in case.matching(case.rules.limit):
        asked = arguments.value_of(case.argv, rule.option)
        limit = rule.default if asked is None else numbers(asked)[0] if asked.isdecimal() else None
        if not limit or (asked and (limit <= rule.preview or limit in numbers(case.question))):
            continue
        if case.output is None or not (rows := case.output.rows):
            continue
        # A candidate may have changed the default, so a call that gives no limit is always probed.
        if (rows >= limit or asked is None) and (label := _raised(case, rule, limit, rows)):
            return label
    return None


def _raised(case: Case, rule: Limit, limit: int, rows: int) -> Label | None:
    most = max(rule.most, 2 * limit)
    argv = arguments.with_value(case.argv, rule.option, str(most))
    full = case.probe("raise-limit", argv)
    notices = [line for line in case.said(case.call) if _is_notice(line, rule, rows)]
    if full is None or full.exit_code:
        if rows != limit:
            return None
        if case.subject.run is None and notices:
            return case.guided(notices[0], suspected=True)
        return case.label("c-truncated", f"It gave {rows:,} rows, exactly its limit.", suspected=True)
    total = case.read(full).rows
    if total <= rows and not full.cut:
        return None
    for line in notices:
        if _honest(case, line, rows, full, whole=total < most and not full.cut):
            return case.guided(line, argv)
    more = "more" if full.cut else f"{total:,}"
    return case.label("c-truncated", f"It gave {rows:,} rows; {case.shown(argv)} gives {more}.", argv)


def _is_notice(line: str, rule: Limit, rows: int) -> bool:
    """Whether a line speaks of a cut, and advises no limit that would show nothing more."""
    advised = re.findall(rf"(?<![\w-])(?:{'|'.join(map(re.escape, rule.option))})\b[ =]?([\d,]*)", line)
    useless = advised and all(numbers(each) and 0 < numbers(each)[0] <= rows for each in advised)
    return bool(NOTICE.search(line) or advised) and (not useless or max(numbers(line)) > rows)


def _honest(case: Case, line: str, rows: int, full: Call, *, whole: bool) -> bool:
    """Whether a notice gives the true total, or goes away when nothing is cut."""
    if case.read(full).rows in numbers(line) if whole else any(n > rows for n in numbers(line)):
        return not (line in case.said(full) and not whole and "total" not in line.lower())
    return _shape(line) not in map(_shape, case.said(full))


def _shape(line: str) -> str:
    return re.sub(r"[\d,]+", "0", line)
