"""What a tool's help says about one call."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tooltrial.evaluator.labels.arguments import Argv
from tooltrial.evaluator.labels.help_page import Page
from tooltrial.evaluator.labels.options import Option

Help = Callable[[Argv], Page | None]
"""The page of the tool, or of a subcommand."""

_DEEPEST = 3


@dataclass(frozen=True)
class Manual:
    """The pages from the tool's own down to that of a call's subcommand."""

    command: Argv = ()
    places: tuple[int, ...] = ()
    """Where the subcommand's words stand in the call."""
    pages: tuple[Page, ...] = ()
    unknown_at: int | None = None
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
            return Manual(command, tuple(places), tuple(pages), unknown_at=i)
        command, places, i = (*command, word), [*places, i], i + 1
        if (below := help_(command)) is None or below.text == page.text:
            break
        pages.append(page := below)
    return Manual(command, tuple(places), tuple(pages))
