"""A study's results. This database is the truth; Prefect's is a view."""

from pathlib import Path

from tooltrial.storage.attempts import Attempts
from tooltrial.storage.database import open_database
from tooltrial.storage.experiments import Experiments
from tooltrial.storage.notes import Notes
from tooltrial.storage.runs import Runs


class Store:
    def __init__(self, state: Path) -> None:
        self.engine = open_database(state / "results.db")
        if not (ignore := state / ".gitignore").exists():
            ignore.write_text("*\n")
        self.runs = Runs(self.engine)
        self.notes = Notes(self.engine)
        self.attempts = Attempts(self.engine)
        self.experiments = Experiments(self.engine, self.attempts)
