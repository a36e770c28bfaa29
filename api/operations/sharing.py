"""Reports, rows and exports."""

from tooltrial.operations.base import Opened


class Sharing(Opened):
    pass
