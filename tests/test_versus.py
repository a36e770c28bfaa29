"""Two ways to offer one tool, compared in pairs."""

from pathlib import Path

import pytest
from studies import scripted, study_of

from tooltrial import TooltrialError
from tooltrial.model.errors import Stopped
from tooltrial.standins.scripted_model import Reply, ScriptedModel

SERVER = (Path(__file__).parent / "fixtures/notes_server.py").read_text()
MCP = "[versus.mcp]\nrun = '{python} {build}/server.py'\nmcp = true\n"
RUN = "[run]\nallow_unsandboxed = true\nconcurrency = 1\n"


@pytest.mark.usefixtures("prefect_server")
def test_a_cli_against_its_server_within_a_budget_and_resumed(tmp_path, cli):
    broken = []

    def script(request):
        if broken:
            return Reply(error="auth")
        if request.step:
            return f"ANSWER: {request.results[-1]}"
        return Reply(tool="count") if "MCP server" in request.text else Reply(command="t count")

    with ScriptedModel(script) as server:
        bank = "- {id: one, question: How many?, reference: t count}\n- {id: open, question: Why?}"
        agent = scripted(server, "price = {input = 1, output = 0}")
        study = study_of(tmp_path, bank=bank, agent=agent, rest=MCP + RUN, files={"server.py": SERVER})
        assert study.dry_run.versus("mcp", repeats=9).attempts == 18 and not server.requests
        first = study.versus("mcp", repeats=9, max_attempts=3)
        assert (first.pairs, first.attempts_spent, first.better) == (1, 3, None)
        assert "3 of 18" in first.warnings[0]
        broken.append(True)
        with pytest.raises(Stopped):
            study.versus("mcp", repeats=9)
        broken.clear()
        result = study.resume()
    # The reference asks the CLI, which says 3. The server has no notes.
    assert (result.ways, result.right, result.bypassed) == (("cli", "mcp"), (9, 0), (0, 0))
    assert (result.better, result.attempts_spent) == ("cli", 15) and result.answers.high < 0
    assert study.status().versus == (result.model_copy(update={"attempts_spent": 0, "link": None}),)
    assert "cli versus mcp, in 9 pairs: cli serves" in cli(tmp_path, "status", "--format", "text")


@pytest.mark.usefixtures("prefect_server")
def test_a_skill_that_saves_steps_wins_on_cost(tmp_path):
    def script(request):
        commands = ["t count"] if "Just count." in request.text else ["t --help", "t count"]
        return Reply(command=commands[request.step]) if request.step < len(commands) else "ANSWER: 3"

    with ScriptedModel(script) as server:
        agent = scripted(server, "price = {input = 1, output = 0}")
        result = study_of(tmp_path, agent=agent, rest=RUN, files={"SKILL.md": "Just count."}).versus(
            "no-skill", repeats=9
        )
    assert (result.ways, result.right, result.better) == (("skill", "no-skill"), (9, 9), "skill")
    saving = result.savings[0]
    assert saving.unit == "dollars" and saving.share == pytest.approx(-0.5) and saving.high < 0


@pytest.mark.parametrize(
    ("rest", "way", "message"),
    [
        (MCP, "cli", "Choose from: no-skill, mcp"),
        (MCP, "mcp", "(?s)does not start.*server.py"),
        ("", "no-skill", "has no SKILL.md"),
        ("[versus.same]\nmcp = false", "same", "changes nothing"),
        ("[versus.mcp]\nrun = 'server'", "mcp", r"in \[versus.mcp\], `run` does not mention"),
    ],
)
def test_a_way_that_cannot_be_compared_is_named(tmp_path, rest, way, message):
    with pytest.raises(TooltrialError, match=message):
        study_of(tmp_path, rest=rest).dry_run.versus(way)
