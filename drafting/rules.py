"""Traps that a model found, which wait in a file until the user accepts them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import tomlkit

from tooltrial.drafting import files
from tooltrial.model.config import CONFIG, Config
from tooltrial.model.errors import TooltrialError
from tooltrial.model.learnt import Learnt
from tooltrial.model.rules import Rules
from tooltrial.model.setup import Accepted
from tooltrial.model.trap import Trap
from tooltrial.system.config import read_toml
from tooltrial.system.files import read_text, validate

_KEYS = {Trap: "trap", Learnt: "learnt"}


def waiting_file(config: Config) -> Path:
    return config.state / "rules.toml"


def waiting(config: Config) -> tuple[Trap | Learnt, ...]:
    """The file has the form of `[labels]`."""
    if not (path := waiting_file(config)).exists():
        return ()
    found = validate(Rules, read_toml(path), lambda at: f"{path}, `{'.'.join(map(str, at))}`")
    return (*found.trap, *found.learnt)


def save(config: Config, rules: Sequence[Trap | Learnt]) -> None:
    document = tomlkit.document()
    _append(document, list({rule.id: rule for rule in rules}.values()))
    files.replace(waiting_file(config), document.as_string())


def accept(config: Config, ids: Sequence[str]) -> Accepted:
    """Move what waits to the config. With no ids, all of it."""
    rules = {rule.id: rule for rule in waiting(config)}
    if not rules:
        raise TooltrialError("No trap is waiting. Have some found with `tooltrial learn`.")
    if unknown := [id_ for id_ in ids if id_ not in rules]:
        raise TooltrialError(f"There is no waiting trap {unknown[0]!r}. Choose from: {', '.join(rules)}.")
    chosen = list(dict.fromkeys(ids or rules))
    path = config.folder / CONFIG
    document = tomlkit.parse(read_text(path))
    _append(document.setdefault("labels", tomlkit.table(is_super_table=True)), [rules[id_] for id_ in chosen])
    files.replace(path, document.as_string())
    save(config, left := [rule for rule in rules.values() if rule.id not in chosen])
    return Accepted(file=str(path), accepted=tuple(chosen), waiting=tuple(rule.id for rule in left))


def _append(labels: Any, rules: Sequence[Trap | Learnt]) -> None:
    for rule in rules:
        listed = labels.setdefault(_KEYS[type(rule)], tomlkit.aot())
        if all(table.get("id") != rule.id for table in listed):
            fields = rule.model_dump(mode="json", exclude_defaults=True)
            listed.append({name: _readable(value) for name, value in fields.items()})


def _readable(value: object) -> object:
    """A text with quotes or backslashes is a literal string where it can be, which needs no escapes."""
    literal = isinstance(value, str) and set(value) & set('"\\') and "'" not in value and value.isprintable()
    return tomlkit.string(str(value), literal=True) if literal else value
