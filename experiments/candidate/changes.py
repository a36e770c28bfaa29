"""Replaying the cases, and giving each call that changes its kind."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import compress

from tooltrial.evaluator import labels, traps
from tooltrial.evaluator.labels.help_page import Page
from tooltrial.experiments.candidate import cases, exam_changes, replays
from tooltrial.experiments.candidate.replays import Builds
from tooltrial.experiments.lab import Lab
from tooltrial.model.attempt import Attempt
from tooltrial.model.base import digest
from tooltrial.model.call import Call
from tooltrial.model.errors import TooltrialError
from tooltrial.model.replay import KINDS, Change
from tooltrial.router.replay import excuses, helps
from tooltrial.router.replay.contract import Changed, Replayed, Ruling
from tooltrial.router.replay.excuses import Rulings
from tooltrial.router.replay.results import Result
from tooltrial.router.replay.sides import Argv, BothSides, identity, like


def ruled(
    builds: Builds, every: Sequence[Replayed], compared: Mapping[object, BothSides], tests: str
) -> Rulings:
    """`tests` is the text of those of the branch's tests that fail on the base."""
    by_call = defaultdict[object, list[Replayed]](list)
    for case in every:
        if compared[identity(case.call)].parts:
            by_call[identity(case.call)].append(case)

    def examine(group: list[Replayed]) -> Changed:
        call, tool = group[0].call, builds.lab.config.tool
        both = compared[identity(call)]
        raised, commit = both.new.exception, builds.tried.build.commit
        newly_crashes = both.new.exit_code and both.new.crashed and not both.old.crashed
        return Changed(
            cases=group,
            outcomes=[case.outcome() for case in group],
            both=both,
            command=builds.command(call.argv),
            read_only=builds.base.read_only(call.argv),
            novel=cases.is_novel(builds, call.argv),
            suite=bool(tool.programs),
            prints_help=all(map(_is_help, (both.old, both.new), builds.help)),
            own_error=bool(raised) and builds.lab.repository.has_words(commit, f"class {raised}"),
            shorter=_shorter(builds, call) if newly_crashes else (),
        )

    return excuses.ruled(builds.each(examine, by_call.values(), "Judging the changes"), tests)


def _is_help(result: Result, pages: Mapping[Argv, Page]) -> bool:
    """It opens with the usage line of the tool's own page."""
    first = result.stdout.strip().partition("\n")[0]
    usage = result.exit_code == 0 and first.lower().startswith("usage: ")
    return usage and () in pages and first in pages[()].text


def _shorter(builds: Builds, call: Call) -> list[Result]:
    """What the base gives without each option of a call, with and without the word after it."""
    argv = call.argv if builds.lab.config.kind == "fixture" else ()  # elsewhere it is not safe to drop one
    forms = {(*argv[:at], *argv[at + n :]) for at, word in enumerate(argv) if word[:1] == "-" for n in (1, 2)}
    return [result for form in sorted(forms) for result in builds.sides.on_base(like(call, form))]


def listed(lab: Lab, changed: Changed, ruling: Ruling) -> Iterator[Change]:
    """An entry for each attempt that made the call, or else one."""
    both, call = changed.both, changed.cases[0].call
    subject = traps.as_typed(call, lab.config.tool)
    if within := changed.cases[0].within:
        subject += "  # within: " + within.replace("\n", "\\n")
    made = [each for each in zip(changed.cases, changed.outcomes, strict=True) if each[0].attempt]
    for case, outcome in made or [(changed.cases[0], changed.outcomes[0])]:
        label = case.call.label.name if case.attempt else ""
        yield Change(
            id=id_of(subject, both),
            source=case.source,
            attempt=case.attempt,
            question=case.question,
            call=case.position,
            argv=call.argv,
            subject=subject,
            parts=both.parts,
            before=label,
            after=(outcome.label or label) if label else "",
            kind=ruling.kind,
            why=ruling.why or f"{KINDS[ruling.kind].capitalize()}.",
            was=both.was,
            now=both.now,
        )


def id_of(subject: str, both: BothSides) -> str:
    return digest(subject, both.difference)[:8]


def guidance(builds: Builds, rulings: Rulings) -> tuple[str, ...]:
    """`skill`, and the arguments of each changed page. A line that other calls print too is no part of it."""
    pages = [changed for changed, ruling in rulings if ruling.kind == "help"]
    elsewhere = {
        line for changed, ruling in rulings if ruling.kind != "help" for line in changed.both.new_messages
    }
    own = (
        page for page in pages if page.both.parts != ("stderr",) or not page.both.new_messages <= elsewhere
    )
    skill = ["skill"] * (builds.base.build.whole_skill != builds.tried.build.whole_skill)
    return (*skill, *dict.fromkeys(shlex.join(page.argv) for page in own))


def unchanged(lab: Lab, attempts: Sequence[Attempt], made_on: str, commit: str) -> set[int]:
    """The attempts whose calls, labels, true answer, help and skill are the same on another commit."""
    with suppress(TooltrialError), replays.opened(lab, made_on, commit) as builds:
        calls = [call for attempt in attempts for call in attempt.calls if not call.refused]
        if builds.base.build.whole_skill != builds.tried.build.whole_skill or any(
            both.parts for both in builds.compare_all(builds.changed_help(helps.asked_for(calls))).values()
        ):
            return set()
        same = {key for key, both in builds.compare_all(calls).items() if both.whole and not both.parts}
        alike = [a for a in attempts if all(call.refused or identity(call) in same for call in a.calls)]
        asked = [lab.question(id_) for id_ in dict.fromkeys(attempt.question for attempt in alike)]
        other_answers = {change.question for change in exam_changes.of_bank(builds, asked, alike)}

        def labelled_alike(attempt: Attempt) -> bool:
            question = lab.question(attempt.question).question
            old, new = (
                [call.label.name for call in labels.label_calls(attempt.calls, question, bench, builds.base)]
                for bench in (builds.base, builds.tried)
            )
            return old == new

        alike = [attempt for attempt in alike if attempt.question not in other_answers]
        return {attempt.id for attempt in compress(alike, builds.each(labelled_alike, alike))}
    return set()
