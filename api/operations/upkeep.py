"""Removing what a study no longer needs."""

from tooltrial.operations.base import Opened


class Upkeep(Opened):
    pass
