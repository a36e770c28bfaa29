"""Finding a tool's logs. Their lines may name places in the code, so any edit would change every call."""

from collections.abc import Iterable

from tooltrial.evaluator.bench import Bench
from tooltrial.model.call import Call
from tooltrial.router.replay import results
from tooltrial.router.replay.sides import Argv

WITNESSES = 2
"""The fewest commands that must agree, since one alone may be adding the user's data."""


def find(bench: Bench, commands: Iterable[Argv]) -> list[str]:
    """The files that grow with each repeat of every command that works alone. A cache does not, nor data."""
    bench, grown = bench.borrowing(bench), list[set[str]]()
    for words in commands:
        first = bench.run(words)
        if first and first.exit_code == 0 and (again := bench.run(words, Call(argv=(), before=first.after))):
            files = results.of(again, bench.snapshot(again.before), bench.snapshot(again.after)).files
            grown.append({name for name, edit in files.items() if results.only_adds(edit)})
            if not set.intersection(*grown):
                return []
    return sorted(set.intersection(*grown)) if len(grown) >= WITNESSES else []
