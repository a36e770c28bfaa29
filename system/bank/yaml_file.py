"""A bank as YAML: a list of questions."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import yaml

from tooltrial.model.errors import TooltrialError
from tooltrial.system.bank.entry import RawQuestion, looks_decimal
from tooltrial.system.files import quoted

DEPTH = 8
NODES = 200_000


def entries(text: str, path: Path) -> Iterator[RawQuestion]:
    try:
        root = _compose(text, path)
    except yaml.MarkedYAMLError as error:
        unclosed = error.context in ("while scanning a simple key", "while scanning a quoted scalar")
        mark = error.context_mark if unclosed else error.problem_mark
        line = mark.line + 1 if mark else 1
        raise TooltrialError(
            f"{path}, line {line}: {error.problem}, at {quoted(text, line)}. "
            "Use plain spaces, and quote text that holds `: ` or ` #`."
        ) from None
    except yaml.YAMLError as error:
        raise TooltrialError(f"{path}: {str(error).splitlines()[0]}. Save it as plain UTF-8 text.") from None
    if root is None:
        return
    if not isinstance(root, yaml.SequenceNode):
        raise TooltrialError(f"{path} must be a list of questions, each as `- id: ...` with a `question:`.")
    yield from map(_Reader(text, path).entry, root.value)


def extended(text: str, path: Path, questions: Sequence[dict[str, Any]]) -> str:
    """With the user's comments kept."""
    rows = ({key: _typed(value) for key, value in question.items()} for question in questions)
    added = "\n".join(
        yaml.dump([row], Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=110) for row in rows
    )
    indent = re.search(r"(?m)^( *)- ", text)
    return f"{text.rstrip()}\n\n".lstrip("\n") + re.sub(r"(?m)^(?=.)", indent[1] if indent else "", added)


class _Dumper(yaml.SafeDumper):
    """It puts no quotes around a number, which would make it a text."""

    yaml_implicit_resolvers: dict[Any, Any] = {}


def _typed(value: object) -> object:
    return value if isinstance(value, str | list) else str(value).lower()


def _compose(text: str, path: Path) -> yaml.Node | None:
    """With libyaml, since the pure parser refuses `{question: Why?}`. Deep nesting would crash it."""
    depth = 0
    for event in yaml.parse(text, yaml.CBaseLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > DEPTH:
            raise TooltrialError(f"{path} nests deeper than {DEPTH} levels, the limit. Flatten it.")
    root: yaml.Node | None = yaml.compose(text, yaml.CBaseLoader)
    return root


def _scalars(node: yaml.Node) -> list[yaml.ScalarNode]:
    """A key's value, or each item of its list."""
    within = [value for _, value in node.value] if isinstance(node, yaml.MappingNode) else node.value
    return [
        each for each in (within if isinstance(within, list) else [node]) if isinstance(each, yaml.ScalarNode)
    ]


class _Reader:
    def __init__(self, text: str, path: Path) -> None:
        self.path = path
        self.lines = re.split("[\n\x85\u2028\u2029]", text)
        self.nodes = 0

    def at(self, node: yaml.Node) -> str:
        return f"{self.path}, line {node.start_mark.line + 1}"

    def entry(self, node: yaml.Node) -> RawQuestion:
        if not isinstance(node, yaml.MappingNode):
            raise TooltrialError(f"{self.at(node)}: a question needs the keys `id:` and `question:`.")
        entry = RawQuestion(self.plain(node, 0), node.start_mark.line + 1)
        for key, value in node.value:
            entry.key_lines[str(key.value)] = key.start_mark.line + 1
            for scalar in _scalars(value):
                entry.quoted_decimal |= (
                    key.value == "expect" and bool(scalar.style) and looks_decimal(scalar.value)
                )
                entry.warnings += self.cut_short(key.value, scalar)
        return entry

    def cut_short(self, key: str, scalar: yaml.ScalarNode) -> list[str]:
        """A warning if what YAML took for a comment looks like the rest of the value."""
        end = scalar.end_mark
        rest = "".join(self.lines[end.line : end.line + 1])[end.column :].strip()
        if scalar.style or not rest.startswith("#"):
            return []
        unfinished = key in ("question", "rubric") and not scalar.value.endswith((".", "?", "!"))
        if not (unfinished or not scalar.value or re.match(r"#\S|# \d+$", rest)):
            return []
        return [
            f"{self.path}, line {end.line + 1}: `#` starts a comment, so `{key}` ends before {rest[:60]!r}. "
            "Put the whole value in quotes, or move the comment to a line of its own."
        ]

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
