"""Claude Code's `--output-format stream-json`."""

import re

from tooltrial.agents.bills import usage_of
from tooltrial.agents.events import Event, Events, status_fault
from tooltrial.model.mcp import mcp_command
from tooltrial.model.transcript import Fault, Transcript, Usage

_FAULTS: dict[str | None, Fault] = {"authentication_failed": "auth", "billing_error": "quota"}
_MCP = re.compile(r"mcp__(.+?)__(.+)")
_CAPS = ("max_turns", "budget_exhausted", "prompt_too_long", "blocking_limit")
_MODEL_USAGE = {
    "input_tokens": "inputTokens",
    "cache_read_input_tokens": "cacheReadInputTokens",
    "cache_creation_input_tokens": "cacheCreationInputTokens",
    "output_tokens": "outputTokens",
}


class ClaudeEvents(Events):
    def __init__(self) -> None:
        super().__init__()
        self._replies: dict[str, Usage] = {}
        self._first_step: dict[str, str] = {}  # of each reply
        self.mcp_calls: set[str] = set()
        self._reply = ""
        self._error: str | None = None
        self._allowance_spent = False

    def take(self, event: Event) -> None:
        match event:
            case {"type": "system", "subtype": "init"}:
                self.model = str(event["model"])
            case {"type": "system", "subtype": "api_retry"}:
                self.fault = self._fault(event.get("error"), event.get("error_status"))
                self.detail = f"Still retrying after {event.get('error')} ({event.get('error_status')})."
            case {"type": "rate_limit_event"}:  # a healthy run has these too
                self._allowance_spent = event["rate_limit_info"]["status"] == "rejected"
            case {"type": "assistant", "message": {"model": "<synthetic>"}}:
                self._error = event.get("error")
            case {"type": "assistant", "message": message}:
                self._count(message["id"], message.get("usage") or {})
                for block in message["content"]:
                    self._block(block)
            case {"type": "stream_event", "event": {"type": "message_start", "message": message}}:
                self._count(message["id"], message["usage"])
            case {"type": "stream_event", "event": {"type": "message_delta", "usage": usage}}:
                self._count(self._reply, usage)
            case {"type": "user", "message": {"content": list(blocks)}}:
                for block in blocks:
                    if block["type"] == "tool_result":
                        self._block(block)
            case {"type": "result"}:
                self._result(event)

    def transcript(self) -> Transcript:
        for reply, step in self._first_step.items():
            self.amend(step, tokens=self._replies[reply].total)
        return super().transcript()

    def _count(self, reply: str, figures: Event) -> None:
        """Every block of a reply repeats its usage, and only the last figure of each kind is whole."""
        if reply not in self._replies:
            self.said, self.ending, self.fault, self.detail = "", None, None, ""
        old, new = self._replies.get(reply, Usage()), usage_of(figures)
        self._reply = reply
        self._replies[reply] = Usage(**{name: max(count, getattr(old, name)) for name, count in new})
        self.usage += Usage(**{name: count - getattr(old, name) for name, count in self._replies[reply]})

    def _block(self, block: Event) -> None:
        self.moves += block["type"] in ("tool_use", "tool_result")
        match block:
            case {"type": "text", "text": str(text)}:
                self.said = f"{self.said}\n{text}".strip()
            case {"type": "tool_use", "name": "Bash", "id": id, "input": {"command": str(command)}}:
                self.begin(id, command)
                self._first_step.setdefault(self._reply, id)
            case {"type": "tool_use", "name": str(name), "id": id} if named := _MCP.fullmatch(name):
                self.begin(id, mcp_command(named[1], named[2], block.get("input")))
                self._first_step.setdefault(self._reply, id)
                self.mcp_calls.add(id)
            case {"type": "tool_use", "name": "Skill"}:
                self.skill_loaded = True
            case {"type": "tool_result", "tool_use_id": id} if id in self.steps:
                output = block.get("content") or ""
                if isinstance(output, list):
                    output = "\n".join(part.get("text", "") for part in output)
                code = (1 if id in self.mcp_calls else None) if block.get("is_error") else 0
                if code is None and (failed := re.match(r"Exit code (\d+)\n?", output)):
                    code, output = int(failed[1]), output[failed.end() :]
                self.finish(id, output, code)

    def _result(self, event: Event) -> None:
        """A failed run can have the subtype `success`. Totals are cumulative, so the last result holds."""
        models = list((event.get("modelUsage") or {}).values())
        if "modelUsage" in event:
            hour = Usage(cache_write_hour_tokens=self.usage.cache_write_hour_tokens)  # the totals lack these
            named = ({ours: each.get(theirs) for ours, theirs in _MODEL_USAGE.items()} for each in models)
            self.usage = sum(map(usage_of, named), hour)
        guessed = any(figures.get("costBasis") == "unknown" for figures in models)
        self.cost = None if guessed or "total_cost_usd" not in event else float(event["total_cost_usd"])
        reason = event.get("terminal_reason")
        said = str(event.get("result") or "; ".join(event.get("errors") or ()))
        if reason in _CAPS or event.get("subtype") in ("error_max_turns", "error_max_budget_usd"):
            self.end("capped", said)
        elif event.get("stop_reason") == "refusal":
            self.end("refused", said)
        elif event.get("is_error") and (reason == "api_error" or self._error):
            self.end("crashed", said, self._fault(self._error, event.get("api_error_status")))
        elif event.get("is_error"):
            self.end("crashed", self.detail or said, self.fault)
        else:
            self.said = said
            self.end("finished")
            if denials := event.get("permission_denials"):
                self.end("crashed", f"Claude Code denied its own tool calls, {len(denials)} in all.")

    def _fault(self, error: str | None, status: int | None) -> Fault | None:
        if status is None and error in ("invalid_request", "max_output_tokens"):
            return None
        fault = _FAULTS.get(error) or status_fault(status)
        return "quota" if fault == "rate-limit" and self._allowance_spent else fault
