"""A conversation with the study's model, which gets the shell that an agent gets."""

import shlex

from tooltrial.agents import ask
from tooltrial.agents.prompt import clip
from tooltrial.evaluator import help_pages
from tooltrial.evaluator.bench import Bench
from tooltrial.evaluator.recorder import Recorder

_ACCESS = {
    "fixture": "The folder is your own copy of the data: change it freely, and `reset-data` puts it back.",
    "backend": "The service behind the tool is your own copy, so you may change it.",
    "read-only": "The data is real, and only these subcommands run: {read_only}.",
}
_SERVICE = (
    " The tool is a client of {hosts}. Reads are answered from a recording, and every write to it is refused,"
    " which is no fault of the tool's. You may ask it with curl. Its tokens are in: {secrets}."
    " An answer shows what the tool left out, such as a next page or a field."
)


def access(bench: Bench) -> str:
    """What the model may do in its shell."""
    said = _ACCESS[bench.config.kind].format(read_only=", ".join(bench.config.tool.read_only))
    if (service := bench.config.service) and bench.config.refuses_writes:
        said += _SERVICE.format(hosts=", ".join(service.hosts), secrets=", ".join(service.secrets) or "none")
    return said


def help_text(bench: Bench) -> str:
    pages = [page.text for page in help_pages.read(bench).values() if page]
    return clip("\n\n".join(clip(page, max(4000, 30_000 // len(pages))) for page in pages), 40_000)


def consult(
    bench: Bench, role: str, prompt: str, *, steps: int = ask.STEPS, usd: float | None = None
) -> ask.Answer:
    """As `ask.ask`, on a fresh copy of the data. With no steps there is no shell.

    The reply holds no secret, and no path of the folder, which will be gone.
    """
    with bench.open(bench.start) as recorder:
        space = recorder.space
        if bench.config.kind == "fixture":
            _add_reset(recorder, bench.start)
        shell = space if steps else None
        answer = ask.ask(bench.config, role, prompt, shell, steps=max(steps, 1), usd=usd)
        text = space.mask(answer.text.encode(errors="replace")).decode().replace(str(space.folder), ".")
    return answer.model_copy(update={"text": text})


def _add_reset(recorder: Recorder, start: bytes) -> None:
    space = recorder.space
    kept, root = shlex.quote(f"{recorder.show_start(start)}/."), shlex.quote(str(space.root))
    state = shlex.join(map(str, filter(None, (space.folder, space.tool_home))))
    (script := space.bin / "reset-data").write_text(
        f"#!/bin/sh\nfind {state} -mindepth 1 -delete && cp -Rp {kept} {root}\n"
    )
    script.chmod(0o755)
