"""The outcome of holding a tool to one rule of the spec or the paper."""

from typing import Any, Literal

from pydantic import model_validator

from tooltrial.model.base import Frozen

Status = Literal["pass", "fail", "unknown"]


class Check(Frozen):
    id: str
    status: Status
    rule: str
    source: str
    """The section of the spec or the paper that states the rule."""
    finding: str
    """What was seen, or why nothing could be."""
    command: str | None = None
    """The call that shows it. None if no call bears on the rule."""
    output: str = ""
    """The start of what that call printed, or the part that the finding is about."""
    fix: str
    label: str | None = None
    """The failure that breaking the rule invites."""
    principle: str | None = None
    """The paper's principle, from 7.1 to 7.7."""
    mend: str = ""
    """The same as `fix`, under the name that it was released with."""

    @model_validator(mode="before")
    @classmethod
    def _under_both_names(cls, fields: Any) -> Any:
        text = fields.get("fix", fields.get("mend")) if isinstance(fields, dict) else None
        return fields if text is None else fields | {"fix": text, "mend": text}


class Audit(Frozen):
    command: tuple[str, ...]
    checks: tuple[Check, ...]
