"""Having a model make a fixture, with the tool's own commands."""

from pathlib import Path

from tooltrial.agents import ask
from tooltrial.candidates.build import build
from tooltrial.drafting import files
from tooltrial.evaluator import consulting
from tooltrial.evaluator.bench import Bench
from tooltrial.experiments.lab import Lab
from tooltrial.model.errors import TooltrialError
from tooltrial.system import snapshots

FOLDERS = {"fixture": "fixture", "home": "fixture-home"}
PROMPT = """Make sample data for the command-line tool `{tool}`, on which AI agents will be tested. It is on
your PATH. All that you leave in the current folder and in HOME is kept, and is copied to another place for
each test, so write no absolute path into any file, and leave no scratch files. Nobody can reply to you.

<help>
{help}
</help>

Use the tool's own commands. Write a file yourself only where it is the tool's config or its input. Invent
what a real user would have after some months: 30 to 60 records of every kind and state that the tool knows,
some with like names, with dates in the past and the future, and with text beyond ASCII. Use few commands,
with many calls in each. End by checking that a plain call, with no variable set, shows the data."""


def make(lab: Lab) -> None:
    """It goes into the study's folder, and the config names it."""
    study = lab.config.folder
    if taken := [study / name for name in FOLDERS.values() if (study / name).exists()]:
        raise TooltrialError(f"{taken[0]} is in the way. Name it as tool.fixture in the config, or move it.")
    tool = lab.config.tool.model_copy(update={key: Path(name) for key, name in FOLDERS.items()})
    config = lab.config.model_copy(update={"tool": tool})
    bench = Bench(config, build(lab.config, lab.export(lab.base)))
    with bench.open(b"") as recorder:
        prompt = PROMPT.format(tool="`, `".join(tool.on_path), help=consulting.help_text(bench))
        answer = ask.ask(config, "drafter", prompt, recorder.space)
        made = recorder.snapshot(recorder.space.folder)
        bench.keep(recorder)
    if not snapshots.files(snapshot := bench.snapshot(made) or b""):
        raise TooltrialError(
            f"The model made no data. It said: {answer.text[-500:]} Give the tool a fixture."
        )
    snapshots.unpack(snapshot, *(study / name for name in FOLDERS.values()))
    files.amend(study, FOLDERS | {"proposed_read_only": []})
