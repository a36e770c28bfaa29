"""What `clean` removed."""

from tooltrial.model.base import Frozen


class Cleaned(Frozen):
    builds: int
    """Each is made again when it is next needed."""
    build_bytes: int
    workspaces: int
    """Scratch folders of runs that were killed."""
