"""One question as a file of any format gives it."""

import difflib
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tooltrial.model.base import digest
from tooltrial.model.errors import TooltrialError
from tooltrial.model.question import Question
from tooltrial.model.spreadsheet import is_unclear_date
from tooltrial.system.bank.fields import translated
from tooltrial.system.files import Location, validate


def looks_decimal(text: object) -> bool:
    """Whether quotes around a true answer change how it is compared."""
    return isinstance(text, str) and bool(re.fullmatch(r"\d+\.\d+", text))


@dataclass
class RawQuestion:
    data: dict[str, Any]
    line: int
    key_lines: dict[str, int] = field(default_factory=dict)
    quoted_decimal: bool = False
    """Its `expect` is, or holds, a text such as "3.10"."""
    warnings: list[str] = field(default_factory=list)
    is_row: bool = False
    """A table may have columns of the user's own. One whose name is near a key's is a slip, and refused."""

    @classmethod
    def row(cls, given: dict[str, Any], line: int, path: Path) -> "RawQuestion":
        """A row of a table, which may leave cells empty, use other tools' names, and have no id."""
        row, left_out = translated(given)
        text = str(row.get("question", ""))
        id_ = "-".join([*re.findall(r"\w+", text.lower())[:4], digest(text)[:4]])
        warnings = [f"{path}, line {line}: {each}" for each in left_out]
        return cls({"id": id_} | row, line, warnings=warnings, is_row=True)

    def question(self, path: Path) -> Question:
        data = dict(self.data)
        if isinstance(data.get("expect"), dict) and set(data["expect"]) == {"pattern"}:
            data |= data.pop("expect")
        for key in list(data) * self.is_row:
            if not difflib.get_close_matches(key, Question.model_fields, 1, 0.7):
                self.warnings.append(f"{path}: `{key}` is not a key of a question, and is ignored.")
                del data[key]
        if self.quoted_decimal and "tolerance" not in data:
            data.setdefault("as_text", True)

        def where(at: Location) -> str:
            if not at:
                return f"{path}, line {self.line}"
            return f"{path}, line {self.key_lines.get(str(at[0]), self.line)}, `{at[0]}`"

        try:
            question = validate(Question, data, where)
        except TooltrialError as error:
            raise TooltrialError("\n".join([str(error), *self.warnings])) from None
        expected = [question.expect] if isinstance(question.expect, str) else question.expect or ()
        self.warnings += [
            f"{where(('expect',))}: {text} can be read as more than one date, so an answer in another form "
            "stays ungraded. Write it as in 2025-06-28."
            for text in expected
            if is_unclear_date(text) and not question.as_text
        ]
        return question
