"""Reading all of a tool's help."""

import threading
from collections.abc import Mapping

from cachetools import TTLCache, cached

from tooltrial.evaluator.bench import Bench
from tooltrial.evaluator.help import help_call, roots
from tooltrial.evaluator.labels.help_page import Page
from tooltrial.model.base import digest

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
        if parent and parent.text == page.text:
            continue
        pages[" ".join(words)] = page
        listed = [(*words, name) for name in page.commands]
        pages |= dict.fromkeys(map(" ".join, listed))
        waiting += [each for each in listed if len(each) <= deepest and each[-1] != "help"]
    return pages
