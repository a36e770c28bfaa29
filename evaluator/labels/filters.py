"""The values that a call filters by, as the study's `filter` rules find them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tooltrial.evaluator.labels import arguments
from tooltrial.evaluator.labels.arguments import Argv
from tooltrial.model.rules import Filter


@dataclass(frozen=True)
class Term:
    """A value that a call asks for, and the field that it asks it of."""

    argv: Argv
    rule: Filter
    word: int
    """The argument that holds it."""
    found: re.Match[str]
    """In the end of that argument."""
    own: range
    """The arguments that go when it is dropped. None do, if it stands inside a query."""

    @property
    def value(self) -> str:
        return self.found["value"]

    @property
    def field(self) -> str:
        return self.found.groupdict().get("field") or self.rule.field or ""

    def swapped(self, **groups: str) -> Argv:
        """The call with another `value` or `field`."""
        text, known = self.found.string, self.found.groupdict()
        for name in sorted(filter(known.get, groups), key=self.found.start, reverse=True):
            text = text[: self.found.start(name)] + groups[name] + text[self.found.end(name) :]
        word = self.argv[self.word].removesuffix(self.found.string) + text
        return (*self.argv[: self.word], word, *self.argv[self.word + 1 :])


def terms(argv: Argv, rule: Filter) -> Iterator[Term]:
    uses = [(use.end - 1, use.value, range(use.start, use.end)) for use in arguments.given(argv, rule.option)]
    for word, text, own in uses if rule.option else [(i, each, range(0)) for i, each in enumerate(argv)]:
        yield from (Term(argv, rule, word, m, own) for m in re.finditer(rule.regex, text) if m["value"])


def without(argv: Argv, dropped: Iterable[Term]) -> Argv:
    gone = {i for term in dropped for i in term.own}
    return tuple(word for i, word in enumerate(argv) if i not in gone)
