"""Whether the tool can read its data. One that cannot makes every paid step worthless."""

from collections.abc import Iterator

from tooltrial.evaluator import help_pages
from tooltrial.evaluator.bench import Bench
from tooltrial.experiments.lab import Lab
from tooltrial.model.config import CONFIG
from tooltrial.model.errors import TooltrialError
from tooltrial.system import snapshots

FILES = 3
"""Of the fixture, that are tried as an argument."""


def check(lab: Lab, bench: Bench) -> str:
    """Some command must work, and where there is a fixture, give another result than it does without."""
    if lab.config.refuses_writes:
        return _check_service(lab, bench)
    failures, idle = [], False
    said_by: dict[str, set[tuple[str, ...]]] = {}
    for command in _commands(lab, bench):
        worked, printed = _run(command, bench, bench.start)
        if worked and (not bench.start or _run(command, bench, b"") != (worked, printed)):
            return f"`{command}` reads the data."
        idle |= worked
        failures += [f"\n  $ {command}\n  {printed.strip()[-300:]}"] * (not worked)
        said_by.setdefault(printed, set()).add(tuple(command.split()[:2]))
    own_words = not idle and all(len(commands) == 1 for commands in said_by.values())
    if own_words and len(help_pages.read(bench)) > 2:
        return "Each command fails in words of its own, as for want of arguments, so this is not known."
    raise TooltrialError(
        f"No command showed that {lab.config.tool.name} can read its data.{''.join(failures[:4])}\n"
        f"Point it there with tool.env, tool.home or [service] in {CONFIG}. If each command needs "
        f"arguments, add a question to {lab.config.questions} whose `reference` reads the data."
    )


def _check_service(lab: Lab, bench: Bench) -> str:
    """Some command must work with an answer from the gateway."""
    name, failures = lab.config.tool.name, []
    with bench.open(bench.start) as recorder:
        gateway = recorder.gateway
        assert gateway
        for command in _commands(lab, bench):
            earlier = len(recorder.calls())
            recorder.space.shell(command, seconds=30)
            for call in recorder.calls()[earlier:]:
                if call.exit_code == 0 and any(0 < request.status < 400 for request in call.requests):
                    return f"`{command}` reads the service through the gateway."
                said = call.cut_off.answer if call.cut_off else (call.stdout + call.stderr).strip()[-300:]
                failures += [f"\n  $ {command}\n  {said}"] * (call.exit_code != 0)
    if gateway.answered:
        fix = f"No command worked with the service. See to [service] in {CONFIG}, and export its secrets."
    elif gateway.connected:
        fix = (
            f"{name} distrusts the gateway's certificate. Have it trust the file in $SSL_CERT_FILE, by its "
            "own option for a certificate authority."
        )
    else:
        fix = (
            f"{name} never came to the gateway. Name the host and port that it asks for in service.hosts. "
            "With no sandbox it must obey HTTPS_PROXY: that takes Node 22.21, and in Go a host other "
            "than localhost."
        )
    raise TooltrialError(fix + "".join(failures[:4]))


def _commands(lab: Lab, bench: Bench) -> Iterator[str]:
    tool = lab.config.tool
    yield from (each for q in lab.questions.values() for each in (q.reference, *q.starts) if each)
    yield from (trap.witness for trap in lab.traps)
    listed = [name.split() for name, page in help_pages.read(bench).items() if not (page and page.commands)]
    allowed = [words for words in listed if lab.config.kind != "read-only" or bench.read_only(words)]
    yield from map(tool.line, allowed)
    if not tool.mcp:  # which takes only JSON
        files = sorted(snapshots.files(bench.start), key=lambda path: path.count("/"))[:FILES]
        yield from (tool.line([*words, path]) for path in files for words in allowed)


def _run(command: str, bench: Bench, folder: bytes) -> tuple[bool, str]:
    """Whether it called the tool with success, and what the tool printed."""
    with bench.open(folder) as recorder:
        recorder.space.shell(command, seconds=60)
        calls = recorder.calls(command)
    return any(call.exit_code == 0 for call in calls), "".join(call.stdout + call.stderr for call in calls)
