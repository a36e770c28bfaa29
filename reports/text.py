"""Words and figures that every report shares."""

import re

from tooltrial.model.experiment import Effect
from tooltrial.model.results import Comparison, Setting

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

MEANINGS = {
    "A": "Fails, with no usable next step",
    "B": "Fails or falls short, and names a next step",
    "c-truncated": "Rows were cut, and nothing said so",
    "c-wrong-column": "Empty, but another field has the value",
    "c-wrong-type": "Empty, but another type has the value",
    "c-vocabulary": "Empty, but a near spelling has rows",
    "c-wrong-entity": "A name was silently taken for another",
    "c-dropped-input": "An argument was accepted and ignored",
    "c-misread": "An argument or the data was read as something else",
    "c-extra-rows": "It also matched what was not asked for",
    "c-no-effect": "A write changed nothing",
    "c-unintended-write": "A write changed something else",
    "c-unknown": "Empty, and no probe settles why",
    "D": "A needlessly broad or costly route",
    "E": "The environment's fault",
    "F": "The agent ignored a hint",
    "unexplained": "A wrong answer, with no failing call",
}


def plain(value: object) -> str:
    """Control characters are spelt out, so that they can neither drive a terminal nor reorder a line."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], str(value).replace("\r\n", "\n"))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def money(cost: float | None) -> str:
    return "price unknown" if cost is None else f"${cost:,.2f}"


def interval(effect: Effect) -> str:
    return f"{effect.size:+.2f} ({effect.low:+.2f} to {effect.high:+.2f})"


def agent(setting: Setting) -> str:
    made_of = " ".join(filter(None, (setting.kind, setting.model)))
    return made_of if setting.agent in ("default", made_of) else f"{setting.agent} ({made_of})"


def experiments(results: list[Comparison]) -> str:
    """As in `experiments 1 and 4`."""
    *first, last = (str(result.id) for result in results)
    if len(first) > 7:
        return f"{len(results)} experiments"
    return f"experiments {', '.join(first)} and {last}" if first else f"experiment {last}"
