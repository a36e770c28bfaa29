"""How the simulated agent turns a hint, a help page or a skill into a changed command. It knows no tool."""

import difflib
import math
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

Args = tuple[str, ...]
PLENTY = 10000
"""What the agent passes when it is told to raise a limit, but not how far."""
_PAGE = 20
"""How many rows the agent supposes that a call with no limit gave."""
_EXAMPLE = 99
"""The highest limit that a manual might give only to show the option."""

_WORD = r"""(?:'[^'\n]*'|"[^"\n]*"|[^\s'"`|;&<>()])+"""
_TOKEN = re.compile(r"""<[\w -]+>|(?:[\w.-]+=)?(?:(?<!\w)'[^'\n]*'|"[^"\n]*")|[^\s`()\[\]|]+|`""")
_FLAG = re.compile(r"--[a-zA-Z][\w-]*|-[a-zA-Z]")
_NUMBER = re.compile(r"-1|\d{1,9}")
_FILTER = re.compile(r"[\w.]+=[^=].*")
_PLACEHOLDER = re.compile(r"<.+>|[A-Z_]+")
_LIMIT = re.compile(r"^-n$|limit|top|max|first|size|rows")
_SEARCH = re.compile(r"search|match|grep|contain|like|find|filter|query|keyword|term|substr|pattern", re.I)
_EVERYTHING = re.compile(r"--(all|full|no-limit|unlimited|paginate)")
_VALUES = re.compile(r"did you mean|closest|nearest|similar|choose from|one of|(valid|known) values", re.I)
_USAGE = re.compile(r"\s*usage:", re.I)
_UNUSABLE = re.compile(r"<.+>|^\[.+\]$|\.\.\.|…|^--help$|^(N|TERM|TEXT|TYPE|NAME|VALUE|PLACE)$")
_PARTIAL = re.compile(
    r"\d+ (out )?of \d|\b(more|trunc\w+|omitted|hidden|cut|capped|incomplete|partial|ignor\w+|rest|remaining"
    r"|raise|increase|not shown|(see|show|list|get|for) (them )?(all|every\w*))\b",
    re.I,
)
_PROSE = frozenset(
    {"to", "or", "and", "for", "if", "is", "was", "in", "with", "instead", "the", "a", "has", "so", "on"}
    | {"as", "not", "does", "when", "which", "that", "here", "option", "flag", "value", "higher", "above"}
)


@dataclass(frozen=True)
class ShellLine:
    """A shell command, cut around its first call of the tool."""

    before: str
    tool: str
    args: Args
    after: str

    @staticmethod
    def parse(text: str, tool: str) -> "ShellLine | None":
        call = re.search(rf"(?<![\w./-]){re.escape(tool)}((?:[ \t]+(?!\d>){_WORD})+)", text)
        if call is None or call[1].endswith("\\"):
            return None
        return ShellLine(text[: call.start()], tool, _split(call[1]), text[call.end() :])

    def having(self, args: Args) -> str:
        return self.before + shlex.join([self.tool, *args]) + self.after

    @property
    def verb(self) -> str:
        return _verb(self.args)

    @property
    def values(self) -> list[str]:
        return [_value(arg) for arg in self.args if not arg.startswith("-") and arg != self.verb]

    @property
    def sought(self) -> str | None:
        """The word that the rest of the pipeline looks for."""
        pattern = re.search(rf"\bgrep(?:\s+-\w+)*\s+({_WORD})", self.after)
        words = re.findall(r"(?<!\\)[a-zA-Z]{3,}", pattern[1]) if pattern else []
        return words[-1] if words else None


def from_hint(command: ShellLine, hint: str, question: str, *, troubled: bool) -> list[str]:
    """The commands that a hint offers in place of this one, best first.

    After a result that looks fine, a hint counts only if it asks for more rows, says that something is
    missing, or fits the question better than the call did.
    """

    def fit(args: Args) -> int:
        return len(_words(" ".join(args)) & _words(question))

    lines = [line for line in _plain(hint).splitlines() if not _USAGE.match(line)]
    offers = [args for line in lines for args in _offers(command, line) if args != command.args]
    if not troubled and not _PARTIAL.search(hint):
        rows = _most_rows(command.args) or _least(_plain(hint), _PAGE)
        offers = [a for a in offers if fit(a) > fit(command.args) or _most_rows(a) > rows]
    return [
        command.having(args) for args in sorted(offers, key=lambda a: (fit(a), _most_rows(a)), reverse=True)
    ]


def lookups(command: ShellLine, hint: str) -> list[str]:
    """The other commands that a hint points to, which may list the right value."""
    calls = [args for args in _calls(command.tool, hint) if not _replaces(command, args)]
    return [shlex.join([command.tool, *args]) for args in calls]


def from_listing(command: ShellLine, listing: str) -> list[str]:
    """The command with one of its values spelled as a listing spells it."""
    return [command.having(args) for args in _respelled(command, re.findall(r"\w[\w.-]*", listing))]


def from_manual(command: ShellLine, manual: str) -> list[str]:
    """The commands that a skill or a help page suggests, best first.

    A manual is not about this call, so only three things carry over: a search for what the pipeline
    seeks, another field or spelling for a value in the call, and a way to get more rows.
    """
    searches, fields, limits = [], [], []
    for passage in _passages(command, _plain(manual)):
        for flag, value in (option for run in _runs(passage) for option in run):
            if value and _FILTER.fullmatch(value):
                if any(_FILTER.fullmatch(arg) and _near(_value(arg), _value(value)) for arg in command.args):
                    fields.append(_with(command.args, flag, value))
            elif value and _SEARCH.search(flag) and command.sought:
                searches.append(_with(command.args, flag, command.sought))
            elif _EVERYTHING.fullmatch(flag):
                limits.append(_with(command.args, flag, None))
            elif _LIMIT.search(flag):
                given = value if value and _NUMBER.fullmatch(value) else str(PLENTY)
                if _most_rows((flag, given)) > max(_most_rows(command.args), _least(passage, _EXAMPLE)):
                    limits.append(_with(command.args, flag, given))
    return [command.having(args) for args in (*searches, *fields, *limits) if args != command.args]


def _passages(command: ShellLine, manual: str) -> Iterator[str]:
    """A manual's paragraphs, list items and example lines, without those about other subcommands."""
    called = rf"(?:^\s*|[`$] ?|: ){re.escape(command.tool)} +(?:-\S+ +)*([a-z][\w-]*)"
    if _USAGE.match(manual):
        yield from manual.splitlines()
        return
    for passage in re.split(rf"\n\s*\n|\n(?=\s*(?:[-*|#$]|\d+\.|{re.escape(command.tool)}) )", manual):
        verbs = re.findall(called, passage, re.M)
        named = re.search(rf"(?<![\w.-]){re.escape(command.verb)}(?![\w-]|\.\w)", passage)
        general = _PARTIAL.search(passage) or _most_rows(tuple(re.findall(r"[\w-]+", passage))) > _PAGE
        if command.verb in verbs or (not verbs and (named or general)):
            yield passage


def _least(text: str, most: int) -> int:
    """The smallest number of two digits or more in a text, which is probably the tool's own limit."""
    return min([most, *map(int, re.findall(r"(?<![\d.=-])[1-9]\d{1,8}", text))])


def _most_rows(args: Args) -> float:
    """How many rows some arguments ask for, or 0 if they do not say."""
    words = [word for arg in args for word in arg.split("=", 1)]
    limits = [
        int(value)
        for flag, value in pairwise(words)
        if _FLAG.fullmatch(flag) and _LIMIT.search(flag) and _NUMBER.fullmatch(value)
    ]
    if any(map(_EVERYTHING.fullmatch, words)) or min(limits, default=1) <= 0:
        return math.inf
    return max(limits, default=0)


def _plain(text: str) -> str:
    """Text without colours, emphasis, foreign punctuation, or commas in its numbers."""
    text = re.sub(r"\x1b\[[\d;]*m|\*\*|(?<=\d),(?=\d{3}\b)", "", text)
    return re.sub("[。、，；：（）]", " ", re.sub("[«»“”„「」]", "`", text))


def _calls(tool: str, text: str) -> list[Args]:
    """The whole commands in some prose that can be run as they stand."""
    found = [_split(match[2] or match[3]) for match in _whole(tool).finditer(text)]
    return [args for args in found if args and not any(map(_UNUSABLE.search, args))]


def _whole(tool: str) -> re.Pattern[str]:
    quoted = rf"""([`'"]){re.escape(tool)} (.+?)\1(?=[\s.,;:?!)]|$)"""
    bare = rf"(?:^ +|: +|\$ |\b(?i:try|run|use) ){re.escape(tool)} (.+?)(?: (?:to|for|instead)\b.*|\.)?$"
    return re.compile(f"{quoted}|{bare}", re.M)


def _replaces(command: ShellLine, args: Args) -> bool:
    """A whole command stands in for the call if it has the same subcommand, or all the same values."""
    values = set(command.values)
    return _verb(args) == command.verb or (len(values) > 1 and values <= set(map(_value, args)))


def _offers(command: ShellLine, line: str) -> Iterator[Args]:
    """What one line of a hint offers: whole commands, then options, then a bare value."""
    calls = _calls(command.tool, line)
    yield from (_keeping_switches(command, args) for args in calls if _replaces(command, args))
    # This very subcommand with a placeholder cannot be run, but its options can be used.
    if calls or not re.search(rf"{re.escape(command.tool)} (-\S+ )*{re.escape(command.verb)}\b", line):
        line = _whole(command.tool).sub("", line)
    cue = re.search(r"\b(try|use|pass|add|run|retry|rerun|raise|increase|mean)\b", line, re.I)
    for part in (line[cue.start() :], line[: cue.start()]) if cue else (line,):
        for run in _runs(part):
            args = command.args
            for flag, value in run:
                args = _filled(command, args, flag, value)
            yield args
    if listed := _VALUES.search(line):
        yield from _respelled(command, re.findall(r"(?<![\w-])\w[\w.-]*\w", line[listed.end() :]))


def _keeping_switches(command: ShellLine, args: Args) -> Args:
    """Offered arguments, with a switch at either end of the call that its pipeline may need, as --json."""
    first, last = (
        [arg for arg in end if _FLAG.fullmatch(arg) and arg not in args and "|" in command.after]
        for end in (command.args[:1], command.args[1:][-1:])
    )
    return (*first, *args, *last)


def _respelled(command: ShellLine, known: list[str]) -> Iterator[Args]:
    spellings = {word.lower(): word for word in known}
    for old in reversed(command.values):
        for near in difflib.get_close_matches(old.lower(), spellings, 1):
            if (new := spellings[near]) != old:
                yield tuple(
                    arg.removesuffix(old) + new if _value(arg) == old else arg for arg in command.args
                )


def _runs(text: str) -> Iterator[list[tuple[str, str | None]]]:
    """Each unbroken run of options in some prose, as (flag, value). A bare `field=value` has no flag."""
    text = re.sub(r"""(?<![\w=])(['"])(--?[a-zA-Z][^\n]*?)\1(?!\w)""", r"`\2`", text)
    run: list[tuple[str, str | None]] = []
    for token in _TOKEN.findall(text):
        bare = token.rstrip(".,;:?!")
        flag, equals, value = bare.partition("=")
        plain = re.sub("['\"]", "", bare)
        taken = True
        if _FLAG.fullmatch(flag) and flag != "--help":
            run.append((flag, value.strip("'\"") if equals else None))
        elif run and run[-1][1] is None and re.match(r"[\w<'\"]|-1$", bare) and bare not in _PROSE:
            run[-1] = (run[-1][0], plain)
        elif _FILTER.fullmatch(plain):
            run.append(("", plain))
        else:
            taken = False
        if run and (not taken or bare != token):
            yield run
            run = []
    if run:
        yield run


def _filled(command: ShellLine, args: Args, flag: str, value: str | None) -> Args:
    """Arguments with one option of a hint, whose placeholder the agent fills if it can."""
    if value is not None and not _PLACEHOLDER.fullmatch(_value(value)):
        return _with(args, flag, value)
    if _LIMIT.search(flag) and not _EVERYTHING.fullmatch(flag):
        return _with(args, flag, str(PLENTY))
    if _SEARCH.search(f"{flag} {value}"):
        return _with(args, flag, command.sought) if command.sought else args
    if value and any(_value(arg).upper() == _value(value) for arg in args):  # capitals, not a placeholder
        return _with(args, flag, value)
    return args if value or flag in args else (*args, flag)


def _with(args: Args, flag: str, value: str | None) -> Args:
    """Arguments with an option in place of the one that it corrects, or else added."""
    if value is None:
        return args if flag in args else (*args, flag)
    if _FILTER.fullmatch(value):
        field = value.partition("=")[0]
        for at, arg in enumerate(args):
            if _FILTER.fullmatch(arg) and _near(_value(arg), _value(value)):
                return (*args[:at], value, *args[at + 1 :])
            if flag and arg == f"--{field}":  # the field was mistaken for an option
                return (*args[:at], flag, value, *args[at + 2 :])
        if same := [at for at, arg in enumerate(args) if arg.startswith(f"{field}=")]:
            return (*args[: same[0]], value, *args[same[0] + 1 :])
    else:
        for at, arg in enumerate(args):
            if arg == flag or arg.startswith(f"{flag}="):
                return (*args[:at], flag, value, *args[at + 1 + (arg == flag) :])
    return (*args, flag, value) if flag else args


def _split(text: str) -> Args:
    try:
        return tuple(shlex.split(text))
    except ValueError:
        return ()


def _verb(args: Args) -> str:
    return next((arg for arg in args if not arg.startswith("-")), "")


def _value(arg: str) -> str:
    return arg.rpartition("=")[2]


def _near(one: str, other: str) -> bool:
    return difflib.SequenceMatcher(None, one.lower(), other.lower()).ratio() > 0.85


def _words(text: str) -> set[str]:
    return set(re.findall(r"[a-z]{3,}", text.lower()))
