"""Asking the study's model, or any real agent in its place."""

import pytest
from programs import settings, user  # noqa: F401
from pydantic import BaseModel

from tooltrial.agents import ask
from tooltrial.model.config import Config
from tooltrial.model.errors import Stopped, TooltrialError
from tooltrial.standins.scripted_model import Reply, ScriptedModel, steps
from tooltrial.system import places
from tooltrial.system.workspace import Workspace


class Count(BaseModel):
    n: int


def config_of(folder, **tables):
    tool = {"name": "t", "run": "{build}/t"}
    return Config.model_validate({"folder": folder, "tool": tool, "agent": {"kind": "simulated"}, **tables})


def model_at(server):
    return {"model": "scripted", "endpoint": server.url, "retries": 0, "price": {"input": 1000, "output": 0}}


@pytest.mark.parametrize("text", ['{"n": 3}', 'With {x} and {"n": 1}:\n```json\n{"n": 3}\n```\nDone {}.'])
def test_json_is_found_among_prose(text):
    assert ask.Answer(text=text).parsed(Count).n == 3


def test_an_unusable_reply_is_paid_for_once(tmp_path, paid):
    with ScriptedModel(lambda request: '{"n": "many"}') as server:
        answer = ask.ask(config_of(tmp_path, model=model_at(server)), "test", "How many?")
        with pytest.raises(ask.UnusableReply, match="n: Input should be a valid integer"):
            answer.parsed(Count)
    assert len(server.requests) == 1 and "tools" not in server.requests[0].body
    assert paid.costs == [pytest.approx(1.1)]


@pytest.mark.parametrize("kind", ["dspy", "claude", "codex"])
def test_any_agent_stands_in_for_a_model_and_has_the_shell(kind, tmp_path, settings, paid):  # noqa: F811
    def script(request):
        return request.results[0] if request.step else Reply(command="cat seen")

    with ScriptedModel(script) as server:
        config = config_of(tmp_path, agents={"real": settings(kind, server)})
        with Workspace(places.sandbox_for(config)) as space:
            (space.folder / "seen").write_text('{"n": 7}')
            answer = ask.ask(config, "test", "How many?", space)
    assert (answer.parsed(Count).n, answer.requests, answer.usage) == (7, 2, server.usage)


def test_a_conversation_ends_at_its_budget_and_is_charged_when_cut_off(tmp_path, paid):
    with ScriptedModel(steps(Reply(command="true"), Reply(command="true"), Reply(error="quota"))) as server:
        config = config_of(tmp_path, model=model_at(server))
        with Workspace(places.sandbox_for(config)) as space:
            assert "max_cost" in ask.ask(config, "test", "Go.", space, usd=2).unfinished
            with pytest.raises(Stopped, match="quota"):
                ask.ask(config, "test", "Go.", space)
    assert paid.costs == pytest.approx([1.1] * 4 + [0])


def test_neither_the_simulated_agent_nor_a_command_is_asked(tmp_path):
    with pytest.raises(TooltrialError, match="Drafting needs a model"):
        ask.required(config_of(tmp_path, agents={"any": {"kind": "command", "command": "true"}}), "Drafting")
