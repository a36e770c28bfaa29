"""Running what a model suggests, and keeping as rules only what holds."""

import re
import shlex
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError

from tooltrial.agents import ask
from tooltrial.evaluator.bench import Bench
from tooltrial.evaluator.labels import learnt, probing
from tooltrial.evaluator.labels.arguments import Argv
from tooltrial.evaluator.labels.case import Case
from tooltrial.model.base import digest
from tooltrial.model.call import Call
from tooltrial.model.config import Tool
from tooltrial.model.label import CLEAN
from tooltrial.model.learnt import Claim, Dropped, Learnt, Proven, as_line

MOST = 40
"""Findings of one reply that are tried."""


class Example(NamedTuple):
    call: Call
    question: str


class _Pattern(BaseModel):
    match: str
    witness: str
    asked: str | None = None


class _Named(BaseModel):
    call: int | str
    question: str | None = None


class _Finding(_Named):
    witness: str
    claim: Claim
    label: str
    why: str
    compare: str | None = None
    facts: list[str] | None = None
    rule: _Pattern | None = None


class Suggestions(BaseModel):
    findings: list[dict[str, Any]]
    """Each is read alone, so that one slip does not lose the rest."""
    good: list[_Named] = []


class _Unproven(Exception):
    """Why a finding is not kept."""


def prove(
    bench: Bench, reply: Suggestions, shown: Sequence[Example], known_good: Sequence[Example]
) -> tuple[list[Proven], list[Dropped]]:
    """`shown` holds the calls that the model names by number. Those that it does not name are good."""
    named = {str(each.get("call")) for each in reply.findings}
    good = [each for n, each in enumerate(shown, 1) if str(n) not in named and each.call.label.name == CLEAN]
    good += [*known_good, *_runnable(bench, reply.good)]
    proven: list[Proven] = []
    dropped = []
    for raw in reply.findings[:MOST]:
        what = str(raw.get("call"))
        try:
            finding = _Finding.model_validate(raw)
            example = _example(bench, finding, shown)
            what = bench.config.tool.line(example.call.argv)
            if not any(_shows(bench, each.rule, example) for each in proven):
                proven.append(_proven(bench, finding, example, good))
        except (ValidationError, _Unproven) as error:
            reason = ask.complaint(error) if isinstance(error, ValidationError) else str(error)
            dropped.append(Dropped(call=what, why=str(raw.get("why", "")), reason=reason))
    return proven, dropped


def _proven(bench: Bench, finding: _Finding, example: Example, good: Sequence[Example]) -> Proven:
    """The model's own rule if it holds, and otherwise one that knows only this call and question."""
    line = as_line(example.call.argv)
    only_this = _Pattern(
        match=f"^{re.escape(line)}$",
        witness=as_line(_argv(bench, finding.witness)).replace("\\", "\\\\"),
        asked=re.escape(example.question) or None,
    )
    reason = "Its witness does not differ as claimed."
    for pattern in filter(None, (finding.rule, only_this)):
        try:
            rule = _rule(finding, pattern, example)
        except ValidationError:
            if pattern is only_this:
                raise
            continue
        if not (found := _shows(bench, rule, example)):
            continue
        if blamed := next((each for each in good if _shows(bench, rule, each)), None):
            reason = f"It blames `{bench.config.tool.line(blamed.call.argv)}`, which is known to be good."
            continue
        return Proven(rule=rule, witness=found[0], shows=found[1], general=pattern is not only_this)
    raise _Unproven(reason)


def _rule(finding: _Finding, pattern: _Pattern, example: Example) -> Learnt:
    line = as_line(example.call.argv)
    return Learnt(
        id=f"{finding.label.removeprefix('c-')}-{digest(pattern, finding.claim)[:4]}",
        label=finding.label,
        why=" ".join(finding.why.split())[:500],
        claim=finding.claim,
        compare=finding.compare or None,
        facts=tuple(fact for fact in finding.facts or () if fact.casefold() not in line.casefold())[:4],
        example=line,
        question=example.question,
        **pattern.model_dump(),
    )


def _shows(bench: Bench, rule: Learnt, example: Example) -> tuple[Argv, str] | None:
    """The witness and what it shows, if the rule blames the call."""
    case = Case(example.call, example.question, probing.subject(bench))
    witness = None if case.failed else learnt.witness_of(rule, case)
    shows = None if witness is None else learnt.proof(rule, case, witness)
    return (witness, shows) if witness is not None and shows else None


def _example(bench: Bench, named: _Named, shown: Sequence[Example]) -> Example:
    if str(named.call).isdecimal():
        if not 0 < int(named.call) <= len(shown):
            raise _Unproven("There is no call of that number.")
        return shown[int(named.call) - 1]
    call = bench.run(_argv(bench, str(named.call)), seconds=bench.config.labels.probe_seconds)
    if call is None or call.exit_code:
        raise _Unproven("It may not run here." if call is None else "It fails, and so is not silent.")
    return Example(call, named.question or "")


def _runnable(bench: Bench, calls: Sequence[_Named]) -> Iterator[Example]:
    for each in calls[:MOST]:
        try:
            yield _example(bench, each, ())
        except _Unproven:
            continue


def plain_call(tool: Tool, command: str) -> Argv | None:
    """The arguments of a command that is one call of the tool, with no pipe or redirection."""
    if re.search(r"[|<>;&$]", re.sub(r"""'[^']*'|"(\\.|[^"\\])*"|\\.""", "", command)):
        return None
    try:
        return tool.argv(shlex.split(command))
    except ValueError:
        return None


def _argv(bench: Bench, command: str) -> Argv:
    if (argv := plain_call(bench.config.tool, command)) is None:
        raise _Unproven(f"`{command[:200]}` is not one call of the tool.")
    return argv
