"""A workspace's one way to the service. It keeps the secrets, records reads, and refuses writes."""

import base64
import functools
import json
import os
import re
import socket
import ssl
import time
from collections.abc import Collection, Iterable
from urllib.parse import quote

import httpx

from tooltrial.evaluator.service import recording, wire
from tooltrial.evaluator.service.asked import Asked
from tooltrial.evaluator.service.recording import Answer
from tooltrial.model.base import digest
from tooltrial.model.call import Call
from tooltrial.model.config import Config
from tooltrial.model.errors import TooltrialError
from tooltrial.model.service import Request, Service, placeholder
from tooltrial.system import network
from tooltrial.system.workspace import SHORTEST_SECRET, Workspace

SECONDS = 25
"""For the service's answer. It is less than a call on the bench has, so that the tool is not blamed."""
KEPT = 8000
"""Characters of each body that go on a call."""
_PAGING = re.compile("link$|total|page|cursor|next|range|has-?more")
_TRUST = (
    *("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"),
    *("GIT_SSL_CAINFO", "AWS_CA_BUNDLE"),
)
_REFUSAL = "This write was not sent: only requests that change nothing are allowed here."


class _Unreachable(Exception):
    """The message gives the cause."""


class Gateway:
    def __init__(
        self, config: Config, service: Service, space: Workspace, backend: Collection[network.Address] = ()
    ) -> None:
        """A backend is disposable. It gets writes too and none of the user's secrets, and is not recorded."""
        self._config, self._service, self._space, self._backend = config, service, space, backend
        self._addresses = network.addresses(service.hosts)
        self._secrets = {placeholder(name): os.environ.get(name, "") for name in service.secrets}
        self._seen: list[tuple[float, Request]] = []
        self.connected = self.answered = False
        space.keep_secret(self._secrets.values())
        (certificates := space.root / "certificates.pem").write_bytes(wire.trusted())
        space.env |= dict.fromkeys(_TRUST, str(certificates))
        space.env |= {name: placeholder(name) for name in service.secrets}
        for address in self._addresses:
            space.reach(address, by=functools.partial(self._serve, address))
        if not space.sandbox:
            space.env |= space.proxy(self._proxy)

    def refuse_secrets_in(self, snapshot: bytes) -> None:
        for standing, secret in self._secrets.items():
            if len(secret) >= SHORTEST_SECRET and secret.encode() in snapshot:
                raise TooltrialError(
                    f"A file of tool.fixture or tool.home holds a service's secret. Write {standing} there."
                )

    def behind(self, calls: Iterable[Call]) -> tuple[Call, ...]:
        """The calls, each with the requests that were made while it ran."""

        def during(call: Call) -> tuple[Request, ...]:
            return tuple(request for at, request in self._seen if 0 <= at - call.started <= call.seconds)

        return tuple(call.model_copy(update={"requests": during(call)}) for call in calls)

    def _serve(self, address: network.Address, client: socket.socket, first: bytes = b"") -> None:
        began, self.connected = self._space.elapsed, True
        try:
            wire.serve(address, client, first, functools.partial(self._answer, address))
        except ssl.SSLError as error:
            if "ALERT" in str(error.reason):
                cause = "The tool distrusts the gateway's certificate. Run `tooltrial doctor`."
                failed = Request(method="CONNECT", url=address[0], outcome="unreachable", answer=cause)
                self._seen.append((began, failed))

    def _fetch(self, address: network.Address, asked: Asked) -> Answer:
        """The answer to a read: from the recording, or else from the service."""
        if recorded := recording.find(self._config, key := asked.key(self._service)):
            return recorded
        held = [name for name in self._service.secrets if placeholder(name) in "".join(asked.credentials())]
        if unset := [name for name in held if not self._secrets[placeholder(name)]]:
            raise _Unreachable(f"{unset[0]} is not set")
        by_port = f"{address[0]}:{address[1]}" in self._service.hosts and address[1] != 443
        if held and not (asked.origin.startswith("https") or by_port):
            raise _Unreachable("a secret goes over plain HTTP only to a host that is named with its port")
        answer = self._send(asked.holding(self._secrets))
        headers = dict(answer.headers)
        limited = answer.status == 403 and (
            "retry-after" in headers or headers.get("x-ratelimit-remaining") == "0"
        )
        if limited or answer.status in (429, 502, 503, 504) or (held and answer.status == 401):
            raise _Unreachable(f"the service answered {answer.status}")
        return answer if answer.status >= 500 else recording.keep(self._config, key, asked.url, answer)

    def _proxy(self, client: socket.socket) -> None:
        address, first = network.proxied(client)
        if address in self._addresses:
            self._serve(address, client, first)
        else:
            network.tunnel(address, client, first)

    def _answer(self, address: network.Address, asked: Asked) -> Answer:
        began, outcome = self._space.elapsed, "answered"
        try:
            if address in self._backend:
                answer = self._send(asked)
            elif asked.reads(self._service):
                answer = self._fetch(address, asked)
            else:
                outcome, answer = "refused", _own(403, _REFUSAL)
        except _Unreachable as cause:
            outcome, answer = "unreachable", _own(502, f"This request is not in the recording, and {cause}.")
        sent, body = (self._space.mask(data).decode(errors="replace") for data in (asked.body, answer.body))
        request = Request.model_validate(
            {
                "method": asked.method,
                "url": self._space.mask(asked.url.encode()).decode(),
                "sent": sent if len(sent) <= KEPT else f"{sent[:KEPT]}... {digest(sent)}",
                "outcome": outcome,
                "status": answer.status,
                "headers": [f"{name}: {value}" for name, value in answer.headers if _PAGING.search(name)],
                "answer": body[:KEPT],
            }
        )
        self._seen.append((began, request))
        self.answered = True
        return answer

    def _send(self, asked: Asked) -> Answer:
        """Follows no redirect. What comes back holds placeholders for secrets, and no cookie."""
        headers = [(name.encode(), value.encode("latin-1")) for name, value in asked.headers]
        body, deadline = bytearray(), time.monotonic() + SECONDS
        try:
            with httpx.stream(
                asked.method, asked.url, headers=headers, content=asked.body, timeout=SECONDS
            ) as reply:
                for part in reply.iter_bytes():
                    body += part
                    if len(body) > wire.LIMIT or time.monotonic() > deadline:
                        raise _Unreachable("the answer is too long")
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            why = self._space.mask(str(error).encode()).decode()
            raise _Unreachable(f"{asked.origin} is out of reach ({why})") from None
        dropped = {*wire.OF_ONE_HOP, "content-encoding", "set-cookie"} - {
            "content-length" * (asked.method == "HEAD")
        }
        pairs = ((name.decode().lower(), self._scrubbed(value, asked)) for name, value in reply.headers.raw)
        kept = [(name, value.decode("latin-1")) for name, value in pairs if name not in dropped]
        return Answer(reply.status_code, kept, self._scrubbed(bytes(body), asked))

    def _scrubbed(self, data: bytes, asked: Asked) -> bytes:
        for login in asked.credentials():
            if any(secret and secret in login for secret in self._secrets.values()):
                data = data.replace(base64.b64encode(login.encode()), b"***")
        for standing, secret in self._secrets.items():
            escaped = json.dumps(secret)[1:-1]
            for form in filter(None, (secret, quote(secret, safe=""), escaped, escaped.replace("/", r"\/"))):
                data = data.replace(form.encode(), standing.encode())
        return data


def _own(status: int, message: str) -> Answer:
    return Answer(status, [("content-type", "application/json")], json.dumps({"message": message}).encode())
