"""The contract: which changes of a call are allowed, and why."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from tooltrial.model.call import Call
from tooltrial.model.label import class_of
from tooltrial.model.replay import ChangeKind, Source
from tooltrial.router.replay import helps
from tooltrial.router.replay.results import Result
from tooltrial.router.replay.sides import Argv, BothSides


class CallOutcome(NamedTuple):
    """What a test, a check or a true answer makes of a call on the candidate, beside the base."""

    name: Literal["fixed", "guided", "broken", "right", "unknown"] = "unknown"
    """`right`: on both sides."""
    why: str = ""
    label: str = ""
    """On the candidate, for a call that failed or misled an agent."""
    falsehood: str | None = None


@dataclass(frozen=True)
class Replayed:
    """A call to replay, and what is known of it."""

    call: Call
    source: Source
    attempt: int = 0
    question: str = ""
    position: int = 0
    ended_wrong: bool = False
    """Its attempt did."""
    option: str = ""
    """The one that we added to a call that worked without it."""
    within: str = ""
    """The reviewer's command, if that changed the files before this call."""
    outcome: Callable[[], CallOutcome] = CallOutcome
    """It is asked only if the call changes."""

    def of(self, call: Call) -> "Replayed":
        return replace(self, call=call)

    @property
    def misled(self) -> bool:
        return class_of(self.call.label.name) == "C"


@dataclass(frozen=True)
class Changed:
    """A call that differs on the candidate, with each case that makes it."""

    cases: Sequence[Replayed]
    outcomes: Sequence[CallOutcome]
    both: BothSides
    command: Argv
    """Its subcommand, as far as the help lists one."""
    read_only: bool = False
    novel: bool = False
    """It holds a command or an option that only the candidate's help lists."""
    suite: bool = False
    prints_help: bool = False
    """On both sides, whatever it is named."""
    own_error: bool = False
    """It ends in an exception that the tool defines, which is how some tools refuse."""
    shorter: Sequence[Result] = ()
    """What the base gives without one of its options."""

    @property
    def argv(self) -> Argv:
        return self.cases[0].call.argv

    @property
    def effects(self) -> set[str]:
        old, new = self.both.old, self.both.new
        shrinks = new.stdout.count("\n") < old.stdout.count("\n") or new.growth < old.growth
        return {*self.both.parts, *["less"] * shrinks} - {"stderr"}

    @property
    def stops_short(self) -> bool:
        """It fails, loses nothing, and writes only where the base does. A tool may fill a cache first."""
        old, new = self.both.old, self.both.new
        return bool(new.exit_code) and set(new.files) <= set(old.files) and not self.both.loses_data

    @property
    def meets_old_crash(self) -> bool:
        """The base stopped at one of its options, and without that crashes just as the branch does."""
        old, new = self.both.old, self.both.new
        stopped = (old.exit_code or helps.describes(self.argv, self.suite)) and not old.files
        endings = [(each.exit_code, each.stderr, each.files) for each in self.shorter]
        return bool(stopped and new.crashed and (new.exit_code, new.stderr, new.files) in endings)

    def outcome(self, name: str) -> CallOutcome | None:
        return next((outcome for outcome in self.outcomes if outcome.name == name), None)


class Ruling(NamedTuple):
    kind: ChangeKind
    why: str = ""
    harmful: bool = False
    """No likeness to another change excuses it."""
    final: bool = False
    """No model is asked about it."""


def rule(changed: Changed) -> Ruling:
    """What a change is by itself."""
    both, old, new = changed.both, changed.both.old, changed.both.new
    parts = set(both.parts)
    if both.loses_data and changed.read_only:
        return Ruling("other", "It is declared read-only, and now removes data.", True, True)
    guided = changed.outcome("guided") if parts == {"stderr"} or changed.stops_short else None
    if broken := changed.outcome("broken"):
        return Ruling("other", broken.why, True, True)
    ours = all(case.source == "help" for case in changed.cases)
    if changed.novel and ours and not (both.loses_data and old.exit_code == 0):
        return Ruling("new", final=new.crashed)  # the base may ignore it, and it may crash on a value of ours
    if new.crashed and not old.crashed and not (changed.own_error and old.exit_code == 0):
        return Ruling(
            "other", "It now crashes." if new.exit_code else "It no longer ends.", not changed.meets_old_crash
        )
    if proof := changed.outcome("fixed") or guided:
        return Ruling("fixed" if proof.name == "fixed" else "guided", proof.why, final=True)
    describes = helps.describes(changed.argv, changed.suite) or changed.prints_help
    if describes and "state" not in parts and (old.exit_code or not new.exit_code):
        return Ruling("help", final=True)
    if old.exit_code and changed.novel:
        return Ruling("new")
    if old.exit_code and not (new.exit_code or new.stdout.strip() or "state" in parts or both.new_messages):
        return Ruling("other", "It failed, and now exits 0 with no result and no new message.", True)
    if old.crashed and not new.crashed:
        return Ruling("repaired")
    if parts == {"stderr"} and not both.new_messages:
        return Ruling("other", "It loses a message.")
    if parts == {"stderr"} or (
        old.exit_code and new.exit_code and parts <= {"stdout", "stderr", "exit code"}
    ):
        return Ruling("message")
    if both.loses_data and not old.exit_code:
        return Ruling("other", "It now removes data that the base leaves.", True)
    return _by_use(changed, ours)


def _by_use(changed: Changed, ours: bool) -> Ruling:
    """A call worked, unless it failed, misled, or was made only by attempts that ended wrong."""
    old, new = changed.both.old, changed.both.new
    made = [case for case in changed.cases if case.attempt]
    if made and all(case.ended_wrong for case in made):
        return Ruling("pairs", "Each attempt that made it ended wrong, so pairs decide.", final=True)
    if any(case.misled for case in made) or (made and old.exit_code and "state" not in changed.both.parts):
        return Ruling("pairs", "It failed or misled on the base, so pairs decide.")
    if old.exit_code:
        return Ruling("other", "The base refuses it, and the branch acts on it.")
    if new.exit_code:
        return Ruling("other", "It worked, and now fails.", harmful=not (ours and changed.stops_short))
    names = ("files" if part == "state" else part for part in changed.both.parts if part != "stderr")
    return Ruling("other", f"It changes the {' and '.join(names)} of a call that worked.")


def options(argv: Argv) -> Collection[str]:
    return {word.partition("=")[0] for word in argv if word.startswith("-")}
