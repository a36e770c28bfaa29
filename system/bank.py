"""Reading the question bank.

Every scalar is read as the text that was typed, so `no`, `010` and `1.10` stay what they are.
"""

from pathlib import Path
from typing import Any

import yaml

from tooltrial.model.errors import TooltrialError
from tooltrial.model.question import Question
from tooltrial.system.files import Location, quoted, read_text, validate

DEPTH = 8
NODES = 200_000


def load_bank(path: Path) -> tuple[Question, ...]:
    return parse_bank(read_text(path), path)


def parse_bank(text: str, path: Path) -> tuple[Question, ...]:
    try:
        root = _compose(text, path)
    except yaml.MarkedYAMLError as error:
        unclosed = error.context in ("while scanning a simple key", "while scanning a quoted scalar")
        mark = error.context_mark if unclosed else error.problem_mark
        line = mark.line + 1 if mark else 1
        raise TooltrialError(
            f"{path}, line {line}: {error.problem}, at {quoted(text, line)}. "
            "Use plain spaces, and quote text that holds `: `."
        ) from None
    except yaml.YAMLError as error:
        raise TooltrialError(f"{path}: {str(error).splitlines()[0]}. Save it as plain UTF-8 text.") from None
    if root is None:
        return ()
    if not isinstance(root, yaml.SequenceNode):
        raise TooltrialError(f"{path} must be a list of questions, each as `- id: ...` with a `question:`.")
    reader = _Reader(path)
    lines: dict[str, str] = {}
    questions = []
    for node in root.value:
        question = reader.question(node)
        if question.id in lines:
            raise TooltrialError(
                f"{reader.at(node)}: the id {question.id!r} is also at {lines[question.id]}. Rename one."
            )
        lines[question.id] = f"line {node.start_mark.line + 1}"
        questions.append(question)
    return tuple(questions)


def _compose(text: str, path: Path) -> yaml.Node | None:
    """With libyaml, since the pure parser refuses `{question: Why?}`. Deep nesting would crash it."""
    depth = 0
    for event in yaml.parse(text, yaml.CBaseLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > DEPTH:
            raise TooltrialError(f"{path} nests deeper than {DEPTH} levels, the limit. Flatten it.")
    root: yaml.Node | None = yaml.compose(text, yaml.CBaseLoader)
    return root


class _Reader:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.nodes = 0

    def at(self, node: yaml.Node) -> str:
        return f"{self.path}, line {node.start_mark.line + 1}"

    def question(self, node: yaml.Node) -> Question:
        if not isinstance(node, yaml.MappingNode):
            raise TooltrialError(f"{self.at(node)}: a question needs the keys `id:` and `question:`.")
        data = self.plain(node, 0)
        if isinstance(data.get("expect"), dict) and set(data["expect"]) == {"pattern"}:
            data |= data.pop("expect")
        keys = {key.value: key for key, _ in node.value}

        def where(at: Location) -> str:
            return f"{self.at(keys.get(at[0], node))}, `{at[0]}`" if at else self.at(node)

        return validate(Question, data, where)

    def plain(self, node: yaml.Node, depth: int) -> Any:
        self.nodes += 1
        if depth > DEPTH or self.nodes > NODES:
            raise TooltrialError(
                f"{self.at(node)}: past the limit of {DEPTH} levels or {NODES:,} values. Flatten or split it."
            )
        if isinstance(node, yaml.ScalarNode):
            return node.value.strip()
        if isinstance(node, yaml.SequenceNode):
            return [self.plain(item, depth + 1) for item in node.value]
        data: dict[str, Any] = {}
        for key, value in node.value:
            name = str(self.plain(key, depth + 1))
            if name in data:
                raise TooltrialError(f"{self.at(key)}: the key `{name}` is repeated. Remove one.")
            data[name] = self.plain(value, depth + 1)
        merged = data.pop("<<", {})
        return merged | data if isinstance(merged, dict) else data | {"<<": merged}
