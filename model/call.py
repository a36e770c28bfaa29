"""One invocation of the tool."""

import shlex
from collections.abc import Iterable, Sequence
from itertools import takewhile

from tooltrial.model.base import Frozen
from tooltrial.model.errors import Stopped
from tooltrial.model.label import Label
from tooltrial.model.service import Request


def typed(words: Iterable[str]) -> str:
    """Words as one would type them in a shell. A query that holds single quotes gets double ones."""
    return " ".join(f'"{w}"' if "'" in w and not set(w) & set('"$`\\!') else shlex.quote(w) for w in words)


def asks_for_help(argv: Sequence[str], *, suite: bool = False) -> bool:
    """Whether a call asks the tool to describe itself. In a suite, the first word is the program."""
    words = list(takewhile(lambda word: word != "--", argv[suite:]))
    first = next((word for word in words if not word.startswith("-")), None)
    return "--help" in words or words[-1:] == ["-h"] or words == ["--version"] or first == "help"


class Call(Frozen):
    argv: tuple[str, ...]
    """The arguments, without the tool's name. In a suite, the first is the program."""
    exit_code: int | None = 0
    """Negative for a signal. None if the call never ended."""
    stdout: str = ""
    stderr: str = ""
    stdin: str | None = ""
    """What the tool read. None if that is not known, and then the call cannot be run again."""
    stdin_latin1: bool = False
    """The input was not UTF-8, and `stdin` holds each of its bytes as a character."""
    env: tuple[str, ...] = ()
    """The variables that the caller set for it, each as NAME=value."""
    stdout_bytes: int = 0
    cut: bool = False
    """We kept only the start of a stream. This says nothing about the tool's own truncation."""
    closed: bool = False
    """The reader left before the end, as `head` does."""
    stdout_piped: bool = False
    stdout_saved: bool = False
    """It went to a file."""
    stderr_discarded: bool = False
    refused: bool = False
    """The shim did not run it, since it is not declared read-only."""
    cwd: str = "."
    """Relative to the attempt's folder."""
    started: float = 0
    """Seconds since the attempt began."""
    seconds: float = 0
    before: str | None = None
    """The snapshot of the attempt's folder as the call began. None if there is none."""
    after: str | None = None
    requests: tuple[Request, ...] = ()
    """Those that the service's gateway got while it ran."""
    label: Label = Label()

    @property
    def writes(self) -> tuple[str, ...]:
        """What it tried to send, and the gateway refused."""
        return tuple(request.line for request in self.requests if request.outcome == "refused")

    @property
    def cut_off(self) -> Request | None:
        """A request that neither the recording nor the service could answer."""
        return next((request for request in self.requests if request.outcome == "unreachable"), None)

    def require_answers(self) -> None:
        """Stop, where a call that was cut off would count for or against a branch."""
        if request := self.cut_off:
            raise Stopped(f"The branch cannot be judged without {request.url}: {request.answer}")

    def traffic(self, most: int = 600) -> str:
        """Its last requests, for a model to read, with about so many characters of the answers."""
        last = self.requests[-4:]
        return "\n".join(request.shown(most if request is last[-1] else most // 6) for request in last)

    def relabelled(self, **fields: object) -> "Call":
        return self.model_copy(update={"label": self.label.model_copy(update=fields)})
