"""Text for a terminal. Whatever a user, a tool or a model wrote stays text: no markup, no escapes."""

import re
from collections.abc import Iterable, Sequence

from rich import box
from rich.table import Table
from rich.text import Text

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_STYLES = {
    "green": ("confirmed", "shown", "right", "pass", "ready"),
    "yellow": ("provisional", "unknown", "incomplete", "warn"),
    "red": ("rejected", "invalid", "harmed", "wrong", "fail"),
}


def plain(value: object) -> str:
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], str(value).replace("\r\n", "\n"))


def text(value: object, style: str = "") -> Text:
    return value if isinstance(value, Text) else Text(plain(value), style)


def word(value: str) -> Text:
    """A verdict, a benefit, a grade or a status, in its colour."""
    return text(
        value, next((f"bold {colour}" for colour, words in _STYLES.items() if value in words), "bold")
    )


def table(columns: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> Table:
    """A table. With no columns, a list of names and values."""
    made = Table(
        title=text(title, "bold") if title else None,
        title_justify="left",
        box=box.SIMPLE_HEAD if columns else None,
        show_header=bool(columns),
        pad_edge=False,
        min_width=len(title or ""),
    )
    for name in columns or ("", ""):
        made.add_column(text(name), overflow="fold")
    for row in rows:
        made.add_row(*(text("" if cell is None else cell) for cell in row))
    return made


def money(cost: float | None) -> str:
    return "cost unknown" if cost is None else f"${cost:,.2f}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "time unknown"
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"
