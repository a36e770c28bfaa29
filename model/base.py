"""What every type shares: immutability, and a digest of its content."""

import hashlib
import json
import re

from pydantic import AfterValidator, BaseModel, ConfigDict
from pydantic_core import to_jsonable_python


class Frozen(BaseModel):
    """An immutable value that refuses keys it does not know."""

    # A command uses few of the types, and starts sooner if it builds only their validators.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


def shaped(pattern: str, advice: str) -> AfterValidator:
    """For a text that must match a pattern. The error gives the advice in place of the pattern."""

    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"give {advice}, not {text[:60]!r}")
        return text

    return AfterValidator(check)


def digest(*parts: object) -> str:
    """A short name for some content, the same on every machine."""
    text = json.dumps(to_jsonable_python(parts, bytes_mode="hex"), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]
