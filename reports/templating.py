"""Filling templates. Every value is escaped for its format, unless it is `Markup`."""

import functools
import re

from jinja2 import Environment, PackageLoader, StrictUndefined, Undefined
from markupsafe import Markup

from tooltrial.model.label import class_of
from tooltrial.model.replay import KINDS
from tooltrial.model.version import VERSION
from tooltrial.reports import text

_QUOTED = re.compile(r"(?<!`)`([^`\s][^`\n]*)`(?!`)")


def render(name: str, **values: object) -> str:
    return _environment(html=name.endswith(".html")).get_template(name).render(values)


@functools.cache
def _environment(html: bool) -> Environment:
    """One for each format, so that a template is compiled once."""
    environment = Environment(
        loader=PackageLoader("tooltrial.reports"),
        autoescape=html,
        finalize=_in_html if html else _in_markdown,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"code": _code, "block": _block, "prose": _html_prose if html else _markdown_prose}
    environment.globals |= {"text": text, "class_of": class_of, "kinds": KINDS, "version": VERSION}
    return environment


def _in_html(value: object) -> object:
    return value if isinstance(value, Markup | Undefined) else text.plain(value)


def _in_markdown(value: object) -> object:
    """One line, with no formatting."""
    return value if isinstance(value, Markup | Undefined) else _escaped(_line(value))


def _escaped(line: str) -> str:
    """A word joiner keeps GitHub from making a mention, a link or an emoji."""
    escaped = re.sub(r"[\\`*_\[\]<>|&~$#]", r"\\\g<0>", line)
    return re.sub(r"[@#:](?=\S)|\bwww(?=\.)", "\\g<0>\u2060", escaped)


def _html_prose(value: object) -> Markup:
    """A sentence in which what stands between backticks is code."""
    pieces = enumerate(_QUOTED.split(text.plain(value)))
    return Markup().join(Markup("<code>{}</code>").format(piece) if at % 2 else piece for at, piece in pieces)


def _markdown_prose(value: object) -> Markup:
    pieces = enumerate(_QUOTED.split(_line(value)))
    return Markup("".join(_code(piece) if at % 2 else _escaped(piece) for at, piece in pieces))


def _code(value: object) -> Markup:
    """A Markdown code span. A bar would end a table's cell even there, so it gets a look-alike."""
    line = _line(value).replace("|", "\u2223")
    fence = "`" * (max(map(len, re.findall("`+", line)), default=0) + 1)
    return Markup(f"{fence} {line} {fence}" if "`" in line else f"`{line}`")


def _block(value: object) -> Markup:
    """A fenced block of Markdown, which nothing in it can end."""
    said = text.plain(value)
    fence = "`" * max(3, max(map(len, re.findall("`+", said)), default=0) + 1)
    return Markup(f"{fence}text\n{said}\n{fence}")


def _line(value: object) -> str:
    return " ".join(text.plain(value).split())
