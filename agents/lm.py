"""Reaching a language model through DSPy, and what its replies cost."""

# mypy: disable-error-code="import-untyped"

import functools
import os
from collections.abc import Iterable, Mapping
from typing import Any

import dspy
from dspy import lm15
from dspy.clients import costs
from dspy.clients.backend_selection import resolve
from dspy.clients.model_metadata import model_info

from tooltrial.agents.accounts import listed_price, named_key
from tooltrial.model.config import Model
from tooltrial.model.errors import Stopped, TooltrialError
from tooltrial.model.transcript import Fault, Usage

# For a model that is not in its price list, DSPy would search all of it twice for each reply.
_listed = functools.cache(model_info)
costs.model_info = lambda *names, **options: dict(_listed(*names, **options))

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
        self.history.append(entry)


def language_model(model: Model) -> dspy.LM:
    """A model that is really asked each time. Its `history` holds its own calls, for `spend`."""
    name, route = _route(model)
    settings = {"api_base": model.endpoint, "api_key": _key(model, route)}
    try:
        return _LM(
            name,
            model_type="chat" if model.endpoint else "auto",
            engine="lm15",
            cache=False,
            max_tokens=model.max_tokens,
            num_retries=model.retries,
            timeout=TIMEOUT,
            **{key: value for key, value in settings.items() if value},
        )
    except dspy.LMConfigurationError as error:
        raise TooltrialError(f"{error} Change `max_tokens` in the config.") from None


def ask(model: Model, prompt: str) -> tuple[str, Usage, float | None]:
    """One reply: its text, usage and cost. Raises as `explain` says."""
    lm = language_model(model)
    try:
        (output,) = lm(prompt.encode(errors="replace").decode())
    except dspy.LMError as error:
        raise explain(model, error) from None
    finally:
        lm.close()
    return (output["text"] if isinstance(output, dict) else output) or "", *spend(model, lm.history)


def prompt_cache(model: Model) -> lm15.CacheConfig | None:
    """Anthropic caches a growing conversation only when asked to. Other providers do it unasked."""
    return lm15.CacheConfig(prefix="history") if _route(model)[1].adapter == "AnthropicLM" else None


def cut_short(reply: lm15.Response) -> bool:
    """Whether a reply ran out of tokens. With a tool call in it, DSPy hides that, and fixes the half call."""
    match reply.provider_data:
        case (
            {"stop_reason": "max_tokens" | "model_context_window_exceeded"}
            | {"choices": [{"finish_reason": "length"}]}
            | {"status": "incomplete"}
            | {"candidates": [{"finishReason": "MAX_TOKENS"}]}
        ):
            return True
    return bool(reply.finish_reason == "length")


def spend(model: Model, history: Iterable[Mapping[str, Any]]) -> tuple[Usage, float | None]:
    """The usage and cost of entries of an LM's history. The cost is None if any part of it is unknown."""
    total, amounts = Usage(), []
    for entry in history:
        replies = entry["response"] if isinstance(entry["response"], tuple) else (entry["response"],)
        usage = sum(map(_usage, replies), Usage())
        billed: list[Any] = [
            ((reply.provider_data or {}).get("usage") or {}).get("cost") for reply in replies
        ]
        if model.price and usage.total:
            amounts.append(model.price.of(usage))
        elif all(isinstance(cost, int | float) for cost in billed):
            amounts.append(sum(billed))
        else:
            amounts.append(entry["cost"])
        total += usage
    return total, None if None in amounts else sum(amounts, 0.0)


def priced(model: Model) -> bool:
    """Whether the cost of this model's replies will be known."""
    route = _route(model)[1]
    bills = route.provider == "openrouter" and not model.endpoint
    return bool(model.price or bills or listed_price(route.provider, route.model))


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
    key = os.environ.get(model.key_env or _route(model)[1].env_key or "")
    said = (complaint(error).replace(key, "***") if key else complaint(error))[:500].rstrip(".")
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


def _route(model: Model) -> tuple[str, Any]:
    """The model's name for DSPy, and where DSPy sends it. Any other endpoint gets chat completions."""
    if not model.model:
        raise TooltrialError('No model is named. Add one, as in model = "anthropic/claude-sonnet-4-5".')
    try:
        return model.model, resolve(dspy.LM(model.model, model_type="chat" if model.endpoint else "auto"))
    except (lm15.UnknownModelError, lm15.UnsupportedFeatureError, ValueError):
        if model.endpoint:
            name = f"openai-chat:{model.model}"
            return name, resolve(dspy.LM(name, model_type="chat"))
    raise TooltrialError(
        f"The provider of the model {model.model!r} is unknown. Write PROVIDER/NAME, with a provider such as "
        "anthropic, openai, gemini, openrouter or ollama, or give the `endpoint` of a compatible server."
    )


def _usage(reply: Any) -> Usage:
    return Usage(**{name: getattr(reply.usage, name) or 0 for name in Usage.model_fields})
