"""Find out why AI agents fail with a command-line tool, and prove which change fixes it."""

from typing import TYPE_CHECKING, Any

from tooltrial.model.errors import TooltrialError
from tooltrial.model.version import VERSION

if TYPE_CHECKING:
    from tooltrial.study import Study

__version__ = VERSION
__all__ = ["Study", "TooltrialError"]


def __getattr__(name: str) -> Any:
    """`Study` loads on first use, so that `tooltrial --help` starts at once."""
    if name == "Study":
        from tooltrial.study import Study

        return Study
    raise AttributeError(f"module 'tooltrial' has no attribute {name!r}")
