"""The ways out of a sandbox's network: to one named address, or for a build, to any other machine."""

import ipaddress
import re
import socket
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from urllib.parse import urlsplit

Address = tuple[str, int]
Handler = Callable[[socket.socket], object]
"""Serves one connection, on a thread of its own."""

LOOPBACK = ("localhost", "127.0.0.1", "0.0.0.0")
_PORTS = {"http": 80, "https": 443}
_HOST = r"(\d+\.\d+\.\d+\.\d+|[\w.-]*[A-Za-z][\w.-]*)"


def addresses(hosts: Iterable[str]) -> list[Address]:
    """From HOST:PORT, or from HOST for the web's two ports."""
    parts = (host.lower().partition(":") for host in hosts)
    return [(name, each) for name, _, port in parts for each in ([int(port)] if port else _PORTS.values())]


def mentioned(variables: Mapping[str, str]) -> list[Address]:
    """The addresses in some variables: URLs, HOST:PORT, and pairs such as PGHOST and PGPORT."""
    text = " ".join(variables.values())
    found = re.findall(rf"(?<![\w.-]){_HOST}:(\d+)(?![\w@])", text)
    urls = re.findall(rf"(https?)://(?:[^/@\s]*@)?{_HOST}(?![\w.:@-])", text)
    found += [(host, _PORTS[scheme]) for scheme, host in urls]
    for name, value in variables.items():
        if name.endswith("PORT") and value.isdecimal():
            found.append((variables.get(f"{name[:-4]}HOST", "localhost"), value))
    return [
        (host.lower(), int(port)) for host, port in found if re.fullmatch(_HOST, host) and int(port) < 65536
    ]


def serve(listener: socket.socket, handler: Handler) -> None:
    """Hand each connection to the handler, until `stop`."""

    def handle(client: socket.socket) -> None:
        with client, suppress(OSError, ValueError):
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            handler(client)

    def accept() -> None:
        with listener, suppress(OSError):
            while True:
                threading.Thread(target=handle, args=(listener.accept()[0],), daemon=True).start()

    listener.listen()
    threading.Thread(target=accept, daemon=True).start()


def stop(listener: socket.socket) -> None:
    with suppress(OSError):
        listener.shutdown(socket.SHUT_RDWR)  # this ends the wait on Linux, and closing does on macOS
    listener.close()


def tunnel(address: Address, client: socket.socket, first: bytes = b"") -> None:
    """Join a client to an address."""

    def pour(source: socket.socket, sink: socket.socket) -> None:
        with suppress(OSError):
            while chunk := source.recv(1 << 16):
                sink.sendall(chunk)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_WR)

    with socket.create_connection(address) as server:
        server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        server.sendall(first)
        (sending := threading.Thread(target=pour, args=(client, server), daemon=True)).start()
        pour(server, client)
        sending.join()


def proxied(client: socket.socket) -> tuple[Address, bytes]:
    """Where a client of an HTTP proxy wants to go, and what it has said to that address already."""
    with client.makefile("rb", buffering=0) as stream:
        method, target, version = stream.readline(1 << 16).decode().split()
        headers = b"".join(iter(lambda: stream.readline(1 << 16).lstrip(b"\r\n"), b""))
    url = urlsplit(f"//{target}" if method == "CONNECT" else target)
    address = (url.hostname or "", url.port or 80)
    if method == "CONNECT":
        client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        return address, b""
    line = f"{method} /{''.join(target.split('/', 3)[3:])} {version}\r\nConnection: close\r\n"
    return address, line.encode() + headers + b"\r\n"


def to_other_machines(client: socket.socket) -> None:
    """An HTTP proxy to anywhere but this machine's own addresses."""
    (host, port), first = proxied(client)
    found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    if others := sorted((family, str(at[0])) for family, *_, at in found if not _ours(family, str(at[0]))):
        tunnel((others[0][1], port), client, first)


def _ours(family: socket.AddressFamily, host: str) -> bool:
    """Whether an address is this machine's, or link-local, where a cloud hands out its credentials."""
    address = ipaddress.ip_address(host)
    address = getattr(address, "ipv4_mapped", None) or address
    if address.is_loopback or address.is_unspecified or address.is_link_local:
        return True
    with suppress(OSError), socket.socket(family, socket.SOCK_DGRAM) as trial:
        trial.connect((host, 9))  # sends nothing
        return bool(trial.getsockname()[0] == host)
    return True
