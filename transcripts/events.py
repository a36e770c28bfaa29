"""Claude Code and Codex: their streams, and the conversations that they save."""

import json
import re
import shlex
from collections.abc import Iterator
from typing import Any

from tooltrial.agents.claude_events import ClaudeEvents
from tooltrial.agents.codex_events import CodexEvents, mcp_outcome
from tooltrial.agents.events import Event, Events
from tooltrial.model.mcp import mcp_command
from tooltrial.transcripts.steps import ShellStep
from tooltrial.transcripts.wrappers import unwrapped

# What the programs put in the user's mouth: reminders, slash commands, the editor's state.
_INJECTED = re.compile(
    r"(?s)<((?:system|command|local-command|ide|bash)[\w-]*)>.*?</\1>|\[Request interrupted.*"
)
_CONTEXT = ("<environment_context>", "<user_instructions>", "# AGENTS.md instructions")
# What Claude Code says in place of a result, as an error.
_WITHHELD = re.compile(
    r"<tool_use_error>|The user doesn't want to|Claude requested permissions|Permission to use"
    r"|Interrupted by user|\[Request interrupted"
    r"|[^\n]*(?:requires? approval|was blocked|[Hh]ook (?:error|blocked)|blocked by hook)"
)
_OLD_CODEX_KEEPS = (256, 10_240)
"""Lines and bytes. Codex 0.20 cut a longer output with no mark."""


class Conversation(Events):
    """Events that may hold the user's prompt."""

    question: str | None = None

    def commands(self) -> Iterator[ShellStep]:
        return (ShellStep(step.command, step.output, step.exit_code) for step in self.steps.values())


class Claude(Conversation, ClaudeEvents):
    """A saved conversation has the messages of a stream, in another envelope."""

    def __init__(self) -> None:
        super().__init__()
        self._errors: set[str] = set()
        self._gives_codes = False

    def commands(self) -> Iterator[ShellStep]:
        """Early versions mark a failure as an error, with no exit code. Later, such an error is a refusal."""
        gives_codes = self._gives_codes or any(
            step.exit_code for id_, step in self.steps.items() if id_ not in self.mcp_calls
        )
        for id_, step in self.steps.items():
            if id_ in self.mcp_calls and id_ in self._errors and _WITHHELD.match(step.output):
                yield ShellStep(step.command, step.output, withheld=True)
            elif step.exit_code is not None or id_ not in self._errors:
                yield ShellStep(step.command, step.output, step.exit_code)
            elif gives_codes or _WITHHELD.match(step.output):
                yield ShellStep(step.command, step.output, withheld=True)
            else:
                yield ShellStep(step.command, "" if step.output == "Error" else step.output, failed=True)

    def take(self, event: Event) -> None:
        version = re.match(r"(\d+)\.(\d+)", str(event.get("version") or event.get("claude_code_version")))
        self._gives_codes |= bool(version and (int(version[1]), int(version[2])) >= (2, 1))
        match event:
            case {"type": "assistant", "message": dict(message)}:
                super().take(event | {"message": {"id": f"after {self.moves}", **message, "usage": None}})
            case {"type": "user", "message": {"content": content}}:
                super().take(event)
                blocks = content if isinstance(content, list) else []
                self._errors.update(block["tool_use_id"] for block in blocks if block.get("is_error"))
                if not any(map(event.get, ("isMeta", "isCompactSummary", "parent_tool_use_id"))):
                    self.question = self.question or _INJECTED.sub("", text_of(content)).strip() or None
            case {"type": "result"}:
                super().take(event)


class CodexStream(Conversation, CodexEvents):
    def take(self, event: Event) -> None:
        """In September 2025 an item's type had other names."""
        if kind := (event.get("item") or {}).get("item_type"):
            kind = "agent_message" if kind == "assistant_message" else kind
            event = event | {"item": event["item"] | {"type": kind}}
        super().take(event)


class CodexRollout(Conversation):
    """The session file, and the stream of 2025. A command shows as a tool call, as an event, or as both."""

    def commands(self) -> Iterator[ShellStep]:
        lines, size = _OLD_CODEX_KEEPS
        for step in self.steps.values():
            cut = step.output.count("\n") == lines or size - 4 < len(step.output.encode()) <= size
            yield ShellStep(step.command, step.output, step.exit_code, cut=cut)

    def take(self, event: Event) -> None:
        """The first session files have their items bare, with no envelope."""
        match payload := event.get("payload") or event.get("msg") or event:
            case (
                {"item": {"type": "UserMessage", "content": said}}
                | {"type": "user_message", "message": said}
                | {"prompt": said}
            ):
                self.question = self.question or text_of(said)
            case {"type": "message", "role": "user", "content": said} if payload is event:
                if not text_of(said).lstrip().startswith(_CONTEXT):
                    self.question = self.question or text_of(said)
            case {"type": "message", "role": "assistant", "content": said} | {
                "type": "agent_message",
                "message": said,
            }:
                self.said = text_of(said)
            case {
                "type": "function_call",
                "name": "exec_command" | "shell" | "shell_command" | "container.exec",
            }:
                arguments = json.loads(payload["arguments"])
                self.begin(payload["call_id"], script_of(arguments.get("cmd") or arguments["command"]))
            case {"type": "local_shell_call", "action": {"command": command}} | {
                "type": "exec_command_begin",
                "command": command,
            }:
                self.begin(payload["call_id"], script_of(command))
            case {"type": "exec_command_end", "call_id": id} if id in self.steps:
                output = payload.get("aggregated_output") or payload["stdout"] + payload["stderr"]
                self.amend(id, output=output, exit_code=payload["exit_code"])
            case {"type": "item_completed", "item": {"type": "CommandExecution"} as item}:
                self.begin(item["id"], script_of(item["command"]))
                self.amend(item["id"], output=item["aggregated_output"], exit_code=item["exit_code"])
            case {"type": "item_completed", "item": {"type": "McpToolCall"} as item}:
                self._mcp(item["id"], item)
            case {"type": "mcp_tool_call_end", "call_id": id, "invocation": asked, "result": result}:
                error = {"message": result["Err"]} if "Err" in result else None
                self._mcp(id, asked | {"result": result.get("Ok"), "error": error})
            case {"type": "function_call_output", "call_id": id, "output": output} if id in self.steps:
                # One with no wrapper is Codex's own, such as a refusal.
                if self.steps[id].exit_code is None and (ran := unwrapped("", text_of(output))):
                    self.amend(id, output=ran.output, exit_code=ran.exit_code)

    def _mcp(self, id_: str, item: Event) -> None:
        self.begin(id_, mcp_command(item["server"], item["tool"], item.get("arguments")))
        self.finish(id_, *mcp_outcome(item))


def text_of(content: Any) -> str:
    """The text of a message, which is a string or a list of parts."""
    if isinstance(content, list):
        return "\n".join(part["text"] for part in content if part.get("text"))
    return str(content or "")


def script_of(command: str | list[str]) -> str:
    match command:
        case str():
            return command
        case [shell, "-c" | "-lc", str(script)] if shell.endswith("sh"):
            return script
    return shlex.join(command)
