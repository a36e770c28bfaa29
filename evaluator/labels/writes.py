"""Judging a write by the state before and after it."""

import re
from collections import Counter
from fnmatch import fnmatchcase

from tooltrial.evaluator.labels import arguments
from tooltrial.evaluator.labels.case import Case
from tooltrial.evaluator.labels.output import prose
from tooltrial.model.call import Call
from tooltrial.model.label import CLEAN, Label
from tooltrial.model.rules import Write

State = dict[str, bytes]
UNCHANGED = re.compile(
    r"\b(nothing|unchanged|no changes?|no effect|not \w+ed|cannot|skipp\w+|ignor\w+|keeps|kept|0 \w+)\b", re.I
)
NEEDLESS = re.compile(r"\b(already|up.to.date)\b", re.I)
HEDGE = re.compile(r"\b(may|might|could|perhaps|possibly|if)\b", re.I)


def write(case: Case) -> Label | None:
    for rule in case.matching(case.rules.write):
        if arguments.has(case.argv, rule.unless):
            continue
        before, after = _state(case, case.call.before), _state(case, case.call.after)
        if before is None or after is None:
            continue
        said = [line for line in prose(case.call.stderr) + prose(case.call.stdout) if not HEDGE.search(line)]
        if before == after:
            if any(map(NEEDLESS.search, said)):
                return case.label(CLEAN, "It said that there was nothing to do.")
            if line := next(filter(UNCHANGED.search, said), None):
                return case.guided(line)
            return case.label("c-no-effect", "It succeeded, and the state is as it was.")
        if extra := _unasked(case, rule, before, after):
            if all(any(each in line for line in said) for each in extra):
                return case.guided(next(line for line in said if extra[0] in line))
            return case.label("c-unintended-write", f"It also changed or made: {', '.join(extra[:5])}.")
    return None


def _state(case: Case, snapshot: str | None) -> State | None:
    files = case.subject.files(snapshot)
    if files is None:
        return None
    state = {
        path: b"" if case.rules.state else data
        for path, data in files.items()
        if not any(fnmatchcase(path, glob) for glob in case.rules.ignore)
    }
    for view in case.rules.state:
        made = case.probe("state", arguments.filled(view, {}), Call(argv=(), before=snapshot))
        if made is None or made.exit_code or made.cut:
            return None
        state[f"`{view}`"] = made.stdout.encode()
    return state


def _unasked(case: Case, rule: Write, before: State, after: State) -> list[str]:
    """The files and things that changed although the call did not ask for it."""
    extra = set() if rule.creates else after.keys() - before.keys()
    asked = {found[0] for word in case.argv for found in re.finditer(rule.target or "(?!)", word)}
    named = re.compile(rf"(?<!\w)({'|'.join(map(re.escape, asked))})(?!\w)")
    for path in before.keys() | after.keys() if rule.target and asked else ():
        if before.get(path) != after.get(path) and not named.search(path):
            old, new = (
                Counter(s.get(path, b"").decode(errors="replace").splitlines()) for s in (before, after)
            )
            for line in (old - new) + (new - old):
                if not named.search(line):
                    extra.add(found[0] if (found := re.search(rule.target or "", line)) else path)
    return sorted(extra)
