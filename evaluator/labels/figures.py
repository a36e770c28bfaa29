"""Checking the figures of a message against a witness."""

import re
from collections.abc import Sequence

from tooltrial.evaluator.labels import data, output
from tooltrial.evaluator.labels.case import FRAME, Case
from tooltrial.evaluator.labels.output import Output
from tooltrial.evaluator.labels.steps import OPTION
from tooltrial.model.call import Call

_FIGURE = re.compile(r"(?<![\w.#>:-])(\d{1,3}(?:,\d{3})+|\d{1,15})(?![\w+%-]|[.:]\d| ?(?:ms|s|[kMG]i?B)\b)")
_GUTTER = re.compile(r"^\s*\d+ [|+-]")


def figures(line: str) -> list[int]:
    """The numbers that a line states. The value of an option is a step, and `100+` is only a bound."""
    line = OPTION.sub(lambda found: found[2] if found[2] and not found[2][0].isdigit() else "", line)
    return [int(figure.replace(",", "")) for figure in _FIGURE.findall(_GUTTER.sub("", line))]


def falsehood(case: Case, lines: Sequence[str], new: Sequence[str], witness: Call) -> str | None:
    """A sentence on a false figure in the `new` lines, unless any of the message's gives the true one."""
    result, shown = case.read(witness), 0 if case.empty or case.output is None else case.output.rows
    stated = [figure for line in lines for figure in figures(line)]
    given = set(output.numbers(" ".join(case.argv)))
    told = (_true_figures(shown, result, stated) - given - {0, int(shown > 0)}).intersection(stated)
    if told or not _is_whole(case, witness) or not _countable(result) or (not shown and case.filters[1:]):
        return None  # of several filters, the figure may count one alone
    known = {0, 1, *range(shown - FRAME, shown + 1), *given, *output.numbers(" ".join(witness.argv))}
    if not shown:
        sizes = (len(data.records(each)) for each in (case.subject.files(case.call.before) or {}).values())
        known |= {
            *output.numbers(witness.stdout[:200]),
            *(size - header for size in sizes for header in (0, 1)),
        }
    in_json = case.read(case.call).data is not None  # whose own fields are data
    for line in (line for line in new if not in_json or line in output.prose(case.call.stderr)):
        for figure in (figure for figure in figures(line) if figure not in known):
            truth = f"{case.shown(witness.argv)} gives {result.rows:,}"
            return f"It states {figure:,} (“{line.strip()[:200]}”), but {truth}."
    return None


def _is_whole(case: Case, witness: Call) -> bool:
    """Whether the witness was itself not cut, by us or by its limit."""
    rows = case.read(witness).rows
    return not witness.cut and (rows < 1000 or str(rows) not in witness.argv)


def _countable(result: Output) -> bool:
    """Whether a result's rows are its items: a count, a JSON list, or lines that are all of one kind."""
    kinds = {re.sub(r"\w+", "a", line.lstrip("| "))[:1] for line in result.lines}
    labelled = sum(bool(re.match(r"[\w ]+: ", line)) for line in result.lines) > len(result.lines) / 2
    return result.is_count or result.data is not None or (len(kinds) == 1 and not labelled)


def _true_figures(shown: int, full: Output, stated: Sequence[int]) -> set[int]:
    """The total and the remainder. A stated figure for the rows shown tells how many lines an item takes."""
    true = {full.rows, abs(full.rows - shown)}
    for frame in range(0 if full.is_count else FRAME + 1):
        if not shown and full.data is None:
            true.add(full.rows - frame)
        for items in (
            items for items in stated if 1 < items <= shown - frame and (shown - frame) % items == 0
        ):
            total, rest = divmod(full.rows - frame, (shown - frame) // items)
            true |= set() if rest else {total, total - items}
    return true
