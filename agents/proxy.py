"""The gateway's loopback port for one conversation. The program gets a stand-in key; we keep the real one.

The agent's commands can reach the port too. So it serves one model, within the conversation's own budget, and
nothing that would have the provider reach the network for them.
"""

import json
import re
import secrets
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import httpx

from tooltrial.agents.bills import Bill
from tooltrial.agents.gateway import Closed, Gateway
from tooltrial.model.config import TokenPrice
from tooltrial.model.transcript import Usage
from tooltrial.system.workspace import Workspace

TIMEOUT = 600
_AT_ONCE = 2
"""A program may send a request again while we still wait for the one that it gave up on."""
_PATHS = re.compile(r"/v1(/(?:messages|responses|responses/compact|chat/completions)(?:\?beta=true)?)")
_HOSTED_TOOLS = re.compile(r"web_|mcp|code_|file_search|image_generation|openrouter:")
_HOSTED_FIELDS = ("mcp_servers", "web_search_options", "plugins", "models", "background")
_OF_ONE_HOP = (
    "host",
    "connection",
    "content-length",
    "transfer-encoding",
    "accept-encoding",
    "content-encoding",
)


@dataclass(frozen=True)
class Provider:
    url: str
    """The API's base address, to which `/messages` or `/responses` is added."""
    key: str
    price: Callable[[str], TokenPrice | None]
    """Of a model, by its name."""
    headers: Mapping[str, str] = field(default_factory=dict)


@contextmanager
def serving(gateway: Gateway, provider: Provider, space: Workspace) -> Iterator[tuple[str, str]]:
    """Gives the address, which ends in /v1, and the key that a program in the workspace should use."""
    with _Server(gateway, provider) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        space.keep_secret([provider.key, server.stand_in])
        space.forward(server.server_port)
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1", server.stand_in
        finally:
            server.shutdown()


class _Server(ThreadingHTTPServer):
    def __init__(self, gateway: Gateway, provider: Provider) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.gateway, self.provider = gateway, provider
        self.stand_in = f"tooltrial-{secrets.token_hex(16)}"
        self.turns = threading.Semaphore(_AT_ONCE)
        self.model: str | None = None
        """That of the first request, which the program makes before any command runs."""


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    disable_nagle_algorithm = True

    def log_message(self, *_: Any) -> None:
        pass

    def do_POST(self) -> None:
        data = self.rfile.read(int(self.headers.get("content-length", 0)))
        if not any(self.server.stand_in in value for value in self.headers.values()):
            return self._refuse(401, "That is not this conversation's key.")
        if not (path := _PATHS.fullmatch(self.path)):
            return self._refuse(404, "Only Messages, Responses and Chat Completions are served.")
        try:
            body = self._checked(json.loads(data))
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            return self._refuse(400, f"The request is refused: {error}.")
        with self.server.turns:
            try:
                request = self.server.gateway.admit()
            except Closed:
                return self._refuse(400, "The conversation may spend no more.")
            self._relay(request, path[1], body)

    def _checked(self, body: dict[str, Any]) -> dict[str, Any]:
        self.server.model = self.server.model or str(body["model"])
        if body["model"] != self.server.model:
            raise ValueError(f"this conversation is with {self.server.model}")
        hosted = (_HOSTED_TOOLS.match(tool.get("type") or "") for tool in body.get("tools") or ())
        if any(hosted) or any(map(body.get, _HOSTED_FIELDS)):
            raise ValueError("it asks for work on the provider's side")
        if body.get("stream") and "completions" in self.path:  # or the stream would not say what it cost
            body["stream_options"] = {"include_usage": True}
        return body

    def _relay(self, request: int, path: str, body: dict[str, Any]) -> None:
        gateway, provider, reply = self.server.gateway, self.server.provider, None
        headers = {
            name: value.replace(self.server.stand_in, provider.key)
            if name.lower() in ("authorization", "x-api-key")
            else value
            for name, value in self.headers.items()
            if name.lower() not in _OF_ONE_HOP
        }
        sent = {"headers": {**headers, **provider.headers}, "content": json.dumps(body), "timeout": TIMEOUT}
        try:
            with httpx.stream("POST", provider.url.rstrip("/") + path, **sent) as reply:  # type: ignore[arg-type]
                self._pass_on(request, reply, Bill(provider.price(body["model"])))
        except httpx.HTTPError as error:
            if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
                gateway.charge(request, Usage(), 0)
            if reply is None:
                self._refuse(502, f"The provider did not answer: {error}")

    def _pass_on(self, request: int, reply: httpx.Response, bill: Bill) -> None:
        """Each part is charged before the program sees it. We read to the end, even if it is gone."""
        gateway, key = self.server.gateway, self.server.provider.key.encode()
        if not reply.is_success:
            gateway.charge(request, Usage(), 0)
        self._head(reply.status_code, {k: v for k, v in reply.headers.items() if k not in _OF_ONE_HOP})
        for part in _lines(reply) if "json" not in reply.headers.get("content-type", "") else [reply.read()]:
            if reply.is_success and bill.read(part):
                gateway.charge(request, bill.usage, bill.cost)
            self._write(part if reply.is_success else part.replace(key, b"***"))
        if reply.is_success and not bill.usage.total:
            gateway.charge(request, bill.usage, bill.cost)

    def _refuse(self, status: int, why: str) -> None:
        self._head(status, {"content-type": "application/json"})
        error = {"type": "api_error" if status >= 500 else "invalid_request_error", "message": why}
        self._write(json.dumps({"type": "error", "error": error}).encode())

    def _head(self, status: int, headers: Mapping[str, str]) -> None:
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, value)
        with suppress(OSError):
            self.end_headers()

    def _write(self, data: bytes) -> None:
        with suppress(OSError):
            self.wfile.write(data)


def _lines(reply: httpx.Response) -> Iterator[bytes]:
    """Unlike `iter_lines`, it leaves a Unicode line separator inside its event."""
    rest = b""
    for data in reply.iter_bytes():
        *lines, rest = (rest + data).split(b"\n")
        yield from (line + b"\n" for line in lines)
    yield rest
