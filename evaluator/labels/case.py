"""One call under examination, with the means to probe it."""

import posixpath
import re
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from tooltrial.evaluator import shim
from tooltrial.evaluator.labels import arguments, complaints, filters, manual, output
from tooltrial.evaluator.labels.arguments import Argv
from tooltrial.evaluator.labels.filters import Term
from tooltrial.evaluator.labels.output import Output
from tooltrial.evaluator.recorder import ATTEMPT_PATH
from tooltrial.model.call import Call, typed
from tooltrial.model.label import CLEAN, Hint, Label, Probe, Witness
from tooltrial.model.rules import Rule, Rules

R = TypeVar("R", bound=Rule)
FRAME = 3
"""Lines of headers, footers and notices that may stand among a listing's rows."""


@dataclass(frozen=True)
class Subject:
    """The tool whose calls are labelled."""

    name: str
    rules: Rules
    global_options: Sequence[str] = ()
    programs: Sequence[str] = ()
    run: Callable[[Argv, Call], Call | None] | None = None
    """Makes a call as another was made. None where nothing may run."""
    files: Callable[[str | None], Mapping[str, bytes] | None] = lambda snapshot: None
    help: manual.Help = lambda words: None
    judged: Callable[[Call, str | None], Call] = lambda call, question: call
    """Gives a call the label of a model or a person, where that holds."""


class Case:
    """What a detector is given. It returns a label, or None to leave the call to the next detector."""

    def __init__(
        self, call: Call, question: str | None, subject: Subject, earlier: Sequence[Call] = ()
    ) -> None:
        self.call, self.question, self.subject, self.earlier = call, question or "", subject, earlier
        self.argv, self.rules = call.argv, subject.rules
        self.command = tuple(shim.subcommand(call.argv, subject.global_options))
        self.probes: list[Probe] = []
        self.checks: list[str] = []
        """What was examined and found in order."""
        self.unsettled = False
        """A probe could not run, or did not end."""
        self._made: dict[tuple[Argv, str | None], Call | None] = {}
        self._outputs: dict[str, Output] = {}
        self._deadline = time.monotonic() + 4 * self.rules.probe_seconds

    def is_one_of(self, subcommands: Iterable[str]) -> bool:
        return any(self.command[: len(each.split())] == tuple(each.split()) for each in subcommands)

    def matching(self, rules: Sequence[R]) -> list[R]:
        return [rule for rule in rules if not rule.on or self.is_one_of(rule.on)]

    @cached_property
    def failed(self) -> bool:
        """It exited with an error. Some tools exit 1 with their answer, as a table of failed checks does."""
        answers = (codes for name, codes in self.rules.answers.items() if self.is_one_of([name]))
        declared = any(self.call.exit_code in codes for codes in answers)
        return self.call.exit_code != 0 and not declared and not complaints.is_table(self.call)

    @cached_property
    def manual(self) -> manual.Manual:
        subject = self.subject
        return manual.consult(self.argv, subject.help, subject.global_options, suite=bool(subject.programs))

    @cached_property
    def filters(self) -> list[Term]:
        """The terms that the study's rules find."""
        return [term for rule in self.matching(self.rules.filter) for term in filters.terms(self.argv, rule)]

    @cached_property
    def values(self) -> dict[int, str]:
        """By its place, each word that is no subcommand or option; of `tag=x` or `--tag=x`, the end."""
        start = len(self.argv) - len(self.command)
        places = self.manual.places or (start,) * (not self.manual.pages)
        words = {
            i: word.rpartition("=")[2] for i, word in enumerate(self.argv) if i >= start and i not in places
        }
        return {i: word for i, word in words.items() if word and not word.startswith("-")}

    def extended(self, argv: Argv, options: Argv) -> Argv:
        """A call like this one, with options added. Many a parser takes them only before the operands."""
        if not any(options[0] in option.names for option in self.manual.options):
            return arguments.extended(argv, options)
        at = self.manual.places[-1] + 1 if self.manual.places else 0
        return (*argv[:at], *options, *argv[at:])

    def with_value(self, spellings: Sequence[str], value: str) -> Argv:
        """This call with an option set, in place if it is already there."""
        if arguments.given(self.argv, spellings):
            return arguments.with_value(self.argv, spellings, value)
        return self.extended(self.argv, (spellings[0], value))

    def path(self, word: str) -> str:
        """A path of the call's, relative to the attempt's folder."""
        home = f"{ATTEMPT_PATH}/"
        path = posixpath.normpath(posixpath.join(self.call.cwd, word))
        return path.removeprefix(home).partition("/")[2] if path.startswith(home) else path

    @cached_property
    def output(self) -> Output | None:
        """The call's result, from stdout or its output file. None if we do not have all of it."""
        if self.call.cut or self.call.closed:
            return None
        path = arguments.value_of(self.argv, self.rules.output)
        if path in (None, "-"):
            return self.read(self.call)
        content = (self.subject.files(self.call.after) or {}).get(self.path(path))
        return None if content is None else output.read(content.decode(errors="replace"), self.rules)

    @cached_property
    def empty(self) -> bool:
        """It has no rows, or only the few lines that it also prints for a value that nothing has."""
        if self.output is None or not self.output.rows:
            return self.output is not None
        if self.output.is_count or len(self.output.lines) > FRAME or self.subject.run is None:
            return False
        asked = self.filters
        open_ = [t for t in asked if self.same(self.result("nonsense", t.swapped(value=arguments.NONSENSE)))]
        wider = [filters.without(self.argv, each) for each in (*([t] for t in open_), open_) if each]
        inside = any(not term.own for term in open_)  # a filter in a query cannot be dropped
        return inside or any((m := self.result("drop-filter", argv)) and not self.same(m) for argv in wider)

    def read(self, call: Call) -> Output:
        if call.stdout not in self._outputs:
            self._outputs[call.stdout] = output.read(call.stdout, self.rules)
        return self._outputs[call.stdout]

    def said(self, call: Call) -> list[str]:
        """The lines that a call printed beside its rows."""
        beside = output.prose(call.stdout) if call.exit_code else self.read(call).remarks
        return [*output.prose(call.stderr), *beside]

    def probe(self, kind: str, argv: Sequence[str], like: Call | None = None) -> Call | None:
        """Make a call as this one was made. None if it may not run, does not end or is past the bounds."""
        like = like or self.call
        argv = self._to_stdout(tuple(argv))
        if (key := (argv, like.before)) not in self._made:
            run = self.subject.run
            spent = len(self.probes) >= self.rules.max_probes or time.monotonic() > self._deadline
            made = run(argv, like) if run and not spent else None
            if made:
                self.probes.append(Probe(kind=kind, argv=argv, result=self._summary(made)))
            hindered = not made or made.exit_code is None or made.refused or made.cut_off or made.writes
            self._made[key] = None if hindered else made
        self.unsettled |= self._made[key] is None
        return self._made[key]

    def result(self, kind: str, argv: Sequence[str]) -> Call | None:
        """A probe, if the tool accepts it."""
        made = self.probe(kind, argv)
        return made if made and made.exit_code == 0 and not complaints.plain_error(made) else None

    def same(self, made: Call | None) -> bool:
        """Whether a probe gives the result of this call, but for an echo of their arguments."""
        ours = self.output
        if made is None or ours is None:
            return False
        theirs = self.read(made)
        if ours.rows != theirs.rows or len(ours.lines) != len(theirs.lines):
            return False
        one, two = ({*re.findall(r"\w+", " ".join(call.argv))} for call in (self.call, made))
        if ours.lines == theirs.lines or len(ours.lines) > FRAME or one == two:
            return ours.lines == theirs.lines
        word = "|".join(map(re.escape, one ^ two))
        echo = re.compile(rf"\b({word})\b(\W({word})\b)*")
        return [echo.sub("", line) for line in ours.lines] == [echo.sub("", line) for line in theirs.lines]

    def label(self, name: str, evidence: str, by: Sequence[str] = (), *, suspected: bool = False) -> Label:
        """A label with the probes made so far. `by` settled it; of a failure, it is the witness to prove."""
        by = self._to_stdout(tuple(by))
        witness = Witness(argv=by, source="rule") if by and name != CLEAN else None
        return self.amended(Label(name=name, evidence=evidence, suspected=suspected, witness=witness), by)

    def fine(self, evidence: str, by: Argv = ()) -> Label:
        """`clean`, for a call that was examined."""
        self.checks.append(evidence)
        return self.label(CLEAN, evidence, by)

    def guided(self, line: str, argv: Argv = (), *, suspected: bool = False) -> Label:
        return self.amended(hinted(self.call, line, argv).model_copy(update={"suspected": suspected}), argv)

    def amended(self, label: Label, by: Argv = ()) -> Label:
        """A label with all the probes and checks made so far."""
        probes = tuple(probe.model_copy(update={"conclusive": probe.argv == by}) for probe in self.probes)
        checks = tuple(dict.fromkeys(self.checks))
        return label.model_copy(
            update={"probes": probes, "checks": checks, "checked": label.checked or bool(checks)}
        )

    def shown(self, argv: Argv) -> str:
        return f"`{typed(argv if self.subject.programs else (self.subject.name, *argv))}`"

    def _to_stdout(self, argv: Argv) -> Argv:
        return arguments.without(argv, arguments.given(argv, self.rules.output))

    def _summary(self, made: Call) -> str:
        if made.exit_code is None:
            return "timed out"
        return f"exit {made.exit_code}" if made.exit_code else f"{self.read(made).rows:,} rows"


def hinted(call: Call, line: str, argv: Argv = ()) -> Label:
    """Class B, for a line of a call's output that names the next step."""
    unseen = call.stderr_discarded if line in output.prose(call.stderr) else call.stdout_piped
    hint = Hint(text=line.strip()[:500], argv=argv, fate="unseen" if unseen else "ignored")
    return Label(name="B", evidence=f"It said: {hint.text}", hint=hint)


Detector = Callable[[Case], Label | None]
