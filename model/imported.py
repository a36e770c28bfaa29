"""An agent run that the user already had, with its calls labelled."""

from typing import Literal

from tooltrial.model.base import Frozen
from tooltrial.model.call import Call

Format = Literal["claude", "codex", "atif", "record-v2"]


class Imported(Frozen):
    source: str
    format: Format | None = None
    """None for a file in a folder that could not be read. Its warning says why."""
    question: str | None = None
    """The first prompt. A stream of events holds none."""
    answer: str | None = None
    """The agent's last message."""
    calls: tuple[Call, ...] = ()
    unjudged: tuple[int, ...] = ()
    """Indexes of the calls whose own output is not known. They are `clean` only for want of evidence."""
    warnings: tuple[str, ...] = ()


class SeenCall(Frozen):
    argv: tuple[str, ...]
    label: str
    suspected: bool
    judged: bool
    """False if its own output is not known. It is then `clean` only for want of evidence."""
    checked: bool = False
    """False for a `clean` call that no rule could examine, or that was not judged."""
    evidence: str
    exit_code: int | None


class SeenAttempt(Frozen):
    source: str
    format: Format | None
    question: str | None
    answer: str | None
    calls: tuple[SeenCall, ...]
    warnings: tuple[str, ...]


class Imports(Frozen):
    """What `import` returns."""

    tool: str
    attempts: tuple[SeenAttempt, ...]
    labels: dict[str, int]
    """The judged calls, by label."""
    calls: int = 0
    unjudged: int = 0
    """Calls whose own output the transcripts do not show."""
    unchecked: int = 0
    """Those, and the `clean` calls that no rule could examine."""
    unchecked_share: float = 0
    skipped: tuple[str, ...] = ()
    """Each file in a folder that is no transcript of a format that we read, in a sentence."""
    reason: str | None = None
    """Why no call was found, if none was."""
