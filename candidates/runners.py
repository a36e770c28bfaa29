"""Reading which tests passed and failed, from what their runner printed."""

import re

from rich.text import Text

_OUTCOMES = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        r"^(?:(?P<ok>PASSED)|FAILED|ERROR) (?P<name>[^\s(]+\.\w+(?:::.*?)?)(?: - .*)?$",  # pytest
        r"^\w+ \((?P<name>[\w.]+)\)(?:\n.*)? \.\.\. (?:(?P<ok>ok)|FAIL|ERROR)$",  # unittest -v
        r"^\s*--- (?:(?P<ok>PASS)|FAIL): (?P<name>\S+)",  # go test -v
        r"^FAIL\s+(?P<name>\S+) \[\w+ failed\](?P<ok>)??$",  # a Go package that does not compile
        r"^test (?P<name>.+?)(?: \(line \d+\))? \.\.\. (?:(?P<ok>ok)|FAILED)$",  # cargo
        r"^\s*(?:(?P<ok>ok)|not ok) \d+ (?:- )?(?P<name>[^#\n]+)$",  # TAP
        r"^\s*(?:(?P<ok>[✓✔])|[✕✖×]) (?P<name>.+?)(?: \(?[\d.]+ ?m?s\)?)?$",  # node, jest, mocha, vitest
        r"^ ?(?:(?P<ok>PASS)|FAIL) +(?P<name>.*?\.[cm]?[jt]sx?(?: > .+)?)(?: [\[(].*)?$",  # jest, vitest
        r"^  ● (?!Console)(?P<name>.+)(?P<ok>)??$",  # jest's failures
    )
]
_FILE_LINE = re.compile(r"(?m)^( [✓❯↓] .*?) \(\d+ tests?\b.*(?:\n {3}.*)*")
"""Under a file, vitest lists the tests that were slow, which differ from run to run. So the file counts."""


def named(output: str) -> tuple[set[str], set[str]]:
    """The tests that it shows as passed, and as failed."""
    text = _FILE_LINE.sub(r"\1", Text.from_ansi(output.replace("\r\n", "\n")).plain)
    found = [match for pattern in _OUTCOMES for match in pattern.finditer(text)]
    return {each["name"] for each in found if each["ok"]}, {each["name"] for each in found if not each["ok"]}
