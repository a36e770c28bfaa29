"""Reaching a language model through DSPy. Each request passes the gateway."""

# mypy: disable-error-code="import-untyped"

import functools
import itertools
import math
import os
import threading
import time
from collections.abc import Mapping
from concurrent.futures import Future, wait
from contextlib import closing
from typing import Any

import dspy
from dspy import lm15
from dspy.clients.engines import LM15Engine

from tooltrial.agents import bills, replies
from tooltrial.agents.chat_engine import ChatEngine
from tooltrial.agents.gateway import Closed, Gateway
from tooltrial.agents.providers import listed_price, named_key
from tooltrial.model.config import Model, TokenPrice
from tooltrial.model.errors import Stopped, TooltrialError
from tooltrial.model.transcript import Fault, Usage
from tooltrial.system import processes

TIMEOUT = 600
_FIXES: dict[Fault, str] = {
    "rate-limit": "Wait, or lower run.concurrency",
    "server": "Check the network and `endpoint`, or wait",
    "quota": "Add credit",
    "auth": "Check the key, and that `key_env` names its variable",
}


class _LM(dspy.LM):  # type: ignore[misc]
    def update_history(self, entry: dict[str, Any]) -> None:
        """DSPy would also keep the process's last 10,000 requests."""
        self.history[:] = [entry]

    def close(self) -> None:
        super().close()
        if isinstance(self.engine, ChatEngine):
            self.engine.close()


def language_model(model: Model) -> dspy.LM:
    """A model that is really asked each time."""
    name, route = _route(model)
    secret = key(model)
    settings = {"engine": "lm15", "timeout": TIMEOUT, "api_base": model.endpoint, "api_key": secret}
    if _by_chat_server(model):
        config = lm15.RouterConfig(
            api_keys={route.provider: secret} if secret else None,
            base_urls={route.provider: model.endpoint} if model.endpoint else None,
            timeouts=lm15.Timeouts(read=TIMEOUT, write=TIMEOUT, pool=TIMEOUT),
        )
        settings = {"engine": ChatEngine(config)}
    try:
        return _LM(
            name,
            model_type="chat" if model.endpoint else "auto",
            cache=False,
            max_tokens=model.max_tokens,
            num_retries=0,
            **{name: value for name, value in settings.items() if value},
        )
    except dspy.LMConfigurationError as error:
        raise TooltrialError(f"{error} Change `max_tokens` in the config.") from None


def sampling(model: Model, **more: object) -> lm15.Config:
    reasoning = lm15.Reasoning(effort=model.reasoning_effort) if model.reasoning_effort else None
    return lm15.Config(
        max_tokens=model.max_tokens, temperature=model.temperature, reasoning=reasoning, **more
    )


def ask(model: Model, prompt: str, gateway: Gateway) -> str:
    """The text of one reply. Raises as `explain` says."""
    with closing(language_model(model)) as lm:
        message = lm15.Message.user(prompt.encode(errors="replace").decode())
        request = lm15.Request(model=lm.model, messages=(message,), config=sampling(model))
        try:
            return said(reply(model, lm, request, gateway))
        except (replies.Refused, Closed):
            return ""
        except dspy.LMError as error:
            raise explain(model, error) from None


def reply(
    model: Model, lm: dspy.LM, request: lm15.Request, gateway: Gateway, deadline: float = math.inf
) -> lm15.Response:
    """Retry here and not in DSPy, so that time lost to the provider is never taken for the agent's.

    Raises DSPy's errors, Refused, Closed, and TimeoutError at the deadline.
    """
    for retry in itertools.count():
        try:
            return _call(model, lm, request, gateway, deadline)
        except replies.Refused:
            if retry == model.retries:
                raise
        except dspy.LMError as error:
            pause = 2**retry if error.retry_after is None else error.retry_after
            if (
                retry == model.retries
                or time.monotonic() + pause > deadline
                or not dspy.is_retryable_lm_error(error)
            ):
                raise
            processes.interrupted.wait(pause)


def said(reply: lm15.Response) -> str:
    return "".join(part.text for part in reply.message.parts if part.type == "text")


def key(model: Model) -> str:
    """What signs the model's requests. Empty if nothing does."""
    return _key(model, _route(model)[1]) or ""


def prompt_cache(model: Model) -> lm15.CacheConfig | None:
    """Anthropic caches a growing conversation only when asked to. Other providers do it unasked."""
    return lm15.CacheConfig(prefix="history") if _route(model)[1].adapter == "AnthropicLM" else None


def price(model: Model) -> TokenPrice | None:
    route = _route(model)[1]
    return model.price or listed_price(route.provider, route.model)


def priced(model: Model) -> bool:
    """Whether the cost of this model's replies will be known. OpenRouter sends it with each."""
    return bool(price(model) or _route(model)[1].provider == "openrouter" and not model.endpoint)


def fault(error: BaseException) -> Fault | None:
    """How the provider cut a call off. None if the request itself was at fault."""
    if isinstance(error, dspy.LMAuthError):
        return "auth"
    # Anthropic reports an empty account or a spent allowance as a bad request, with no code of its own.
    unpaid = isinstance(error, dspy.LMInvalidRequestError) and any(
        words in error.message for words in ("credit balance is too low", "API usage limits")
    )
    if unpaid or isinstance(error, dspy.LMBillingError):
        return "quota"
    if isinstance(error, dspy.LMRateLimitError):
        return "rate-limit"
    if isinstance(error, dspy.LMServerError | dspy.LMTransportError | dspy.LMTimeoutError):
        return "server"
    return None


def complaint(error: Exception) -> str:
    """What the provider said, without DSPy's advice to programmers."""
    return str(error).partition("\n\n")[0]


def explain(model: Model, error: Exception) -> TooltrialError:
    """A failed call as an error for the user: `Stopped` if it was the provider's fault."""
    secret = key(model)
    said = (complaint(error).replace(secret, "***") if secret else complaint(error))[:500].rstrip(".")
    if kind := fault(error):
        return Stopped(f"The model's provider cut the call off ({kind}): {said}. {_FIXES[kind]}.")
    return TooltrialError(f"The model refused the request: {said}. Check `model` and `max_tokens`.")


def _key(model: Model, route: Any) -> str | None:
    if key := named_key(model):
        return key
    if route.credential_policy != "key" or route.placeholder_key:
        return None  # a cloud's own sign-in, or a local server
    if key := os.environ.get(route.env_key, "").strip():
        return key
    raise TooltrialError(
        f"There is no key for {model.model}. Export {route.env_key}, or name another variable in `key_env`."
    )


def _bill(model: Model, entry: Mapping[str, Any]) -> tuple[Usage, float | None]:
    """The usage and cost of an entry of an LM's history."""
    reply = entry["response"]
    usage = Usage(**{name: getattr(reply.usage, name, 0) or 0 for name in Usage.model_fields})
    billed = ((reply.provider_data or {}).get("usage") or {}).get("cost")
    cost = bills.cost_of(usage, model.price, billed, bool(replies.failed(reply)))
    if cost is None and usage.total:  # DSPy prices only what its own engine carried
        cost = bills.cost_of(usage, price(model), None, False) if _by_chat_server(model) else entry["cost"]
    return usage, cost


def _call(
    model: Model, lm: dspy.LM, request: lm15.Request, gateway: Gateway, deadline: float
) -> lm15.Response:
    """One call, on a thread that can be left behind at the deadline or when the run is stopped."""
    future: Future[lm15.Response] = Future()

    def call() -> None:
        try:
            number, began = gateway.admit(), time.monotonic()
            try:
                answer = lm(request)
            except dspy.LMError as error:
                if time.monotonic() < began + TIMEOUT:  # one that we gave up on may be billed all the same
                    gateway.charge(number, Usage(), 0)
                raise replies.recognised(error) from None
            gateway.charge(number, *_bill(model, lm.history[-1]))
            future.set_result(answer)
        except BaseException as error:
            future.set_exception(error)

    thread = threading.Thread(target=call, daemon=True)
    while not processes.interrupted.is_set():
        if time.monotonic() > deadline:
            raise TimeoutError
        if thread.ident is None:
            thread.start()
        if wait([future], timeout=0.05).done:
            if failure := replies.failed(future.result()):
                raise failure
            return future.result()
    raise processes.Interrupted


def _by_chat_server(model: Model) -> bool:
    """Whether a server of chat completions stands before the model, which may then be anyone's."""
    route = _route(model)[1]
    return bool(route.adapter == "OpenAIChatLM" and (model.endpoint or route.provider == "openrouter"))


def _route(model: Model) -> tuple[str, Any]:
    """The model's name for DSPy, and where DSPy sends it."""
    if not model.model:
        raise TooltrialError('No model is named. Add one, as in model = "anthropic/claude-sonnet-4-5".')
    return _resolve(model.model, bool(model.endpoint))


@functools.cache
def _resolve(name: str, has_endpoint: bool) -> tuple[str, Any]:
    """An endpoint of no known provider gets chat completions."""
    engine = LM15Engine(lm15.RouterConfig(env={}), model_type="chat" if has_endpoint else "auto")
    try:
        return name, engine.resolve(name)
    except (lm15.UnknownModelError, lm15.UnsupportedFeatureError, ValueError):
        if has_endpoint:
            return f"openai-chat:{name}", engine.resolve(f"openai-chat:{name}")
    raise TooltrialError(
        f"The provider of the model {name!r} is unknown. Write PROVIDER/NAME, with a provider such as "
        "anthropic, openai, gemini, openrouter or ollama, or give the `endpoint` of a compatible server."
    )
