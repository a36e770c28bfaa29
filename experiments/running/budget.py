"""What a run, or one arm of it, may still spend."""

import sys
from dataclasses import dataclass

from tooltrial.model.results import Spend


@dataclass(frozen=True)
class Budget:
    usd: float | None = None
    attempts: int | None = None

    def affords(self, spent: Spend, reserve: float) -> int:
        """How many more attempts fit, if each costs `reserve`. So does each spend of unknown price."""
        counts = [sys.maxsize]
        if self.attempts is not None:
            counts.append(self.attempts - spent.attempts)
        if self.usd is not None:
            left = self.usd - spent.known_cost - spent.unpriced * reserve
            counts.append(int(left / reserve + 1e-9) if reserve else sys.maxsize if left > 0 else 0)
        return max(0, min(counts))
