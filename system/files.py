"""Reading a file that a user wrote, and saying what is wrong with it."""

import difflib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from tooltrial.model.errors import TooltrialError

LIMIT = 4 << 20
Location = Sequence[int | str]
T = TypeVar("T", bound=BaseModel)


def read_text(path: Path, limit: int = LIMIT) -> str:
    try:
        if path.stat().st_size > limit:
            raise TooltrialError(f"{path} is larger than {limit >> 20} MiB, the limit. Split it.")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise TooltrialError(f"{path} cannot be read: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise TooltrialError(f"{path}, line {line}: the text is not UTF-8. Save the file as UTF-8.") from None


def quoted(text: str, line: int) -> str:
    """A line, with what an editor would hide spelt out, such as a tab or a no-break space."""
    return repr("".join(text.split("\n")[line - 1 : line])[:80])


def validate(kind: type[T], data: Any, where: Callable[[Location], str]) -> T:
    """Build a type from parsed data. `where` names the file and place of each fault."""
    try:
        return kind.model_validate(data)
    except ValidationError as error:
        faults = []
        for fault in error.errors()[:5]:
            message = fault["msg"].removeprefix("Value error, ")
            if fault["type"] == "missing":
                message = "this key is missing; add it"
            elif fault["type"] == "extra_forbidden":
                near = difflib.get_close_matches(str(fault["loc"][-1]), sorted(_keys(kind)), 1)
                message = "unknown key; " + (f"did you mean `{near[0]}`?" if near else "remove it")
            elif fault["type"] != "value_error":
                message += f", not {str(fault['input'])[:60]!r}"
            faults.append(f"{where(fault['loc'])}: {message}")
        raise TooltrialError("\n".join(faults)) from None


def _keys(annotation: Any) -> set[str]:
    """Every key that a type, or a type within it, accepts."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        fields = annotation.model_fields
        return set(fields).union(*(_keys(field.annotation) for field in fields.values()))
    return set().union(*map(_keys, get_args(annotation)))
