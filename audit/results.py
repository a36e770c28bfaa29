"""Rules on what a working call prints."""

import re
import shlex
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import Any

from tooltrial.audit.errors import offered
from tooltrial.audit.helps import LIMITS
from tooltrial.audit.output import fields, first, parsed, result, strings
from tooltrial.audit.rule import AuditRule, Seen, Sights, judged
from tooltrial.audit.subject import BAD_WORD, AuditedTool
from tooltrial.evaluator.labels.output import ESCAPES, plain
from tooltrial.model.call import Call

_TOTALS = ("total", "total_count", "totalCount")
_MORE = ("truncated", "has_more", "hasMore", "next", "next_cursor", "next_page_token", "nextPageToken")
_WHY = ("reason", "why", "hint", "hints", "message", "note", "notes", "warning", "warnings", "suggestions")
_SAYS_TOTAL = re.compile(r"(?i)\b\d[\d,]* (?:\w+ )?(?:out )?of \d|\btruncated\b|\b\d+ more\b")
_NOTHING = re.compile(r"(?i)\b(?:no|none|nothing|not|zero|0|empty|unknown|did you mean|try)\b")
_GUIDANCE = re.compile(r"(?im)^\W*(?:warning|hint|tip|notice):")
_RESOLVED = {
    *("--in", "--near", "--region", "--repo", "--namespace", "--context"),
    *("--account", "--project", "--profile", "--search", "--query"),
}


def _title(call: Call) -> str:
    return f"`{shlex.join(call.argv)}`"


def _calls(tool: AuditedTool) -> Iterator[Call]:
    return chain(tool.search(), tool.reads())


def _rows(call: Call) -> list[Any] | None:
    """The longest list in a JSON result."""
    if isinstance(data := result(call), list):
        return data
    lists = [each for key, each in fields(data, 1).items() if isinstance(each, list) and key not in _WHY]
    return max(lists, key=len, default=None)


def _empty(call: Call) -> bool:
    if isinstance(data := result(call), dict):
        counts = [data[key] for key in ("count", *_TOTALS) if key in data]
        return counts[0] == 0 if counts else _rows(call) == []
    text = plain(call.stdout).strip()
    return text in ("", "0") or data == [] or bool(re.fullmatch(r"(?i)(no|0|nothing) .*", text))


def _envelope(tool: AuditedTool) -> Sights:
    for call in tool.reads():
        fault = None if first(parsed(call.stdout), "ok") is True else f"{_title(call)} prints no envelope."
        yield judged(call, fault, "Each read-only call prints one.")
    if not tool.declared and tool.has_catalog and first(parsed(tool.schema().stdout), "ok") is True:
        yield Seen("pass", tool.schema(), "`schema` prints one. No other call was declared read-only.")


def _total(tool: AuditedTool) -> Sights:
    for call in _calls(tool):
        rows, about = _rows(call), fields(parsed(call.stdout))
        page = tool.page_of(call.argv)
        flags = {word.partition("=")[0] for word in call.argv}.union(page.flags if page else ())
        bounded = call.argv not in tool.declared or LIMITS & flags
        if _empty(call) or not (bounded or rows):
            continue
        lines = [] if result(call) else plain(call.stdout).strip().splitlines()
        said = "\n".join((call.stderr, *lines[:2], *lines[-2:], *strings([about.get(key) for key in _WHY])))
        shown = about.get("shown")
        if rows and shown not in (None, len(rows)):
            yield Seen("fail", call, f"{_title(call)} says that it shows {shown}, and shows {len(rows)}.")
        elif about.keys() & {*_TOTALS, *_MORE} or _SAYS_TOTAL.search(said):
            yield Seen("pass", call, f"{_title(call)} says how much there is.")
        elif bounded:
            yield Seen("fail", call, f"{_title(call)} does not say whether there is more.")


def _reason(tool: AuditedTool) -> Sights:
    for call in chain(tool.search(BAD_WORD), filter(_empty, tool.reads())):
        if not call.exit_code and not _empty(call):
            continue
        data = parsed(call.stdout)
        said = [*strings([fields(data).get(key) for key in _WHY])]
        lines = plain(call.stderr + ("" if data is not None else "\n" + call.stdout)).splitlines()
        said += [line for line in lines if _NOTHING.search(line) and " " in line]
        explains = len(" ".join(said).split()) > 5 or said and any(offered(tool, call))
        yield judged(call, None if explains else f"{_title(call)} is empty and does not say why.", "It does.")


def _data_only(tool: AuditedTool) -> Sights:
    for call in _calls(tool):
        lines = [line for line in plain(call.stdout).splitlines() if line.strip()]
        data = [parsed(line) is not None for line in lines]
        opens = [at for at, line in enumerate(lines) if line in ("{", "[")][:1]
        closes = [at for at, line in enumerate(lines) if line in ("}", "]")][-1:]
        block = opens and closes and parsed("\n".join(lines[opens[0] : closes[0] + 1])) is not None
        guided = _GUIDANCE.search("\n".join(lines[:1] + lines[-1:]))
        fault = None
        if ESCAPES.search(call.stdout):
            fault = f"{_title(call)} sends terminal escapes into a pipe."
        elif parsed(call.stdout) is None and not all(data) and (block or any(data) or guided):
            fault = f"{_title(call)} mixes prose into its data."
        if lines:
            yield judged(call, fault, "Stdout holds only data.")


def _shape(value: Any) -> Any:
    """The keys of a result and of its first row."""
    rows = value if isinstance(value, list) else []
    return list(fields(value)), [list(fields(row)) for row in rows[:1]]


def _stable(tool: AuditedTool) -> Sights:
    for call in _calls(tool):
        again = tool.call(*call.argv, afresh=True)
        before, after = parsed(call.stdout), parsed(again.stdout)
        if again.stdout == call.stdout:
            yield Seen("pass", again, "Two runs print the same.")
        elif _shape(before) != _shape(after) or _moved(call, again):
            yield Seen("fail", again, f"{_title(call)} changes its fields or its order between two runs.")
        else:
            yield Seen(
                "unknown", again, f"{_title(call)} differs between two runs; its data may have changed."
            )


def _moved(call: Call, again: Call) -> bool:
    """Whether two outputs hold the same words."""
    return sorted(re.findall(r"\w+", call.stdout)) == sorted(re.findall(r"\w+", again.stdout))


def _echo(tool: AuditedTool) -> Sights:
    for call in _calls(tool):
        words = [part for word in call.argv for part in (word.split("=", 1) if word[:2] == "--" else [word])]
        about = [each for each in fields(parsed(call.stdout)).values() if isinstance(each, str)]
        beside = "\n".join((call.stderr, *about)).casefold()
        for option, value in pairwise(words):
            if option not in _RESOLVED or not (name := re.search(r"\w+", value.casefold())):
                continue
            if name[0] in beside:
                yield Seen("pass", call, f"{_title(call)} echoes `{option}`.")
            elif result(call) is None and name[0] in call.stdout.casefold():
                yield Seen("unknown", call, f"{_title(call)} prints the value, perhaps only as data.")
            else:
                yield Seen("fail", call, f"{_title(call)} does not say what it took `{option}` to mean.")


_DECLARE = "Declare a read-only call"
RULES = (
    AuditRule(
        "envelope",
        'An action prints {"ok": true, "result": ...} by default.',
        "spec, What an AI-native CLI looks like, 3",
        "Wrap each result in the envelope, at least when stdout is not a terminal.",
        _envelope,
        blind=f"No action could be run. {_DECLARE}.",
    ),
    AuditRule(
        "list-total",
        "A list says how many rows it shows and how many there are.",
        "paper, 7.1",
        'Add `shown` and `total` to the result, or print "Showing 20 of 310" on stderr.',
        _total,
        label="c-truncated",
        principle="7.1",
        blind=f"No call gave a list with a limit. {_DECLARE} that does.",
    ),
    AuditRule(
        "empty-reason",
        "An empty result says why.",
        "paper, 7.2",
        "Say on stderr, or in a `reason` field, which filter matched nothing and what to try.",
        _reason,
        label="c-unknown",
        principle="7.2",
        blind=f"No call gave an empty result. {_DECLARE} that does.",
    ),
    AuditRule(
        "stdout-data",
        "Stdout holds only data, and guidance goes to stderr or into fields.",
        "paper, 7.4",
        "Move warnings and hints to stderr, and use colour only at a terminal.",
        _data_only,
        principle="7.4",
        blind=f"No action could be run. {_DECLARE}.",
    ),
    AuditRule(
        "stdout-stable",
        "The same call prints the same stdout.",
        "paper, 7.4",
        "Sort the rows and the keys, and move timings to stderr.",
        _stable,
        principle="7.4",
        blind=f"No action could be run. {_DECLARE}.",
    ),
    AuditRule(
        "echo-resolved",
        "A call says what it took a name or a query to mean.",
        "paper, 7.6",
        "Put the query and what it resolved to in the result, beside the rows, or on stderr.",
        _echo,
        label="c-wrong-entity",
        principle="7.6",
        blind=f"No call had a name to resolve. {_DECLARE} with an option such as `--region` or `--search`.",
    ),
)
