"""Rules on help, flags and prose."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice

from tooltrial.audit.output import prose
from tooltrial.audit.rule import AuditRule, Seen, Sights, judged
from tooltrial.audit.subject import AuditedTool, CannotTell
from tooltrial.evaluator.labels.help_page import Page
from tooltrial.model.call import Call

VERSION = re.compile(r"\d+(?:\.\d+)+")
LIMITS = {
    "--limit",
    "--top",
    "--max",
    "--max-count",
    "--max-results",
    "--max-items",
    "--page-size",
    "--per-page",
}
_SEARCHES = {"--search", "--query", "--filter", "--where", "--grep", "--match", "--name"}
_NOTE = re.compile(
    r"(?i)\b(?:for|to|if you are an?) (?:LLMs?|AI|(?:coding )?agents?)\b|^\W*(?:AI )?agents?:", re.M
)
_STATE = re.compile(
    r"--(?:verbose|quiet|silent|active|inactive|open|done|hidden|public|private|draft|pending|recursive"
    r"|interactive|strict|offline|online|global|local|pretty|raw|short|long|full|(?!embed)[a-z]{2,}[^e-]ed)"
)
_SYNONYM = re.compile(r"--(?:no|not|include|exclude|skip|omit|unset)-.+")
_ANTIPATTERN = re.compile(
    r"(?i)(?:\b(?:never|do not|don't|avoid)(?: (?:use|using|pass|passing|run|call|write|type|add))?"
    r"(?: the)?|[,(] ?not) (?:`[^`]+`|['\"]?--[a-z][\w-]*)"
)


def _help(tool: AuditedTool) -> Sights:
    page = Page(tool.call("--help"))
    works = page.is_help and page.call.stdout.strip() and not page.call.exit_code
    yield judged(page.call, None if works else "`--help` does not exit 0 with help on stdout.", "It does.")


def _version(tool: AuditedTool) -> Sights:
    call = tool.version()
    works = VERSION.search(call.stdout) and not call.exit_code
    yield judged(call, None if works else "No version number is printed on stdout.", "It does.")


def _note(page: Page) -> str | None:
    """The words that open a note which sends agents to `schema`."""
    notes = (found for found in _NOTE.finditer(page.text) if "schema" in page.text[found.end() :][:400])
    return next((found[0] for found in notes), None)


def _agent_note(tool: AuditedTool) -> Sights:
    note = _note(tool.root)
    fault = None if note else "The root help has no note that sends agents to `schema`."
    yield judged(tool.root.call, fault, "The root help has the note.", note or "")


def _root_only(tool: AuditedTool) -> Sights:
    if not (note := _note(tool.root)):
        raise CannotTell("The root help has no note for agents.", tool.root.call)
    for words, page in islice(tool.tour(), 1, None):
        fault = f"The help of `{' '.join(words)}` repeats the note." if _note(page) == note else None
        yield judged(page.call, fault, f"None of {len(tool.pages) - 1} other pages repeats it.", note)


def _switches(tool: AuditedTool) -> Iterator[tuple[Call, str]]:
    """The boolean flags of the help and of the schema."""
    for leaf in tool.leaves if tool.has_catalog else ():
        for name, parameter in leaf.parameters.items():
            if parameter.get("type") in ("bool", "boolean", "flag"):
                yield leaf.call, "--" + name.lstrip("-").replace("_", "-")
    for _, page in tool.tour():
        yield from ((page.call, name) for name, flag in page.flags.items() if flag.switch)


def _flag_effect(tool: AuditedTool) -> Sights:
    for call, name in _switches(tool):
        fault = f"`{name}` names a state." if _STATE.fullmatch(name) else None
        yield judged(call, fault, "No boolean flag is a bare adjective.", name)


def _flag_family(tool: AuditedTool) -> Sights:
    for call, name in _switches(tool):
        fault = f"`{name}` is outside the families." if _SYNONYM.fullmatch(name) else None
        yield judged(call, fault, "No boolean flag uses a synonym of the prefixes.", name)


def _positive(tool: AuditedTool) -> Sights:
    calls: list[Call] = []
    with suppress(CannotTell):
        calls += [leaf.call for leaf in tool.leaves]
    with suppress(CannotTell):
        calls.append(tool.skill())
    for call in chain(calls, (page.call for _, page in tool.tour())):
        found = _ANTIPATTERN.search(" ".join(prose(call).replace("│", " ").split()))
        fault = found and f'`{" ".join(call.argv)}` says "{found[0]}".'
        yield judged(call, fault, "No text spells out a wrong form.", found[0] if found else "")


def _format_text(tool: AuditedTool) -> Sights:
    def offers(page: Page) -> bool:
        flags = tool.root.flags | page.flags
        return "--format" in flags and bool(re.search(r"\btext\b", flags["--format"].text))

    pages = [page for argv in tool.declared if (page := tool.page_of(argv))]
    for page in pages or [max(tool.pages.values(), key=offers)]:
        fault = None if offers(page) else f"`{' '.join(page.call.argv)}` shows no `--format text`."
        yield judged(page.call, fault, "The help shows it.", "--format")


def _list_search(tool: AuditedTool) -> Sights:
    for words, page in tool.tour():
        title, limit = " ".join(page.call.argv), min(LIMITS & set(page.flags), default="")
        if limit and not (_SEARCHES & set(page.flags) or {"search", "grep", "find"} & set(words)):
            yield Seen("fail", page.call, f"`{title}` has `{limit}` and no search.", limit)
        elif limit or "--search" in page.flags:
            yield Seen("pass", page.call, f"`{title}` offers a search.")


_LAYERS = "spec, Three documentation layers"
_FLAGS = "spec, Flags, prose, errors"
RULES = (
    AuditRule(
        "help",
        "`--help` prints the syntax on stdout and exits 0.",
        _LAYERS,
        "Print a usage line and the options on `--help`, and exit 0.",
        _help,
        label="A",
    ),
    AuditRule(
        "version",
        "`--version` or `version` prints the version number.",
        "spec, Core principles",
        "Print the version on `--version`.",
        _version,
    ),
    AuditRule(
        "agent-note",
        "The root help has a note that sends agents to `schema`.",
        _LAYERS,
        "Add to the root help: MESSAGE FOR LLM / AI AGENTS: run `TOOL schema` to find an action.",
        _agent_note,
        label="D",
        principle="7.5",
    ),
    AuditRule(
        "agent-note-root-only",
        "The help of a subcommand does not repeat the note for agents.",
        _LAYERS,
        "Attach the note to the root command alone.",
        _root_only,
        label="D",
        blind="No subcommand's help could be read.",
    ),
    AuditRule(
        "flag-effect",
        "A boolean flag names the effect of passing it, not a state.",
        _FLAGS,
        "Use an enum, such as `--status open|all`, or name the effect, such as `--with-details`.",
        _flag_effect,
        label="A",
        blind="The help shows no boolean flag.",
    ),
    AuditRule(
        "flag-family",
        "Boolean flags keep to with/without, clear and enable/disable as prefixes.",
        _FLAGS,
        "Rename the flag to `--with-X`, `--without-X`, `--clear-X`, `--enable-X` or `--disable-X`, and keep "
        "the old name as a hidden alias.",
        _flag_family,
        label="A",
        blind="The help shows no boolean flag.",
    ),
    AuditRule(
        "positive-prose",
        "Help, schema and skill show what works, and do not spell out the wrong form.",
        _FLAGS,
        "Replace the warning with an example of the right form.",
        _positive,
        label="A",
    ),
    AuditRule(
        "format-text",
        "Actions offer `--format text`.",
        "spec, What an AI-native CLI looks like, 4",
        "Give each action `--format json|text`, with JSON as the default.",
        _format_text,
    ),
    AuditRule(
        "list-search",
        "A list that can be cut short can also be searched.",
        "paper, 7.5",
        "Add `--search TEXT`, so that an agent need not raise the limit and scan the list.",
        _list_search,
        label="c-truncated",
        principle="7.5",
        blind="No help shows a limit or a search.",
    ),
)
