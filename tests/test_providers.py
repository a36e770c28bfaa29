"""What providers send with the status 200, and what they want back. The bodies follow their docs."""

import json

import pytest
from conftest import Payments
from programs import user  # noqa: F401

from tooltrial.agents import lm, providers, shell_loop
from tooltrial.agents.gateway import Gateway
from tooltrial.model.attempt import Attempt
from tooltrial.model.config import Agent
from tooltrial.model.errors import Stopped
from tooltrial.model.transcript import Step, Task
from tooltrial.standins.scripted_model import Reply, ScriptedModel
from tooltrial.system import processes
from tooltrial.system.workspace import Workspace

CHAT, CLAUDE, GEMINI = "vendor/model", "anthropic/claude-sonnet-4-5", "gemini/gemini-3-pro-preview"
PRICE = {"input": 1, "output": 1}


def chat(message=None, **choice):
    usage = {"prompt_tokens": 5, "completion_tokens": 1}
    return Reply(body={"model": "m", "choices": [{"message": message or {}, **choice}], "usage": usage})


def gemini(reason, *parts):
    candidate = {"finishReason": reason, "content": {"role": "model", "parts": list(parts)}}
    return Reply(body={"candidates": [candidate], "usageMetadata": {"promptTokenCount": 5}})


def answer(model):
    return gemini("STOP", {"text": "ANSWER: 1"}) if model == GEMINI else Reply("ANSWER: 1")


def run(model, script, history=(), **settings):
    with ScriptedModel(script) as server, Workspace(None) as space:
        agent = Agent(kind="dspy", model=model, endpoint=server.url, price=PRICE, **settings)
        task, gateway = (
            Task(prompt="How many?", tool="t", history=history),
            Gateway(Payments(), "", model, None),
        )
        return gateway.concluded(shell_loop.run(agent, task, space, gateway)), server.requests


@pytest.fixture(autouse=True)
def no_pause(monkeypatch, user):  # noqa: F811
    monkeypatch.setattr(processes.interrupted, "wait", lambda seconds: None)


FAILURES = [
    (CHAT, chat({"content": "Half"}, finish_reason="error", error={"code": 502, "message": "x"}), "server"),
    (CHAT, chat(finish_reason="error", error={"code": 429, "message": "x"}), "rate-limit"),
    (CHAT, Reply(body={"error": {"code": 502, "message": "x"}}), "server"),
    (CHAT, Reply("Half", stop="insufficient_system_resource"), "server"),
    (CHAT, Reply(command="rm x", stop="a_reason_of_next_year"), "server"),
    (CHAT, Reply(body={"model": "m", "choices": []}), "server"),
    (GEMINI, Reply(body={"candidates": []}), "server"),
    (GEMINI, gemini("OTHER"), "server"),
    (CHAT, Reply(stop="content_filter"), None),
    (CHAT, chat({"refusal": "No."}, finish_reason="stop"), None),
    (CLAUDE, Reply("I", stop="refusal"), None),
    (GEMINI, gemini("MALFORMED_FUNCTION_CALL"), None),
    (GEMINI, gemini("SAFETY"), None),
    (GEMINI, Reply(body={"promptFeedback": {"blockReason": "OTHER"}}), None),
]


@pytest.mark.parametrize(("model", "failure", "fault"), FAILURES)
def test_a_failure_in_a_reply_is_asked_again_and_is_never_the_agents_last_word(model, failure, fault):
    waiting = [failure, answer(model)]
    done, _ = run(model, lambda request: waiting.pop(0))
    assert (done.ending, done.final, done.steps) == ("finished", "ANSWER: 1", ())
    assert done.cost is not None

    done, requests = run(model, lambda request: failure, retries=1)
    assert (done.ending, done.fault, len(requests)) == ("provider" if fault else "refused", fault, 2)
    attempt = Attempt(question="q", transcript=done)
    assert not attempt.complete and attempt.void == bool(fault)  # a refusal does not stop the run


@pytest.mark.parametrize("stop", ["eos_token", "end_turn", "stop_sequence", "STOP", None])
def test_each_servers_word_for_a_normal_end(stop):
    assert run(CHAT, lambda request: chat({"content": "1"}, finish_reason=stop))[0].ending == "finished"


def test_a_single_question_meets_the_same_checks():
    with ScriptedModel(lambda request: FAILURES[0][1]) as server, pytest.raises(Stopped, match="server"):
        lm.ask(Agent(kind="dspy", model=CHAT, endpoint=server.url), "hi", Gateway(Payments(), "", CHAT, None))
    assert len(server.requests) == 4


@pytest.mark.parametrize("model", ["openrouter/google/gemini-3-pro-preview", CHAT])
def test_what_a_model_signed_goes_back_with_each_of_its_messages(model):
    def message(n):
        function = {"name": "bash", "arguments": json.dumps({"command": f"echo {n}"})}
        signed = {"google": {"thought_signature": f"s{n}"}}
        return {
            "tool_calls": [{"id": "same", "type": "function", "function": function, "extra_content": signed}],
            "reasoning_details": [{"type": "reasoning.encrypted", "data": f"d{n}"}],
        }

    done, requests = run(
        model, lambda r: chat(message(r.step), finish_reason="tool_calls") if r.step < 2 else "1"
    )
    assert done.ending == "finished", done.detail
    sent = [row for row in requests[-1].body["messages"] if row["role"] == "assistant"]
    assert [{name: row[name] for name in message(0)} for row in sent] == [message(0), message(1)]
    assert (done.final, requests[-1].results) == ("1", ["0\n", "1\n"])


def test_a_fork_goes_on_with_a_model_that_takes_only_its_own_tool_calls():
    def script(request):
        parts = [part for each in request.body["contents"] for part in each["parts"]]
        if any("functionCall" in part and "thoughtSignature" not in part for part in parts):
            return Reply(error="invalid")
        call = {"functionCall": {"name": "bash", "args": {"command": "echo new"}}, "thoughtSignature": "s"}
        return gemini("STOP", call) if len(parts) == 1 else answer(GEMINI)

    done, requests = run(GEMINI, script, history=(Step(command="t list", output="old rows"),))
    assert (done.ending, [step.output for step in done.steps], len(requests)) == ("finished", ["new\n"], 3)
    assert "old rows" in json.dumps(requests[-1].body)
    done, requests = run(CHAT, lambda request: Reply(error="invalid"), history=(Step(command="t"),))
    assert (done.ending, len(requests)) == ("crashed", 2)


@pytest.mark.parametrize("maker", ["anthropic", "google"])
def test_openrouter_is_asked_to_cache_claudes_prompt_up_to_the_last_message(maker):
    done, requests = run(
        f"openrouter/{maker}/model", lambda r: Reply(command="echo a") if r.step < 2 else "1"
    )
    assert (done.ending, requests[-1].results) == ("finished", ["a\n", "a\n"])
    for rows in (request.body["messages"] for request in requests):
        marked = [
            n for n, row in enumerate(rows, 1) if '"cache_control": {"type": "ephemeral"}' in json.dumps(row)
        ]
        assert marked == [len(rows)] * (maker == "anthropic")


def test_the_undocumented_price_list_of_dspy_is_where_we_use_it():
    assert providers.listed_price("openai", "gpt-4.1").input == 2
