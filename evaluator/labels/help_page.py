"""Reading a help page, as the common argument parsers lay it out."""

import re
from dataclasses import dataclass
from functools import cached_property

from tooltrial.evaluator.labels.output import printed
from tooltrial.model.call import Call

_WIDTH = 500
_NAME = r"[a-z][a-z0-9_:-]*?"
_ENTRY = re.compile(rf"({_NAME}(?:(?:\||, ){_NAME})*):?(?: [<\[(][^ ]+| [A-Z_]{{2,}})*(\s{{2,}}|\t|$)")
_NO_COMMANDS = re.compile(r"option|flag|argument|positional|example|usage|environ|topic|alias|exit", re.I)
_FLAG = re.compile(r"(?:\* +)?(?:-[\w<>]+(?: [^\s,-]+)?[, |]+){0,3}(--(?:\[no-\])?[a-zA-Z].*)")
_ALIASES = re.compile(r"(?:\s*[,/|]?\s*--?(?:\[no-\])?[\w-]+)+")
_VALUE = re.compile(r"\[?=| [^\s-]\S*(?:$|\s\s|,| [<\[A-Z-])| [<\[{]|\s+(?:[A-Z_]{2,}|[<\[{]\S+)(?:\s\s|$)")
_NO_VALUE = re.compile(r"$|\s\s|\t| [A-Z][a-z]")
_CHOICES = re.compile(r"[\[{<]([\w.-]+(?:[|,][\w.-]+)+)[\]}>]|choices: ([^\])]+)")


@dataclass(frozen=True)
class Flag:
    name: str
    switch: bool
    """It takes no value."""
    choices: tuple[str, ...] = ()
    text: str = ""


class Page:
    def __init__(self, call: Call) -> None:
        self.call = call
        boxed = re.sub(r"(?m)^[╭┌+][─-]+ (.+?) [─-]+[╮┐+]$", r"\1:", printed(call))
        self.text = re.sub(r"(?m)^[│|]|[│|]$|^[╰└].*", " ", boxed)
        self._lines = [line.rstrip()[:_WIDTH] for line in self.text.splitlines() if line.strip()]

    @property
    def is_help(self) -> bool:
        return bool(re.search(r"(?im)^\W*(usage|synopsis)\b", self.text) or self.flags or self.commands)

    @cached_property
    def program(self) -> str | None:
        """What the usage line calls the tool."""
        found = re.search(r"(?im)^\W*usage:?\s+(?:\$ )?(?:\S*/)?(\w[\w.+-]*)", self.text)
        return found[1] if found else None

    @cached_property
    def commands(self) -> tuple[str, ...]:
        """The subcommands that the page lists. An operand is none, whatever it is called."""
        words = [word for word in self.call.argv if word not in ("--help", "-h", "help")]
        prefix = re.compile(rf"^{re.escape(' '.join((self.program or '', *words)))} (?=[a-z])")
        found = [
            name for each in re.findall(r"\{([\w,-]+)\}\s+\.\.\.", self.text) for name in each.split(",")
        ]
        grouped = bool(re.search(r"(?i:usage):?\s.*(COMMAND|[<\[](sub)?command[>\]])", self.text))
        for heading, lines in self._sections():
            about_commands = bool(re.search(r"(?i)commands\b", heading))
            grouped |= about_commands
            if heading == "positional arguments:":  # argparse nests subcommands under a placeholder
                lines = [line for line in lines if _indent(line) == 4]
            elif not grouped or _NO_COMMANDS.search(heading) and not about_commands:
                continue
            column = _WIDTH  # where the last description began, and so where it goes on
            for line in lines:
                if _indent(line) >= column:
                    continue
                if about_commands and re.fullmatch(rf"{_NAME}(, {_NAME})+,?", line.strip()):
                    found += re.findall(r"[^, ]+", line)
                elif entry := _ENTRY.match(bare := prefix.sub("", line.strip())):
                    found.append(max(re.split(r"\||, ", entry[1]), key=len))
                    column = len(line) - len(bare) + entry.end() if entry[2] else _indent(line) + 1
        return tuple(dict.fromkeys(found))

    @cached_property
    def flags(self) -> dict[str, Flag]:
        """The long options that have a line of their own."""
        found: dict[str, Flag] = {}
        for line, following in zip(self._lines, [*self._lines[1:], ""], strict=False):
            if not (entry := _FLAG.fullmatch(line.strip())) or not (names := _ALIASES.match(entry[1])):
                continue
            rest = entry[1][names.end() :]
            takes_value = _VALUE.match(rest) or re.search(r"\[(string|number|array)\]", rest)
            if not takes_value and not _NO_VALUE.match(rest):  # prose that happens to start with a flag
                continue
            options = _CHOICES.search(rest)
            choices = tuple(re.findall(r"[\w.-]+", options[1] or options[2])) if options else ()
            text = rest if _FLAG.fullmatch(following.strip()) else f"{rest} {following.strip()}"
            for name in re.findall(r"--[\w-]+", names[0].replace("[no-]", "")):
                if name not in found or found[name].switch:
                    found[name] = Flag(name, not takes_value, choices, text)
        return found

    def _sections(self) -> list[tuple[str, list[str]]]:
        sections: list[tuple[str, list[str]]] = []
        for line in (re.sub(r"^(\s*)[*•-] ", r"\1  ", line) for line in self._lines):  # a bullet indents
            if not _indent(line) or not sections or re.fullmatch(r"\s*[A-Z][\w ]{0,30}:", line):
                sections.append((line.strip(), []))
            else:
                sections[-1][1].append(line)
        return sections


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
