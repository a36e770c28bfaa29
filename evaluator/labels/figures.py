"""Checking the figures of a message against a witness."""

import re
from collections.abc import Sequence

from tooltrial.evaluator.labels import output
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


def telling(case: Case, lines: Sequence[str], witness: Call) -> str | None:
    """The line that states how many rows there really are, or how many are missing."""
    stated = [figure for line in lines for figure in figures(line)]
    shown = _shown(case)
    true = _true_figures(shown, case.read(witness), stated) - set(output.numbers(" ".join(case.argv))) - {0}
    if _is_whole(case, witness):
        true -= {1} if shown else set()
        return next((line for line in lines if true & set(figures(line))), None)
    return next((line for line in lines if any(figure > shown for figure in figures(line))), None)


def falsehood(case: Case, lines: Sequence[str], witness: Call) -> str | None:
    """A sentence on a figure that the witness shows to be false, where the true one is not given."""
    result, shown = case.read(witness), _shown(case)
    if not _is_whole(case, witness) or not _countable(result) or telling(case, lines, witness):
        return None
    known = {0, 1, *range(shown - FRAME, shown + 1), *output.numbers(" ".join((*case.argv, *witness.argv)))}
    if not shown:
        if len(case.filters or case.terms) > 1:  # the figure may count one of them alone
            return None
        known |= {
            *output.numbers(witness.stdout[:200]),
            *range(result.rows - FRAME * (not result.is_count), result.rows),
        }
        known |= _in_the_data(case)
    for line in lines:
        for figure in (figure for figure in figures(line) if figure not in known):
            truth = f"{case.shown(witness.argv)} gives {result.rows:,}"
            return f"It states {figure:,} (“{line.strip()[:200]}”), but {truth}."
    return None


def _shown(case: Case) -> int:
    return 0 if case.empty or case.output is None else case.output.rows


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


def _in_the_data(case: Case) -> set[int]:
    """How many records each table has, and how many values each of the call's fields."""
    places = [record.place for record in case.data.records]
    sizes = {
        places.count(place) - own for place in set(places) for own in (0, 1)
    }  # a file's name is a record
    return sizes | {len(case.data.values(term.field)) for term in case.filters or case.terms}
