"""The formats that are one JSON document: ATIF and record-v2. Only the fields that we read are checked."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal

from pydantic import AliasChoices, BaseModel, Field, FiniteFloat

from tooltrial.transcripts.events import script_of, text_of
from tooltrial.transcripts.steps import ShellStep
from tooltrial.transcripts.wrappers import unwrapped

_SHELL = re.compile(r"(?i)bash|shell|terminal|exec|command|^(sh|run)$")
Content = str | list[dict[str, Any]] | None


class _Extra(BaseModel):
    exit_code: int | None = Field(default=None, validation_alias=AliasChoices("exit_code", "returncode"))


class _ToolCall(BaseModel):
    tool_call_id: str
    function_name: str
    arguments: dict[str, Any]
    extra: _Extra | None = None

    @property
    def command(self) -> str | None:
        command = self.arguments.get("command") or self.arguments.get("cmd")
        if not _SHELL.search(self.function_name) or not isinstance(command, str | list):
            return None
        return script_of(command if isinstance(command, str) else [*map(str, command)])


class _StepResult(BaseModel):
    source_call_id: str | None = None
    content: Content = None
    extra: _Extra | None = None


class _Observation(BaseModel):
    results: list[_StepResult]


class _Turn(BaseModel):
    source: Literal["system", "user", "agent"]
    message: Content = None
    tool_calls: list[_ToolCall] | None = None
    observation: _Observation | None = None
    is_copied_context: bool | None = None
    extra: _Extra | None = None

    def commands(self) -> Iterator[ShellStep]:
        calls, results = self.tool_calls or [], self.observation.results if self.observation else []
        typed = [call.arguments for call in calls]
        if not calls:
            with suppress(ValueError, LookupError, TypeError, RecursionError):
                typed = list(json.loads(text_of(self.message))["commands"])
        for each in typed:  # what comes back from keystrokes is a screen, not a command's output
            if isinstance(each, dict) and isinstance(each.get("keystrokes"), str):
                yield ShellStep(command=each["keystrokes"])
        for call in (call for call in calls if call.command):
            ids = (call.tool_call_id, None) if len(calls) == 1 else (call.tool_call_id,)
            own = [result for result in results if result.source_call_id in ids]
            output = "\n".join(text_of(result.content) for result in own)
            extras = [*(result.extra for result in own), call.extra, self.extra if len(calls) == 1 else None]
            codes = [extra.exit_code for extra in extras if own and extra and extra.exit_code is not None]
            step = unwrapped(call.command or "", output) or ShellStep(call.command or "", output)
            code = next(iter(codes), step.exit_code)
            yield replace(step, exit_code=code, wrapped=code is None)


class Trajectory(BaseModel):
    """ATIF. It has no field for an exit code, so one is known only if `extra` or the output has it."""

    steps: list[_Turn]
    subagent_trajectories: list["Trajectory"] | None = None

    def said(self, source: str) -> list[str]:
        return [text for turn in self.steps if turn.source == source and (text := text_of(turn.message))]

    def commands(self) -> Iterator[ShellStep]:
        for turn in self.steps:
            if turn.source == "agent" and not turn.is_copied_context:
                yield from turn.commands()
        for trajectory in self.subagent_trajectories or ():
            yield from trajectory.commands()


class RecordedCall(BaseModel):
    argv: tuple[str, ...]
    exit_code: int | None
    stdout_head: str | None = None
    stderr_head: str | None = None
    duration_s: FiniteFloat | None = None


class _Answer(BaseModel):
    text: str | None = None


class RecordV2(BaseModel):
    """record-v2, in which the paper's evaluator kept an attempt."""

    question: str | None = None
    answer: _Answer | None = None
    calls: list[RecordedCall]
