"""What the output of a pipe still tells of the rows that went into it."""

import json
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

_FIELD = r"(?:\.\w+)+"
_ONE_FOR_EACH = rf"""\.\[\](?:{_FIELD})?(?: ?\| ?(?:{_FIELD}|"[^|]*"|\{{[^|]*\}}|\[[^|]*\] ?\| ?@[ct]sv))?"""
_COUNTS = re.compile(r"wc (?:-l|--lines)|jq (?:-r )?(?:\. ?\| ?)?length|grep -c (?:\.|\^|)")
_KEEPS = re.compile(
    r"cat(?: -[A-Za-z]+)?|less|more|tee(?: -a)? \S+|sort(?: -(?:[nrhV]+|[kt] ?\S+))*|column -t.*|cut -[cdf].*"
    r"|awk \{ ?print [$\w, ]+\}|python3? -m json\.tool|jq(?: -[rcMS]+)*(?: \.)?"
)
_PROJECTS = re.compile(rf"jq(?: -[rcMS]+)* (?:{_ONE_FOR_EACH}|map\((?:{_FIELD}|\{{[^|]*\}})\))")
_CAPS = re.compile(r"(?:head|tail)(?: (?:-|-n ?|--lines[ =])(\d+))?")
_TRIMS = re.compile(r"tr -d  |xargs")


@dataclass(frozen=True)
class Piped:
    text: str
    """The rows, or their number."""
    errors: str = ""
    """What stood beside a number, and so went round the pipe."""
    counted: bool = False
    capped: bool = False
    """`head` or `tail` may have left rows out."""


def shown(filters: Sequence[Sequence[str]]) -> str:
    return " ".join(f"| {shlex.join(words)}" for words in filters)


def through(filters: Sequence[Sequence[str]], output: str) -> Piped | None:
    """None if a program in the pipe may drop or add rows, as `grep` does."""
    caps, counted, projected = [], False, False
    for line in map(" ".join, filters):
        if counted:
            if not _TRIMS.fullmatch(line):
                return None
        elif cap := _CAPS.fullmatch(line):
            caps.append(int(cap[1] or 10))
        elif _COUNTS.fullmatch(line):
            counted = True
        elif _PROJECTS.fullmatch(line):
            projected = True
        elif not _KEEPS.fullmatch(line):
            return None
    lines = output.splitlines()
    if not counted:
        capped = any(len(lines) >= cap - 1 for cap in caps) and bool(lines)  # a last blank line is lost
        return Piped(_compact(output) if projected else output, capped=capped)
    numbers = [line.strip() for line in lines if re.fullmatch(r"\s*\d{1,18}\s*", line)]
    errors = "\n".join(line for line in lines if line.strip() not in ("", *numbers))
    if len(numbers) > 1 or not (numbers or errors):  # as `jq length` gives for each of several pages
        return None
    count = int(numbers[0]) if numbers else 0
    return Piped(str(count), errors, counted=True, capped=any(count >= cap for cap in caps))


def _compact(output: str) -> str:
    """One line for each object that jq spread over several."""
    objects = re.findall(r"(?ms)^\{$.*?^\}$", output)
    try:
        return json.dumps([json.loads(each) for each in objects]) if objects else output
    except (ValueError, RecursionError):
        return output
