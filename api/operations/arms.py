"""Running the arms."""

from tooltrial.operations.base import Opened


class Arms(Opened):
    pass


class ArmDryRuns(Opened):
    pass
