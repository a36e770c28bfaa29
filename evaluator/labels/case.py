"""One call under examination, with the means to probe it."""

import posixpath
import shlex
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from tooltrial.evaluator import shim
from tooltrial.evaluator.labels import arguments, output
from tooltrial.evaluator.labels.arguments import Argv, Term
from tooltrial.evaluator.labels.output import Output
from tooltrial.evaluator.recorder import ATTEMPT_PATH
from tooltrial.model.call import Call
from tooltrial.model.label import Hint, Label, Probe
from tooltrial.model.rules import Rule, Rules

R = TypeVar("R", bound=Rule)


@dataclass(frozen=True)
class Subject:
    """The tool whose calls are labelled."""

    name: str
    rules: Rules
    global_options: Sequence[str] = ()
    run: Callable[[Argv, Call], Call | None] | None = None
    """Makes a call as another was made. None where nothing may run."""
    files: Callable[[str | None], dict[str, bytes] | None] = lambda snapshot: None


class Case:
    """What a detector is given. It returns a label, or None to leave the call to the next detector."""

    def __init__(self, call: Call, question: str | None, subject: Subject) -> None:
        self.call, self.question, self.subject = call, question or "", subject
        self.argv, self.rules = call.argv, subject.rules
        self.command = tuple(shim.subcommand(call.argv, subject.global_options))
        self.probes: list[Probe] = []
        self.unsettled = False
        """A probe could not run, or did not end."""
        self._made: dict[tuple[Argv, str | None], Call | None] = {}
        self._deadline = time.monotonic() + 4 * self.rules.probe_seconds

    def is_one_of(self, subcommands: Iterable[str]) -> bool:
        return any(self.command[: len(each.split())] == tuple(each.split()) for each in subcommands)

    def matching(self, rules: Sequence[R]) -> list[R]:
        return [rule for rule in rules if not rule.on or self.is_one_of(rule.on)]

    @cached_property
    def failed(self) -> bool:
        answers = (codes for name, codes in self.rules.answers.items() if self.is_one_of([name]))
        return self.call.exit_code != 0 and not any(self.call.exit_code in codes for codes in answers)

    @cached_property
    def terms(self) -> list[Term]:
        return [t for rule in self.matching(self.rules.filter) for t in arguments.terms(self.argv, rule)]

    @cached_property
    def output(self) -> Output | None:
        """The call's result, from stdout or its output file. None if we do not have all of it."""
        if self.call.cut or self.call.closed:
            return None
        path = arguments.value_of(self.argv, self.rules.output)
        if path in (None, "-"):
            return self.read(self.call)
        home = f"{ATTEMPT_PATH}/"
        path = posixpath.normpath(posixpath.join(self.call.cwd, path))
        path = path.removeprefix(home).partition("/")[2] if path.startswith(home) else path
        data = (self.subject.files(self.call.after) or {}).get(path)
        return None if data is None else output.read(data.decode(errors="replace"), self.rules)

    def read(self, call: Call) -> Output:
        return output.read(call.stdout, self.rules)

    def said(self, call: Call) -> list[str]:
        """The lines that a call printed beside its rows."""
        beside = output.prose(call.stdout) if call.exit_code else self.read(call).remarks
        return [*output.prose(call.stderr), *beside]

    def probe(self, kind: str, argv: Sequence[str], like: Call | None = None) -> Call | None:
        """Make a call as this one was made. None if it may not run, does not end or is past the bounds."""
        like = like or self.call
        argv = arguments.without(tuple(argv), arguments.given(tuple(argv), self.rules.output))
        if (key := (argv, like.before)) not in self._made:
            run = self.subject.run
            spent = len(self.probes) >= self.rules.max_probes or time.monotonic() > self._deadline
            made = run(argv, like) if run and not spent else None
            if made:
                self.probes.append(Probe(kind=kind, argv=argv, result=self._summary(made)))
            self._made[key] = made if made and made.exit_code is not None and not made.refused else None
        self.unsettled |= self._made[key] is None
        return self._made[key]

    def rows(self, kind: str, argv: Sequence[str]) -> int | None:
        """The rows that a probe gives. None if it settles nothing."""
        made = self.probe(kind, argv)
        return self.read(made).rows if made and made.exit_code == 0 else None

    def label(
        self, name: str, evidence: str, by: Argv = (), *, suspected: bool = False, hint: Hint | None = None
    ) -> Label:
        """A label with the probes made so far. `by` is the one that settled it."""
        by = arguments.without(by, arguments.given(by, self.rules.output))
        probes = tuple(probe.model_copy(update={"conclusive": probe.argv == by}) for probe in self.probes)
        return Label(name=name, evidence=evidence, probes=probes, suspected=suspected, hint=hint)

    def guided(self, line: str, argv: Argv = (), *, suspected: bool = False) -> Label:
        """Class B, for a line of the output that names the next step."""
        on_stderr = line in output.prose(self.call.stderr)
        unseen = self.call.stderr_discarded if on_stderr else self.call.stdout_piped
        hint = Hint(text=line.strip()[:500], argv=argv, fate="unseen" if unseen else "ignored")
        return self.label("B", f"It said: {hint.text}", argv, suspected=suspected, hint=hint)

    def shown(self, argv: Argv) -> str:
        return f"`{shlex.join((self.subject.name, *argv))}`"

    def _summary(self, made: Call) -> str:
        if made.exit_code is None:
            return "timed out"
        return f"exit {made.exit_code}" if made.exit_code else f"{self.read(made).rows:,} rows"


Detector = Callable[[Case], Label | None]
