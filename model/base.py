"""What every type shares: immutability, and a digest of its content."""

import hashlib
import json

from pydantic import BaseModel, ConfigDict
from pydantic_core import to_jsonable_python


class Frozen(BaseModel):
    """An immutable value that refuses keys it does not know."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def digest(*parts: object) -> str:
    """A short name for some content, the same on every machine."""
    text = json.dumps(to_jsonable_python(parts, bytes_mode="hex"), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]
