"""A model's replies, kept so that one question gets one reply: on both sides, and in `regrade`."""

from collections.abc import Callable

from tooltrial.agents import ask
from tooltrial.model.base import digest
from tooltrial.model.config import Config


def kept(config: Config, role: str, prompt: str, usable: Callable[[str], object]) -> ask.Answer:
    """The reply that this model gave before, or else a new one. Empty where no model may be asked."""
    agent = ask.assistant(config)
    path = config.state / "judgements" / digest(agent and ask.name(agent), prompt)
    text = path.read_text(encoding="utf-8") if path.exists() else ""
    if usable(text) or not ask.available(config):
        return ask.Answer(text=text, cost=0, requests=0)
    answer = ask.ask(config, role, prompt, steps=5)
    if usable(answer.text):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(answer.text, encoding="utf-8", errors="replace")
    return answer
