"""A model's key and its list price. Unlike `lm`, this is quick to import."""

import functools
import os

from tooltrial.model.config import Model, TokenPrice
from tooltrial.model.errors import TooltrialError

# Without this, DSPy downloads a price list on the first call.
os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "true")

NO_KEY = "no-key-given"
"""Sent to an endpoint for which the config names no key."""


def named_key(model: Model) -> str | None:
    """The key in `key_env`. The provider's usual key is never sent to an `endpoint`."""
    if not model.key_env:
        return NO_KEY if model.endpoint else None
    if key := os.environ.get(model.key_env, "").strip():
        return key
    raise TooltrialError(f"{model.key_env} is not set, and `key_env` names it. Export it with the key.")


@functools.cache
def listed_price(provider: str, name: str) -> TokenPrice | None:
    """A model's price in the catalogue that DSPy ships."""
    from dspy.clients.model_metadata import model_info  # type: ignore[import-untyped]

    info = model_info(provider, name)
    keys = {
        "input": "input_cost_per_token",
        "output": "output_cost_per_token",
        "cache_read": "cache_read_input_token_cost",
        "cache_write": "cache_creation_input_token_cost",
    }
    rates = {ours: info[theirs] * 1e6 for ours, theirs in keys.items() if info.get(theirs) is not None}
    return TokenPrice(**rates) if {"input", "output"} <= rates.keys() else None
