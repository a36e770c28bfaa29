"""Reading a help page, as the common argument parsers lay it out."""

import re
from functools import cached_property

from tooltrial.evaluator.labels.options import Option, options
from tooltrial.evaluator.labels.output import printed
from tooltrial.model.call import Call

_WIDTH = 500
_NAME = r"[a-z][\w:-]*?"
_OPERAND = r'(?:[<\[(][^ ]+|[A-Z_]{2,}|\.{3}\]+|"[^"]*(?:"|$))'
_ENTRY = re.compile(rf"({_NAME}(?:(?:\||, ){_NAME})*):?(?: {_OPERAND})*(\s{{2,}}|\t|$)")
_NO_COMMANDS = re.compile(r"option|flag|argument|positional|example|usage|environ|topic|alias|exit", re.I)
_ALIASES = re.compile(r" ?\((?:alias(?:es)?: ?)?([a-z][\w-]*(?:, ?[a-z][\w-]*)*)\)(?=\s\s|\t|$)")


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
        return tuple(dict.fromkeys(names[0] for names in self._commands))

    @cached_property
    def aliases(self) -> dict[str, str]:
        """The subcommand that each other name stands for."""
        return {alias: names[0] for names in self._commands for alias in names[1:]}

    @cached_property
    def _commands(self) -> list[list[str]]:
        words = [word for word in self.call.argv if word not in ("--help", "-h", "help")]
        prefix = re.compile(rf"^{re.escape(' '.join((self.program or '', *words)))} (?=[a-z])")
        found = [
            [name] for each in re.findall(r"\{([\w,-]+)\}\s+\.\.\.", self.text) for name in each.split(",")
        ]
        grouped = bool(re.search(r"(?i:usage):?\s.*(COMMAND|[<\[](sub)?command[>\]])", self.text))
        for heading, lines in self._sections():
            about_commands = bool(re.search(r"(?i)commands\b|\bactions:", heading))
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
                    found += [[name] for name in re.findall(r"[^, ]+", line)]
                elif entry := _ENTRY.match(_ALIASES.sub(_blanked, bare := prefix.sub("", line.strip()), 1)):
                    aliases = re.findall(r"[\w-]+", "".join(_ALIASES.findall(bare[: entry.end()])))
                    found.append([*sorted(re.split(r"\||, ", entry[1]), key=len, reverse=True), *aliases])
                    column = len(line) - len(bare) + entry.end() if entry[2] else _indent(line) + 1
        return found

    @cached_property
    def options(self) -> tuple[Option, ...]:
        return options(self._lines)

    @cached_property
    def flags(self) -> dict[str, Option]:
        """The long options that have an entry of their own, by each spelling."""
        long = ((name, option) for option in self.options if option.listed for name in option.names)
        return {name: option for name, option in long if name.startswith("--")}

    def joined(self, other: "Page") -> "Page":
        """This page, with what only the other lists."""
        page = Page(self.call)
        known = {name for option in self.options for name in option.names}
        page.options = (*self.options, *(option for option in other.options if option.name not in known))
        page._commands = self._commands + other._commands
        return page

    def _sections(self) -> list[tuple[str, list[str]]]:
        sections: list[tuple[str, list[str]]] = []
        for line in (re.sub(r"^(\s*)[*•-] ", r"\1  ", line) for line in self._lines):  # a bullet indents
            if not _indent(line) or not sections or re.fullmatch(r"\s*[A-Z][\w -]{0,30}:", line):
                sections.append((line.strip(), []))
            else:
                sections[-1][1].append(line)
        return sections


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _blanked(match: re.Match[str]) -> str:
    return " " * len(match[0])
