"""What `improve` ends with: what became of each trap, and a pull request for the user to open."""

import shlex
from collections.abc import Sequence

from tooltrial.experiments.candidate import results
from tooltrial.experiments.lab import Lab
from tooltrial.experiments.proposing import fixing
from tooltrial.model.improved import Improved, PullRequest
from tooltrial.model.results import Comparison, Validated
from tooltrial.reports import pull_request


def candidates(lab: Lab) -> list[Comparison]:
    """Those that were tried on today's base, with this agent."""
    standing = (each for each in lab.store.experiments.all() if lab.stands(each))
    return [results.comparison(lab, each) for each in standing if each.setting.agent == lab.agent_name]


def result(
    lab: Lab, run: int, reason: str, validation: Validated | None, warnings: Sequence[str]
) -> Improved:
    spent = lab.store.runs.spend(run)
    found = Improved(
        ready=bool(validation and validation.ready),
        branch=validation.branch if validation else None,
        reason=reason,
        fixes=validation.fixes if validation else (),
        unfixed=tuple(fixing.unfixed(lab)),
        candidates=tuple(candidates(lab)),
        validation=validation,
        simulated=lab.agent.kind == "simulated",
        attempts_spent=spent.attempts,
        cost=spent.cost,
        warnings=tuple(warnings),
    )
    if not found.branch:
        return found
    git = shlex.join(["git", "-C", str(lab.repository.folder)])
    merge = f"{git} switch {shlex.quote(lab.config.tool.base)} && {git} merge {found.branch}"
    return found.model_copy(update={"merge": merge, "pull_request": _pull_request(lab, found, found.branch)})


def _pull_request(lab: Lab, found: Improved, branch: str) -> PullRequest:
    """Its text is written to the state folder. Nothing is pushed."""
    tool, repository, file = lab.config.tool, lab.repository, lab.config.state / "pull-request.md"
    sealed = {question.id for question in lab.questions.values() if question.sealed}
    title, text = pull_request.written(found, tool.name, lab.traps, sealed)
    file.write_text(text, encoding="utf-8")
    remotes = repository.git("remote").split()
    remote = "origin" if "origin" in remotes or not remotes else remotes[0]
    base = tool.base.removeprefix(f"{remote}/")
    commands = (
        ["cd", str(repository.folder)],
        ["git", "push", "--set-upstream", remote, branch],
        ["gh", "pr", "create", "--base", base, "--head", branch, "--title", title, "--body-file", str(file)],
    )
    return PullRequest(title=title, text=text, file=str(file), commands=tuple(map(shlex.join, commands)))
