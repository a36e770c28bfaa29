"""The labels that a model or a person gave distinct calls, and how they stand to those of the rules."""

from collections.abc import Collection, Iterable

from tooltrial.model.call import Call
from tooltrial.model.investigation import CallKey, Judgement
from tooltrial.model.label import CLEAN, Label, class_of
from tooltrial.model.trap import Trap


class Judgements:
    def __init__(self, stored: Iterable[Judgement] = (), rejected: Collection[str] = ()) -> None:
        """The oldest come first. `rejected` has the ids of traps that are wrong."""
        self._rejected = rejected
        self._situations: dict[str, dict[CallKey, Label]] = {}
        self.proofs: set[tuple[str, Trap]] = set()
        """Each trap, with the situation in which a call fell into it."""
        self.overruled: set[Trap] = set()
        """The traps of calls that a person called clean."""
        for judgement in stored:
            self.add(judgement)

    def __bool__(self) -> bool:
        return bool(self._situations)

    @property
    def by_a_model(self) -> bool:
        return any(label.judge == "model" for each in self._situations.values() for label in each.values())

    def add(self, judgement: Judgement) -> None:
        key, label = judgement.key, judgement.label
        if label.trap and label.trap.id in self._rejected:
            label = Label(judge="model")
        alike = self._situations.setdefault(key.situation, {})
        if label.judge == "person" and label.name == CLEAN:
            self.overruled |= {
                each.trap for k, each in alike.items() if each.trap and k.outcome == key.outcome
            }
        if label.trap:
            self.proofs.add((key.situation, label.trap))
        alike.pop(key, None)
        alike[key] = label

    def of(self, key: CallKey) -> Label | None:
        """A person's word holds for the same outcome with another message, unless that is guidance."""
        alike = self._situations.get(key.situation, {})
        own = alike.get(key)
        if own and own.judge == "person":
            return own
        for other, label in reversed(alike.items()):
            if label.judge == "person" and other.outcome == key.outcome and label.name != "B":
                return own if own and own.name == "B" and label.name != CLEAN else label
        return own

    def traps(self, key: CallKey) -> list[Trap]:
        """Those that the same call fell into, whatever it gave then."""
        labels = self._situations.get(key.situation, {}).values()
        return [label.trap for label in labels if label.trap and label.trap not in self.overruled]

    def is_silent(self, key: CallKey) -> bool:
        """Whether the same stdout was found to mislead, and to hold no guidance."""
        alike = self._situations.get(key.situation, {}).items()
        return any(other.outcome == key.outcome and each.trap and each.name != "B" for other, each in alike)

    def applied(self, call: Call, question: str | None) -> Call:
        """A call with the label that holds, of the one that it has and its judgement."""
        key = CallKey.of(call, question) if self else None
        if key is None or (judged := self.of(key)) is None:
            return call
        label = call.label
        if judged.judge == "person":
            guides = label.name in ("B", "F") and self._situations[key.situation].get(key) is not judged
            label = label if guides and judged.name != CLEAN else judged
        elif judged.trap is None:
            label = judged if judged.checked and is_open(label) else label
        elif is_open(label) or judged.name == "B" or (class_of(label.name) != "C" and not label.witness):
            label = judged
        else:
            label = label.model_copy(update={"trap": judged.trap})
        return call.model_copy(update={"label": label}).relabelled(pending=False)


def is_open(label: Label) -> bool:
    """Whether a model may overrule a label. It may not overrule an error, or a rule's witness."""
    by_a_probe = label.witness is not None and label.witness.source == "probe"
    return label.name == CLEAN or label.suspected or by_a_probe or label.judge == "model"
