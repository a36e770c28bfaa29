"""The scripted model: a loopback server that answers real agent programs and DSPy with prepared replies."""

import json
import threading
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Literal, Self

from tooltrial.model.transcript import Fault, Usage

Json = dict[str, Any]
USAGE = Usage(input_tokens=1100, cache_read_tokens=1000, output_tokens=20)

_ERRORS = {  # status, Anthropic's type, OpenAI's code, message
    "rate-limit": (429, "rate_limit_error", "rate_limit_exceeded", "Rate limit reached"),
    "server": (500, "api_error", "server_error", "Internal server error"),
    "quota": (429, "invalid_request_error", "insufficient_quota", "Your credit balance is too low"),
    "auth": (401, "authentication_error", "invalid_api_key", "Invalid API key"),
    "context": (400, "invalid_request_error", "context_length_exceeded", "prompt is too long"),
    "invalid": (400, "invalid_request_error", "invalid_value", "The request is not valid"),
}


@dataclass(frozen=True)
class Request:
    """One request, whichever API it came by."""

    api: str
    """messages, responses or completions."""
    body: Json
    key: str = ""

    @property
    def text(self) -> str:
        """The instructions and the whole conversation."""
        parts = [self.body.get(name) for name in ("system", "instructions", "messages", "input")]
        return "\n".join(_strings(parts))

    @property
    def results(self) -> list[str]:
        """What each tool call so far gave back."""
        found = []
        for item in self.body.get("messages") or self.body.get("input") or ():
            for part in [item, *(item["content"] if _holds(item, "content", list) else ())]:
                if _holds(part, "tool_use_id", str) or _holds(part, "tool_call_id", str):
                    found.append(part.get("content"))
                elif _holds(part, "call_id", str) and "output" in part:
                    found.append(part["output"])
        return ["\n".join(_strings(result)) for result in found]

    @property
    def step(self) -> int:
        """How many tool calls have been answered. A request that is sent again has the same step."""
        return len(self.results)


@dataclass(frozen=True)
class Reply:
    """A text, perhaps with a tool call. Or an error, or no answer at all."""

    text: str = ""
    command: str | None = None
    """Asks for the agent's shell, whatever it calls that tool."""
    tool: str | None = None
    """Asks for another tool, with `arguments`."""
    arguments: Mapping[str, Any] = field(default_factory=dict)
    namespace: str | None = None
    """That of the tool, as Codex gives one to each MCP server."""
    cut: bool = False
    """The reply ran into the limit on output tokens."""
    error: Fault | Literal["context", "invalid"] | None = None
    hang: bool = False
    usage: Usage = USAGE
    stop: str | None = None
    """The reason that Messages or Chat Completions gives for its end, if not the usual one."""
    body: Json | None = None
    """Sent as it is, with the status 200. It is the only way to answer Gemini's `generateContent`."""


Script = Callable[[Request], Reply | str]


class ScriptedModel:
    """Use it in a `with` block, with `url` as a model's `endpoint`. A script's error is raised on exit."""

    def __init__(self, script: Script) -> None:
        self.requests: list[Request] = []
        self.usage = Usage()
        """The sum over all replies so far."""
        self._script = script
        self._failure: Exception | None = None
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.answer = self._answer
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()
        if self._failure:
            raise self._failure

    def _answer(self, request: Request) -> Reply:
        self.requests.append(request)
        try:
            reply = self._script(request)
        except Exception as error:
            self._failure = self._failure or error
            return Reply(error="server")
        reply = Reply(reply) if isinstance(reply, str) else reply
        if reply.hang:
            self._closed.wait()
        elif not reply.error:
            with self._lock:
                self.usage += reply.usage
        return reply


def steps(*replies: Reply | str) -> Script:
    """A script that gives each reply at its step, and the last from then on."""
    return lambda request: replies[min(request.step, len(replies) - 1)]


class _Server(ThreadingHTTPServer):
    request_queue_size = 256
    answer: Callable[[Request], Reply]


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1  # the headers and the body go in one write

    def handle(self) -> None:
        with suppress(ConnectionError):  # the agent was stopped
            super().handle()

    def log_message(self, *_: Any) -> None:
        pass

    def do_POST(self) -> None:
        data = self.rfile.read(int(self.headers.get("content-length", 0)))
        api = self.path.partition("?")[0].rpartition("/")[2].rpartition(":")[2]
        if api not in (*_APIS, "generateContent"):
            return self.send_error(404)
        key = self.headers.get("x-api-key") or self.headers.get("authorization", "").removeprefix("Bearer ")
        request = Request(api, json.loads(data), key)
        reply = self.server.answer(request)
        if reply.hang:
            self.close_connection = True
        elif reply.body is not None:
            self._send(200, json.dumps(reply.body))
        elif reply.error:
            status, kind, code, message = _ERRORS[reply.error]
            if reply.error == "quota":  # each provider has its own way to say so
                status, kind = (400, kind) if api == "messages" else (status, code)
            error = {"type": kind, "code": code, "message": f"{message} (scripted)"}
            self._send(status, json.dumps({"type": "error", "error": error}))
        else:
            whole, events = _APIS[api](request, reply, uuid.uuid4().hex)
            if request.body.get("stream"):
                last = "data: [DONE]\n\n" if api == "completions" else ""
                self._send(200, "".join(map(_event, events)) + last, "text/event-stream")
            else:
                self._send(200, json.dumps(whole))

    def _send(self, status: int, text: str, kind: str = "application/json") -> None:
        data = text.encode()
        self.send_response(status)
        for name, value in {"content-type": kind, "content-length": len(data), "retry-after": 0}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)


def _event(event: Json) -> str:
    return (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"


def _holds(value: Any, key: str, kind: type) -> bool:
    return isinstance(value, dict) and isinstance(value.get(key), kind)


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item)
    elif isinstance(value, dict):
        for key in ("text", "content", "output", "input", "command", "tool_calls", "function", "arguments"):
            yield from _strings(value.get(key))


def _call(request: Request, reply: Reply) -> tuple[str, Json] | None:
    """The tool that a reply asks for, and its arguments."""
    if reply.command is None:
        return (reply.tool, dict(reply.arguments)) if reply.tool else None
    offered = [tool.get("function", tool).get("name") for tool in request.body.get("tools") or ()]
    name = next((name for name in ("bash", "Bash") if name in offered), "exec_command")
    return name, {"cmd" if name == "exec_command" else "command": reply.command, **reply.arguments}


def _messages(request: Request, reply: Reply, id: str) -> tuple[Json, list[Json]]:
    """Anthropic Messages: the whole reply, and the same as events."""
    used, call = reply.usage, _call(request, reply)
    blocks: list[Json] = [{"type": "text", "text": reply.text}] if reply.text else []
    if call:
        blocks.append({"type": "tool_use", "id": f"toolu_{id}", "name": call[0], "input": call[1]})
    stop = {"stop_reason": reply.stop or ("max_tokens" if reply.cut else "tool_use" if call else "end_turn")}
    usage = {
        "input_tokens": used.input_tokens - used.cache_read_tokens - used.cache_write_tokens,
        "cache_read_input_tokens": used.cache_read_tokens,
        "cache_creation_input_tokens": used.cache_write_tokens,
        "cache_creation": {
            "ephemeral_5m_input_tokens": used.cache_write_tokens - used.cache_write_hour_tokens,
            "ephemeral_1h_input_tokens": used.cache_write_hour_tokens,
        },
        "output_tokens": used.output_tokens,
    }
    head = {"id": f"msg_{id}", "type": "message", "role": "assistant", "model": request.body["model"]}
    begun: Json = {**head, "content": [], "stop_reason": None, "usage": {**usage, "output_tokens": 1}}
    events: list[Json] = [{"type": "message_start", "message": begun}]
    for index, block in enumerate(blocks):
        if block["type"] == "text":
            empty, delta = {**block, "text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            empty = {**block, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        events += [
            {"type": "content_block_start", "index": index, "content_block": empty},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    events += [{"type": "message_delta", "delta": stop, "usage": usage}, {"type": "message_stop"}]
    return {**head, **stop, "content": blocks, "usage": usage}, events


def _responses(request: Request, reply: Reply, id: str) -> tuple[Json, list[Json]]:
    """OpenAI Responses."""
    items: list[Json] = []
    if reply.text:
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        items.append({"type": "message", "id": f"msg_{id}", "role": "assistant", "content": content})
    if call := _call(request, reply):
        name, arguments = call[0], json.dumps(call[1])
        if request.body.get("tools"):
            item = {"type": "function_call", "id": f"fc_{id}", "name": name, "arguments": arguments}
            item |= {"namespace": reply.namespace} if reply.namespace else {}
        else:  # Codex's code mode: the model writes JavaScript that calls the tool
            code = f"text(await tools.{name}({arguments}));"
            item = {"type": "custom_tool_call", "id": f"ctc_{id}", "name": "exec", "input": code}
        items.append({**item, "call_id": f"call_{id}"})
    whole = {
        "id": f"resp_{id}",
        "object": "response",
        "model": request.body["model"],
        "status": "incomplete" if reply.cut else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if reply.cut else None,
        "output": items,
        "usage": _openai_usage(reply.usage, "input_tokens", "output_tokens"),
    }
    return whole, [
        {"type": "response.created", "response": {"id": whole["id"]}},
        *({"type": "response.output_item.done", "output_index": n, "item": i} for n, i in enumerate(items)),
        {"type": f"response.{whole['status']}", "response": whole},
    ]


def _completions(request: Request, reply: Reply, id: str) -> tuple[Json, list[Json]]:
    """OpenAI Chat Completions."""
    message: Json = {"role": "assistant", "content": reply.text}
    if call := _call(request, reply):
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        message["tool_calls"] = [{"index": 0, "id": f"call_{id}", "type": "function", "function": function}]
    stop = reply.stop or ("length" if reply.cut else "tool_calls" if call else "stop")
    choice = {"index": 0, "finish_reason": stop}
    usage = _openai_usage(reply.usage, "prompt_tokens", "completion_tokens")
    head = {"id": f"chatcmpl-{id}", "created": 0, "model": request.body["model"], "usage": usage}
    whole = {**head, "object": "chat.completion", "choices": [{**choice, "message": message}]}
    return whole, [{**head, "object": "chat.completion.chunk", "choices": [{**choice, "delta": message}]}]


def _openai_usage(used: Usage, read: str, written: str) -> Json:
    cache = {"cached_tokens": used.cache_read_tokens, "cache_write_tokens": used.cache_write_tokens}
    return {
        read: used.input_tokens,
        f"{read}_details": cache,
        written: used.output_tokens,
        "total_tokens": used.total,
    }


_APIS = {"messages": _messages, "responses": _responses, "completions": _completions}
