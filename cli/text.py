"""Text for a terminal. Whatever a user, a tool or a model wrote stays text: no markup, no escapes."""

import re
import textwrap
from collections.abc import Iterable, Sequence

from rich import box
from rich.table import Table
from rich.text import Text

from tooltrial.reports.text import plain as plain

_STYLES = {
    "green": ("confirmed", "shown", "right", "pass", "ready"),
    "yellow": ("provisional", "unknown", "incomplete", "warn"),
    "red": ("rejected", "invalid", "harmed", "wrong", "fail"),
}


def wrapped(message: str, width: int) -> str:
    """Lines break between words, and never inside a command in backticks, so that it can be copied."""
    glued = re.sub(r"`[^`\n]+`", lambda command: command[0].replace(" ", "\0"), plain(message))
    wrapper = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False)
    return "\n".join(map(wrapper.fill, glued.split("\n"))).replace("\0", " ")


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
