"""The free checks that stand before any spending."""

from tooltrial.agents import base as agents
from tooltrial.evaluator import labels
from tooltrial.evaluator.bench import Bench
from tooltrial.flows.lab import Lab
from tooltrial.model.config import CONFIG
from tooltrial.model.errors import BuildError, TooltrialError
from tooltrial.model.results import Limits
from tooltrial.system import places


def check_agent(lab: Lab, limits: Limits) -> None:
    config, agent = lab.config, lab.agent
    if faults := agents.check(agent):
        raise TooltrialError("\n".join(faults))
    if agent.kind != "simulated" and not places.sandboxed(config) and not config.run.allow_unsandboxed:
        raise TooltrialError(
            "There is no sandbox, so the agent could read the answers and change your files. Install "
            f"bubblewrap, or agree to that with `allow_unsandboxed = true` under [run] in {CONFIG}."
        )
    if not agents.priced(agent) and limits.max_attempts is None:
        raise TooltrialError(
            "The price of this agent is unknown, so no budget can hold it. Pass --max-attempts, "
            f"or give the agent a `price` in {CONFIG}."
        )
    if config.model is None and (judged := [q.id for q in lab.questions.values() if q.rubric]):
        raise TooltrialError(f"The rubric of question {judged[0]} needs a model. Add [model] to {CONFIG}.")


def check_evaluator(lab: Lab, command: str) -> None:
    """The base starts; and for all but a baseline, the sabotage gate is open."""
    with lab.bench(lab.base) as bench:
        if complaint := fails_to_start(bench):
            raise BuildError(
                f"{lab.config.tool.base} does not start: {complaint} Mend tool.run or tool.build."
            )
        if command != "baseline" and (missed := labels.sabotage(lab.config, bench)):
            raise TooltrialError(
                "The sabotage gate is closed, since the evaluator missed what it must find:\n"
                + "\n".join(missed[:10])
                + f"\nMend [labels] in {CONFIG}, or the labelled calls."
            )


def fails_to_start(bench: Bench) -> str | None:
    """Why a build does not answer `--help`. Some tools that work print their help with exit 1 or 2."""
    call = bench.run(["--help"], seconds=120)
    if call is None or call.exit_code is None:
        return "`--help` did not end."
    said = call.stdout + call.stderr
    if call.exit_code == 0 or (call.exit_code not in (126, 127) and "usage" in said.lower()):
        return None
    return f"`--help` gave exit {call.exit_code}: {said[-600:].strip()}"
