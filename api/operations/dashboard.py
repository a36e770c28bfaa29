"""The Prefect UI."""

from tooltrial.operations.base import Opened


class Dashboard(Opened):
    pass
