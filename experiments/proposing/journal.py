"""What an arm was told, kept so that a resumed run can tell it the same, and pay for nothing twice."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from tooltrial.model.arm import Recalled
from tooltrial.model.base import digest
from tooltrial.storage.notes import Notes


class Journal:
    def __init__(self, notes: Notes, run: int, arm: str) -> None:
        self._notes, self._run, self._arm = notes, run, arm
        own = [note.value for note in notes.of(Recalled) if (note.run, note.arm) == (run, arm)]
        self._answers = {each.key: each.answer for each in own}
        self._asked = Counter[str]()

    def recall(self, question: object, answer: Callable[[], Any]) -> Any:
        """The stored answer to this asking of a question, or else a new one. Answers are JSON values."""
        self._asked[name := digest(question)] += 1
        if (key := f"{name}/{self._asked[name]}") not in self._answers:
            self._answers[key] = answer()
            self._notes.add(self._run, Recalled(key=key, answer=self._answers[key]), self._arm)
        return self._answers[key]
