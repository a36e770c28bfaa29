"""Telling a model's real reply from the failures that providers send with the status 200."""

# mypy: disable-error-code="import-untyped"

import re
from typing import Any

import dspy
from dspy import lm15

from tooltrial.agents.events import status_fault

_FILTERED = re.compile(
    r"(?i)filter|refus|safety|sensitive|block|prohibited|recitation|spii|language|guardrail"
)
_GARBLED = re.compile(r"(?i)malformed|unexpected_tool|too_many_tool")
_CUT = re.compile(r"(?i)length|max_(output_)?tokens|context_window|incomplete")
_NORMAL = re.compile(r"(?i)$|stop|eos|end|tool|function|complete|finish|normal")


class Refused(Exception):
    """The model or its filter gave no reply that can be used. The provider itself is well."""


def failed(reply: lm15.Response) -> Exception | None:
    """What went wrong, unless the reply ended as one should or ran out of tokens."""
    reason = _reason(reply)
    match reply.provider_data:
        case {"choices": [{"error": dict(error)}]} | {"error": dict(error)}:
            return _failure(error.get("code"), str(error.get("message") or error))
    if (
        _FILTERED.search(reason)
        or _GARBLED.search(reason)
        or any(p.type == "refusal" for p in reply.message.parts)
    ):
        return Refused(f"The model's reply was refused or filtered ({reason or 'refusal'}).")
    if not (reason or reply.text or reply.tool_calls):
        return _failure(None, "The provider's answer holds no reply.")
    if not (_NORMAL.match(reason) or _CUT.search(reason)):
        return _failure(None, f"The provider ended the reply with the reason {reason!r}.")
    return None


def recognised(error: dspy.LMError) -> Exception:
    """What DSPy raised, or else what that stands for if DSPy took it for a bad request or for nothing."""
    code = str(error.provider_code or "")
    if code == "promptFeedback" or _FILTERED.search(code) or _GARBLED.search(code):
        return Refused(f"The model's reply was refused or filtered ({code}).")
    unclassified: Exception = error
    return _failure(code, error.message) if type(error) is dspy.LMProviderError else unclassified


def cut_short(reply: lm15.Response) -> bool:
    """Whether a reply ran out of tokens. With a tool call in it, DSPy hides that, and fixes the half call."""
    return bool(_CUT.search(_reason(reply)))


def _reason(reply: lm15.Response) -> str:
    """Why the reply ended, in the provider's own word. DSPy makes `stop` of each that it does not know."""
    match reply.provider_data:
        case (
            {"stop_reason": str(reason)}
            | {"choices": [{"finish_reason": str(reason)}]}
            | {"candidates": [{"finishReason": str(reason)}]}
            | {"incomplete_details": {"reason": str(reason)}}
            | {"status": str(reason)}
        ):
            return reason
    return ""


def _failure(code: Any, message: str) -> Exception:
    """The error for a failure whose code may be an HTTP status, as OpenRouter's is."""
    kinds = {
        "server": dspy.LMServerError,
        "rate-limit": dspy.LMRateLimitError,
        "quota": dspy.LMBillingError,
        "auth": dspy.LMAuthError,
        None: dspy.LMInvalidRequestError,
    }
    error: Exception = kinds[status_fault(int(code) if re.fullmatch(r"[45]\d\d", str(code)) else None)](
        message
    )
    return error
