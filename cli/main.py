"""The entry point: reads the command line forgivingly, and prints one result or one error."""

import difflib
import gc
import json
import os
import shutil
import signal
import sys
import traceback
from collections.abc import Callable, Sequence
from itertools import pairwise
from types import GeneratorType
from typing import Any

import typer

from tooltrial.cli import commands, progress  # noqa: F401  (importing `commands` declares them)
from tooltrial.cli.actions import ACTIONS, CATEGORIES, GROUPS, Action, parser
from tooltrial.model.errors import TooltrialError, UsageError

GUESSED = {
    "--version": "version",
    "-V": "version",
    "-v": "version",
    "arms": "arm",
    "get": "show",
    "list": "status",
    "ls": "status",
    "new": "init",
    "continue": "resume",
}
GUESSED_FLAGS = {
    "-h": "--help",
    "--dryrun": "--dry-run",
    "--max-cost": "--budget",
    "--budget-usd": "--budget",
}


class _Interrupted(TooltrialError):
    kind = "interrupted"
    code = 130


class _Bug(TooltrialError):
    kind = "internal_error"
    code = 70


def main() -> None:
    gc.set_threshold(50_000)  # by default, collecting takes a fifth of the time of our imports
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        code = run(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        code = 128 + signal.SIGPIPE
    gc.freeze()  # nor is there any need to collect at exit
    sys.exit(code)


def run(given: Sequence[str]) -> int:
    argv, format_ = _without_format(given)
    argv, action = _canonical(argv)
    as_text = format_ == "text" or (format_ is None and sys.stdout.isatty())
    text_first = as_text or (format_ is None and action is not None and action.text_first)
    try:
        _call(argv, action, lambda result: _print(result, text_first))
    except TooltrialError as error:
        _print_error(error, as_text)
        return error.code
    return 0


def _call(argv: list[str], action: Action | None, show: Callable[[Any], None]) -> None:
    """Run the command, and turn whatever goes wrong into an error for the user."""
    try:
        command = parser()
        with progress.cleared(), command.make_context("tooltrial", argv) as context:
            result = command.invoke(context)
        # A command that goes on after it has its result, as `ui` does, yields it.
        for each in result if isinstance(result, GeneratorType) else [result]:
            show(each)
            sys.stdout.flush()
    except typer.Exit:  # the help has been printed
        return
    except typer.TyperException as error:
        raise UsageError(_usage(error.format_message(), argv, action)) from None
    except KeyboardInterrupt:
        raise _Interrupted("Interrupted. No finished attempt is lost: `tooltrial resume` goes on.") from None
    except (TooltrialError, BrokenPipeError):
        raise
    except OSError as error:
        raise TooltrialError(f"{error}. Fix that, then run the command again.") from None
    except Exception as error:
        traceback.print_exc()
        raise _Bug(f"A fault in tooltrial or a plug-in: {error!r:.300}. The trace is on stderr.") from None


def _usage(message: str, argv: list[str], action: Action | None) -> str:
    """The parser's complaint, with a command to copy."""
    pairs = [word.split("=", 1) for word in argv if "=" in word] + [*pairwise(argv)]
    for flag, value in pairs:
        if repr(value) not in message:
            message = message.replace(f"Invalid value for '{flag}'", f"Invalid value {value!r} for '{flag}'")
    message = message.replace("Value error, ", "")
    if action is None:
        names = {" ".join(each.words): each for each in ACTIONS}
        typed = " ".join(argv[: 2 if argv[0] in GROUPS else 1])
        action = next((names[name] for name in difflib.get_close_matches(typed, names, 1)), None)
    example = action.examples[0] if action else "tooltrial schema"
    return f"{message if message.endswith(('.', '?')) else message + '.'} For example: `{example}`"


def _without_format(given: Sequence[str]) -> tuple[list[str], str | None]:
    """`--format` may stand anywhere, and holds for usage errors too."""
    argv, format_, rest = [], None, list(given)
    while rest and rest[0] != "--":
        word = rest.pop(0)
        if word in ("--format", "--output-format") and rest[:1] in (["json"], ["text"]):
            format_ = rest.pop(0)
        elif word == "--format=markdown" or (word, *rest[:1]) == ("--format", "markdown"):
            format_, rest = "text", ["--markdown", *rest[word == "--format" :]]
        elif word in ("--json", "--format=json", "--format=text"):
            format_ = word[-4:]
        else:
            argv.append(word)
    return [*argv, *rest], format_


def _canonical(argv: list[str]) -> tuple[list[str], Action | None]:
    """The command line in the form that the help teaches, and its action."""
    if argv[:1] in ([], ["help"]):
        argv = [*argv[1:], "--help"]
    argv = [GUESSED.get(argv[0], argv[0]), *argv[1:]]
    if argv[0] in CATEGORIES and argv[0] not in GROUPS and argv[1:]:  # as `schema` lists it
        argv = argv[1:]
    action = next((each for each in ACTIONS if tuple(argv[: len(each.words)]) == each.words), None)
    aliases = {**GUESSED_FLAGS, **(action.aliases if action else {})}
    end = argv.index("--") if "--" in argv else len(argv)
    words: list[str] = []
    for word in argv[:end]:
        flag, _, value = word.partition("=")
        guessed = flag in aliases or (flag.startswith("--") and value in aliases)
        words += filter(None, (aliases.get(flag, flag), aliases.get(value, value))) if guessed else [word]
    return [*words, *argv[end:]], action


def _print(result: Any, as_text: bool) -> None:
    if not as_text:
        _print_json({"ok": True, "result": result})
    elif isinstance(result, dict) and "text" in result:
        print(result["text"])
    else:
        from rich.console import Console

        from tooltrial.cli.views import view

        console = Console(highlight=False, width=None if sys.stdout.isatty() else 120)
        for part in view(result):
            console.print(part)


def _print_error(error: TooltrialError, as_text: bool) -> None:
    if as_text:
        from tooltrial.cli.text import wrapped

        if error.result:
            _print(error.result, as_text)
        width = shutil.get_terminal_size().columns if sys.stderr.isatty() else sys.maxsize
        print(wrapped(f"Error: {error}", width), file=sys.stderr)
    else:
        fields = {"code": error.code, "kind": error.kind, "message": str(error)}
        _print_json({"ok": False, "error": fields} | ({"result": error.result} if error.result else {}))


def _print_json(envelope: dict[str, Any]) -> None:
    print(json.dumps(envelope, default=lambda value: value.model_dump(mode="json")))
