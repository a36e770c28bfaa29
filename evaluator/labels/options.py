"""Reading the options of a help page."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

_NAME = r"--?(?:\[no-\])?[a-zA-Z][\w-]*"
_VALUE = (
    r"\[?=\S+|\s*(?:<[^>]+>|\{[^}]+\}|\[[\w-]+(?:\|[\w-]+)+\])(?:\.\.\.)?"
    r"| \[[A-Z_]+(?: \.\.\.)?\]"
    r"|\s+[A-Z][A-Z_0-9]*(?:[=:,|][A-Z_]+)*(?=\s\s|,|$| \[| [A-Z_]{2,}\b| -)| [a-z][\w|]*(?=\s\s|$|, -)"
)
_SPELLING = re.compile(rf"(?:\s*[,/|]\s*|\s*)({_NAME})({_VALUE})?")
_IN_USAGE = re.compile(rf"(?<=[\[|(]) ?({_NAME})([ =](?![|\]])\S)?")
_CHOICES = re.compile(r"[\[{<]([\w.-]+(?:[|,][\w.-]+)+)[\]}>]|choices: ([^\])]+)")
_DEFAULT = re.compile(r"(?i)default(?:s to| is|:|=)?\s*(\d+)")

_ROWS = r"rows|results|items|entries|lines|records|matches|\w+s to (?:show|display|print|list|return|fetch)"
_LIMITS = re.compile(r"--?(limit|top|head|tail|first|last|max(-\w+)?|per[-_]page|page[-_]size)")
_LIMITING = re.compile(
    rf"(?i)\b(most|max(imum)?|limit|number of|how many|first|last|top)\b(\W+\w+){{0,3}}?\W+({_ROWS})\b"
)
_NO_LIMIT = re.compile(
    r"(?i)\b(skip\w*|offset|context|width|length|depth|size in|bytes|sniff\w*|chunk|batch)\b"
)


@dataclass(frozen=True)
class Option:
    names: tuple[str, ...]
    """The longest first."""
    switch: bool
    """It takes no value."""
    text: str = ""
    """Its placeholder and description."""
    listed: bool = True
    """It has an entry, and does not stand in the usage line alone."""

    @property
    def name(self) -> str:
        return self.names[0]

    @property
    def choices(self) -> tuple[str, ...]:
        listed = _CHOICES.search(self.text)
        return tuple(re.findall(r"[\w.-]+", listed[1] or listed[2])) if listed else ()

    @property
    def default(self) -> int | None:
        found = _DEFAULT.search(self.text)
        return int(found[1]) if found else None

    @property
    def limits(self) -> bool:
        """It caps the rows."""
        if self.switch or _NO_LIMIT.search(self._summary):
            return False
        named = _LIMITS.fullmatch(self.name) and not re.match(
            r"--max-(?!count|results|items|rows)", self.name
        )
        return bool(named or _LIMITING.search(self._summary))

    @property
    def _summary(self) -> str:
        return f"{self.name.replace('_', '-')} {re.split(r'[.;(] ?', self.text)[0]}"


def options(lines: Sequence[str]) -> tuple[Option, ...]:
    """Those that have an entry of their own, and then those that only the usage line shows."""
    in_usage: dict[str, bool] = {}
    for name, value in _IN_USAGE.findall(" ".join(lines)):
        in_usage[name] = in_usage.get(name, False) or bool(value)
    found: dict[str, Option] = {}
    for names, valued, text in _entries(lines):
        valued = valued or any(in_usage.get(name) for name in names)
        option = Option(tuple(sorted(names, key=len, reverse=True)), not valued, text)
        if option.name not in found or found[option.name].switch:
            found[option.name] = option
    known = {name for option in found.values() for name in option.names}
    unlisted = (Option((name,), not in_usage[name], listed=False) for name in in_usage if name not in known)
    return (*found.values(), *unlisted)


def _entries(lines: Sequence[str]) -> Iterator[tuple[list[str], bool, str]]:
    heads = [
        (i, head)
        for i, line in enumerate(lines)
        if (head := _head(re.sub(r"^\s*(\* +|-<\w+>, )?", "", line)))
    ]
    for (i, (names, valued, rest)), end in zip(heads, [*(i for i, _ in heads[1:]), len(lines)], strict=False):
        more = [line.strip() for line in lines[i + 1 : end][:12]]
        indented = next((n for n, line in enumerate(lines[i + 1 : end]) if not line[0].isspace()), None)
        yield names, valued, " ".join([rest, *more[:indented]]).strip()


def _head(line: str) -> tuple[list[str], bool, str] | None:
    """The spellings that start a line, whether they take a value, and the rest of the line."""
    names, values, at = list[str](), list[str](), 0
    while found := _SPELLING.match(line, at):
        names.append(found[1].replace("[no-]", ""))
        values += filter(None, [found[2]])
        at = found.end()
    rest = line[at:]
    if not names or not (values or re.match(r"$|\s\s|\t| ?: | [A-Z][a-z]| - ", rest)):
        return None  # prose that happens to start with an option
    valued = bool(values or re.search(r"\[(string|number|array)\]", rest))
    return names, valued, f"{''.join(values[-1:])} {rest.strip(' :')}".strip()
