"""The free checks that stand before any spending."""

import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from tooltrial.agents import ask, program
from tooltrial.agents import base as agents
from tooltrial.candidates.build import located
from tooltrial.evaluator import labels
from tooltrial.evaluator.bench import Bench
from tooltrial.evaluator.help import help_call, roots
from tooltrial.experiments.lab import Lab
from tooltrial.experiments.labelling import rule_checks
from tooltrial.model.config import CONFIG, Config
from tooltrial.model.errors import BuildError, TooltrialError
from tooltrial.model.results import Limits
from tooltrial.system import places
from tooltrial.system.workspace import Workspace


def check_study(lab: Lab, limits: Limits) -> None:
    """The checks that need no build."""
    check_bank(lab)
    check_commands(lab.config)
    check_program(lab)
    if lab.agent.kind != "simulated":
        check_sandbox(lab.config)
    check_price(lab, limits.max_attempts)
    check_rubrics(lab)


def check_evaluator(lab: Lab, command: str) -> None:
    """The base starts; and for all but a baseline, the sabotage gate is open."""
    with lab.bench(lab.base) as bench:
        check_start(lab, bench)
        rule_checks.require_possible(bench)
        if command != "baseline":
            check_sabotage(lab, bench)


def check_learning(lab: Lab) -> str:
    """The model's name."""
    model = ask.required(lab.config, "Learning")
    check_sandbox(lab.config)
    check_commands(lab.config)
    return ask.name(model)


def check_bank(lab: Lab) -> None:
    if not lab.bank:
        raise TooltrialError(
            f"{lab.config.folder / lab.config.questions} holds no question that is not sealed. Add one, "
            "as `- id: ...` with a `question:`, or run `tooltrial draft`."
        )


def check_commands(config: Config) -> None:
    if config.kind == "read-only" and not config.tool.read_only:
        proposed = (
            "Run `tooltrial accept commands`" if config.tool.proposed_read_only else "Fill tool.read_only"
        )
        raise TooltrialError(
            f"No command is declared read-only, so the shim would refuse every call. {proposed}, or give the "
            f"tool a fixture or a backend in {CONFIG}."
        )


def check_program(lab: Lab) -> None:
    if faults := agents.check(lab.agent):
        raise TooltrialError("\n".join(faults))
    with Workspace(places.sandbox_for(lab.config)) as space:
        program.check_start(lab.agent, space)


def check_sandbox(config: Config) -> None:
    if not places.sandboxed(config) and not config.run.allow_unsandboxed:
        raise TooltrialError(
            "There is no sandbox, so a model's commands could read the answers and change your files. "
            f"Install bubblewrap, or agree to that with `allow_unsandboxed = true` under [run] in {CONFIG}."
        )


def check_price(lab: Lab, max_attempts: int | None) -> None:
    if not agents.priced(lab.agent) and max_attempts is None:
        raise TooltrialError(
            "The price of this agent is unknown, so no budget can hold it. Pass --max-attempts, "
            f"or give the agent a `price` in {CONFIG}."
        )


def check_rubrics(lab: Lab) -> None:
    if ask.assistant(lab.config) is None and (judged := [q.id for q in lab.questions.values() if q.rubric]):
        raise TooltrialError(
            f"The rubric of question {judged[0]} needs a model. Add [model] or a real agent to {CONFIG}."
        )


def check_start(lab: Lab, bench: Bench) -> None:
    """The base starts, and it is the build that starts: with an empty one, the tool must not."""
    config = lab.config
    if complaint := fails_to_start(bench):
        if config.tool.installed and places.sandboxed(config):
            raise BuildError(
                f"{config.tool.run} is installed, but does not start in the sandbox: {complaint}"
                f"{places.hint(config)}"
            )
        raise BuildError(
            f"{config.tool.base} does not start: {complaint} Fix tool.run or tool.build.{places.hint(config)}"
        )
    falls_back = False
    with tempfile.TemporaryDirectory() as empty, suppress(BuildError):
        hollow = Bench(config, located(config, lab.base, Path(empty)), bench.start, backend=bench.backend)
        falls_back = not config.tool.installed and not fails_to_start(hollow)
    if falls_back:
        raise BuildError(
            "The tool starts even with an empty build, so calls may reach an installed copy and not the "
            'branch. Start it by its path, as in run = "{build}/path/to/tool".'
        )


def check_sabotage(lab: Lab, bench: Bench) -> None:
    if missed := labels.sabotage(lab.config, bench):
        raise TooltrialError(
            "The sabotage gate is closed, since the evaluator missed what it must find:\n"
            + "\n".join(missed[:10])
            + f"\nFix [labels] in {CONFIG}, or the labelled calls."
        )


def fails_to_start(bench: Bench) -> str | None:
    """Why a build, or a program of its suite, gives no help."""
    return next(filter(None, (gives_no_help(bench, words) for words in roots(bench))), None)


def gives_no_help(bench: Bench, words: Sequence[str]) -> str | None:
    line = bench.config.tool.line(argv := (*words, "--help"))
    call = bench.run(argv, seconds=120)
    if call is None or call.exit_code is None:
        return f"`{line}` did not end."
    if call.exit_code and not help_call(bench, words):
        return f"`{line}` gave exit {call.exit_code}: {(call.stdout + call.stderr)[-600:].strip()}"
    return None
