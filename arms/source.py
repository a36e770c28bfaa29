"""The source that a proposer works on."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tooltrial.system import snapshots


@dataclass(frozen=True)
class Source:
    """A commit's files, without study files or protected paths."""

    files: Mapping[str, bytes]
    executable: frozenset[str]

    @cached_property
    def texts(self) -> dict[str, str]:
        decoded = {path: data.decode(errors="replace") for path, data in self.files.items()}
        return {path: text for path, text in decoded.items() if text.encode() == self.files[path]}

    @property
    def room(self) -> int:
        """The most bytes that an edited copy may hold."""
        return 2 * sum(map(len, self.files.values())) + 16 * snapshots.LIMIT

    def write(self, folder: Path) -> None:
        for path, data in self.files.items():
            file = folder / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(data)
            file.chmod(0o755 if path in self.executable else 0o644)
