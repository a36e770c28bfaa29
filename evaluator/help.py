"""Asking a tool for its help, in whichever way it gives it."""

import re
from collections.abc import Sequence

from tooltrial.evaluator.bench import Bench
from tooltrial.model.call import Call

_USAGE = re.compile(r"(?i)usage|synopsis")
_REFUSAL = re.compile(r"(?!.*(?i:usage|synopsis)).*--help")
_ENTRY = re.compile(r"(?m)^(\s+|[*-] )\S|^\s*--?\w")


def roots(bench: Bench) -> list[tuple[str, ...]]:
    """The words of each help page that has none above it: one for each program of a suite, or else one."""
    return [(program,) for program in bench.config.tool.programs] or [()]


def help_call(bench: Bench, words: Sequence[str] = (), *, seconds: float = 30) -> Call | None:
    """The call that prints the help of the tool, or of its subcommand `words`. None if none does.

    The page may be on either stream. In a suite the first word is the program, as in any call.
    """
    own = 1 if bench.config.tool.programs else 0
    program, command = tuple(words[:own]), tuple(words[own:])
    complaints = []
    for argv in ((*words, "--help"), (*program, "help", *command), (*words, "-h")):
        call = bench.run(argv, seconds=seconds)
        if call and call.exit_code is None:
            break
        if call and _is_page(call):
            if call.exit_code == 0 and not _REFUSAL.match(call.stderr):
                return call
            complaints.append(call)
    # Some tools end their help with exit 1 or 2. Others answer a wrong call with only the usage line.
    return max(complaints, key=lambda call: len(call.stdout + call.stderr), default=None)


def _is_page(call: Call) -> bool:
    text = call.stdout + call.stderr
    if call.exit_code:
        return call.exit_code not in (126, 127) and bool(_USAGE.search(text))
    return bool(_USAGE.search(text)) or len(_ENTRY.findall(text)) > 1
