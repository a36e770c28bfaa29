"""A rule, and how what its test saw becomes pass, fail or unknown."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from tooltrial.audit.subject import AuditedTool, CannotTell
from tooltrial.evaluator.labels.output import printed
from tooltrial.model.audit import Check, Status
from tooltrial.model.call import Call

SHOWN = 1000
"""Characters of output that a check keeps."""
NAMED = 5
"""Faults that a finding names."""


@dataclass(frozen=True)
class Seen:
    status: Status
    call: Call | None
    finding: str
    near: str = ""
    """Text of the output that the finding is about."""


def judged(call: Call, fault: str | None, otherwise: str, near: str = "") -> Seen:
    return Seen("fail", call, fault, near) if fault else Seen("pass", call, otherwise, near)


Sights = Iterator[Seen]
Test = Callable[[AuditedTool], Sights]


@dataclass(frozen=True)
class AuditRule:
    id: str
    rule: str
    source: str
    fix: str
    test: Test
    label: str | None = None
    principle: str | None = None
    blind: str = "The tool showed nothing that this rule bears on."
    """The finding when the test sees nothing."""

    def check(self, subject: AuditedTool) -> Check:
        """One fault fails the rule. It passes only if something was seen and nothing is in doubt."""
        sights: list[Seen] = []
        try:
            for seen in self.test(subject):
                sights.append(seen)
        except CannotTell as doubt:
            sights.append(Seen("unknown", doubt.call, str(doubt)))
        blind = Seen("unknown", None, self.blind)
        worst = min(sights, key=lambda seen: ("fail", "unknown", "pass").index(seen.status), default=blind)
        faults = list(dict.fromkeys(seen.finding[:300] for seen in sights if seen.status == "fail"))
        more = f" And {len(faults) - NAMED} more." if len(faults) > NAMED else ""
        output = printed(worst.call) if worst.call else ""
        start = output.rfind("\n", 0, at) + 1 if (at := output.find(worst.near)) > SHOWN // 2 else 0
        return Check(
            id=self.id,
            status=worst.status,
            rule=self.rule,
            source=self.source,
            finding=" ".join(faults[:NAMED]) + more or worst.finding[:300],
            command=subject.line(worst.call.argv) if worst.call else None,
            output=output[max(start, at - SHOWN // 2) :][:SHOWN],
            fix=self.fix,
            label=self.label,
            principle=self.principle,
        )
