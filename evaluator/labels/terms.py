"""Taking a call apart: its subcommand, its arguments, and the values that they ask for."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from tooltrial.evaluator.labels import arguments
from tooltrial.evaluator.labels.arguments import Argv
from tooltrial.evaluator.labels.data import SIGILS
from tooltrial.evaluator.labels.options import Option
from tooltrial.model.rules import Filter

_FIELD = r"(?P<field>[a-zA-Z_][\w.-]*)"
_PAIR = re.compile(rf"{_FIELD}(?P<op>\s*(?:[=!<>~]=?|=~)\s*|:[<>]?=?)(?P<value>[^\s/'\"=<>][^'\"=<>]*)")
_CLAUSE = re.compile(
    r"""(?:[\w.$]*[\[(]?["']|\.|\$|\b)(?P<field>[a-zA-Z_]\w*)(?:["'][\])]?)?"""
    r"""(?P<op>\s*(?:[=!<>]=?|<>|=~)\s*|\s+(?i:i?like|contains)\s+|:(?=\S))"""
    r"""(?:(?P<quote>['"])%?(?P<text>.+?)%?(?P=quote)|(?P<bare>(?<=:)[\w.-]+|-?\d[\d.]*\b))"""
)
_TAG = re.compile(rf"(?P<field>[{SIGILS}])(?P<value>\w[\w/-]*)")


class Span(NamedTuple):
    """Some characters of one argument."""

    word: int
    start: int
    end: int


Edits = Mapping[Span, str | None]
"""What takes the place of each span. None takes out its whole word."""


def edited(argv: Argv, edits: Edits) -> Argv:
    words = list(argv)
    for span, text in sorted(edits.items(), key=lambda edit: edit[0], reverse=True):
        words[span.word] = words[span.word][: span.start] + (text or "") + words[span.word][span.end :]
    gone = {span.word for span, text in edits.items() if text is None}
    return tuple(word for i, word in enumerate(words) if i not in gone)


@dataclass(frozen=True)
class Argument:
    """An operand, or an option with its value if it has one."""

    words: tuple[Span, ...]
    value: Span | None
    name: str = ""
    """The option, as the call spells it."""
    option: Option | None = None
    """None for an operand, and for an option that the help does not list."""

    @property
    def removal(self) -> Edits:
        return dict.fromkeys(self.words)


@dataclass(frozen=True)
class Term:
    """A value that a call asks for, and the field that it asks it of."""

    argv: Argv
    at: Span
    removal: Edits
    form: Literal["operand", "option", "pair", "tag", "clause"]
    field: str = ""
    field_at: Span | None = None
    ranged: bool = False
    """It asks for more, less or other than the value, so the value need not exist."""
    argument: Argument | None = None
    rule: Filter | None = None
    groups: Mapping[str, str] | None = None
    """Those of the rule's pattern."""

    @property
    def value(self) -> str:
        return self.argv[self.at.word][self.at.start : self.at.end]

    @property
    def option(self) -> Option | None:
        return self.argument.option if self.argument else None

    @property
    def is_plain(self) -> bool:
        """It is a value, and no piece of code or pattern whose meaning we cannot tell."""
        return not re.search(r"[()\[\]{}|*;$]|^\W?_|^\.", self.value)

    def change(self, *, value: str | None = None, field: str | None = None) -> Edits:
        edits = {self.at: value} if value is not None else {}
        return edits | ({self.field_at: field} if field is not None and self.field_at else {})

    def swapped(self, *, value: str | None = None, field: str | None = None) -> Argv:
        """The call with another value or field."""
        return edited(self.argv, self.change(value=value, field=field))

    @property
    def dropped(self) -> Argv:
        return edited(self.argv, self.removal)


def without(argv: Argv, terms: Iterable[Term], also: Edits | None = None) -> Argv:
    return edited(
        argv, {span: text for term in terms for span, text in term.removal.items()} | dict(also or {})
    )


def split(argv: Argv, skipped: Iterable[int], option: Callable[[str], Option | None]) -> Iterator[Argument]:
    """The arguments, but for the words at `skipped`."""
    whole = [Span(i, 0, len(word)) for i, word in enumerate(argv)]
    taken, operands_only = set(skipped), False
    for i, word in enumerate(argv):
        if i in taken:
            continue
        name, equals, _ = word.partition("=")
        if word == "--":
            operands_only = True
        elif operands_only or not re.match(r"--?[a-zA-Z]", word):
            yield Argument((whole[i],), whole[i])
        elif equals:
            yield Argument((whole[i],), Span(i, len(name) + 1, len(word)), name, option(name))
        elif not option(word) and (short := option(word[:2])):
            yield Argument((whole[i],), None if short.switch else Span(i, 2, len(word)), word[:2], short)
        else:
            known = option(word)
            follows = i + 1 < len(argv) and i + 1 not in taken
            if follows and (not known.switch if known else not argv[i + 1].startswith("-")):
                taken.add(i + 1)
                yield Argument((whole[i], whole[i + 1]), whole[i + 1], word, known)
            else:
                yield Argument((whole[i],), None, word, known)


def in_argument(argv: Argv, argument: Argument) -> list[Term]:
    """The terms that the form of an argument shows: `tag:x`, `+x`, `--tag x`, or `tag = 'x'` in a query."""
    if (at := argument.value) is None:
        return []
    text = argv[at.word][at.start :]

    def span(match: re.Match[str], group: str | int) -> Span:
        return Span(at.word, at.start + match.start(group), at.start + match.end(group))

    def ranged(match: re.Match[str]) -> bool:
        return bool(re.search("[<>!]", match.groupdict().get("op") or ""))

    clauses = list(_CLAUSE.finditer(text[:4000]))
    if len(clauses) < 2 and (whole := _PAIR.fullmatch(text) or _TAG.fullmatch(text)):
        return [
            Term(
                argv,
                span(whole, "value"),
                argument.removal,
                "tag" if whole.re is _TAG else "pair",
                whole["field"],
                span(whole, "field"),
                ranged(whole),
                argument,
            )
        ]
    if clauses:
        return [
            Term(
                argv,
                span(clause, "text" if clause["text"] else "bare"),
                {span(clause, 0): _always_true(clause["op"], text)},
                "clause",
                clause["field"],
                span(clause, "field"),
                ranged(clause),
                argument,
            )
            for clause in clauses
        ]
    if argument.name:
        name = argument.option.name if argument.option else argument.name
        name_at = Span(argument.words[0].word, 0, len(argument.name))
        return [Term(argv, at, argument.removal, "option", name.lstrip("-"), name_at, argument=argument)]
    return [Term(argv, at, argument.removal, "operand", field_at=Span(at.word, 0, 0), argument=argument)]


def by_rule(argv: Argv, rule: Filter) -> Iterator[Term]:
    """The terms that a `filter` rule finds."""
    uses = arguments.given(argv, rule.option)
    places = [(use.end - 1, use.value, range(use.start, use.end)) for use in uses]
    for i, text, words in places if rule.option else [(i, word, range(0)) for i, word in enumerate(argv)]:
        offset = len(argv[i]) - len(text)
        for match in re.finditer(rule.regex, text):
            spans = {
                name: Span(i, offset + match.start(name), offset + match.end(name))
                for name, found in match.groupdict().items()
                if found
            }
            if "value" in spans:
                yield Term(
                    argv,
                    spans["value"],
                    dict.fromkeys(Span(word, 0, 0) for word in words),
                    "pair",
                    match.groupdict().get("field") or rule.field or "",
                    spans.get("field"),
                    rule=rule,
                    groups=match.groupdict(""),
                )


def _always_true(operator: str, query: str) -> str:
    """What stands in for a clause that is taken out, so that the `and` beside it still parses."""
    return "" if operator == ":" else "1==1" if "==" in query else "1=1"
