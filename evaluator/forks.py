"""Forks: a recorded attempt, taken up to a failing call, for an agent to go on from."""

from tooltrial.evaluator import shim
from tooltrial.model.attempt import Attempt
from tooltrial.model.base import Frozen
from tooltrial.model.config import Config
from tooltrial.model.transcript import Step


class Fork(Frozen):
    history: tuple[Step, ...]
    step: Step
    """The command that held the failing call. Each side runs it again, with its pipes and redirections."""
    folder: str
    """The snapshot from before that command."""


def fork(config: Config, attempt: Attempt, index: int) -> Fork | None:
    """The fork at one of an attempt's calls. None if its situation cannot be restored."""
    steps = attempt.transcript.steps

    def step_of(call: int) -> int:
        ended = attempt.calls[call].started + attempt.calls[call].seconds
        return next((number for number, step in enumerate(steps) if step.ended >= ended), len(steps))

    at = step_of(index)
    first = next(call for call in range(index + 1) if step_of(call) == at)
    folder = attempt.calls[first].before
    tool = config.tool
    wrote = not all(
        shim.read_only(c.argv, tool.read_only, tool.global_options) for c in attempt.calls[:first]
    )
    if at == len(steps) or folder is None or (config.kind == "backend" and wrote):
        return None
    return Fork(history=steps[:at], step=steps[at], folder=folder)
