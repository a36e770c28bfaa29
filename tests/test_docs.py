"""Each `sh` block of the docs, and each example of the schema, runs in a demo study with one experiment.

So do those of every release's docs, whose config and banks must still be valid too.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest
import released
from proposers import proposing
from pydantic import BaseModel

from tooltrial import Study
from tooltrial.cli import reference
from tooltrial.cli.actions import ACTIONS
from tooltrial.experiments.lab import Lab
from tooltrial.flows.ui.dashboard import Dashboard
from tooltrial.model import config, rules
from tooltrial.model.question import Question
from tooltrial.system.bank import parse_bank
from tooltrial.system.config import load_config

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
LONG = re.compile(
    r"tooltrial (demo|improve|arm run|validate|replicate|compare|baseline|doctor|audit -- tooltrial)"
)
"""These take more than a few seconds. `.ci/slow` runs them; here they are only parsed."""


def blocks(language):
    """Each text once, under today's page if it still stands there."""
    found = {}
    for name, page in ({page.name: page.read_text() for page in PAGES} | released.PAGES).items():
        for number, block in enumerate(released.blocks(page, language)):
            found.setdefault(block, f"{name}-{number}")
    return [(id_, block) for block, id_ in found.items()]


SCRIPTS = blocks("sh") + [(example, example) for action in ACTIONS for example in action.examples]


def commands(script):
    return [argv for line in script.splitlines() if (argv := shlex.split(line, comments=True))]


@pytest.fixture(scope="module")
def worked(measured_demo, tmp_path_factory):
    study = Study(shutil.copytree(measured_demo, tmp_path_factory.mktemp("worked") / "demo"))
    study.compare("fix", "c-truncated")
    study.export("atif")
    runs = Lab(study.folder).store.runs
    runs.update(runs.all()[0].id, "stopped")  # for `resume`
    return study.folder


@pytest.mark.parametrize(
    "script",
    [pytest.param(text, id=id_, marks=[pytest.mark.slow] * bool(LONG.search(text))) for id_, text in SCRIPTS],
)
def test_it_runs(worked, tmp_path, cli, monkeypatch, script):
    folder = shutil.copytree(worked, tmp_path / "demo")
    shutil.copytree(ROOT / "tests/transcripts", tmp_path / "home/.claude/projects/my-project")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(Dashboard, "wait", lambda self: None)  # as if the user pressed Ctrl-C
    for program, *argv in commands(script):
        if program == "cd":
            folder /= argv[0]
        elif program == "tooltrial":
            needs_a_model = argv[0] == "learn"
            with proposing(Study(folder), lambda _: '{"findings": []}') if needs_a_model else nullcontext():
                said = cli(folder, *map(os.path.expanduser, argv))
            assert cli.code == 0 and said, (argv, said, cli.stderr)
        else:
            subprocess.run([program, *argv], cwd=folder, check=True)


def test_every_command_in_any_block_is_one_that_exists(cli, tmp_path):
    texts = [text for language in ("text", "yaml") for _, text in blocks(language)]
    lines = [line for _, text in SCRIPTS for line in text.splitlines() if line.startswith("tooltrial ")]
    lines += [line for text in texts for line in re.findall(r"(?m)^(?:.*run: )?(tooltrial [^>\n]*)", text)]
    assert len(lines) > 70
    for _, *argv in commands("\n".join(lines)):
        own = argv[: argv.index("--")] if "--" in argv else argv
        assert "Usage:" in cli(tmp_path, *own, "--help"), argv


@pytest.mark.slow
@pytest.mark.parametrize("script", [text for id_, text in blocks("python") if id_.endswith("api.md-0")])
def test_the_script_in_the_api_page_runs(tmp_path, monkeypatch, capsys, prefect_server, script):
    monkeypatch.chdir(tmp_path)
    exec(script, {})
    assert "confirmed" in capsys.readouterr().out


@pytest.mark.slow
def test_the_workflow_passes_actionlint():
    workflow = dict(blocks("yaml"))["sharing.md-0"]
    ran = subprocess.run(["actionlint", "-"], input=workflow, capture_output=True, text=True)
    assert (ran.returncode, ran.stdout) == (0, "")


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(text, id=id_)
        for id_, text in blocks("toml")
        if not re.search(r"\[project|\[\[edit", text)
    ],
)
def test_each_piece_of_config_is_valid(tmp_path, text):
    needed = {"[tool]": "name = 't'\nrun = '{build}/t'", "[agent]": "kind = 'simulated'"}
    rest = "".join(f"\n{table}\n{keys}" for table, keys in needed.items() if table not in text)
    (tmp_path / "tooltrial.toml").write_text(text + rest)
    assert load_config(tmp_path).tool.name


def test_each_bank_is_valid():
    banks = [parse_bank(text, Path(id_)) for id_, text in blocks("yaml") if text.startswith("- id")]
    assert len(banks) >= 3 and all(banks)


def test_every_key_is_documented():
    text = "".join(page.read_text() for page in PAGES)
    kinds = [kind for module in (config, rules) for kind in vars(module).values() if isinstance(kind, type)]
    keys = {key for kind in (Question, *kinds) if issubclass(kind, BaseModel) for key in kind.model_fields}
    ours = keys - {"folder", *config.Usage.model_fields}
    assert [key for key in ours if not re.search(rf"[`\[]{key}\b|\b{key} = ", text)] == []


def test_every_link_leads_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                titles = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
                assert anchor in [re.sub(r"[^\w -]", "", t).replace(" ", "-") for t in titles], (
                    page.name,
                    anchor,
                )


def test_the_command_reference_is_up_to_date():
    stale = (ROOT / "docs/reference.md").read_text() != reference.page()
    assert not stale, "Run: uv run python -m tooltrial.cli.reference > docs/reference.md"


def test_the_architecture_page_names_each_folder_and_only_files_that_exist():
    page = (ROOT / "docs/architecture.md").read_text()
    packages = [path.parent for top in ROOT.glob("*/__init__.py") for path in top.parent.rglob("__init__.py")]
    folders = (f"{each.relative_to(ROOT)}/" for each in packages)
    assert [each for each in folders if f"`{each}`" not in page and "configs/" not in each] == []
    paths = re.findall(r"`(\w[\w.]*/[\w./]*)`", page)
    assert [path for path in paths if not (ROOT / path).exists()] == []
