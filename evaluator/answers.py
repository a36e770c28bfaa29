"""Finding an agent's answer, and comparing it with the true one."""

import re
import unicodedata
from decimal import Decimal

_LINE = re.compile(r"^[\s>#*_`-]*(?:final )?answer[*_` ]*:(.*)$", re.IGNORECASE | re.MULTILINE)
# No leading zero: `010` and `02139` are codes, and compare as text.
_NUMBER = r"[-+]?(?:[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d*|0)(?:\.\d+)?"
_SCALE = r"(?!\s*(?:k|hundred|thousand|million|billion)\b)"
_QUANTITY = re.compile(rf"[$€£#]?({_NUMBER}){_SCALE}(?:%|\s+[^\d(]+)?\s*(?:\(.*\))?")


def answer_in(final: str) -> str | None:
    """What the last answer line says. Prose is never searched."""
    lines = _LINE.findall(final)
    return (lines[-1].strip(" \t\r*`") or None) if lines else None


def matches(answer: str, expected: str | tuple[str, ...], tolerance: float = 0) -> bool:
    """Compare as a set, a number or a text, by what is expected."""
    if isinstance(expected, tuple):
        return _items(answer) == _items(",".join(expected))
    if re.fullmatch(_NUMBER, expected):
        given = _QUANTITY.fullmatch(_plain(answer))
        return bool(given and abs(_value(given[1]) - _value(expected)) <= Decimal(str(tolerance)))
    return _plain(answer) == _plain(expected)


def _value(number: str) -> Decimal:
    return Decimal(number.replace(",", ""))


def _plain(text: str) -> str:
    text = " ".join(unicodedata.normalize("NFKC", text).casefold().replace("−", "-").split())
    return text.removesuffix(".").strip(" *`'\"“”‘’")


def _items(text: str) -> set[str]:
    return {_plain(item) for item in re.split(r"[,;]", text.strip(" .[]{}"))} - {"", "none"}
