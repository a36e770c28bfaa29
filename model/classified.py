"""What `classify` returns."""

from tooltrial.model.base import Frozen
from tooltrial.model.call import Call
from tooltrial.model.label import Probe


class Classified(Frozen):
    argv: tuple[str, ...]
    label: str
    evidence: str
    probes: tuple[Probe, ...]
    call: Call
