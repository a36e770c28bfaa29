"""Where the replay's calls come from: the baseline, the traps, the bank's starts, the help and a reviewer."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from tooltrial.agents.prompt import clip
from tooltrial.evaluator.labels.help_page import Page
from tooltrial.experiments.candidate import listed_calls, outcomes
from tooltrial.experiments.candidate.listed_calls import ListedCall, ListedCommand
from tooltrial.experiments.candidate.replays import MADE_UP_SECONDS, Builds
from tooltrial.experiments.candidate.samples import Samples
from tooltrial.model.attempt import Attempt
from tooltrial.model.call import Call
from tooltrial.router.replay import helps
from tooltrial.router.replay.contract import Replayed, options
from tooltrial.router.replay.results import Result
from tooltrial.router.replay.sides import Argv, BothSides, identity, like
from tooltrial.system import snapshots


def of_baseline(builds: Builds, baseline: Sequence[Attempt]) -> list[Replayed]:
    return [
        Replayed(
            call,
            "baseline",
            attempt.id,
            attempt.question,
            position,
            ended_wrong=attempt.summary.grade == "wrong",
            outcome=partial(outcomes.of_call, builds, call, builds.lab.question(attempt.question)),
        )
        for attempt in baseline
        for position, call in enumerate(attempt.calls)
        if not call.refused
    ]


def of_witnesses(recorded: Sequence[Replayed], compared: Mapping[object, BothSides]) -> list[Replayed]:
    """Those of the calls whose result stays. A branch that spoils one would only hide the fault from us."""
    return [
        Replayed(like(case.call, witness.argv), "trap")
        for case in recorded
        if (witness := case.call.label.witness) and witness.claim != "test"
        if set(compared[identity(case.call)].parts) <= {"stderr"}
    ]


def of_study(builds: Builds) -> list[Replayed]:
    """The calls of each trap and its witness, and of each start of a question that is not sealed."""
    scripts = [
        (
            start,
            Replayed(
                builds.start, "bank", question=q.id, outcome=partial(outcomes.of_start, builds, start, q)
            ),
        )
        for q in builds.lab.bank
        for start in q.starts
    ]
    for trap in builds.lab.traps:
        for command in (trap.call, trap.witness):
            case = Replayed(builds.start, "trap", outcome=partial(outcomes.of_trap, builds, trap, command))
            scripts.append((f"{trap.setup}\n{command}", case))
    made = builds.each(builds.calls_of, (command for command, _ in scripts))
    return [case.of(call) for (_, case), calls in zip(scripts, made, strict=True) for call in calls]


def of_reviewer(builds: Builds, commands: Sequence[str]) -> tuple[list[Replayed], list[str]]:
    """Their calls, and a sentence on each command that could not be run to its end."""
    made = builds.each(partial(builds.script, seconds=MADE_UP_SECONDS), commands)
    scripts = dict(zip(commands, made, strict=True))
    calls = [
        Replayed(call, "reviewer", within="" if call.before == builds.start.before else command)
        for command, script in scripts.items()
        for call in script.calls
    ]
    return calls, [
        f"The reviewer's `{clip(command, 200)}` was refused on the base, or took over {MADE_UP_SECONDS} s."
        for command, script in scripts.items()
        if not script.whole
    ]


def of_help(builds: Builds, known: Sequence[Replayed]) -> list[ListedCall]:
    """For the base's help, and for what only the candidate's has. `known` calls are the first to build on.

    Only a fixture makes it safe to run a command that nobody chose.
    """
    if builds.lab.config.kind != "fixture":
        return []
    old, new = builds.help
    seeds = [case.call for case in known if case.call.exit_code == 0 and not helps.describes(case.call.argv)]
    key = ("listed", list(map(identity, seeds)))
    listed = builds.of_base.once(list[ListedCall], key, lambda: _listed(builds, seeds, old, ()))
    if all(words in old and old[words].options == page.options for words, page in new.items()):
        return listed
    return listed + builds.of_both.once(list[ListedCall], key, lambda: _listed(builds, seeds, new, listed))


def is_novel(builds: Builds, argv: Argv) -> bool:
    """Whether a call holds a command or an option that only the candidate's help lists."""
    words = builds.command(argv)
    old, new = (
        {name for at in (words, ()) if at in pages for each in pages[at].options for name in each.names}
        for pages in builds.help
    )
    return (bool(words) and words not in builds.help[0]) or bool((new - old) & set(options(argv)))


def unreached(builds: Builds, listed: Sequence[ListedCall], made: Sequence[Call]) -> Iterator[str]:
    """A sentence on the commands, and one on the options, that neither `listed` nor `made` reach."""
    if builds.lab.config.kind != "fixture":
        yield "The commands and options of the help were not run, since only a fixture makes that safe."
    reached = {(each.command, each.option) for each in listed if each.works}
    for argv in (call.argv for call in made if call.exit_code == 0 and not helps.describes(call.argv)):
        reached |= {(builds.command(argv), option) for option in ("", *options(argv))}
    missed = dict.fromkeys((each.command, each.option) for each in listed if not each.works)
    for noun, wanted in (("commands", False), ("options", True)):
        names = [(*w, *filter(None, [o])) for w, o in missed if (w, o) not in reached and bool(o) == wanted]
        if names:
            lines = ", ".join(f"`{builds.lab.config.tool.line(words)}`" for words in names)
            yield f"No call that works was found for these {noun}: {lines}."


def _listed(
    builds: Builds, seeds: Sequence[Call], pages: Mapping[Argv, Page], done: Sequence[ListedCall]
) -> list[ListedCall]:
    """They are tried on the side that the pages are from. What is `done` is left out."""
    samples = Samples(snapshots.files(builds.base.start), (call.argv for call in seeds))
    commands = [ListedCommand(words, page, builds.base.read_only(words)) for words, page in pages.items()]
    on_base = pages is builds.help[0]

    def run(call: Call) -> Result | None:
        result = builds.run(builds.base if on_base else builds.tried, call, MADE_UP_SECONDS)
        if on_base:  # one that does not end there is never waited for again
            ended = [result] if result and result.exit_code is not None else []
            builds.of_base.once(list[Result], identity(call), lambda: ended)
        return result

    def plain(command: ListedCommand) -> list[ListedCall]:
        """The first is the one to add options to. A known call may have options that hide the defaults."""
        if earlier := [each for each in done if each.command == command.words and not each.option]:
            return earlier[:1]
        known = [call for call in seeds if builds.command(call.argv) == command.words][:1]
        made = listed_calls.plain(command, builds.start, samples, run)
        run(bare := like(builds.start, command.words))  # a command that refuses this must go on doing so
        alone = ListedCall(call=bare, command=command.words, works=False)
        return [*(ListedCall(call=call, command=command.words) for call in known), made, alone]

    leaves = [c for c in commands if not c.page.commands and not helps.describes(c.words)]
    plains = builds.each(plain, leaves, "Finding a call for each command")
    found = [each for calls in plains for each in calls]
    working = [each for each in found if each.works]
    covered = {(each.command, each.option) for each in done}
    jobs = [
        (command.words, option, below)
        for command in commands
        for below in [each for each in working if each.command[: len(command.words)] == command.words][:1]
        for option in listed_calls.options(command)
        if (command.words, option.name) not in covered and not set(option.names) & set(below.call.argv)
    ]
    varied = builds.each(lambda job: listed_calls.with_option(samples, run, *job), jobs, "Trying each option")
    others = [
        ListedCall(call=call, command=each.command, works=False)
        for each in working
        if on_base
        for call in listed_calls.on_other_data(each, samples)
    ]
    builds.each(run, (each.call for each in others), "Trying the other data")
    found += others
    for command, (each, *_) in zip(leaves, plains, strict=True):
        found += listed_calls.not_utf8(command, each, samples) if on_base and each.works else ()
    return [each for each in found if each not in done] + [each for calls in varied for each in calls]
