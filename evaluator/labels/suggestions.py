"""Reading the next steps that a message names, as calls."""

import difflib
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from tooltrial.evaluator.labels import arguments
from tooltrial.evaluator.labels.arguments import Argv
from tooltrial.evaluator.labels.case import Case

ADVICE = re.compile(r"\b(try|use|run|rerun|retry|pass|add|mean|instead|see|hint|next|suggest\w*)\b", re.I)
CHOICES = re.compile(
    r"(?:did you mean|perhaps you meant|maybe you meant|choose from|one of|did_you_mean|suggestions?"
    r"|(?:most )?similar \w+ (?:is|are|exists)"
    r"|\b(?:available|valid|possible|known|allowed|closest|similar)(?: \w+)?(?: are|:))[:\s]*(?:this\?)?(.*)",
    re.I,
)
QUOTED = re.compile(r"`([^`]+)`|(?<!\w)'([^']+)'(?!\w)|\"([^\"]+)\"")
OPTIONS = re.compile(r"""(?<![\w`'"-])(?:--?[a-zA-Z][\w-]*(?:[ =](?!-)(?:'[^']*'|"[^"]*"|[^\s;)]+))? ?)+""")
PLACEHOLDER = re.compile(r"<[^<>]+>|…|\.\.\.|(?:^|[ =])[A-Z][A-Z_,]*(?: |$)")
NO_STEP = re.compile(r"(^| )(--help|-h|help)\b|^[^-\s]\S* [<\[]")
"""A pointer to the help, or a synopsis that does not even name a subcommand."""
PROSE = {"to", "for", "instead", "or", "and", "if", "with"}


@dataclass(frozen=True)
class Suggestion:
    line: str
    text: str
    argv: Argv | None
    """None if it cannot be run as it stands."""
    listed: bool = False
    """It is one of a list of choices."""


def suggestions(case: Case, lines: Sequence[str]) -> Iterator[Suggestion]:
    """Every next step but a pointer to the help."""
    lines = [line[:2000] for line in (*lines[:40], *lines[40:][-10:])]
    message = "\n".join(lines)
    culprits = _culprits(case, message)
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        if line.lstrip().lower().startswith(("usage:", "or:")):
            continue
        for text in _commands(case, line):
            if not NO_STEP.search(text):
                yield Suggestion(line, text, _call(case, text, culprits))
        for choice, culprit in _choices(line, following, culprits):
            pattern = rf"(?<![\w.-]){re.escape(culprit)}(?![\w.-])"
            argv = tuple(re.sub(pattern, choice.replace("\\", r"\\"), word) for word in case.argv)
            yield Suggestion(line, choice, argv, listed=True)


def _quoted(text: str) -> list[str]:
    return ["".join(groups) for groups in QUOTED.findall(text)]


def _culprits(case: Case, message: str) -> list[str]:
    """The parts of the call that the message complains of, the likeliest first."""
    parts = [part for word in case.command for part in (word, *word.split("=", 1)) if part]
    complaint = re.sub(r"(?im)^(usage:|try .*--help).*", "", message)
    named = [text for text in _quoted(complaint) if any(text in word for word in case.command)]
    bare = [p for p in parts if re.search(rf"(?<![\w.-]){re.escape(p)}(?![\w-])", complaint)]
    if not case.failed:
        return [term.value for term in case.terms]
    return list(dict.fromkeys([*sorted(named, key=lambda text: text[0] == "-"), *bare]))


def _commands(case: Case, line: str) -> list[str]:
    """Whole commands, and options to add."""
    tool = case.subject.name
    advice = ADVICE.search(line)
    found = [text for text in _quoted(line) if text.startswith(f"{tool} ")]
    if bare := re.search(rf"(?:^\s+|^\$ |: +|(?i:try|run|use) ){re.escape(tool)} ([^`]+?)\.?$", line):
        found.append(f"{tool} " + re.split(r" (?:to|for|instead|first)\b", bare[1])[0])
    elif advice:
        rest = line[advice.start() :]
        found += [text for text in _quoted(rest) if text[0] == "-" or (f"`{text}`" in rest and "=" in text)]
        unquoted = re.sub(rf"`[^`]*`|(['\"])(-|{re.escape(tool)} ).*?\1", "", rest)
        found += [text.strip().rstrip(".,?") for text in OPTIONS.findall(unquoted)]
    return list(dict.fromkeys(found))


def _call(case: Case, text: str, culprits: Sequence[str]) -> Argv | None:
    try:
        parts = tuple(takewhile(lambda word: word not in ("|", "&&", ">"), shlex.split(text)))
    except ValueError:
        return None
    if not parts or PLACEHOLDER.search(" ".join(p for p in parts if p not in case.argv)):
        return None
    if parts[0] == case.subject.name:
        return parts[1:]
    parts = tuple(takewhile(lambda word: word not in PROSE, parts))
    if parts and not parts[0].startswith("-"):
        parts = (*case.terms[0].rule.option[:1], *parts) if case.terms else ()
    if not parts or (len(parts) == 1 and "=" not in parts[0] and case.failed and text in case.argv):
        return None
    argv = case.argv
    for option in [word.partition("=")[0] for word in parts if word.startswith("-")]:
        aliases = (r.option for r in (*case.rules.type, *case.rules.limit, *case.rules.name))
        uses = arguments.given(argv, next((each for each in aliases if option in each), (option,)))
        new = arguments.words(arguments.value_of(parts, [option]) or "")
        related = [use for use in uses if arguments.words(use.value) & new]
        argv = arguments.without(argv, related or uses[-1:] if new else [])
    blamed = [each for each in culprits[:1] if each.startswith("-") and each in argv and each not in parts]
    valued = [use for use in arguments.given(argv, blamed) if use.value in text]
    argv = arguments.without(argv, valued) if valued else tuple(w for w in argv if w not in blamed)
    return arguments.extended(argv, parts)


def _choices(line: str, following: str, culprits: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Words to put in place of a culprit, the nearest first."""
    if found := CHOICES.search(line):
        listing = re.split(r"\?|\.(?:\s|$)", found[1].strip() or following)[0]
        choices = _quoted(listing) or [each.strip(" ()[]{}\t") for each in re.split(r",| or |\|", listing)]
    else:  # as in: 'Monaco, MC' matched nothing, but 'Monaco' does
        choices = _quoted(line.partition(" but ")[2]) if ADVICE.search(line) else []
    for culprit in culprits[:2]:
        fitting = [c for c in choices if c and c != culprit and c.startswith("-") == culprit.startswith("-")]
        for choice in difflib.get_close_matches(culprit, fitting, 3, 0):
            yield choice, culprit
