"""The web service that a tool is a client of, and a request to it."""

from typing import Annotated, Literal

from pydantic import Field

from tooltrial.model.base import Frozen, shaped

Host = Annotated[str, shaped(r"\w[\w.-]*(:([1-5]?\d{1,4}|6[0-5]\d{3}))?", "a HOST or a HOST:PORT")]


def placeholder(secret: str) -> str:
    """What commands hold in place of a variable's value. It never changes, so a file may hold it too."""
    return f"tooltrial-{secret}-placeholder"


class Service(Frozen):
    hosts: tuple[Host, ...] = Field(min_length=1)
    secrets: tuple[str, ...] = ()
    """Variables of the user's, whose values only the gateway holds."""
    read_paths: tuple[Annotated[str, shaped(r"/\S*", "a path that begins with /")], ...] = ()
    """Paths to which a POST only reads, as in `/api/*/search`."""
    ignore: tuple[str, ...] = ()
    """Headers and query parameters that differ each time, and have no bearing on the answer."""


class ProposedService(Service):
    """What the tool asked for when it was watched. It counts for nothing until it is accepted."""

    env: dict[str, str] = {}
    """The user's variables that led it there."""

    @property
    def lines(self) -> tuple[str, ...]:
        secrets = (f"your {name}, sent to those hosts alone" for name in self.secrets)
        return (*self.hosts, *(f"{name}={value}" for name, value in self.env.items()), *secrets)


class Request(Frozen):
    """One that a call made. Long bodies are cut."""

    method: str
    url: str
    sent: str = ""
    outcome: Literal["answered", "refused", "unreachable"] = "answered"
    """A write is refused. One that is not recorded, and that the service cannot answer, is unreachable."""
    status: int = 0
    headers: tuple[str, ...] = ()
    """Those of the answer that speak of pages and totals."""
    answer: str = ""

    @property
    def line(self) -> str:
        return f"{self.method} {self.url} {self.sent}".rstrip()

    def shown(self, most: int) -> str:
        """For a model to read, with about so many characters of each body."""
        answer = self.answer[:most] + "..." * (len(self.answer) > most)
        head = " ".join((str(self.status), *(f"[{header}]" for header in self.headers)))
        return f"{self.line[: most + len(self.url)]} -> {head} {answer}".rstrip()
