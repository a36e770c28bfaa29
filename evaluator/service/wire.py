"""HTTP/1.1 and TLS towards the tool, under a certificate authority that lives only in this process."""

import functools
import socket
import ssl
from collections.abc import Callable
from contextlib import ExitStack
from http.client import responses
from pathlib import Path

import certifi
import h11
import trustme

from tooltrial.evaluator.service.asked import Asked
from tooltrial.evaluator.service.recording import Answer
from tooltrial.system.network import Address

LIMIT = 64 << 20
"""Bytes in the body of a request or an answer."""
OF_ONE_HOP = (
    *("host", "connection", "proxy-connection", "proxy-authorization", "keep-alive", "te", "upgrade"),
    *("expect", "content-length", "transfer-encoding", "accept-encoding"),
)
_CONDITIONAL = ("if-none-match", "if-modified-since")
"""Left out, so that what is recorded is the whole answer."""
_AUTHORITY = trustme.CA(organization_name="tooltrial")


@functools.cache
def trusted() -> bytes:
    """Our certificate, and those that the system trusts."""
    system = Path(ssl.get_default_verify_paths().cafile or certifi.where())
    return _AUTHORITY.cert_pem.bytes() + system.read_bytes()


def serve(address: Address, client: socket.socket, first: bytes, answer: Callable[[Asked], Answer]) -> None:
    """Answer one request to this address, whatever host it names. `first` has been read already."""
    host, port = address
    with ExitStack() as stack:
        if secure := not first and client.recv(1, socket.MSG_PEEK) == b"\x16":
            client = stack.enter_context(_context(host).wrap_socket(client, server_side=True))
        origin = f"https://{host}" if secure else f"http://{host}"
        origin += f":{port}" * (port != (443 if secure else 80))
        if not (asked := _read(origin, client, first)):
            return
        given = answer(asked)
        whole = asked.method != "HEAD" and given.status not in (204, 304)
        headers = [
            *given.headers,
            *[("content-length", str(len(given.body)))] * whole,
            ("connection", "close"),
        ]
        lines = [
            f"HTTP/1.1 {given.status} {responses.get(given.status, '')}",
            *map(": ".join, headers),
            "",
            "",
        ]
        client.sendall("\r\n".join(lines).encode("latin-1") + given.body * whole)


def _read(origin: str, client: socket.socket, first: bytes) -> Asked | None:
    parser, head, body = h11.Connection(h11.SERVER), None, bytearray()
    if first:
        parser.receive_data(first)
    while len(body) <= LIMIT:
        try:
            event = parser.next_event()
        except h11.ProtocolError:
            break
        if event is h11.NEED_DATA:
            if parser.they_are_waiting_for_100_continue:
                client.sendall(parser.send(h11.InformationalResponse(status_code=100, headers=[])))
            parser.receive_data(client.recv(1 << 16))
        elif isinstance(event, h11.Request) and event.target.startswith(b"/"):
            head = event
        elif isinstance(event, h11.Data):
            body += event.data
        elif isinstance(event, h11.EndOfMessage) and head:
            path, _, query = head.target.decode().partition("#")[0].partition("?")
            pairs = ((name.decode(), value.decode("latin-1")) for name, value in head.headers)
            headers = tuple(pair for pair in pairs if pair[0] not in (*OF_ONE_HOP, *_CONDITIONAL))
            return Asked(head.method.decode(), origin, path, query, headers, bytes(body))
        else:
            break
    return None


@functools.cache
def _context(host: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    _AUTHORITY.issue_cert(host).configure_cert(context)
    return context
