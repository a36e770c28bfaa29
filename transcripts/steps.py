"""A shell command as a transcript shows it, and the parts of one that prints headings between its calls."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from tooltrial.transcripts.shell import Statement, statements


@dataclass(frozen=True)
class ShellStep:
    command: str
    output: str = ""
    exit_code: int | None = None
    failed: bool = False
    """It is known to have failed, though not with which exit code."""
    withheld: bool = False
    """The output is the agent program's own, such as a refusal to run it."""
    wrapped: bool = False
    """The output may stand in a wrapper that we cannot read, and so may hide a failure."""
    cut: bool = False
    size: int = 0
    """Bytes in the whole output, where a preview tells."""


def sections(step: ShellStep) -> list[ShellStep]:
    """A step for each stretch between two `echo`s whose lines the output holds, each in its place.

    `echo Open:; tool a; echo ---; tool b` gives two. A step that cannot be split is given whole.
    """
    parts = statements(step.command)
    if step.withheld or step.cut or not any(part.echoes or part.fallback is not None for part in parts):
        return [step]
    try:
        return list(_split(step, parts))
    except LookupError:
        return [step]


def _split(step: ShellStep, parts: list[Statement]) -> Iterator[ShellStep]:
    rest, waiting = step.output, list[Statement]()
    for at, part in enumerate(parts):
        if not part.echoes:
            waiting.append(part)
            continue
        heading = re.compile(rf"(?m)^{part.echoes}[ \t]*$\n?")
        found = list(heading.finditer(rest))
        if not found and step.exit_code and all(later.after_success for later in parts[at:]):
            waiting += parts[at:]  # the chain stopped before it, at a command that cannot be told
            if sum(not (each.echoes or each.silent) for each in waiting) == 1:
                waiting = [each for each in waiting if not each.echoes]
            break
        if len(found) != sum(later.echoes == part.echoes for later in parts[at:]):
            raise LookupError
        output, rest = rest[: found[0].start()], rest[found[0].end() :]
        code = int(found[0][1]) if heading.groups else 0 if part.after_success else None
        if any(not each.silent for each in waiting):
            yield _section(waiting, ShellStep("", output, code))
        elif output.strip():
            raise LookupError
        waiting = []
    if waiting:
        yield _section(waiting, ShellStep("", rest, step.exit_code, step.failed))
    elif rest.strip():  # stderr came after all of stdout, so it is in no section
        raise LookupError


def _section(parts: list[Statement], seen: ShellStep) -> ShellStep:
    """After `|| true` the exit code is not the call's. What `|| echo` prints shows that it failed."""
    while len(parts) > 1 and parts[-1].silent:
        *parts, last = parts
        seen = seen if last.after_success else replace(seen, exit_code=None, failed=False)
    seen, fallback = replace(seen, command="\n".join(part.source for part in parts)), parts[-1].fallback
    if fallback is None:
        return seen
    if fallback and (said := re.search(rf"(?m)^{fallback}\s*\Z", seen.output)):
        return ShellStep(seen.command, seen.output[: said.start()], failed=True)
    return ShellStep(seen.command, seen.output, 0 if fallback else None)
