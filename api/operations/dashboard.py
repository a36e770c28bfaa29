"""The Prefect UI."""

from contextlib import AbstractContextManager

from tooltrial.flows import dashboard
from tooltrial.operations.base import Opened


class Dashboard(Opened):
    def ui(self, *, port: int | None = None) -> AbstractContextManager[dashboard.Keeper]:
        """Keep the Prefect UI open within a `with` block, at its value's `url`."""
        return dashboard.opened(self._lab(), port)
