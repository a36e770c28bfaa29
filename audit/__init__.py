"""Holding any CLI to the AI-native CLI spec and the paper's principles, with no model."""

import os
import shlex
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tooltrial.audit import errors, helps, results, schema, skill
from tooltrial.audit.subject import Argv, AuditedTool, Runner
from tooltrial.model.audit import Check
from tooltrial.model.call import Call
from tooltrial.model.errors import TooltrialError, UsageError
from tooltrial.system import processes

__all__ = ["audit", "audit_with"]

RULES = (*helps.RULES, *schema.RULES, *skill.RULES, *errors.RULES, *results.RULES)
SECONDS = 30.0


def audit(command: Sequence[str], read_only: Sequence[str] = ()) -> tuple[Check, ...]:
    """Audit the program that `command` starts.

    `read_only` holds the arguments of calls that are safe to make, each as a shell would take them. They
    run in the current folder, and all other calls in a scratch folder.
    """
    start, declared = _from_anywhere(command), _split(read_only)

    def run(argv: Sequence[str]) -> Call:
        with tempfile.TemporaryDirectory(prefix="tooltrial-audit-", ignore_cleanup_errors=True) as scratch:
            here = any(tuple(argv[: len(each)]) == each for each in declared)
            try:
                done = processes.run(
                    [*start, *argv],
                    seconds=SECONDS,
                    cwd=None if here else Path(scratch),
                    env=os.environ | {"COLUMNS": "200"},
                )
            except OSError as error:
                raise TooltrialError(
                    f"{command[0]} cannot be started: {error.strerror}. If it is a script, name its "
                    f"interpreter, as in `tooltrial audit -- sh {shlex.quote(command[0])}`."
                ) from None
        code = None if done.timed_out else done.exit_code
        return Call(argv=tuple(argv), exit_code=code, stdout=done.stdout, stderr=done.stderr)

    return audit_with(command, run, read_only)


def audit_with(command: Sequence[str], run: Runner, read_only: Sequence[str] = ()) -> tuple[Check, ...]:
    """Audit whatever `run` calls. It gets the arguments, and returns None for a call that it will not make.

    `command` only names the tool.
    """
    subject = AuditedTool(tuple(command), run, _split(read_only))
    return tuple(rule.check(subject) for rule in RULES)


def _from_anywhere(command: Sequence[str]) -> list[str]:
    """The command with absolute paths to its program and its script."""
    if not command:
        raise UsageError("There is no command to audit. Put it last, as in `tooltrial audit -- git`.")
    if not (program := shutil.which(command[0])):
        raise TooltrialError(
            f"{command[0]!r} is not on PATH and is not an executable file. "
            "Give its path, as in `tooltrial audit -- ./bin/tool`."
        )
    rest = [
        os.path.abspath(word) if os.path.isfile(word) or "/" in word and os.path.isdir(word) else word
        for word in command[1:]
    ]
    return [os.path.abspath(program), *rest]


def _split(read_only: Sequence[str]) -> tuple[Argv, ...]:
    calls = []
    for text in read_only:
        try:
            calls.append(tuple(shlex.split(text)))
        except ValueError as error:
            raise UsageError(f"The read-only call {text!r} is cut short: {error}. Fix its quotes.") from None
        if not calls[-1]:
            raise UsageError("A read-only call is empty. Give its arguments, as in 'list --limit 2'.")
    return tuple(calls)
