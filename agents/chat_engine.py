"""DSPy's engine for a server of chat completions, which also hands back what a model signed.

Gemini 3 refuses a tool call that comes back without its thought signature. OpenRouter puts that in a
message's `reasoning_details`, and Google's own compatible server in each call's `extra_content`. DSPy
drops both. It also has no way to ask OpenRouter to cache Claude's prompt.
"""

# mypy: disable-error-code="import-untyped"

import json
from dataclasses import replace

from dspy import lm15
from dspy.clients.engines import LM15Engine

_OURS = "tooltrial"


class ChatEngine(LM15Engine):  # type: ignore[misc]
    def complete(self, request: lm15.Request) -> lm15.Response:
        reply = self._send(request)
        match reply.provider_data:
            case {"choices": [{"message": dict(message)}]}:
                calls = message.get("tool_calls") or ()
                fields = {"tool_calls": calls} if any("extra_content" in call for call in calls) else {}
                if details := message.get("reasoning_details"):
                    fields["reasoning_details"] = details
                if fields:
                    state = lm15.ContinuationState(provider=_OURS, kind="fields", data=fields)
                    return replace(reply, message=replace(reply.message, continuation=(state,)))
        return reply

    def _send(self, request: lm15.Request) -> lm15.Response:
        said = [message for message in request.messages if message.role == "assistant"]
        kept: list[dict[str, object]] = [
            next((s.data for s in each.continuation if s.provider == _OURS), {}) for each in said
        ]
        route = self.resolve(request.model)
        cached = (
            bool(request.tools) and route.provider == "openrouter" and route.model.startswith("anthropic/")
        )
        if not (cached or any(kept)):
            return super().complete(request)
        provider = self.router.lm(f"{route.provider}:{route.model}")
        request = replace(request, model=route.model)
        rows = json.loads(provider.build_request(request, False).body)["messages"]
        for row, fields in zip((row for row in rows if row["role"] == "assistant"), kept, strict=True):
            row.update(fields)
        if cached:  # all up to the mark is kept, and the next request reads it from there
            mark = {"type": "text", "text": rows[-1]["content"], "cache_control": {"type": "ephemeral"}}
            rows[-1]["content"] = [mark]
        return provider.complete(
            replace(request, config=replace(request.config, extensions={"messages": rows}))
        )
