"""Results that are slow to make and follow from their key, kept beside the builds between commands."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock
from pydantic import TypeAdapter

from tooltrial.model.base import digest

T = TypeVar("T")
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


class Kept:
    def __init__(self, folder: Path, *conditions: object) -> None:
        """`conditions` are a part of every key."""
        self._folder, self._conditions = folder, digest(*conditions)
        folder.mkdir(parents=True, exist_ok=True)

    def get(self, kind: type[T], key: object) -> T | None:
        with suppress(FileNotFoundError, ValueError):
            found: T = _adapter(kind).validate_json(self._path(key).read_bytes())
            return found
        return None

    def put(self, kind: type[T], key: object, value: T) -> T:
        draft = self._path(key).with_suffix(f".{os.urandom(4).hex()}")
        draft.write_bytes(_adapter(kind).dump_json(value))
        draft.replace(self._path(key))
        return value

    def once(self, kind: type[T], key: object, make: Callable[[], T]) -> T:
        """Whoever asks meanwhile, from any thread or process, waits for the same result."""
        with FileLock(self._path(key).with_suffix(".lock")):
            found = self.get(kind, key)
            return self.put(kind, key, make()) if found is None else found

    def _path(self, key: object) -> Path:
        return self._folder / digest(self._conditions, key)
