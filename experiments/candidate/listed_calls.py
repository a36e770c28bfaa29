"""Making up calls for each command and option that the help lists, and for input that is not UTF-8."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice, product
from typing import Any, NamedTuple

from tooltrial.evaluator.labels.help_page import Page
from tooltrial.evaluator.labels.options import Option
from tooltrial.experiments.candidate.samples import MADE_UP, Samples
from tooltrial.model.base import Frozen
from tooltrial.model.call import Call, asks_for_help
from tooltrial.model.mcp import SCHEMA, mcp_argv
from tooltrial.router.replay.results import Result
from tooltrial.router.replay.sides import Argv, like

TRIES, TRIES_AFTER_SUCCESS, OPTION_TRIES = 30, 6, 3
"""For a command, in all and after a call that worked and did little; and for an option."""
OTHER_DATA = 16
"""The most other files and tables that a call is tried on."""
_CHOICES = 5
_USAGE = re.compile(r"(?ims)^\W*(?:usage|synopsis)\b:?\s*(\S.*?)(?=\n\S|\n\s*\n|\Z)")

Run = Callable[[Call], Result | None]
Fillers = Sequence[str]
"""The words that may stand in one place of a call, likeliest first."""


class ListedCommand(NamedTuple):
    words: Argv
    page: Page
    read_only: bool


class ListedCall(Frozen):
    call: Call
    command: Argv
    option: str = ""
    works: bool = True
    """One that fails is replayed too, but does not count as reaching its command or option."""


def plain(command: ListedCommand, place: Call, samples: Samples, run: Run) -> ListedCall:
    """The first call that changes the files, or else the one that works and prints most."""
    best, most, left = like(place, command.words), -1, TRIES
    switches = [name for name, flag in command.page.flags.items() if flag.switch]
    _, served, schema = command.page.call.stdout.rpartition(SCHEMA)
    for argv in _from_schema(command, schema, samples) if served else _guesses(command, samples):
        formats = [name for name in switches if any(word.endswith(f".{name[2:]}") for word in argv)]
        result = run(call := like(place, (*argv, *formats[:1])))  # as in `a.csv --csv`
        best = call if left == TRIES else best
        if result is None or result.exit_code is None:
            break
        if result.exit_code == 0 and not _USAGE.match(result.stdout):
            if (result.files and not result.stdout) or (result.stdout and command.read_only):
                return ListedCall(call=call, command=command.words)
            if (size := len(result.stdout) + sum(map(len, result.files.values()))) > most:
                best, most, left = call, size, min(left, TRIES_AFTER_SUCCESS + 1)
        if not (left := left - 1):
            break
    return ListedCall(call=best, command=command.words, works=most >= 0)


def with_option(
    samples: Samples, run: Run, words: Argv, option: Option, plain: ListedCall
) -> list[ListedCall]:
    """A call for each choice of an option of the command `words`, or for the first value that works."""
    argv, found = plain.call.argv, []
    at = len(argv) if words == plain.command and "--" not in argv else len(words)
    placeholder = re.match(r"<[^>]*>|\S*", option.text)
    width = len(placeholder[0].split()) if placeholder and not option.switch else 0
    likely = samples.fitting(" ".join((*option.names, option.text)))[:OPTION_TRIES]
    for value in [""] if option.switch else option.choices[:_CHOICES] or dict.fromkeys((*likely, *MADE_UP)):
        given = (value, *samples.fitting("")) if width else ()
        call = like(plain.call, (*argv[:at], option.name, *given[:width], *argv[at:]))
        if (result := run(call)) is None or result.exit_code is None:
            return [ListedCall(call=plain.call, command=words, option=option.name, works=False)]
        found.append(ListedCall(call=call, command=words, option=option.name, works=not result.exit_code))
        if found[-1].works and not option.choices:
            break
    return found if option.choices else found[-1:]


def options(command: ListedCommand) -> list[Option]:
    return [each for each in command.page.options if not asks_for_help([each.name])]


def on_other_data(plain: ListedCall, samples: Samples) -> Iterator[Call]:
    """The same call on the fixture's other files and tables, since a fault may need what only one holds."""
    argv = plain.call.argv
    places = range(len(plain.command), len(argv))
    forms = ((*argv[:at], other, *argv[at + 1 :]) for at in places for other in samples.others(argv[at]))
    return (like(plain.call, form) for form in islice(forms, OTHER_DATA))


def not_utf8(command: ListedCommand, plain: ListedCall, samples: Samples) -> Iterator[ListedCall]:
    """The text file that a call names comes from stdin instead, in Latin-1."""
    argv = plain.call.argv
    named = [at for at, word in enumerate(argv) if word in samples.texts]
    if not (named or re.search(r"(?i)stdin|standard input", command.page.text)):
        return
    text = samples.texts[argv[named[0]]] if named else next(iter(samples.texts.values()), "a\nb\n")
    accented = (
        re.sub(r"(?s)(.*[A-Za-z])", r"\1é", text, count=1).encode("latin-1", "replace").decode("latin-1")
    )
    forms = [(*argv[:at], name, *argv[at + 1 :]) for at in named[:1] for name in ("-", "/dev/stdin")] or [
        argv
    ]
    told = [(o.name, "latin-1") for o in command.page.options if "encoding" in o.name and not o.switch]
    for form, extra in product(forms, [(), *told[:1]]):
        call = like(plain.call, (*form, *extra)).model_copy(update={"stdin": accented, "stdin_latin1": True})
        yield ListedCall(call=call, command=command.words, option="".join(extra[:1]))


def _guesses(command: ListedCommand, samples: Samples) -> Iterator[Argv]:
    """The required arguments come first. A command may need an optional one as well, to do anything."""

    def fillers(placeholder: str) -> Fillers:
        if choices := re.fullmatch(r"[{<(]?([\w.-]+(?:[|,][\w.-]+)+)[}>)]?", placeholder):
            return re.split(r"[|,]", choices[1])
        return samples.fitting(placeholder, " ".join(command.words))

    required = [[word] if word.startswith("-") else fillers(word) for word in _required(command)]
    optional = []
    for name, flag in command.page.flags.items():
        if not flag.switch and [name] not in required:
            option = [[name], flag.choices or fillers(name)]
            if re.search(r"(?i)[\[(]required[\])]", flag.text):
                required += option
            else:
                optional.append(option)
    operands = re.findall(r"\[<?([A-Za-z_]+)>?(?: ?\.\.\.)?\]", _usage(command))
    extra = fillers(next((word for word in reversed(operands) if word.upper() != "OPTIONS"), ""))
    guesses = []
    for order, more in enumerate([[], [extra], *optional[:3], [extra, extra]]):
        places = [*required, *more]
        for ranks in islice(product(*(range(min(len(each), _CHOICES)) for each in places)), 5000):
            doubt = sum(ranks) + (1 + order / 2 if more else 0)
            guesses.append((doubt, [each[rank] for each, rank in zip(places, ranks, strict=True)]))
    for _, words in sorted(guesses, key=lambda guess: guess[0]):
        yield (*command.words, *words)


def _from_schema(command: ListedCommand, schema: str, samples: Samples) -> Iterator[Argv]:
    """A few calls of an MCP tool, with the arguments that it requires."""

    def values(name: str, about: dict[str, Any]) -> Sequence[object]:
        words = [*["."] * ("path" in name), *samples.fitting(name, *command.words)]
        typed: dict[str, Any] = {"integer": [1], "number": [1], "boolean": [True], "array": [words[:1]]}
        return [*(about.get("enum") or typed.get(str(about.get("type")), words))][:2]

    with suppress(ValueError, LookupError, TypeError, AttributeError):  # the schema is the server's own
        whole = json.loads(schema)
        required = {name: values(name, whole["properties"][name]) for name in whole.get("required", ())}
        for chosen in islice(product(*required.values()), OPTION_TRIES):
            yield mcp_argv(command.words[0], dict(zip(required, chosen, strict=True)))


def _usage(command: ListedCommand) -> str:
    """The first form of the usage line."""
    found = _USAGE.search(command.page.text)
    text = found[1] if found else ""
    if program := command.page.program:
        return re.split(rf"\n\s*(?:or:?\s+)?(?:\S*/)?{re.escape(program)}\b", text)[0]
    return text


def _required(command: ListedCommand) -> list[str]:
    """The words of the usage line after the command's own, without those in square brackets."""
    text = re.sub(r"^\S+ -m ", "", _usage(command))  # python -m tool
    while (shorter := re.sub(r"\[[^\[\]]*\]", " ", text)) != text:
        text = shorter
    text = re.sub(r"\(([^()]*?) \| [^()]*\)", r"\1", text)
    words = re.findall(r"<[^>]*>|[^\s=]+", text.replace("...", " ").replace("…", " "))
    return [word for word in words[1:] if word not in command.words and word != "--"]
