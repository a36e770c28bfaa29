"""A name for what some of our modules do, which stays the same when code only moves."""

import re
from collections.abc import Iterable
from pathlib import Path

from tooltrial.model.base import digest

# Not `ast`, whose parser is unsafe on threads in some versions of Python 3.11.
_TOP_LEVEL = re.compile(r"^(?=[^\s)\]}])", re.MULTILINE)


def code_digest(files: Iterable[Path]) -> str:
    """Of the files' definitions, whatever file each is in. Imports and a file's summary are left out."""
    statements = (part for file in files for part in _TOP_LEVEL.split(file.read_text(encoding="utf-8")))
    kept = (part.strip() for part in statements if part and not part.startswith(("import ", "from ", '"""')))
    return digest(sorted(kept))
