"""What a client asked: whether it only reads, what makes it the same request, and where its secrets go."""

import base64
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from urllib.parse import parse_qsl, quote, unquote

import graphql

from tooltrial.model.base import digest
from tooltrial.model.service import Service

_CREDENTIAL = re.compile(r"(?i)auth|token|key|secret|password|cookie")
"""In the name of a header or parameter. Elsewhere the service might echo a secret in a form that we miss."""
_VOLATILE = re.compile(
    r"(?i)user-agent|date|cache-control|pragma|.*(request-?id|trace|correlation|idempot).*"
)
_OVERRIDE = re.compile(r"(?i)x-(http-)?method(-override)?|_method")
_GRAPHQL = re.compile(r"(/api)?(/v\d+)?/graphql/?")


@dataclass(frozen=True)
class Asked:
    method: str
    origin: str
    path: str
    query: str
    headers: tuple[tuple[str, str], ...]
    body: bytes

    @property
    def url(self) -> str:
        return f"{self.origin}{self.path}{'?' * bool(self.query)}{self.query}"

    @property
    def parameters(self) -> list[tuple[str, str]]:
        return parse_qsl(self.query, keep_blank_values=True)

    def reads(self, service: Service) -> bool:
        """What cannot be told is a write."""
        path = unquote(self.path)
        if any(_OVERRIDE.fullmatch(name) for name, _ in (*self.headers, *self.parameters)):
            return False
        if self.method in ("GET", "HEAD"):
            queries = [
                value for name, value in self.parameters if name == "query" and "graphql" in path.lower()
            ]
            return all(map(_only_queries, queries)) and not (self.body and "graphql" in path.lower())
        named = not re.search(r"\.\.|[;%\\?#]", path) and any(
            map(PurePosixPath(path).match, service.read_paths)
        )
        if self.method != "POST" or not (named or _GRAPHQL.fullmatch(path)):
            return False
        if "graphql" in path.lower():
            return self._is_query()
        return not re.search(rb"\b_method\b|\bmutation\b[^\"]*\{", self.body)

    def key(self, service: Service) -> str:
        ignored = set(map(str.lower, service.ignore))
        headers = [pair for pair in self.headers if not _VOLATILE.fullmatch(pair[0])]
        parts = (
            sorted((pair for pair in pairs if pair[0].lower() not in ignored), key=lambda pair: pair[0])
            for pairs in (self.parameters, headers)
        )
        return digest(self.method, self.origin, self.path, *parts, self.body.hex())

    def credentials(self) -> Iterator[str]:
        for name, value in (*self.headers, *self.parameters):
            if _CREDENTIAL.search(name):
                yield _basic(value) or value

    def holding(self, secrets: Mapping[str, str]) -> "Asked":
        """With each placeholder among its credentials replaced by that secret."""

        def swapped(name: str, value: str, in_url: bool = False) -> str:
            if not _CREDENTIAL.search(name):
                return value
            if login := _basic(value):
                return f"Basic {base64.b64encode(swapped(name, login).encode()).decode()}"
            for standing, secret in secrets.items():
                value = value.replace(standing, quote(secret, safe="") if in_url else secret)
            return value

        pairs = (part.partition("=") for part in self.query.split("&"))
        query = "&".join(name + equals + swapped(name, value, in_url=True) for name, equals, value in pairs)
        return replace(self, query=query, headers=tuple((n, swapped(n, value)) for n, value in self.headers))

    def _is_query(self) -> bool:
        """Nothing but a query, lest the service find a mutation where we do not look."""
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            fields = json.loads(self.body, object_pairs_hook=list)
            names = sorted(name for name, _ in fields)
            plain = names == sorted({"query", "variables", "operationName"}.intersection(names))
            as_json = all("json" in value for name, value in self.headers if name == "content-type")
            return plain and as_json and not self.query and _only_queries(dict(fields)["query"])
        return False


def _only_queries(text: str) -> bool:
    with suppress(graphql.GraphQLError, RecursionError):
        kinds = {getattr(each, "operation", None) for each in graphql.parse(text).definitions}
        return kinds - {None} == {graphql.OperationType.QUERY}
    return False


def _basic(value: str) -> str | None:
    """USER:PASSWORD, from the value of a header that holds them."""
    with suppress(ValueError):
        return base64.b64decode(value[6:]).decode() if value.lower().startswith("basic ") else None
    return None
