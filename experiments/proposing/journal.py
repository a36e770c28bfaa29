"""What an arm was told, kept so that a resumed run can tell it the same, and pay for nothing twice."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from tooltrial.model.base import digest
from tooltrial.storage.runs import Runs

KIND = "journal"


class Journal:
    def __init__(self, runs: Runs, run: int, arm: str) -> None:
        self._runs, self._run, self._arm = runs, run, arm
        own = [note.record for note in runs.notes(KIND) if (note.run_id, note.arm) == (run, arm)]
        self._answers = {record["key"]: record["answer"] for record in own}
        self._asked = Counter[str]()

    def recall(self, question: object, answer: Callable[[], Any]) -> Any:
        """The stored answer to this asking of a question, or else a new one. Answers are JSON values."""
        self._asked[name := digest(question)] += 1
        if (key := f"{name}/{self._asked[name]}") not in self._answers:
            self._answers[key] = answer()
            self._runs.note(self._run, KIND, {"key": key, "answer": self._answers[key]}, self._arm)
        return self._answers[key]
