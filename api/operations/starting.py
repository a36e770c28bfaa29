"""Starting a study, and checking it."""

from pathlib import Path
from typing import Self

from tooltrial import examples
from tooltrial.operations.base import Opened


class Starting(Opened):
    @classmethod
    def init(cls, folder: str | Path = ".", *, example: str) -> Self:
        """Start a study from the example `demo` or `botmap`."""
        return cls(examples.init_example(example, Path(folder)))
