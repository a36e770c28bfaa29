import pytest
from conftest import Payments
from dspy import lm15

from tooltrial.agents import lm, providers
from tooltrial.agents.gateway import Gateway
from tooltrial.model.config import Model, TokenPrice
from tooltrial.model.errors import Stopped, TooltrialError
from tooltrial.model.transcript import Usage
from tooltrial.standins.scripted_model import Reply, ScriptedModel, steps

NAMES = ["anthropic/claude-sonnet-4-5", "openai/gpt-4.1", "some-org/local-model"]
CACHED = Usage(input_tokens=1000, cache_read_tokens=600, cache_write_tokens=300, output_tokens=50)


def asked(model, prompt):
    gateway = Gateway(Payments(), "test", model.model, None)
    return lm.ask(model, prompt, gateway), gateway.usage, gateway.cost


@pytest.mark.parametrize("name", NAMES)
def test_every_repeat_reaches_the_model_with_exact_usage(name):
    with ScriptedModel(lambda request: Reply(request.text.upper(), usage=CACHED)) as server:
        replies = [asked(Model(model=name, endpoint=server.url), "héllo")[:2] for _ in range(2)]
    assert replies == [("HÉLLO", CACHED)] * 2
    assert server.usage == CACHED + CACHED
    assert {request.api for request in server.requests} == {"messages" if "claude" in name else "completions"}


def test_the_cost_is_the_configs_then_the_catalogues_then_unknown():
    with ScriptedModel(steps(Reply("hi", usage=CACHED))) as server:
        own = Model(model=NAMES[0], endpoint=server.url, price=TokenPrice(input=10, output=100, cache_read=1))
        listed, unknown = (Model(model=name, endpoint=server.url) for name in NAMES[::2])
        costs = [asked(model, "hi")[2] for model in (own, listed, unknown)]
    assert costs == [pytest.approx(0.0096), pytest.approx(0.002355), None]
    assert providers.listed_price("anthropic", "claude-sonnet-4-5").of(CACHED) == pytest.approx(costs[1])
    assert [lm.priced(model) for model in (own, listed, unknown)] == [True, True, False]


def test_a_providers_own_figure_counts_and_missing_usage_is_not_free():
    def cost(price=None, **more):
        body = {"model": "m", "choices": [{"message": {"content": "hi"}, "finish_reason": "stop"}], **more}
        with ScriptedModel(steps(Reply(body=body))) as server:
            return asked(Model(model="local", endpoint=server.url, price=price), "hi")[2]

    assert cost(usage={"prompt_tokens": 5, "completion_tokens": 1, "cost": 0.25}) == 0.25
    assert cost(TokenPrice(input=1, output=1)) is None


@pytest.mark.parametrize("name", NAMES[1:])
def test_temperature_and_reasoning_effort_are_sent(name):
    with ScriptedModel(steps("hi")) as server:
        asked(Model(model=name, endpoint=server.url, temperature=0, reasoning_effort="low"), "hi")
        asked(Model(model=name, endpoint=server.url), "hi")
    sent = [(each.body.get("temperature"), each.body.get("reasoning_effort")) for each in server.requests]
    assert sent == [(0, "low"), (None, None)]


@pytest.mark.parametrize("name", NAMES[:2])
@pytest.mark.parametrize("error", ["rate-limit", "server", "quota", "auth", "context"])
def test_faults_are_told_apart_and_only_passing_ones_are_sent_again(name, error):
    with ScriptedModel(steps(Reply(error=error))) as server, pytest.raises(TooltrialError) as raised:
        asked(Model(model=name, endpoint=server.url, retries=1), "hi")
    assert (f"({error})" in str(raised.value)) == isinstance(raised.value, Stopped) == (error != "context")
    assert len(server.requests) == (2 if error in ("rate-limit", "server") else 1)


def test_an_endpoint_gets_only_the_key_that_the_config_names(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-usual")
    monkeypatch.setenv("GATEWAY_KEY", "made-up-named\n")
    with ScriptedModel(steps("hi")) as server:
        for key_env in (None, "GATEWAY_KEY"):
            asked(Model(model="openai/gpt-4.1", endpoint=server.url, key_env=key_env), "hi")
    assert [request.key for request in server.requests] == [providers.NO_KEY, "made-up-named"]


@pytest.mark.parametrize(
    ("settings", "fix"),
    [
        ({}, "No model is named"),
        ({"model": "antropic/claude"}, "PROVIDER/NAME"),
        ({"model": "anthropic/claude-sonnet-4-5"}, "Export ANTHROPIC_API_KEY"),
        ({"model": "openai/gpt-4.1", "key_env": "NO_SUCH_KEY"}, "NO_SUCH_KEY is not set"),
    ],
)
def test_a_model_that_cannot_be_reached_names_the_fix(monkeypatch, settings, fix):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "")
    with pytest.raises(TooltrialError, match=fix):
        lm.language_model(Model(**settings))


@pytest.mark.parametrize("name", ["anthropic:m", "openai:m", "openai-chat:m"])
def test_each_api_of_the_scripted_model_streams(name):
    provider = name.partition(":")[0]
    with ScriptedModel(steps(Reply("héllo", usage=CACHED))) as server:
        router = lm15.LMRouter(lm15.RouterConfig(api_keys={provider: "x"}, base_urls={provider: server.url}))
        request = lm15.Request(model=name, messages=(lm15.Message.user("hi"),))
        reply = lm15.materialize_response(router.stream(request), request)
    assert (reply.text, reply.usage.total_tokens) == ("héllo", CACHED.total)


def test_a_scripts_own_error_is_not_lost():
    with pytest.raises(ZeroDivisionError), ScriptedModel(lambda _: 1 / 0) as server, pytest.raises(Stopped):
        asked(Model(model="local", endpoint=server.url, retries=0), "hi")
