"""What a tool's help says about one call."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tooltrial.evaluator.labels.arguments import Argv
from tooltrial.evaluator.labels.help_page import Page
from tooltrial.evaluator.labels.options import Option

Help = Callable[[Argv], Page | None]
"""The page of the tool, or of a subcommand."""

_DEEPEST = 3
READS = (
    "list|ls|search|find|count|query|grep|rows|show|get|view|cat|print|display|describe|inspect|info|status"
)
CHANGES = "add|append|delete|edit|import|in-?place|insert|remove|rename|set|update|write"
"""Options that ask for a write."""
WRITES = (
    "add|append|apply|archive|assign|cancel|clear|close|commit|complete|create|del|delete|do|done|drop|edit"
    "|finish|import|insert|mark|merge|modify|move|mv|new|put|remove|rename|reopen|replace|rm|set|start|stop"
    "|tag|unset|untag|update|upsert|write"
)


@dataclass(frozen=True)
class Manual:
    """The pages from the tool's own down to that of a call's subcommand."""

    command: Argv = ()
    places: tuple[int, ...] = ()
    """Where the subcommand's words stand in the call."""
    pages: tuple[Page, ...] = ()
    stranger: int | None = None
    """Where a word stands in the place of a subcommand, and is none."""

    @property
    def options(self) -> tuple[Option, ...]:
        """The subcommand's own."""
        return self.pages[-1].options if self.pages else ()

    def option(self, name: str) -> Option | None:
        known = (option for page in reversed(self.pages) for option in page.options)
        return next((option for option in known if name in option.names), None)

    @property
    def siblings(self) -> tuple[str, ...]:
        """The other subcommands that could stand in the last one's place."""
        listing = next((page for page in reversed(self.pages) if self.command[-1:] and page.commands), None)
        return tuple(name for name in listing.commands if name != self.command[-1]) if listing else ()

    @property
    def reads(self) -> bool:
        """Whether the subcommand's name says that it only reads. A statement may still write."""
        return bool(self.command and re.fullmatch(READS, self.command[-1])) and self.command[-1] != "query"

    @property
    def writes(self) -> bool:
        """Whether the subcommand's name or description says that it changes something."""
        if not self.command or re.fullmatch(READS, self.command[-1]):
            return False
        summary = rf"(?im)^\W*({WRITES})s?(?= (a|an|the|one|all|new)\b)"
        named = re.fullmatch(WRITES, re.split("[-_:]", self.command[-1])[0])
        return bool(named or (len(self.pages) > 1 and re.search(summary, self.pages[-1].description)))


def consult(argv: Argv, help_: Help, global_options: Sequence[str] = (), *, suite: bool = False) -> Manual:
    """Follow a call's words down the pages. In a suite, the first is the program."""
    command, places = (argv[:1], [0]) if suite and argv else ((), [])
    if (page := help_(command)) is None:
        return Manual(command, tuple(places))
    pages, i = [page], len(command)
    valued = {option.split()[0] for option in global_options if " " in option}
    while i < len(argv) and len(command) < _DEEPEST and page.commands and argv[i] != "--":
        word = argv[i]
        if word.startswith("-"):
            option = Manual(pages=tuple(pages)).option(word)
            i += 2 if word in valued or (option and not option.switch) else 1
            continue
        if word not in page.commands and word not in page.aliases:
            return Manual(command, tuple(places), tuple(pages), stranger=i)
        command, places, i = (*command, word), [*places, i], i + 1
        if (below := help_(command)) is None or below.text == page.text:
            break
        pages.append(page := below)
    return Manual(command, tuple(places), tuple(pages))
