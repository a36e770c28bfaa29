"""The service's answers, a file each. The first that is written stands, whoever else asks meanwhile."""

import json
import os
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tooltrial.model.config import Config
from tooltrial.system import disk


@dataclass(frozen=True)
class Answer:
    status: int
    headers: list[tuple[str, str]]
    body: bytes


def folder(config: Config) -> Path:
    return config.state / "service"


def version(config: Config) -> str:
    return _first(folder(config) / "version", os.urandom(8).hex().encode()).decode()


def find(config: Config, key: str) -> Answer | None:
    with suppress(FileNotFoundError):
        head, _, body = (folder(config) / key).read_bytes().partition(b"\n")
        fields = json.loads(head)
        return Answer(fields["status"], [(name, value) for name, value in fields["headers"]], body)
    return None


def keep(config: Config, key: str, request: str, answer: Answer) -> Answer:
    """Gives the answer that stands."""
    head = json.dumps({"request": request, "status": answer.status, "headers": answer.headers})
    _first(folder(config) / key, f"{head}\n".encode() + answer.body)
    return find(config, key) or answer


def set_aside(config: Config) -> Path:
    """Begin an empty recording. Gives where the old one went."""
    old = folder(config).with_name(f"service-{version(config)}")
    return folder(config).rename(old)


def _first(path: Path, data: bytes) -> bytes:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with disk.explained(path), tempfile.NamedTemporaryFile(dir=path.parent) as draft:
            draft.write(data)
            draft.flush()
            with suppress(FileExistsError):
                os.link(draft.name, path)
    return path.read_bytes()
