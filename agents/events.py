"""Reading an agent program's events, one JSON object a line, into a transcript."""

import json
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, Self

from tooltrial.model.transcript import Ending, Fault, Step, Transcript, Usage

Event = dict[str, Any]


class Events:
    """What the events so far say. A subclass reads one program's kinds of event."""

    def __init__(self) -> None:
        self.steps: dict[str, Step] = {}
        """By the program's own id."""
        self.moves = 0
        """Rises when the agent calls any tool or gets a result, and so means to go on."""
        self.said = ""
        """The agent's words since its last command."""
        self.skill_loaded = False
        """By a tool of the program's own."""
        self.usage = Usage()
        self.cost: float | None = None
        self.model: str | None = None
        self.ending: Ending | None = None
        """None until a final event."""
        self.fault: Fault | None = None
        """Before a final event, the fault that the program is trying to get past."""
        self.detail = ""
        self._now = 0.0
        self._running: str | None = None

    def read(self, lines: Iterable[str]) -> Self:
        for line in lines:
            self.feed(line)
        return self

    def feed(self, line: str, at: float = 0) -> None:
        """Take a line that came `at` seconds into the attempt. A damaged or unknown line is passed over."""
        self.tick(at)
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            self.take(json.loads(line))

    def tick(self, at: float) -> None:
        """A command that gives no result lasts until the next one begins, or to the end."""
        self._now = max(self._now, at)
        if self._running:
            self.amend(self._running, ended=self._now)

    def take(self, event: Event) -> None:
        raise NotImplementedError

    def begin(self, id: str, command: str) -> None:
        self.steps[id] = Step(command=command, thought=self.said, ended=self._now)
        self.said, self._running = "", id

    def finish(self, id: str, output: str, exit_code: int | None) -> None:
        self.amend(id, output=output, exit_code=exit_code, ended=self._now)
        if self._running == id:
            self._running = None

    def amend(self, id: str, **fields: object) -> None:
        self.steps[id] = Step.model_validate({**dict(self.steps[id]), **fields})

    def end(self, ending: Ending, detail: str = "", fault: Fault | None = None) -> None:
        self.ending, self.detail, self.fault = "provider" if fault else ending, detail, fault

    def transcript(self) -> Transcript:
        return Transcript(
            steps=tuple(self.steps.values()),
            final=self.said,
            ending=self.ending or ("provider" if self.fault else "crashed"),
            fault=self.fault,
            detail=self.detail or ("" if self.ending else "The events stop before a final one."),
            usage=self.usage,
            cost=self.cost,
            model=self.model,
        )


def status_fault(status: int | None) -> Fault | None:
    """The fault that an HTTP status means. With no status, the provider was not reached."""
    if status is None or status == 408 or status >= 500:
        return "server"
    faults: dict[int, Fault] = {401: "auth", 402: "quota", 403: "auth", 429: "rate-limit"}
    return faults.get(status)
