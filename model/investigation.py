"""What a model, or a person, makes of a tool's calls."""

from pydantic import PositiveFloat

from tooltrial.model.base import Frozen, digest
from tooltrial.model.call import Call
from tooltrial.model.label import Label
from tooltrial.model.transcript import Usage
from tooltrial.model.trap import Trap


class InvestigatorSettings(Frozen):
    """The `[investigator]` table."""

    enabled: bool | None = None
    """Whether a model helps to label. If unset, it does once there is `[model]` or a trap."""
    budget: PositiveFloat = 2.0
    """USD for one conversation. The run's own budget holds as well."""
    rejected: tuple[str, ...] = ()
    """The ids of findings that are wrong, and so label nothing."""


class CallKey(Frozen):
    """What makes a call distinct. It holds nothing of the commit, the attempt or the side."""

    situation: str
    """The question, the folder, and all that the tool was given."""
    outcome: str
    """The exit code, stdout, and the folder afterwards."""
    message: str

    @classmethod
    def of(cls, call: Call, question: str | None) -> "CallKey":
        return cls(
            situation=digest(question or "", call.before, call.argv, call.stdin or "", call.env, call.cwd),
            outcome=digest(call.exit_code, call.stdout, call.after),
            message=digest(call.stderr),
        )


class Judgement(Frozen):
    """The label that a model or a person gave a distinct call. Unchecked if the model settled nothing."""

    key: CallKey
    label: Label


class Dropped(Frozen):
    """A suggestion of the model's that failed its proof."""

    call: str
    why: str
    reason: str


class Investigation(Frozen):
    """What came of asking a model for calls that mislead."""

    model: str = ""
    examined: int = 0
    """Distinct calls that it judged."""
    traps: tuple[Trap, ...] = ()
    """The new ones, each proven on the base. The worst come first."""
    dropped: tuple[Dropped, ...] = ()
    requests: int = 0
    usage: Usage = Usage()
    cost: float | None = 0
    warnings: tuple[str, ...] = ()

    def __add__(self, other: "Investigation") -> "Investigation":
        sums = {name: value + getattr(other, name) for name, value in self if name not in ("model", "cost")}
        cost = None if self.cost is None or other.cost is None else self.cost + other.cost
        return Investigation(**sums, model=other.model, cost=cost)


class Learned(Investigation):
    file: str
    """Where the traps wait until they are accepted."""
