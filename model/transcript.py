"""What an agent is given, and what it did."""

from typing import Literal

from tooltrial.model.base import Frozen
from tooltrial.model.mcp import McpServer

Ending = Literal["finished", "deadline", "capped", "refused", "crashed", "provider", "budget"]
Fault = Literal["rate-limit", "server", "quota", "auth"]


class Usage(Frozen):
    input_tokens: int = 0
    """All of them, cached or not."""
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cache_write_hour_tokens: int = 0
    """Those of the writes that are kept for an hour, which costs more."""

    @property
    def total(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(**{name: count + getattr(other, name) for name, count in self})


class Step(Frozen):
    """One shell command of the agent's. It may hold any number of calls."""

    command: str
    output: str = ""
    """What the agent saw."""
    exit_code: int | None = None
    thought: str = ""
    tokens: int = 0
    """Spent on the reply that asked for this command."""
    ended: float = 0
    """Seconds since the attempt began."""


class Task(Frozen):
    """All that an agent is given. It never holds an answer, a branch or a side."""

    prompt: str
    tool: str
    programs: tuple[str, ...] = ()
    """The commands of a suite. `tool` is then only its name."""
    seed: int = 0
    mcp: McpServer | None = None
    """The tool, if it is a server."""
    skill: str | None = None
    skill_folder: str | None = None
    """Where the skill's other files are, if it has any."""
    history: tuple[Step, ...] = ()
    """For a fork: the steps that the agent goes on from."""
    starts: tuple[str, ...] = ()
    """For the simulated agent: plausible first commands."""


class Transcript(Frozen):
    steps: tuple[Step, ...] = ()
    """The agent's own steps, without the task's history."""
    final: str = ""
    """The agent's last message."""
    ending: Ending = "finished"
    fault: Fault | None = None
    """With the ending `provider`: how the model's provider cut the attempt off."""
    detail: str = ""
    """Why it ended, if not by finishing."""
    usage: Usage = Usage()
    cost: float | None = None
    """In USD. None if the price is unknown."""
    model: str | None = None
    skill_loaded: bool | None = None
    """None unless the skill was offered."""
