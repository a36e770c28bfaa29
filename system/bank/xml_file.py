"""A bank as mcp-builder writes it: a `<qa_pair>` for each question, with an element for each key."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError, XMLPullParser
from xml.sax.saxutils import escape

from tooltrial.model.errors import TooltrialError
from tooltrial.system.bank.entry import RawQuestion
from tooltrial.system.files import quoted


def entries(text: str, path: Path) -> Iterator[RawQuestion]:
    parser: Any = XMLPullParser(["start"])
    pairs: list[tuple[int, Element]] = []
    try:
        for number, line in enumerate(text.split("\n"), 1):
            parser.feed(f"{line}\n")
            pairs += [(number, each) for _, each in parser.read_events() if each.tag.endswith("qa_pair")]
        parser.close()
    except ParseError as error:
        raise TooltrialError(
            f"{path}: {error}, at {quoted(text, error.position[0])}. "
            "Close every element, and write & as &amp; and < as &lt;."
        ) from None
    if not pairs:
        raise TooltrialError(f"{path} has no <qa_pair>. Add one, with a <question> and an <answer>.")
    for number, pair in pairs:
        values: dict[str, list[str]] = {}
        for child in pair:
            values.setdefault(child.tag.rpartition("}")[2], []).append("".join(child.itertext()).strip())
        row = {key: each if len(each) > 1 or key == "starts" else each[0] for key, each in values.items()}
        yield RawQuestion.row(row, number, path)


def extended(text: str, path: Path, questions: Sequence[dict[str, Any]]) -> str:
    lines = []
    for question in questions:
        lines.append("  <qa_pair>\n")
        for key, value in question.items():
            tag = "answer" if key == "expect" else key
            items = value if isinstance(value, list) else [value]
            lines += [f"    <{tag}>{escape(str(item))}</{tag}>\n" for item in items]
        lines.append("  </qa_pair>\n")
    end = text.index("</", text.rindex("qa_pair>"))
    return text[:end] + "".join(lines) + text[end:]
