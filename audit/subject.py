"""The tool under audit. Every call that an audit makes is chosen here, and made once."""

import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import PurePath
from typing import Any

from tooltrial.audit.output import first, named, result
from tooltrial.evaluator.labels.help_page import Page
from tooltrial.model.call import Call

Argv = tuple[str, ...]
Runner = Callable[[Sequence[str]], Call | None]

PAGES = 200
LEAVES = 1000
BAD_FLAG = "--zzqx-unheard"
BAD_WORD = "zzqx-unheard"
_WORD = re.compile(r"\w[\w .:-]*")


class CannotTell(Exception):
    """The rule cannot be checked, for the reason given."""

    def __init__(self, reason: str, call: Call | None = None) -> None:
        super().__init__(reason)
        self.call = call


@dataclass(frozen=True)
class Leaf:
    """The schema of one action."""

    call: Call
    data: dict[str, Any]

    @property
    def title(self) -> str:
        return f"`{' '.join(self.call.argv)}`"

    @property
    def parameters(self) -> dict[str, dict[str, Any]]:
        return named(first(self.data, "parameters", "params"))


class AuditedTool:
    def __init__(self, command: Argv, run: Runner, declared: tuple[Argv, ...]) -> None:
        self.command, self.declared, self._run = command, declared, run
        self._calls: dict[Argv, Call | None] = {}
        self._unread: CannotTell | None = None

    def line(self, argv: Argv) -> str:
        return shlex.join((*self.command, *argv))

    def call(self, *argv: str, afresh: bool = False) -> Call:
        if afresh or argv not in self._calls:
            self._calls[argv] = self._run(argv)
        if (call := self._calls[argv]) is None or call.refused:
            raise CannotTell(f"`{shlex.join(argv)}` may not be run here. Declare it read-only.")
        if call.exit_code is None:
            raise CannotTell(f"`{shlex.join(argv)}` did not end in time.", call)
        return call

    @cached_property
    def names(self) -> set[str]:
        """What the tool may call itself."""
        return {PurePath(self.command[-1]).name, self.root.program or PurePath(self.command[0]).name}

    @cached_property
    def root(self) -> Page:
        """The root help. Without it, nothing else is known to be safe."""
        page = Page(self.call("--help"))
        if not page.is_help:
            raise CannotTell("`--help` printed no help.", page.call)
        return page

    @cached_property
    def pages(self) -> dict[Argv, Page]:
        """Help two levels deep, by subcommand, starting with the commands known to be safe."""
        pages: dict[Argv, Page] = {(): self.root}
        safe = {"schema", *(word for argv in self.declared for word in argv)}
        waiting: list[Argv] = [(name,) for name in sorted(self.root.commands, key=lambda n: n not in safe)]
        while waiting and len(pages) < PAGES:
            if (words := waiting.pop(0))[-1] == "help" or words == ("skill", "install"):
                continue
            page = Page(self.call(*words, "--help"))
            if not page.is_help:  # it may have ignored --help and acted, and so might the next
                self._unread = CannotTell(
                    f"`{' '.join(words)}` gave no help, so no more was read.", page.call
                )
                break
            if page.text != pages[words[:-1]].text:
                pages[words] = page
                deeper = [(*words, name) for name in page.commands if len(words) == 1]
                waiting = deeper + waiting if words[0] in safe else waiting + deeper
        if waiting and not self._unread:
            self._unread = CannotTell(f"Only the first {PAGES} pages of help are read.")
        return pages

    def tour(self) -> Iterator[tuple[Argv, Page]]:
        """Each page of help. Pages left unread put the rule in doubt."""
        yield from self.pages.items()
        if self._unread:
            raise self._unread

    def page_of(self, argv: Sequence[str]) -> Page | None:
        """The help of the command that a call makes."""
        words: Argv = ()
        for word in argv:
            words = (*words, word) if (*words, word) in self.pages else words
        return self.pages[words] if words or not self.root.commands else None

    def version(self) -> Call:
        commands, call = self.root.commands, self.call("--version")
        return self.call("version") if call.exit_code and "version" in commands else call

    def schema(self, *words: str) -> Call:
        if "schema" not in self.root.commands:
            raise CannotTell("The help lists no `schema` command.", self.root.call)
        return self.call("schema", *words)

    @property
    def catalog(self) -> dict[str, dict[str, Any]]:
        """The categories. A `schema` command that gives none is about something else, and is left alone."""
        categories = named(first(result(self.schema()), "categories"))
        if self.schema().exit_code or not categories or not all(map(_WORD.fullmatch, categories)):
            raise CannotTell("`schema` gives no catalog of categories.", self.schema())
        return categories

    @cached_property
    def has_catalog(self) -> bool:
        try:
            return bool(self.catalog)
        except CannotTell:
            return False

    def actions(self, *words: str) -> dict[str, dict[str, Any]]:
        """What a category, or a family within one, lists."""
        listed = named(first(result(self.schema(*words)), "actions", "commands"))
        return {name: action for name, action in listed.items() if _WORD.fullmatch(name)}

    @cached_property
    def leaves(self) -> list[Leaf]:
        found = list(islice(self._leaves(list(self.catalog), ()), LEAVES + 1))
        if len(found) > LEAVES:
            raise CannotTell(f"The schema has more than {LEAVES} actions, the limit.", self.schema())
        if not found:
            raise CannotTell("No category lists an action.", self.schema())
        return found

    def _leaves(self, names: Sequence[str], under: Argv) -> Iterator[Leaf]:
        for name in names:
            words = (*under, *name.split())
            if under[-1:] == words[len(under) :][:1] and " " in name:  # `arm run`, listed under `arm`
                words = words if self.schema(*words[1:]).exit_code else words[1:]
            if len(under) < 2 and (inner := self.actions(*words)):
                yield from self._leaves(list(inner), words)
            elif under:
                data = result(call := self.schema(*words))
                yield Leaf(call, data if isinstance(data, dict) and not call.exit_code else {})

    @property
    def search_word(self) -> str:
        """A word that a search must find: the name of an action."""
        return max((leaf.call.argv[-1] for leaf in self.leaves), key=len)

    def skill(self, *options: str) -> Call:
        if "skill" not in self.root.commands:
            raise CannotTell("The help lists no `skill` command.", self.root.call)
        if "show" not in (page := Page(self.call("skill", "--help"))).commands:
            raise CannotTell("The help of `skill` lists no `show` command.", page.call)
        return self.call("skill", "show", *options)

    def reads(self) -> Iterator[Call]:
        """The declared calls. One that fails shows nothing about results, so it puts the rule in doubt."""
        calls = [self.call(*argv) for argv in self.declared if self.root]
        yield from (call for call in calls if not call.exit_code)
        if failed := next((call for call in calls if call.exit_code), None):
            raise CannotTell(f"The read-only call `{shlex.join(failed.argv)}` failed.", failed)

    def search(self, word: str | None = None) -> Iterator[Call]:
        """A search of the schema, if the tool has one that works."""
        if self.has_catalog and not self.schema("--search", self.search_word).exit_code:
            yield self.schema("--search", word or self.search_word)

    def bad_flags(self) -> list[Call]:
        """Safe calls with a flag that no tool has. After `--` it would be an operand."""
        safe = [argv for argv in self.declared if "--" not in argv and self.root]
        return [self.call(*argv, BAD_FLAG) for argv in (*safe, *[("schema",)] * self.has_catalog)]

    def mistakes(self) -> list[Call]:
        """Wrong calls that the tool refused."""
        calls = [*self.bad_flags(), *([self.schema(BAD_WORD)] if self.has_catalog else [])]
        if not calls and self.root:
            calls = [self.call(f"{BAD_FLAG}=1", "--help")]
        return [call for call in calls if call.exit_code]
