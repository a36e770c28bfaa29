"""Rules on what a tool says to a wrong call."""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress

from tooltrial.audit.output import first, parsed, prose
from tooltrial.audit.rule import AuditRule, Seen, Sights, judged
from tooltrial.audit.schema import PLACEHOLDER
from tooltrial.audit.subject import BAD_WORD, Argv, AuditedTool
from tooltrial.model.call import Call, asks_for_help

_CRASH = re.compile(
    r"Traceback \(most recent call last\)|^\s+at .+:\d+(:\d+)?\)?$|^panic: |panicked at", re.M
)


def offered(tool: AuditedTool, call: Call) -> Iterator[Argv]:
    """The commands that a call's output gives to copy. A usage line or a pointer to help is none."""
    name = rf"(?<![\w./-])(?:{'|'.join(map(re.escape, tool.names))})"
    text = re.sub(r"(?im)^\W*(?:usage|or):.*", "", prose(call).replace("│", " "))
    for _, quoted, bare in re.findall(rf"(?m)([`'\"]){name} (.+?)\1|{name} (.+?)(?:\.? *$|\. )", text):
        with suppress(ValueError):
            argv = tuple(shlex.split(line := quoted or bare))
            known = set(argv[:3]) & set(tool.root.commands) if tool.root.commands else quoted or "--" in bare
            if known and not (asks_for_help(argv) or PLACEHOLDER.search(line) or BAD_WORD in line):
                yield argv


def _unknown_flag(tool: AuditedTool) -> Sights:
    for call in tool.bad_flags():
        if not call.exit_code:
            yield Seen("fail", call, f"`{shlex.join(call.argv)}` exits 0.")
        elif not tool.call(*call.argv[:-1]).exit_code:
            yield Seen("pass", call, "It is refused.")


def _envelope(tool: AuditedTool) -> Sights:
    for call in tool.mistakes():
        envelope = parsed(call.stdout)
        error = first(envelope, "error")
        if first(envelope, "ok") is not False or not isinstance(error, dict):
            yield Seen("fail", call, 'Stdout is not {"ok": false, "error": {...}}.')
        else:
            missing = [key for key in ("code", "kind", "message") if error.get(key) in (None, "")]
            yield judged(call, f"The error has no `{missing[0]}`." if missing else None, "It does.")


def _crash(tool: AuditedTool) -> Sights:
    for call in tool.mistakes():
        crashed = _CRASH.search(prose(call)) or (call.exit_code or 0) < 0
        yield judged(call, f"`{shlex.join(call.argv)}` crashes." if crashed else None, "There is no trace.")


def _echo(tool: AuditedTool) -> Sights:
    for call in tool.mistakes():
        fault = None if BAD_WORD in prose(call) else f"The error does not name `{BAD_WORD}`."
        yield judged(call, fault, "The error names it.")


def _command(tool: AuditedTool) -> Sights:
    for call in tool.mistakes():
        if argv := next(offered(tool, call), None):
            yield Seen("pass", call, f"It offers `{shlex.join(argv)}`.")
        else:
            yield Seen("fail", call, f"`{shlex.join(call.argv)}` offers no command to copy.")


def _recovery(tool: AuditedTool) -> Sights:
    for call in tool.mistakes():
        for argv in offered(tool, call):
            plain = all(word == "--search" or re.fullmatch(r"\w[\w -]*", word) for word in argv)
            if argv in tool.declared or argv[0] == "schema" and plain and tool.has_catalog:
                retry = tool.call(*argv)
                fault = f"The offered `{shlex.join(argv)}` fails too." if retry.exit_code else None
                yield judged(retry, fault, f"The offered `{shlex.join(argv)}` works.")


_ENVELOPE = "spec, What an AI-native CLI looks like, 3"
_NO_MISTAKE = "No wrong call was refused. Declare a read-only call."
RULES = (
    AuditRule(
        "unknown-flag",
        "A flag that the tool does not know is refused.",
        _ENVELOPE,
        "Exit with an error on an unknown flag.",
        _unknown_flag,
        label="c-dropped-input",
        blind="There is no working call to add a flag to. Declare a read-only call.",
    ),
    AuditRule(
        "error-envelope",
        "An error, a usage error included, is an envelope on stdout with a code, a kind and a message.",
        _ENVELOPE,
        'Catch the parser\'s errors too, and print {"ok": false, "error": {"code", "kind", "message"}}.',
        _envelope,
        label="A",
        blind=_NO_MISTAKE,
    ),
    AuditRule(
        "error-no-crash",
        "A wrong call gets a message, not a stack trace.",
        "paper, 7.3",
        "Catch the error, and say what to change.",
        _crash,
        label="A",
        principle="7.3",
        blind=_NO_MISTAKE,
    ),
    AuditRule(
        "error-echo",
        "An error names the value that was wrong.",
        _ENVELOPE,
        "Quote the offending value in the message.",
        _echo,
        label="A",
        principle="7.3",
        blind=_NO_MISTAKE,
    ),
    AuditRule(
        "error-command",
        "An error gives a command to copy.",
        "paper, 7.3",
        "End the message with a whole command that works, in backticks.",
        _command,
        label="A",
        principle="7.3",
        blind=_NO_MISTAKE,
    ),
    AuditRule(
        "error-recovery",
        "The command that an error gives works.",
        "paper, 7.7",
        "Build the suggestion from the call that failed, and run it in a test.",
        _recovery,
        label="A",
        principle="7.7",
        blind="No error gave a command that is known to be safe to run.",
    ),
)
