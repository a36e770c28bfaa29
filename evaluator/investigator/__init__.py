"""Having a model find traps, and judge calls. It only suggests; we run its proofs."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, ValidationError

from tooltrial.agents import ask
from tooltrial.evaluator import consulting, traps
from tooltrial.evaluator.bench import Bench
from tooltrial.evaluator.investigator import prompts
from tooltrial.evaluator.investigator.prompts import Shown
from tooltrial.evaluator.labels import output
from tooltrial.evaluator.labels.case import hinted
from tooltrial.evaluator.reader import Reader
from tooltrial.model.investigation import Dropped, Investigation
from tooltrial.model.label import Label, Witness
from tooltrial.model.transcript import Usage
from tooltrial.model.trap import HARMS, Trap

__all__ = ["Investigator", "Shown"]

STEPS = 25
MOST_TRAPS = 20
"""That are tried, of those from one exploration."""
Fields = dict[str, Any]
"""A finding as the model wrote it. Each is read alone, so that one slip does not lose the rest."""


class _Reply(BaseModel):
    findings: list[Fields]
    fine: list[int] = []


class Investigator:
    """It has the base's shell and help, whichever build made the calls that it is shown."""

    def __init__(self, base: Bench, known: Iterable[Trap]) -> None:
        self._base, self._config = base, base.config
        self._known = {trap.id: trap for trap in known}
        self._reader = Reader(base.config)
        self._answers: list[ask.Answer] = []
        self._dropped: list[Dropped] = []
        self._examined = 0
        self.found: list[Trap] = []
        """The new traps that hold on the base."""

    def explore(self, questions: Sequence[str], report: str = "") -> None:
        """Look for the tool's traps, or for those that a user's `report` describes. Raises UnusableReply."""
        known = [] if report else list(self._known.values())
        reply = self._consult(prompts.exploring(self._base, questions, report, known))
        for trap in self._proven(dict(enumerate(reply.findings[:MOST_TRAPS], 1)), {}).values():
            if all((trap.setup, trap.call) != (each.setup, each.call) for each in (*known, *self.found)):
                id_ = f"{trap.id}-{len(self._known)}" if trap.id in self._known else trap.id
                self._adopt(trap.model_copy(update={"id": id_}))

    def examine(self, batch: Sequence[Shown]) -> list[Label]:
        """A label for each call, unchecked where nothing was settled. Raises UnusableReply."""
        reply = self._consult(prompts.examining(self._base, batch, self._known.values()))
        shown = dict(enumerate(batch, 1))
        findings = {n: each for each in reply.findings if (n := _number(each)) in shown}
        proven = self._proven(findings, shown)
        self._examined += len(batch)

        def label(n: int) -> Label:
            call, trap = shown[n].call, proven.get(n)
            if trap is None:
                fine = n in reply.fine and n not in findings and not call.exit_code
                return Label(judge="model", checked=fine, evidence="A model found it right." * fine)
            silent = not (findings[n].get("warns") or call.exit_code or trap.label == "A")
            return self._caught(
                trap, shown[n], traps.recorded(trap, call, shown[n].bench, self._base), silent
            )

        new = [trap for trap in proven.values() if trap.id not in self._known]
        with ThreadPoolExecutor(self._config.run.concurrency) as pool:
            for trap, objection in zip(
                new, pool.map(lambda trap: traps.disproof(trap, self._base), new), strict=True
            ):
                if not objection and trap.id not in self._known:
                    self._adopt(trap)
            return list(pool.map(label, shown))

    def retest(self, trap: Trap, shown: Shown, silent: bool) -> Label | None:
        """The label of a call that fails the test of a trap that was proven for the same call."""
        now = traps.recorded(trap, shown.call, shown.bench, self._base)
        return None if traps.is_fixed(trap, now, shown.bench) else self._caught(trap, shown, now, silent)

    def result(self, *warnings: str) -> Investigation:
        answers = [*self._answers, *self._reader.answers]
        costs = [answer.cost for answer in answers]
        agent = ask.assistant(self._config)
        return Investigation(
            model=ask.name(agent) if agent else "",
            examined=self._examined,
            traps=tuple(sorted(self.found, key=lambda trap: HARMS.index(trap.harm))),
            dropped=tuple(self._dropped),
            requests=sum(answer.requests for answer in answers),
            usage=sum((answer.usage for answer in answers), Usage()),
            cost=None if None in costs else sum(filter(None, costs)),
            warnings=warnings,
        )

    def _adopt(self, trap: Trap) -> None:
        self._known[trap.id] = trap
        self.found.append(trap)

    def _consult(self, prompt: str, steps: int = STEPS) -> _Reply:
        most = self._config.investigator.budget
        self._answers.append(consulting.consult(self._base, "investigator", prompt, steps=steps, usd=most))
        return self._answers[-1].parsed(_Reply)

    def _proven(self, findings: Mapping[int, Fields], shown: Mapping[int, Shown]) -> dict[int, Trap]:
        """The findings that pass their proof, at once or after one chance to mend them."""
        whole = {n: self._whole(each, findings.values(), shown.get(n)) for n, each in findings.items()}
        proofs = self._proofs(whole, shown)
        if failed := {n: (whole[n], why) for n, why in proofs.items() if isinstance(why, str)}:
            with suppress(ask.UnusableReply):
                reply = self._consult(prompts.mending(self._base, failed), steps=0)
                mended = {
                    n: self._whole(whole[n] | each, (), shown.get(n))
                    for each in reply.findings
                    if (n := _number(each)) in failed
                }
                proofs |= self._proofs(mended, shown)
        self._dropped += [
            Dropped(call=str(whole[n].get("call")), why=str(whole[n].get("why", "")), reason=why)
            for n, why in proofs.items()
            if isinstance(why, str)
        ]
        return {n: trap for n, trap in proofs.items() if isinstance(trap, Trap)}

    def _whole(self, finding: Fields, others: Iterable[Fields], shown: Shown | None) -> Fields:
        """A trap's fields. Findings of one flaw share its description, and a shown call is ours to give."""
        fields = {name: value for name, value in finding.items() if value is not None}
        for same in [*(trap.model_dump() for trap in self._known.values()), *others]:
            if same.get("id") == finding.get("id"):
                fields = {name: same[name] for name in ("label", "harm", "why") if same.get(name)} | fields
        if shown:
            call = traps.as_typed(shown.call, self._config.tool)
            question = shown.question or fields.get("question", f"What does `{call}` give?")
            fields |= {"call": call, "setup": shown.setup, "question": question}
        return {name: value for name, value in fields.items() if name in Trap.model_fields}

    def _proofs(self, findings: Mapping[int, Fields], shown: Mapping[int, Shown]) -> dict[int, Trap | str]:
        """Each trap, or the objection to it."""

        def proof(n: int) -> Trap | str:
            try:
                trap = Trap(**findings[n])
            except ValidationError as error:
                return ask.complaint(error)
            made = traps.recorded(trap, shown[n].call, shown[n].bench, self._base) if shown else None
            return traps.disproof(trap, self._base, made) or trap

        with ThreadPoolExecutor(self._config.run.concurrency) as pool:
            return dict(zip(findings, pool.map(proof, findings), strict=True))

    def _caught(self, trap: Trap, shown: Shown, now: traps.Trial, silent: bool) -> Label:
        """The label of a call that fails a test. If it is `silent`, only its stderr may hold guidance."""
        call, base = shown.call, self._base
        rows = output.prose(call.stdout) if silent else []
        right = traps.trial(trap, trap.witness, base, base, now.start)
        witness = Witness(
            argv=right.calls[0].argv if right.calls else (),
            shows=f"`{trap.witness}` passes the test `{trap.test}`, which the call fails.",
            source="model",
            claim="test",
            exact=False,
        )
        if offer := traps.guidance(trap, now, shown.bench, base, rows, self._reader):
            label = hinted(call, offer.line, offer.argv)
        else:
            label = Label(name="A" if call.exit_code else trap.label, evidence=f"{trap.why} ({trap.id})")
        return label.model_copy(update={"judge": "model", "trap": trap, "witness": witness})


def _number(finding: Fields) -> int:
    return int(text) if (text := str(finding.get("n"))).isdecimal() else 0
