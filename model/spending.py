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
        return CostRange(low=self.low * least, high=self.high * (most or least), basis=self.basis)

    def __add__(self, other: "CostRange") -> "CostRange":
        basis = self.basis if other.basis in self.basis else f"{self.basis}; {other.basis}"
        return CostRange(low=self.low + other.low, high=self.high + other.high, basis=basis)

    def __str__(self) -> str:
        low, high = f"${self.low:,.2f}", f"${self.high:,.2f}"
        return low if low == high else f"{low} to {high}"
