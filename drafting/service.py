"""Finding the service that a tool is a client of, by watching where it connects."""

import functools
import os
import re
import socket
from collections.abc import Sequence

from tooltrial.drafting import files
from tooltrial.evaluator.bench import Bench
from tooltrial.evaluator.recorder import MODEL_KEYS
from tooltrial.experiments.lab import Lab
from tooltrial.model.config import CONFIG, Config
from tooltrial.model.errors import TooltrialError
from tooltrial.model.service import ProposedService, placeholder
from tooltrial.system import network, places, snapshots

CALLS = 12


def unwatched(config: Config) -> bool:
    """Whether the study has neither hosts nor a fixture, and we may run its tool."""
    said = (
        config.service
        or config.proposed_service
        or config.backend
        or config.tool.hosts
        or config.tool.fixture
    )
    return not said and (
        places.sandboxed(config) or (config.run.allow_unsandboxed and not config.tool.pass_env)
    )


def propose(lab: Lab, bench: Bench, read_only: Sequence[str]) -> None:
    """Propose the hosts that some commands fail without. They get no secret, and reach nothing."""
    tool = lab.config.tool
    secrets = _named(lab, "TOKEN|KEY|SECRET|PASSWORD")
    env = {n: value for n, value in _named(lab, "URL|HOST|ENDPOINT|SERVER").items() if "@" not in value}
    # Go asks no proxy for a loopback address, and an older Node for none.
    saved = network.mentioned({"files": bench.start.decode("latin-1")})
    known = [*network.mentioned(env | tool.env), *[at for at in saved if at[0] in network.LOOPBACK][:20]]
    noted: set[network.Address] = set()
    asked = {True: set(noted), False: set(noted)}

    def note(address: network.Address | None, client: socket.socket) -> None:
        noted.add(address or network.proxied(client)[0])

    with bench.open(bench.start) as recorder:
        space = recorder.space
        space.env |= env | {name: placeholder(name) for name in secrets}
        space.env |= space.proxy(functools.partial(note, None))
        for address in known:
            space.reach(address, by=functools.partial(note, address))
        for rule in sorted(read_only, key=lambda rule: not re.search(r"\b(list|ls)\b", rule))[:CALLS]:
            line = tool.line([word for word in rule.split() if word[0] not in "*!"])
            asked[space.shell(f"PATH={recorder.unrecorded}:$PATH; {line}", seconds=10).ok] |= noted
            noted.clear()
    if needed := sorted(asked[False] - asked[True]):
        found = ProposedService(
            hosts=tuple(host if port == 443 else f"{host}:{port}" for host, port in needed),
            secrets=tuple(secrets),
            env={name: value for name, value in env.items() if any(host in value for host, _ in needed)},
        )
        with files.editing(lab.config.folder) as document:
            document["proposed_service"] = found.model_dump(mode="json", exclude_defaults=True)


def accept(config: Config) -> ProposedService:
    if not (found := config.proposed_service):
        raise TooltrialError(f"No service is proposed. Name its `hosts` under [service] in {CONFIG}.")
    with files.editing(config.folder) as document:
        del document["proposed_service"]
        document["service"] = found.model_dump(mode="json", exclude={"env"}, exclude_defaults=True)
        tool = document["tool"]
        tool["proposed_read_only"] = []
        if found.env:
            tool.setdefault("env", {}).update(found.env | config.tool.env)
        if config.tool.pass_env:
            tool["pass_env"] = [name for name in config.tool.pass_env if name not in found.secrets]
    return found


def _named(lab: Lab, endings: str) -> dict[str, str]:
    """Those of the user's variables that end so, and that are the tool's: by its name, config or source."""
    config = lab.config
    keys = {*MODEL_KEYS, *(model.key_env for model in (config.model, *config.every_agent.values()) if model)}
    names = [name for name in sorted(os.environ.keys() - keys) if re.fullmatch(rf"\w+_({endings})", name)]
    export = snapshots.files(lab.export(lab.base).archive) if names else {}
    source = b"\n".join(data for path, data in export.items() if not path.startswith((".", "vendor/")))
    return {
        name: os.environ[name]
        for name in names
        if name.encode() in source
        or name in config.tool.pass_env
        or name.startswith(f"{config.tool.name.upper()}_")
    }
