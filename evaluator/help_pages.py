"""Reading all of a tool's help."""

import re
import threading
from collections.abc import Mapping

from cachetools import TTLCache, cached

from tooltrial.evaluator.bench import Bench
from tooltrial.evaluator.help import help_call, roots
from tooltrial.evaluator.labels.help_page import Page
from tooltrial.model.base import digest
from tooltrial.model.call import Call

Pages = Mapping[str, Page | None]
"""By subcommand, with the root's under "". None for a command that is listed, but whose help was not read."""

_MOST_PAGES = 200


def _key(bench: Bench) -> tuple[str, bytes]:
    return digest(bench.config.tool, bench.config.service, str(bench.build.folder)), bench.start


@cached(TTLCache(8, ttl=1800), key=_key, condition=threading.Condition())  # an installed tool may be upgraded
def read(bench: Bench) -> Pages:
    """The help, two levels deep. No other call is made."""
    waiting = roots(bench)
    deepest = len(waiting[0]) + 2
    pages: dict[str, Page | None] = dict.fromkeys(bench.config.tool.programs)
    while waiting and sum(map(bool, pages.values())) < _MOST_PAGES:
        words = waiting.pop(0)
        if not (call := help_call(bench, words)):
            if bench.config.kind != "fixture":  # it may have ignored --help and acted, and so might the next
                break
            continue
        page, parent = Page(call), pages.get(" ".join(words[:-1]))
        if parent and _repeats(page, parent, words[-1]):
            continue
        pages[" ".join(words)] = page
        listed = [(*words, name) for name in page.commands]
        pages |= dict.fromkeys(map(" ".join, listed))
        waiting += [each for each in listed if len(each) <= deepest and each[-1] != "help"]
    return pages


def _repeats(page: Page, parent: Page, name: str) -> bool:
    """It is the parent's page again, or lists the command among its siblings, as a short help does."""
    return parent.text == page.text or {name} < {*page.commands} & {*parent.commands}


def of_each(bench: Bench) -> dict[str, Page]:
    """A command with no page of its own gets the line that lists it, as its usage."""
    pages = read(bench)

    def listed(words: str) -> Page:
        above, _, name = words.rpartition(" ")
        parent = pages.get(above) or Page(Call(argv=(name, "--help")))
        line = re.search(rf"(?m)^\s+(?:\S+ )*?{re.escape(name)}((?: \S+)*)(?:\s\s|$)", parent.text)
        usage = f"Usage: {bench.config.tool.name} {words}{line[1] if line else ''}"
        return Page(Call(argv=parent.call.argv, stdout=usage))

    return {words: page or listed(words) for words, page in pages.items()}
