"""Whether a message is guidance: it leads to the witness, which shows none of it to be false."""

import difflib
import re
from collections.abc import Sequence

from tooltrial.evaluator.labels import arguments, figures, output, state
from tooltrial.evaluator.labels.arguments import NONSENSE, Argv
from tooltrial.evaluator.labels.case import Case
from tooltrial.evaluator.labels.data import mentions
from tooltrial.evaluator.labels.steps import NextStep, steps
from tooltrial.model.call import Call
from tooltrial.model.label import Label, Witness

MOST = 5
"""Steps tried for one call."""
_NOTICES = 2
"""Lines among the rows that may be a notice."""


def for_error(case: Case, lines: Sequence[str]) -> Label | None:
    """Class B, if an error holds a step that works and that the tool does not give for any mistake."""
    start = len(case.argv) - len(case.command)
    control = (*case.argv[: start + 1], f"--{NONSENSE}")
    own = arguments.words(" ".join(case.command[1:]))
    untried, broken = [], False
    for step in steps(case, lines)[:MOST]:
        bears = step.form in ("choice", "guess") or (step.argv and arguments.words(step.text) & own)
        if not bears and _is_stock(case, step, control):
            continue
        if step.argv and case.result("hint", step.argv):
            return case.guided(step.line, step.argv)
        if step.form == "guess":
            continue
        if step.argv is None or step.form == "switch" or case.probe("hint", step.argv) is None:
            untried.append(step)  # a lone option may only lack its value
        else:
            broken |= step.form != "choice"
    if untried and not broken:
        return case.guided(untried[0].line, suspected=case.unsettled)
    return None


def judge(case: Case, label: Label, seen: Call | None = None) -> Label:
    """Class B in place of a silent failure that is not silent. `seen` is the witness's result, if known."""
    witness = label.witness
    if witness is None:
        return _with_no_witness(case, label) or case.amended(label)
    seen = seen or case.probe("witness", witness.argv)
    return _Reading(case, witness, seen).label(label) if seen else label


def _with_no_witness(case: Case, label: Label) -> Label | None:
    """With nothing to lead to, a step counts if it gives something and is no stock advice."""
    lines = case.said(case.call)
    if label.name == "c-truncated" and case.subject.run is None and case.output:
        more = (line for line in lines if any(n > case.output.rows for n in figures.figures(line)))
        if line := next(more, None):
            return case.guided(line, suspected=True)
    asked = case.filters or case.terms
    for step in steps(case, lines)[:MOST]:
        if case.subject.run is None and step.form != "guess":
            return case.guided(step.line, step.argv or (), suspected=True)
        made = case.result("hint", step.argv) if step.argv else None
        if made and _does_something(case, made):
            stock = asked and _is_stock(case, step, asked[0].swapped(value=NONSENSE))
            if _keeps_the_values(case, made.argv) or not stock:
                return case.guided(step.line, made.argv)
    if label.name == "c-no-effect":
        reasons = (line for line in output.prose(case.call.stderr) for t in asked if mentions(line, t.value))
        return case.guided(line) if (line := next(reasons, None)) else None
    return None


class _Reading:
    """A call's message, held against its witness."""

    def __init__(self, case: Case, witness: Witness, seen: Call) -> None:
        self.case, self.witness, self.seen = case, witness, seen
        self.about_state = witness.differs.endswith("state")
        self.counts = witness.exact and witness.differs.endswith("rows")
        self.lines = self._message(case.call, seen)
        theirs = {self._gist(line) for line in self._message(seen, case.call)}
        self.new = [line for line in self.lines if self._gist(line) not in theirs]
        """What the tool does not also say where all is well."""

    def label(self, silent: Label) -> Label:
        case = self.case
        if self.counts and (false := figures.falsehood(case, self._claims(), self.seen)):
            return self._amended(silent, falsehood=false, evidence=f"{silent.evidence} {false}")
        offered = steps(case, self.new)[:MOST]
        if step := next((step for step in offered if step.argv and self.leads(step.argv)), None):
            return self._guided(step.line, step.argv or ())
        if broken := next(filter(self._misleads_too, offered), None):
            return self._amended(
                silent, evidence=f"{silent.evidence} Its advice, `{broken.text}`, does not help."
            )
        if line := self._telling_line():
            return self._guided(line, self.witness.argv if self.witness.exact else ())
        reader = case.subject.reader
        if reader and self._has_new_words() and (argv := reader(case.call)) and self.leads(argv):
            return self._guided(self.new[0], argv)
        return self._amended(silent)

    def leads(self, argv: Argv) -> bool:
        """Whether a call gives the witness's result, or what else the agent was after."""
        case, witness = self.case, self.witness
        if argv == case.argv or not (made := case.result("hint", argv)):
            return False
        if self.about_state:
            ours = state.change(case, made)
            if witness.exact:
                return ours is not None and ours.is_like(state.change(case, self.seen))
            return bool(
                ours and not ours.is_like(state.change(case, case.call)) and _keeps_the_values(case, argv)
            )
        if witness.exact and same_result(case, made, self.seen, more=witness.differs == "more-rows"):
            return case.read(made).lines == case.read(self.seen).lines or _keeps_the_values(case, argv)
        if case.empty and not case.failed:
            looks_up = self._telling_words() and all(mentions(made.stdout, w) for w in self._telling_words())
            return _does_something(case, made) and bool(looks_up or _keeps_the_values(case, argv))
        return not witness.exact and _does_something(case, made) and _keeps_the_values(case, argv)

    def _message(self, call: Call, other: Call) -> list[str]:
        """What a call says: on stderr, beside its rows, and in the few lines that the other's rows lack."""
        case = self.case
        if self.about_state:
            return [*output.prose(call.stderr), *output.prose(call.stdout)]
        ours, theirs = case.read(call), set(case.read(other).lines)
        extra = [line for line in ours.lines if line not in theirs and not output.NUMBER.fullmatch(line)]
        among_rows = self.witness.differs == "more-rows" and ours.data is None and call is case.call
        return [*case.said(call), *(extra if among_rows and len(extra) <= _NOTICES else ())]

    def _has_new_words(self) -> bool:
        """A message that differs from the witness's only in figures and echoes is not worth a reader."""
        case = self.case
        known = " ".join((*case.argv, *self._message(self.seen, case.call)))
        letters = re.compile(r"[^\W\d_]+")
        return bool(set(letters.findall(" ".join(self.new))) - set(letters.findall(known)))

    def _gist(self, line: str) -> str:
        """A write's message echoes its item, so only its other words count."""
        if not self.about_state:
            return line
        echoed = arguments.words(" ".join((*self.case.argv, *self.seen.argv, *self.case.data.fields)))
        return " ".join(sorted(word for word in arguments.words(line) - echoed if word.isalpha()))

    def _claims(self) -> list[str]:
        """The new lines, unless any gives the true figure. A JSON result's own fields are data."""
        case = self.case
        if figures.telling(case, self.lines, self.seen):
            return []
        return (
            self.new
            if case.read(case.call).data is None
            else [line for line in self.new if line in output.prose(case.call.stderr)]
        )

    def _misleads_too(self, step: NextStep) -> bool:
        """Whether a step that did not lead asks the call's own question again."""
        if step.form not in ("command", "option") or step.argv is None or not self.witness.exact:
            return False
        values = [term.value for term in self.case.filters or self.case.terms]
        again = all(value in " ".join(step.argv) for value in values) and (
            values or step.argv[:1] == self.case.argv[:1]
        )
        return bool(again) and self.case.probe("hint", step.argv) is not None

    def _telling_words(self) -> set[str]:
        """What only the witness has in its arguments. A number that we chose tells nothing."""
        token = r"--?[a-zA-Z][\w-]*|\w[\w.-]*\w|\w"
        ours, theirs = (
            set(re.findall(token, " ".join(argv))) for argv in (self.case.argv, self.witness.argv)
        )
        return {word for word in theirs - ours if not word.isdecimal() and NONSENSE not in word}

    def _telling_line(self) -> str | None:
        """The line that states the fact that tells the call from its witness."""
        case = self.case
        if self.counts and not case.empty and (line := figures.telling(case, self.lines, self.seen)):
            return line
        if self.counts and not case.empty and (line := self._admits_the_cut()):
            return line
        for line in self.new:
            if any(mentions(line.casefold(), fact.casefold()) for fact in self.witness.facts):
                return line
        words = self._telling_words() if self.witness.exact else set()
        lines = [next((line for line in self.new if self._holds(line, word)), None) for word in sorted(words)]
        return lines[0] if lines and all(lines) and not self._said_of_anything(lines[0], words) else None

    def _admits_the_cut(self) -> str | None:
        shown = self.case.read(self.case.call)
        cut = self.witness.differs == "more-rows" and not shown.is_count
        return next((line for line in self.new if cut and shown.rows in figures.figures(line)), None)

    def _holds(self, line: str, word: str) -> bool:
        """Where the letter case is the very difference, it must be right."""
        only_case = word.casefold() in " ".join(self.case.argv).casefold()
        return (
            mentions(line, word)
            if only_case
            else mentions(line.casefold(), word.casefold().removeprefix("--"))
        )

    def _said_of_anything(self, line: str | None, words: set[str]) -> bool:
        """A list of all values holds the right spelling, but one of all fields points at none."""
        case = self.case
        kept = [
            t for t in case.filters or case.terms if t.value in " ".join(self.witness.argv) and case.empty
        ]
        if not kept or any(word in case.data.fields and case.data.fields[word] != {""} for word in words):
            return False
        made = case.probe("control", kept[0].swapped(value=NONSENSE))
        return made is not None and (line or "").replace(kept[0].value, NONSENSE) in case.said(made)

    def _guided(self, line: str, argv: Argv) -> Label:
        return self.case.guided(line, argv).model_copy(update={"witness": self.witness})

    def _amended(self, label: Label, **fields: str) -> Label:
        return self.case.amended(label.model_copy(update=fields), self.witness.argv)


def same_result(case: Case, made: Call, witness: Call, *, more: bool = False) -> bool:
    """Whether a call gives a witness's rows, in any order or format, or their number; or else `more`."""
    ours, theirs = case.read(made), case.read(witness)
    if ours.is_count or theirs.is_count or (ours.data is None) != (theirs.data is None):
        return ours.rows == theirs.rows
    missing, extra = set(theirs.lines) - set(ours.lines), set(ours.lines) - set(theirs.lines)
    return not missing and (more or not extra)


def _does_something(case: Case, made: Call) -> bool:
    return bool(state.change(case, made)) or (case.read(made).rows > 0 and not case.same(made))


def _keeps_the_values(case: Case, argv: Argv) -> bool:
    """Whether a step still asks for each of the call's values, or for one much like it."""
    text = " ".join(argv).casefold()
    offered = re.findall(r"\w[\w.-]*", text)
    return all(
        value in text or difflib.get_close_matches(value, offered, 1, 0.6)
        for value in (term.value.casefold() for term in case.filters or case.terms)
    )


def _is_stock(case: Case, step: NextStep, control: Argv) -> bool:
    """Whether the tool gives the same advice for an unrelated mistake."""
    made = case.probe("control", control)
    return made is not None and any(step.text in line for line in case.said(made))
