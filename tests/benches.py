"""A bench for a tool that is a few files, with no repository around it."""

from tooltrial.candidates.build import build
from tooltrial.evaluator.bench import Bench, fixture
from tooltrial.model.candidate import Export
from tooltrial.system import snapshots
from tooltrial.system.config import load_config


def bench_of(study):
    """The bench of a study whose tool's files are in `tool/`."""
    config = load_config(study)
    (study / "tool").mkdir(exist_ok=True)
    archive = snapshots.pack(study / "tool")
    return Bench(
        config, build(config, Export(commit=snapshots.name(archive), archive=archive)), fixture(config)
    )


def script_bench(study, script, tool="read_only = ['*']", rest=""):
    """The bench of a shell script named `t`."""
    (study / "tool").mkdir(parents=True, exist_ok=True)
    (study / "tool/t").write_text(script)
    (study / "tooltrial.toml").write_text(
        f"[agent]\nkind = 'simulated'\n[tool]\nname = 't'\nrun = 'bash {{build}}/t'\n{tool}\n{rest}"
    )
    return bench_of(study)
