"""The events of `codex exec --json`, and what its session file adds to them."""

import re
import shlex
from contextlib import suppress

from tooltrial.agents.events import Event, Events, status_fault
from tooltrial.agents.prompt import clip
from tooltrial.model.mcp import mcp_command
from tooltrial.model.transcript import Fault, Transcript

SHOWN = 40_000
"""About how much of a command's output Codex shows its model. The events hold more."""

_CODES: dict[str, Fault] = {
    "rate_limit_exceeded": "rate-limit",
    "usage_limit_exceeded": "quota",
    "unauthorized": "auth",
    "server_overloaded": "server",
    "internal_server_error": "server",
}
# Only the session file has codes. Without it, these match how Codex opens the message of an error event.
_STATUS = re.compile(r"(?:unexpected status|exceeded retry limit, last status:) (\d{3})")
_FAULTS: dict[Fault, str] = {
    "rate-limit": r"rate limit exceeded",
    "quota": r"Quota exceeded|You.ve hit your usage limit",
    "auth": r"Your access token could not be refreshed|Failed to refresh token",
    "server": r"We.re currently experiencing|Connection failed|stream disconnected",
}
_CAPS = ("Codex ran out of room", "budget reached")


class CodexEvents(Events):
    def __init__(self) -> None:
        super().__init__()
        self._coded: Fault | None = None
        self._ran: list[str] = []  # by the latest reply
        self._tokens: list[tuple[str, int]] = []  # of each command that ended

    def take(self, event: Event) -> None:
        match event:
            case {"type": "item.started" | "item.completed", "item": item}:
                self._item(item, done=event["type"] == "item.completed")
            case {"type": "error", "message": str(message)}:  # not final
                self.detail = message
                self.fault = _fault(re.sub(r"^Reconnecting[^(]*\(", "", message))
            case {"type": "turn.failed", "error": {"message": str(message)}}:
                self.end("capped" if message.startswith(_CAPS) else "crashed", message, _fault(message))
            case {"type": "turn.completed"}:
                self.end("finished")
            case {"type": "turn_context", "payload": {"model": str(model)}}:
                self.model = model
            case {"type": "event_msg", "payload": payload}:
                self._saved(payload)

    def transcript(self) -> Transcript:
        if self._coded and self.ending in ("crashed", "provider"):
            self.end("provider", self.detail, self._coded)
        left = dict(self.steps)
        for command, tokens in self._tokens:  # the two sources share no id
            if id := next((id for id, step in left.items() if step.command == command), None):
                self.amend(id, tokens=tokens)
                del left[id]
        return super().transcript()

    def _saved(self, payload: Event) -> None:
        match payload:
            case {"type": "item_completed", "item": {"type": "CommandExecution", "command": [*_, command]}}:
                self._ran.append(command)
            case {"type": "item_completed", "item": {"type": "McpToolCall"} as item}:
                self._ran.append(mcp_command(item["server"], item["tool"], item.get("arguments")))
            case {"type": "token_count", "info": {"last_token_usage": figures}}:
                total = figures["input_tokens"] + figures["output_tokens"]
                self._tokens += [(command, 0 if n else total) for n, command in enumerate(self._ran)]
                self._ran = []
            case {"type": "task_complete", "error": {"codex_error_info": str(code)}}:
                self._coded = _CODES.get(code)
            case {"type": "task_complete", "error": {"codex_error_info": dict(code)}}:
                self._coded = status_fault(list(code.values())[0]["http_status_code"])

    def _item(self, item: Event, done: bool) -> None:
        if item["type"] == "error":  # a warning
            return
        self.fault, self.detail = None, ""
        self.moves += item["type"] not in ("agent_message", "reasoning")
        if item["type"] == "agent_message":
            self.said = str(item["text"])
        elif item["type"] == "command_execution":
            if item["id"] not in self.steps:
                self.begin(item["id"], _unwrapped(item["command"]))
            if done:
                self.finish(item["id"], clip(item["aggregated_output"], SHOWN), item["exit_code"])
        elif item["type"] == "mcp_tool_call":
            if item["id"] not in self.steps:
                self.begin(item["id"], mcp_command(item["server"], item["tool"], item.get("arguments")))
            if done:
                self.finish(item["id"], *mcp_outcome(item))


def mcp_outcome(item: Event) -> tuple[str, int]:
    """The text of an MCP call's result or error, and 1 if it failed."""
    result, error = item.get("result") or {}, item.get("error") or {}
    text = "\n".join(part.get("text", "") for part in result.get("content") or ()) or error.get("message", "")
    return clip(text, SHOWN), int(bool(error or result.get("isError") or item.get("status") == "failed"))


def _unwrapped(command: str) -> str:
    """What the model wrote, without the `bash -c` that Codex put around it."""
    with suppress(ValueError):
        _, flag, script = shlex.split(command)
        if flag in ("-c", "-lc"):
            return script
    return command


def _fault(message: str) -> Fault | None:
    if status := _STATUS.match(message):
        return status_fault(int(status[1]))
    return next((fault for fault, opening in _FAULTS.items() if re.match(opening, message)), None)
