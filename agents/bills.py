"""What a reply cost, read from the reply: whole or streamed, in Messages, Responses or Chat Completions."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from tooltrial.model.config import TokenPrice
from tooltrial.model.transcript import Usage


class Bill:
    def __init__(self, price: TokenPrice | None) -> None:
        self._price = price
        self._figures: dict[str, Any] = {}
        self._failed = False

    def read(self, part: bytes) -> bool:
        """Take a whole reply, or a line of a stream. Says whether it held figures."""
        with suppress(ValueError):
            match json.loads(part.removeprefix(b"data:")):
                case (
                    {"usage": dict(figures)}
                    | {"message": {"usage": dict(figures)}}
                    | {"response": {"usage": dict(figures)}}
                ):
                    self._figures |= {name: figure for name, figure in figures.items() if figure}
                    return True
                case {"error": dict()} | {"type": "error" | "response.failed"}:
                    self._failed = True
        return False

    @property
    def usage(self) -> Usage:
        return usage_of(self._figures)

    @property
    def cost(self) -> float | None:
        return cost_of(self.usage, self._price, self._figures.get("cost"), self._failed)


def cost_of(usage: Usage, price: TokenPrice | None, billed: object, failed: bool) -> float | None:
    """By our price, or else by the provider's own figure. A reply that gives neither is not free."""
    if price and usage.total:
        return price.of(usage)
    if isinstance(billed, int | float):
        return billed
    return 0 if failed and not usage.total else None


def usage_of(figures: Mapping[str, Any]) -> Usage:
    """Anthropic's input count leaves the cache out, and OpenAI's does not."""
    details = figures.get("input_tokens_details") or figures.get("prompt_tokens_details") or {}
    read, written = (figures.get(f"cache_{how}_input_tokens") or 0 for how in ("read", "creation"))
    return Usage(
        input_tokens=figures.get("prompt_tokens") or (figures.get("input_tokens") or 0) + read + written,
        cache_read_tokens=read or details.get("cached_tokens") or 0,
        cache_write_tokens=written or details.get("cache_write_tokens") or 0,
        cache_write_hour_tokens=(figures.get("cache_creation") or {}).get("ephemeral_1h_input_tokens") or 0,
        output_tokens=figures.get("output_tokens") or figures.get("completion_tokens") or 0,
    )
