"""A skill as a folder, and whether an agent that is offered it loads it."""

import re

import pytest
from programs import settings, table, user  # noqa: F401
from studies import study_of

from tooltrial.evaluator import attempt
from tooltrial.experiments.lab import Lab
from tooltrial.model.config import Tool
from tooltrial.model.experiment import Slot
from tooltrial.router import signs
from tooltrial.standins.scripted_model import Reply, ScriptedModel
from tooltrial.system.bank import parse_bank

FILES = {
    "skills/t/SKILL.md": "---\nname: t\ndescription: Counts things.\n---\nRun scripts/count.",
    "skills/t/scripts/count": "#!/bin/sh\nt count",
}
BANK = """
- {id: count, question: How many?, expect: 3}
- {id: haiku, question: Write a haiku., skill: false}
- {id: stray, question: Count the syllables., skill: false}
"""


def write_study(folder, agent):
    rest = "[run]\nallow_unsandboxed = true\nrepeats = 1\nconcurrency = 1"
    tool = "read_only = ['*']\nskill = 'skills/t/SKILL.md'"
    return study_of(folder, bank=BANK, tool=tool, agent=table(agent), rest=rest, files=FILES)


@pytest.mark.usefixtures("prefect_server")
@pytest.mark.parametrize(("kind", "folder"), [("claude", "~/.claude/skills"), ("codex", "~/.agents/skills")])
def test_loads_are_counted_and_graded(tmp_path, settings, cli, kind, folder):  # noqa: F811
    load = (
        Reply(tool="Skill", arguments={"skill": "t"})
        if kind == "claude"
        else Reply(command=f"cat {folder}/t/SKILL.md")
    )

    def script(request):
        assert ("Use the `t` command" in request.text) == ("How many?" in request.text)
        if "Write a haiku." in request.text:
            return "ANSWER: done"
        return [load, Reply(command=f"{folder}/t/scripts/count"), "ANSWER: 3"][request.step]

    with ScriptedModel(script) as server:
        study = write_study(tmp_path / "study", settings(kind, server, skill="offered"))
        result = study.baseline()
    assert (result.skill_loads, result.stray_skill_loads) == ((1, 1), (1, 2))
    assert not any("No call reached" in warning for warning in result.warnings)
    made = {entry.question: entry.summary for entry in Lab(study.folder).baseline_entries()}
    assert {id_: signs.sound(each) for id_, each in made.items()} == {
        "count": True,
        "haiku": True,
        "stray": False,
    }
    assert "1 of 2" in cli(study.folder, "status", "--format", "text")


@pytest.mark.usefixtures("paid")
def test_a_skill_in_the_prompt_says_where_its_files_are(tmp_path, settings):  # noqa: F811
    def script(request):
        folder = re.search(r"files are in (\S+):", request.text)[1]
        return f"ANSWER: {request.results[0]}" if request.step else Reply(command=f"{folder}/scripts/count")

    with ScriptedModel(script) as server:
        lab = Lab(write_study(tmp_path / "study", settings("dspy", server)).folder)
        done = attempt.attempt(lab.request(Slot(key="", commit=lab.base, question="count", seed=0))).attempt
    assert (done.grade, len(done.calls), done.transcript.skill_loaded) == ("right", 1, None)


@pytest.mark.parametrize(
    ("skill", "path", "inside"),
    [
        ("skills/t/SKILL.md", "skills/t/forms.md", True),
        ("skills/t/SKILL.md", "skills/u/SKILL.md", False),
        ("src/t/SKILL.md", "src/t/references/a.md", True),
        ("src/t/SKILL.md", "src/t/cli.py", False),
        ("SKILL.md", "scripts/release", False),
    ],
)
def test_a_skills_folder_leaves_the_tools_code_out(skill, path, inside):
    tool = Tool(name="t", run="{build}/t", skill=skill)
    assert tool.in_skill(skill) and tool.in_skill(path) == inside


def test_skill_creators_trigger_set_is_a_bank(tmp_path):
    text = '[{"query": "Count them", "should_trigger": true}, {"query": "Sing", "should_trigger": false}]'
    assert [question.skill for question in parse_bank(text, tmp_path / "triggers.json")] == [True, False]
