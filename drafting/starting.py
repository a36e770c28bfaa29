"""A new study's first build, and the next step that it needs."""

from collections.abc import Sequence
from pathlib import Path

from tooltrial.agents import ask
from tooltrial.drafting import files, helps, questions, service
from tooltrial.experiments.checkup import preflight
from tooltrial.experiments.lab import Lab
from tooltrial.experiments.running.lock import Report
from tooltrial.model.config import CONFIG
from tooltrial.model.errors import BuildError, TooltrialError
from tooltrial.model.results import (
    Progress,
)
from tooltrial.model.setup import Accepted, Started
from tooltrial.system.config import load_config


def propose(folder: Path, report: Report) -> None:
    """Build and start the tool, and write into the config what its help suggests."""
    lab = Lab(folder)
    tool = lab.config.tool
    report(Progress(title=f"Building and starting {tool.name}"))
    try:
        lab = _without_broken_programs(lab, report)
        with lab.bench(lab.base) as bench:
            preflight.check_start(lab, bench)
            report(Progress(title=f"Reading the help of {tool.name}"))
            rules = [] if tool.fixture else helps.read_only(bench)
            if service.unwatched(lab.config):
                service.propose(lab, bench, rules)
    except BuildError as error:
        raise BuildError(f"{error}\nFix {folder / CONFIG}, then run `tooltrial init` again.") from None
    proposed = [] if lab.config.kind == "fixture" else [rule for rule in rules if rule not in tool.read_only]
    files.amend(folder, {"proposed_read_only": proposed})


def _without_broken_programs(lab: Lab, report: Report) -> Lab:
    """A suite's program may need an optional dependency. It need not hold up the others."""
    if not (programs := lab.config.tool.programs):
        return lab
    with lab.bench(lab.base) as bench:
        faults = {program: preflight.gives_no_help(bench, [program]) for program in programs}
    if len(working := [program for program in programs if not faults[program]]) in (0, len(programs)):
        return lab
    for program, fault in faults.items():
        if fault:
            report(Progress(title=f"Leaving {program} out of tool.programs: {fault.splitlines()[-1]}"))
    files.amend(lab.config.folder, {"programs": working})
    return Lab(lab.config.folder)


def describe(lab: Lab) -> Started:
    config, tool = lab.config, lab.config.tool
    if config.proposed_service:
        step = "tooltrial accept service"
    elif config.kind == "read-only" and not tool.read_only:
        step = "tooltrial accept commands" if tool.proposed_read_only else f"Fill tool.read_only in {CONFIG}."
    elif questions.waiting(config):
        step = "tooltrial accept questions"
    elif not lab.bank:
        step = "tooltrial draft" if ask.assistant(config) else f"Write questions in {config.questions}."
    else:
        step = "tooltrial baseline" if lab.agent.kind == "simulated" else "tooltrial doctor"
    kinds = ("limit", "filter", "type", "name", "drop", "write", "broad")
    return Started(
        folder=str(config.folder),
        tool=tool.name,
        build=tool.build,
        run=tool.run,
        skill=None if lab.repository.read(lab.base, tool.skill) is None else tool.skill,
        agent=lab.agent.kind,
        proposed_read_only=tool.proposed_read_only,
        proposed_service=config.proposed_service.lines if config.proposed_service else (),
        probes={kind: len(rules) for kind in kinds if (rules := getattr(config.labels, kind))},
        next=step,
    )


def accept_commands(folder: Path, commands: Sequence[str]) -> Accepted:
    tool = load_config(folder).tool
    proposed = {rule.partition(" !")[0]: rule for rule in tool.proposed_read_only}
    if not (chosen := [proposed.get(name, name) for name in commands] or list(proposed.values())):
        raise TooltrialError("No command is proposed. Name one, as in `tooltrial accept commands list`.")
    left = [rule for rule in tool.proposed_read_only if rule not in chosen]
    accepted = list(dict.fromkeys([*tool.read_only, *chosen]))
    files.amend(folder, {"read_only": accepted, "proposed_read_only": left})
    return Accepted(file=str(folder / CONFIG), accepted=tuple(chosen), waiting=tuple(left))
