"""Reading the next steps that a message holds, by their form and in any language."""

import difflib
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from tooltrial.evaluator.labels import arguments
from tooltrial.evaluator.labels.arguments import Argv
from tooltrial.evaluator.labels.case import Case
from tooltrial.evaluator.labels.data import mentions
from tooltrial.model.call import asks_for_help

QUOTED = re.compile(r"`([^`]+)`|(?<!\w)'([^']+)'(?!\w)|\"([^\"]+)\"|‘([^’]+)’|“([^”]+)”")
_VALUE = r"""(?:'[^']*'|"[^"]*"|<[^<>]+>|[^\s;)`'"-][^\s;)`]*)"""
OPTION = re.compile(rf"(?<![\w-])(--?[a-zA-Z][\w-]*)(?:[ =]({_VALUE}))?")
_PAIR = re.compile(r"""(?<![\w.=-])([a-zA-Z_][\w.]*)=('[^']*'|"[^"]*"|[\w.:-]*\w)""")
_PLACEHOLDER = re.compile(r"<[^<>]+>|…|\.\.\.|(?:^|[ =])[A-Z][A-Z_,]{2,}(?: |$)|(?:^|[ =])[NX](?: |$)")
_LIST = re.compile(
    r"[:(\[{]\s*((?:[\w./+@-]+(?:, ?| ?\| ?)){1,200}[\w./+@-]+(?: \w{1,4} [\w./+@-]+)?)(?! \w)"
)
MOST = 5
"""Steps tried for one call."""


@dataclass(frozen=True)
class NextStep:
    line: str
    text: str
    argv: Argv | None
    """None if it cannot be run as it stands."""
    form: Literal["command", "option", "switch", "choice", "guess"]
    """A `switch` is an option with no value, which may lack one. The last two replace a word of the
    call's: a `choice` is listed, or quoted and much like it. A `guess` means nothing unless it works."""


def steps(case: Case, lines: Sequence[str]) -> list[NextStep]:
    """The next steps but the call itself and a pointer to the help, the most explicit first."""
    lines = _without_usage([line[:2000] for line in (*lines[:40], *lines[40:][-10:])])
    culprits = _culprits(case, "\n".join(lines))
    found: list[NextStep] = []
    for line in lines:
        rest = line
        for text, words in _commands(case, line):
            rest = rest.replace(text, " ")
            if (
                words
                and not asks_for_help(words, suite=bool(case.subject.programs))
                and not words[0].startswith(("<", "["))
            ):
                found.append(
                    NextStep(line, text, None if _has_placeholder(case, words) else words, "command")
                )
        found += _options(case, line, rest, culprits)
        found += _words(case, line, rest, culprits)
    distinct = {step.argv or step.text: step for step in reversed(found) if step.argv != case.argv}
    order = ("command", "option", "choice", "switch", "guess")
    return sorted(reversed(distinct.values()), key=lambda step: order.index(step.form))[:MOST]


def _without_usage(lines: list[str]) -> list[str]:
    """A synopsis, with the lines that it runs on to, lists everything and so points at nothing."""
    kept, inside = [], False
    for line in lines:
        inside = bool(
            re.match(r"(?i)\s*(usage|synopsis|or):", line) or (inside and re.match(r"\s+[\[<{(-]", line))
        )
        kept += [] if inside else [line]
    return kept


def _has_placeholder(case: Case, words: Sequence[str]) -> bool:
    return bool(_PLACEHOLDER.search(" ".join(word for word in words if word not in case.argv)))


def _split(text: str) -> Argv:
    """A command's words, up to a pipe or a comment."""
    try:
        return tuple(shlex.split(re.split(r" (?:\||&&|>|#)\s", text)[0]))
    except ValueError:
        return ()


def _commands(case: Case, line: str) -> Iterator[tuple[str, Argv]]:
    """Whole commands, each with its text."""
    programs = case.subject.programs or (case.subject.name,)
    own = 0 if case.subject.programs else 1
    start = re.compile(rf"(?<![\w./-])({'|'.join(map(re.escape, programs))}) +(?=\S)")
    for quoted in re.findall("`([^`]+)`", line) or ["".join(groups) for groups in QUOTED.findall(line)]:
        words = _split(quoted)
        if start.match(quoted):
            line = line.replace(quoted, "")
            yield quoted, words[own:]
        elif words[1:] and words[0] in (*case.manual.command[-1:], *case.manual.siblings):
            yield quoted, (*case.argv[: case.manual.places[-1]], *words)
    if (found := start.search(line)) and found.start():
        text = re.split(r"\s{2,}|[.?;,](?:\s|$)|\)$", line[found.start() :])[0]
        words = _split(text)
        ends = (i for i in range(3, len(words)) if _is_prose(case, words[i - 1], words[i]))
        yield text, words[own : next(ends, None)]


def _is_prose(case: Case, previous: str, word: str) -> bool:
    """Whether a word after an unquoted command belongs to the sentence again."""
    option = case.manual.option(previous)
    is_value = previous.startswith("-") and "=" not in previous and not (option and option.switch)
    return word.isalpha() and word.islower() and word not in case.argv and not is_value


def _options(case: Case, line: str, rest: str, culprits: Sequence[str]) -> Iterator[NextStep]:
    """Options to add, and `field=value` pairs to put in place of the call's."""
    runs: list[list[re.Match[str]]] = []
    for found in OPTION.finditer(rest):
        if runs and rest[runs[-1][-1].end() : found.start()] == " ":
            runs[-1].append(found)
        else:
            runs.append([found])
    for run in runs:
        words = [word for found in run for word in _option(case, found, rest)]
        if asks_for_help(words) or all(word in case.argv for word in words):
            continue
        argv = None if _has_placeholder(case, words) else _with_options(case, tuple(words), culprits)
        yield NextStep(line, shlex.join(words), argv, "option" if words[1:] else "switch")
    for found in _PAIR.finditer(OPTION.sub(" ", rest)):
        field, value = found[1], found[2].strip("'\"")
        for term in [term for term in case.filters if field == term.field or value == term.value][:1]:
            yield NextStep(line, found[0], term.swapped(field=field, value=value), "option")


def _option(case: Case, found: re.Match[str], line: str) -> Argv:
    """An option with the word after it, unless that is prose."""
    name, value = found[1], (found[2] or "").rstrip(".,?:!")
    known = case.manual.option(name)
    if not value or (known and known.switch):
        return (name,)
    ends_sentence = not re.match(r" \w", line[found.start(2) + len(value) :])
    prose = value.isalpha() and value.islower() and not ends_sentence and value not in case.argv
    wanted = known and value in known.choices
    return (name,) if prose and not wanted else (name, value.strip("'\""))


def _with_options(case: Case, words: Argv, culprits: Sequence[str]) -> Argv:
    """The call with options set, in place of their earlier uses and of an option that it was blamed for."""
    argv, rules = case.argv, case.rules
    for name in [word for word in words if word.startswith("-")]:
        known = case.manual.option(name)
        aliases = (rule.option for rule in (*rules.type, *rules.limit, *rules.name) if name in rule.option)
        uses = arguments.given(argv, next(aliases, known.names if known else (name,)))
        new = arguments.words(arguments.value_of(words, [name]) or "")
        related = [use for use in uses if arguments.words(use.value) & new]
        argv = arguments.without(argv, related or uses[-1:] if new else [])
    for blamed in [
        each for each in culprits[:1] if each.startswith("-") and each in argv and each not in words
    ]:
        valued = arguments.given(argv, [blamed])[:1]
        if valued and words[1:] and valued[0].value in " ".join(words):
            argv = arguments.without(argv, valued)
        elif not words[1:]:
            return tuple(words[0] if word == blamed else word for word in argv)
        else:
            argv = tuple(word for word in argv if word != blamed)
    return case.extended(argv, words)


def _culprits(case: Case, message: str) -> list[str]:
    """The parts of the call that the message complains of, the likeliest first."""
    values = [term.value for term in case.filters] or list(case.values.values())
    if not case.failed and values:
        return sorted(values, key=lambda value: value not in message)
    parts = [part for word in case.command for part in (word, *word.split("=", 1)) if part]
    complaint = re.sub(r"(?m)^.*--help['\"`]? \w+ help.*", "", message)
    quoted = ("".join(groups) for groups in QUOTED.findall(complaint))
    named = [text for text in quoted if any(text in word for word in case.command)]
    bare = [part for part in parts if mentions(complaint, part)]
    found = list(dict.fromkeys([*sorted(named, key=lambda text: text[0] == "-"), *bare]))
    own = case.manual.command
    return sorted(found, key=own.__contains__) or values


def _words(case: Case, line: str, rest: str, culprits: Sequence[str]) -> Iterator[NextStep]:
    """Words to put in place of a culprit: quoted, listed, alone on a line, or much like it."""
    rest = OPTION.sub(" ", rest)
    quoted = ["".join(groups).strip() for groups in QUOTED.findall(rest)]
    listed = [word for listing in _LIST.findall(rest) for word in re.split(r"[,|] ?| \w{1,4} | ", listing)]
    listed += re.findall(r"^\s+[*-]?\s*([\w.-]+)\s*$", rest) + (quoted if len(quoted) > 2 else [])
    own = {*case.argv, *culprits, case.subject.name, "help"}
    place = case.manual.unknown_at
    commands = case.argv[place:][:1] if place is not None else case.manual.command or case.command[:1]
    for culprit in [each for each in culprits[:2] if not each.startswith("-")]:
        near = difflib.get_close_matches(culprit, re.findall(r"\w[\w.-]*\w", rest), 3, 0.7)
        choices = {*listed, *difflib.get_close_matches(culprit, quoted, 3, 0.6)}
        words = [
            w for w in dict.fromkeys((*quoted, *listed, *near)) if w not in own and re.match(r"[^-\s]*\w", w)
        ]
        # Any subcommand may exit 0, so only one that is spelt much like the call's is a step.
        for word in difflib.get_close_matches(culprit, words, 3, 0.6 if culprit in commands else 0):
            whole = re.compile(rf"(?<![\w.-]){re.escape(culprit)}(?![\w.-])")
            argv = tuple(whole.sub(word.replace("\\", r"\\"), each) for each in case.argv)
            yield NextStep(line, word, argv, "choice" if word in choices else "guess")
