"""Making up a call that works for each command that the help lists, so that the replay covers it.

The help says which arguments a command needs. Their values come from the tool's own data.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, product
from typing import NamedTuple

from tooltrial.evaluator.labels.help_page import Page
from tooltrial.model.call import Call
from tooltrial.router.replay.sides import Argv
from tooltrial.router.replay.values import Values

TRIES, TRIES_AFTER_SUCCESS, READ_TRIES = 30, 6, 4
"""For one command: in all, after a call that worked and changed nothing, and if it is declared read-only."""
_CHOICES = 5
_MADE_UP = ("sample", "1", "2031-02-03")
_USAGE = re.compile(r"(?ims)^\W*(?:usage|synopsis)\b:?\s*(\S.*?)(?=\n\S|\n\s*\n|\Z)")

Slot = Sequence[str]
"""The words that may stand in one place of a call, likeliest first."""


class ListedCommand(NamedTuple):
    words: Argv
    page: Page
    read_only: bool


def working(command: ListedCommand, values: Values, run: Callable[[Argv], Call | None]) -> Call | None:
    """The first call that works and changes the files, or else the first that works."""
    found, left = None, READ_TRIES if command.read_only else TRIES
    for argv in _guesses(command, values):
        call = run(argv)
        if call is None or call.exit_code is None:
            break
        if call.exit_code == 0:
            if command.read_only or call.before != call.after:
                return call
            found, left = found or call, min(left, TRIES_AFTER_SUCCESS + 1)
        if not (left := left - 1):
            break
    return found


def _guesses(command: ListedCommand, values: Values) -> Iterator[Argv]:
    """The required arguments come first. A command may need an optional one as well, to do anything."""

    def slot(placeholder: str) -> Slot:
        if choices := re.fullmatch(r"[{<(]?([\w.-]+(?:[|,][\w.-]+)+)[}>)]?", placeholder):
            return re.split(r"[|,]", choices[1])
        named = (values.named(placeholder) or values.named(" ".join(command.words)))[:3]
        keys = values.keys()
        return list(dict.fromkeys((*named, *keys[:1], *_MADE_UP[:2], *keys[1:3], *_MADE_UP[2:])))

    required = [[word] if word.startswith("-") else slot(word) for word in _required(command)]
    optional = []
    for name, flag in command.page.flags.items():
        if not flag.switch and [name] not in required:
            option = [[name], flag.choices or slot(name)]
            if re.search(r"(?i)[\[(]required[\])]", flag.text):
                required += option
            else:
                optional.append(option)
    shapes = [[], [slot("")], *optional[:3], [slot(""), slot("")]]
    guesses = []
    for order, extra in enumerate(shapes):
        slots = [*required, *extra]
        for ranks in islice(product(*(range(min(len(each), _CHOICES)) for each in slots)), 5000):
            doubt = sum(ranks) + (2 + order / 2 if extra else 0)
            guesses.append((doubt, [each[rank] for each, rank in zip(slots, ranks, strict=True)]))
    for _, words in sorted(guesses, key=lambda guess: guess[0]):
        yield (*command.words, *words)


def _required(command: ListedCommand) -> list[str]:
    """The words of the usage line after the command's own, without those in square brackets."""
    found = _USAGE.search(command.page.text)
    text = found[1] if found else ""
    if program := command.page.program:
        text = re.split(rf"\n\s*(?:or:?\s+)?(?:\S*/)?{re.escape(program)}\b", text)[0]  # its first form
    while (shorter := re.sub(r"\[[^\[\]]*\]", " ", text)) != text:
        text = shorter
    text = re.sub(r"\(([^()]*?) \| [^()]*\)", r"\1", text)
    words = re.findall(r"<[^>]*>|[^\s=]+", text.replace("...", " ").replace("…", " "))
    return [word for word in words[1:] if word not in command.words and word != "--"]
