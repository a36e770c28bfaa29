"""A line of the ledger, and what something is expected to cost."""

from tooltrial.model.base import Frozen

AGENT = "agent"
"""The role of the model that makes an attempt."""


class Charge(Frozen):
    """One request to a model. It is stored before it goes out, and again when its reply arrives."""

    conversation: str
    position: int
    role: str
    model: str | None = None
    cost: float | None
    """In USD. None if the price is unknown."""
    answered: bool = True
    """Until it is, `cost` is that of the last such reply: a provider also bills a request that we abandon."""


class CostRange(Frozen):
    """In USD."""

    low: float
    high: float
    basis: str
    """What it rests on, as in `12 stored attempts of this agent`."""

    def times(self, least: float, most: float | None = None) -> "CostRange":
        return CostRange(
            low=self.low * least, high=self.high * (least if most is None else most), basis=self.basis
        )

    def within(self, budget: float) -> "CostRange":
        return CostRange(low=min(self.low, budget), high=min(self.high, budget), basis=self.basis)

    def __add__(self, other: "CostRange") -> "CostRange":
        bases = dict.fromkeys(basis for each in (self, other) for basis in each.basis.split("; ") if basis)
        return CostRange(low=self.low + other.low, high=self.high + other.high, basis="; ".join(bases))

    def __str__(self) -> str:
        low, high = f"${self.low:,.2f}", f"${self.high:,.2f}"
        return low if low == high else f"{low} to {high}"


FREE = CostRange(low=0, high=0, basis="")
