"""Run the baseline's calls on base and candidate, to learn what can be learnt with no agent."""

import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from tooltrial.model.attempt import Attempt
from tooltrial.model.call import Call
from tooltrial.model.label import CLEAN, class_of
from tooltrial.model.replay import Change, Replay
from tooltrial.router.noise import Difference, difference
from tooltrial.router.signs import is_target

Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]

RUNS, NUMERIC_RUNS = 2, 8
"""How often the candidate must show a change, and one that touches only numbers."""
DESCRIBING = {"help", "version", "schema", "capabilities", "skill"}
"""Subcommands with which tools describe themselves."""
_WORD = re.compile(r"[a-z][a-z0-9:_-]*")


@dataclass(frozen=True)
class Side:
    """The base or the candidate, built."""

    run: Callable[[Call], Call | None]
    """Make a recorded call again. None if it cannot be."""
    label: Callable[[Sequence[Call], str], Sequence[Call]]
    """Label calls that `run` made, given the question's id."""
    files: Callable[[str], Mapping[str, bytes]]
    """The files of a snapshot that `run` made, by its name."""


class _Outcome(NamedTuple):
    """One call on both sides."""

    base: Call | None = None
    candidate: Call | None = None
    parts: tuple[str, ...] = ()
    """Those that changed."""
    whole: bool = False
    """Nothing could have changed unseen."""


def replay(
    baseline: Sequence[Attempt],
    target: str,
    base: Side,
    candidate: Side,
    *,
    skill_changed: bool = False,
    changes_stdout: bool = False,
    each: Map = map,
) -> Replay:
    """Compare the two sides on every recorded call and on help. `each` may work in parallel, in order."""
    recorded = [(a, index, call) for a in baseline for index, call in enumerate(a.calls) if not call.refused]
    calls = [call for _, _, call in recorded]
    helps = _helps(calls)
    distinct = {_identity(call): call for call in (*calls, *helps)}
    compared = each(lambda call: _compare(call, base, candidate), distinct.values())
    outcomes: dict[object, _Outcome] = dict(zip(distinct, compared, strict=True))

    def outcome(call: Call) -> _Outcome:
        return outcomes[_identity(call)]

    def context(attempt: Attempt, call: Call) -> object:
        return _identity(call), attempt.question, call.stdout_piped, call.stderr_discarded, call.label.name

    changed = [(attempt, index, call) for attempt, index, call in recorded if outcome(call).parts]
    jobs = {context(a, call): (call, a.question, outcome(call)) for a, _, call in changed}
    labels = dict(zip(jobs, each(lambda job: _labels(base, candidate, *job), jobs.values()), strict=True))
    changes = [
        Change(
            attempt=attempt.id,
            question=attempt.question,
            call=index,
            argv=call.argv,
            parts=outcome(call).parts,
            **labels[context(attempt, call)],
        )
        for attempt, index, call in changed
    ]
    guidance = ["skill"] * skill_changed + [shlex.join(call.argv) for call in helps if outcome(call).parts]
    touched = {a.id for a, _, call in recorded if outcome(call).parts or not outcome(call).whole}

    rejections = []
    for change, (_, _, call) in zip(changes, changed, strict=True):
        rejections.append(None if changes_stdout else _breach(change, outcome(call)))
        rejections.append(_worsening(change, target) or _silencing(change, outcome(call), target))
    if calls and not (changes or guidance) and all(seen.whole for seen in outcomes.values()):
        rejections.append(
            f"Nothing that an agent sees has changed, in {len(calls)} calls, help or the skill."
        )
    if not any(rejections):
        same = {
            context(attempt, call): (call, attempt.question, outcome(call).candidate)
            for attempt, _, call in recorded
            if is_target(call.label.name, target) and class_of(call.label.name) == "C"
            if outcome(call).candidate and set(outcome(call).parts) <= {"stderr"}
        }
        rejections += each(lambda job: _hiding(base, candidate, *job), same.values())
    return Replay(
        calls=len(calls),
        compared=sum(outcome(call).whole for call in calls),
        changes=tuple(changes),
        guidance=tuple(guidance),
        reach=tuple(attempt.id for attempt in baseline if guidance or attempt.id in touched),
        rejection=next(filter(None, rejections), None),
    )


def _identity(call: Call) -> object:
    return call.argv, call.stdin, call.cwd, call.before


def _commands(argv: tuple[str, ...], depth: int) -> Iterator[tuple[str, ...]]:
    """The starts of a call that may end in a subcommand. A word after an option may be only its value."""
    found = 0
    for index, arg in enumerate(argv):
        if _WORD.fullmatch(arg):
            yield argv[: index + 1]
            found += index == 0 or not argv[index - 1].startswith("-")
        elif found:
            return
        if found == depth:
            return


def _helps(calls: Sequence[Call]) -> list[Call]:
    """A call for the help of the tool, and of each subcommand seen."""
    helps = {
        words: Call(argv=(*words, "--help"), before=call.before)
        for call in sorted(calls, key=lambda call: call.before is not None)
        for words in ((), *_commands(call.argv, 3))
    }
    return [helps[words] for words in sorted(helps)]


def _describes(argv: tuple[str, ...]) -> bool:
    if not argv or argv[-1] == "-h" or "--help" in argv or argv == ("--version",):
        return True
    return any(words[-1] in DESCRIBING for words in _commands(argv, 1))


def _compare(call: Call, base: Side, candidate: Side) -> _Outcome:
    """Runs of the base stand on both sides of the candidate's, so a clock that moved shows in them too."""
    first = base.run(call)
    if first is None:
        return _Outcome()
    olds, news = [first], list[Call]()
    while True:
        if (new := candidate.run(call)) is None:
            return _Outcome()
        news.append(new)
        if first.exit_code is None:
            return _Outcome(first, new, () if new.exit_code is None else ("exit code",))
        if _behaviour(new) == _behaviour(first):
            return _Outcome(first, new, whole=_kept(new))
        if (old := base.run(call)) is None:
            return _Outcome()
        olds.append(old)
        found = {
            "stdout": difference([c.stdout for c in olds], [c.stdout for c in news]),
            "stderr": difference([c.stderr for c in olds], [c.stderr for c in news]),
            "exit code": Difference(not {c.exit_code for c in olds} & {c.exit_code for c in news}),
            "state": _state(olds, news, base, candidate),
        }
        parts = tuple(part for part, seen in found.items() if seen.changed)
        if not parts or len(news) >= (NUMERIC_RUNS if any(seen.numeric for seen in found.values()) else RUNS):
            steady = all(c.exit_code == first.exit_code for c in olds) and all(map(_kept, olds + news))
            return _Outcome(first, new, parts, steady and not any(seen.blurred for seen in found.values()))


def _behaviour(call: Call) -> object:
    return call.exit_code, call.stdout, call.stderr, call.cut, call.after


def _kept(call: Call) -> bool:
    """All that the call printed and left behind is on record."""
    return not call.cut and (call.after is not None or call.before is None)


def _state(olds: list[Call], news: list[Call], base: Side, candidate: Side) -> Difference:
    """Compare the folders that the calls left: by name, or by content if the base's own differ."""

    def text(side: Side, call: Call) -> str:
        files = side.files(call.after) if call.after else {}
        return "".join(f"{path}\n{files[path].decode('latin-1')}\n" for path in sorted(files))

    if len({call.after for call in olds}) == 1:
        return Difference(all(call.after != olds[0].after for call in news))
    return difference([text(base, call) for call in olds], [text(candidate, call) for call in news])


def _label(side: Side, recorded: Call, question: str, call: Call | None) -> str:
    """A call is labelled alone: the calls after it were made without seeing the new output."""
    seen = {"stdout_piped": recorded.stdout_piped, "stderr_discarded": recorded.stderr_discarded}
    return side.label([(call or recorded).model_copy(update=seen)], question)[0].label.name


def _labels(base: Side, candidate: Side, recorded: Call, question: str, outcome: _Outcome) -> dict[str, str]:
    after = _label(candidate, recorded, question, outcome.candidate)
    # The recorded label may rest on other calls, or on data that has changed since.
    before = after if after == recorded.label.name else _label(base, recorded, question, outcome.base)
    return {"before": before, "after": after}


def _hiding(base: Side, candidate: Side, recorded: Call, question: str, call: Call) -> str | None:
    """Probes run on the candidate, so it could end a label by changing their results and not the call's."""
    name = recorded.label.name
    if _label(candidate, recorded, question, call) in (name, "B"):
        return None
    if _label(base, recorded, question, call) != name:
        return None
    return (
        f"It hides {name} from the probes, which is no fix: `{shlex.join(call.argv)}` misleads as before, "
        "but the calls that showed it no longer do."
    )


def _breach(change: Change, outcome: _Outcome) -> str | None:
    """Scripts rely on the stdout of any call that succeeded, and on the success of a clean one."""
    if outcome.base is None or outcome.base.exit_code != 0 or _describes(change.argv):
        return None
    relied_on = ("stdout", "exit code") if change.before == CLEAN else ("stdout",)
    if broken := [part for part in change.parts if part in relied_on]:
        return (
            f"It changes the {' and '.join(broken)} of a call that worked: `{shlex.join(change.argv)}`. "
            "Put guidance on stderr, or declare that the candidate changes stdout on purpose."
        )
    return None


def _worsening(change: Change, target: str) -> str | None:
    moved = is_target(change.before, target) and not is_target(change.after, target)
    if moved and class_of(change.after) in ("A", "C", "E"):
        return f"It turns {change.before} into {change.after}, which is no fix: `{shlex.join(change.argv)}`."
    return None


def _silencing(change: Change, outcome: _Outcome, target: str) -> str | None:
    """No rule blames a call that exits 0 and does nothing, unless it is declared to be a query or a write."""
    old, new = outcome.base, outcome.candidate
    if not (old and new and old.exit_code and old.stderr and is_target(change.before, target)):
        return None
    idle = new.exit_code == 0 and not new.stdout.strip() and "state" not in change.parts
    if idle and change.after == CLEAN and new.stderr.splitlines()[-1:] in ([], old.stderr.splitlines()[-1:]):
        return (
            f"It makes a failure silent, which is no fix: `{shlex.join(change.argv)}` exits 0 with no result."
        )
    return None
