"""The title and the text of the pull request that `improve` ends with."""

import os
import re
from collections.abc import Collection, Sequence

from markupsafe import Markup

from tooltrial.model.improved import Improved
from tooltrial.model.trap import Trap
from tooltrial.reports import templating, text

MOST_CHANGES, MOST_LINES = 80, 8
"""GitHub refuses a text of over 65,536 characters."""


def written(result: Improved, tool: str, traps: Sequence[Trap], sealed: Collection[str]) -> tuple[str, str]:
    """Of a result that is ready. Nothing of a sealed question is in it."""
    validation = result.validation
    assert validation and validation.replay
    merged = [each for each in result.candidates if each.id in validation.experiments]
    titles = [*(fix.title for fix in result.fixes), *(each.hypothesis or each.branch for each in merged)]
    count = sum(len(fix.traps) for fix in result.fixes) + len(merged)
    changes = [change for change in validation.replay.distinct if change.question not in sealed]
    return (
        titles[0] if len(titles) == 1 else f"Mend {count} ways in which {tool} misleads",
        templating.render(
            "fixes.md",
            result=result,
            validation=validation,
            traps={trap.id: trap for trap in traps},
            merged=merged,
            changes=changes[:MOST_CHANGES],
            unlisted=len(validation.replay.distinct) - len(changes[:MOST_CHANGES]),
            console=_console,
            apart=apart,
        ),
    )


def apart(was: str, now: str) -> tuple[str, str]:
    """Without most of a long start that they share, since a table's cell shows only the start."""
    start = len(os.path.commonprefix([was, now])) - 40
    return (f"…{was[start:]}", f"…{now[start:]}") if start > 40 else (was, now)


def _console(command: str, printed: str) -> Markup:
    """A call and the start of its output, as a block of code."""
    lines = [line[:200] for line in text.plain(printed).splitlines()]
    rest = [f"[{text.count(len(lines) - MOST_LINES, 'more line')}]"] * (len(lines) > MOST_LINES)
    block = "\n".join([f"$ {text.plain(command)[:500]}", *lines[:MOST_LINES], *rest])
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", block))])
    return Markup(f"{fence}console\n{block}\n{fence}")
