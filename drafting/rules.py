"""Rules that a model wrote, which wait in a file until the user accepts them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import tomlkit

from tooltrial.drafting import files
from tooltrial.model.config import CONFIG, Config
from tooltrial.model.errors import TooltrialError
from tooltrial.model.learnt import Learnt
from tooltrial.model.setup import Accepted
from tooltrial.system.config import read_toml
from tooltrial.system.files import read_text, validate


def waiting_file(config: Config) -> Path:
    return config.state / "rules.toml"


def waiting(config: Config) -> tuple[Learnt, ...]:
    if not (path := waiting_file(config)).exists():
        return ()
    return tuple(
        validate(Learnt, table, lambda at, n=n: f"{path}, rule {n}, `{'.'.join(map(str, at))}`")  # type: ignore[misc]
        for n, table in enumerate(read_toml(path).get("learnt", ()), 1)
    )


def save(config: Config, rules: Sequence[Learnt]) -> None:
    distinct = {rule.id: _table(rule) for rule in rules}
    files.replace(waiting_file(config), tomlkit.dumps({"learnt": list(distinct.values())}))


def accept(config: Config, ids: Sequence[str]) -> Accepted:
    """Move rules to the config. With no ids, all of them."""
    rules = {rule.id: rule for rule in waiting(config)}
    if not rules:
        raise TooltrialError("No rule is waiting. Have some written with `tooltrial learn`.")
    if unknown := [id_ for id_ in ids if id_ not in rules]:
        raise TooltrialError(f"There is no waiting rule {unknown[0]!r}. Choose from: {', '.join(rules)}.")
    chosen = list(dict.fromkeys(ids or rules))
    path = config.folder / CONFIG
    document: Any = tomlkit.parse(read_text(path))
    listed = document.setdefault("labels", tomlkit.table(is_super_table=True)).setdefault(
        "learnt", tomlkit.aot()
    )
    there = {table.get("id") for table in listed}
    for id_ in (id_ for id_ in chosen if id_ not in there):
        listed.append(_table(rules[id_]))
    files.replace(path, document.as_string())
    save(config, left := [rule for rule in rules.values() if rule.id not in chosen])
    return Accepted(file=str(path), accepted=tuple(chosen), waiting=tuple(rule.id for rule in left))


def _table(rule: Learnt) -> dict[str, Any]:
    """Patterns are literal strings where they can be, which need no doubled backslashes."""
    fields = rule.model_dump(mode="json", exclude_defaults=True)
    literal = (name for name, text in fields.items() if isinstance(text, str) and "\\" in text)
    return fields | {
        name: tomlkit.string(fields[name], literal=True)
        for name in literal
        if "'" not in fields[name] and fields[name].isprintable()
    }
