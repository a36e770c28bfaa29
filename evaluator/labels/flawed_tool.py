"""A made-up tool with no rules, and a flaw for each general probe. It runs in our own process."""

import csv
import json
from collections.abc import Iterator

from tooltrial.evaluator.labels.arguments import Argv
from tooltrial.evaluator.labels.data import Data
from tooltrial.evaluator.labels.help_page import Page
from tooltrial.model.call import Call

PETS = """id,kind,hue,owner,born,state
p1,cat,red,Ann Day,2020-01-05,here
p2,catfish,blue,Ann Lee,2021-03-04,here
p3,parrot,red,Ann Lee,2022-06-07,here
p4,cat,NA,Bo,2023-08-09,here
p5,parrot,green,Bo,2024-10-11,sold
"""
"""The whole state. A snapshot's name is the file's text."""

_FILTERS = """
  --kind KIND    Only those of a kind
  --hue HUE      Only those of a hue
  --owner NAME   Only those of an owner
  --since DATE   Only those born since a day
  --json         Print JSON"""
_COMMANDS = ("list", "count", "top-up", "show", "sql", "dump", "sell", "paint", "add", "evict")
_PAGES = {
    "": "COMMAND\nCommands:" + "".join(f"\n  {name}  Pets" for name in _COMMANDS),
    "list": f"list{_FILTERS}\n  --all          Show all pets\n  --raw          Do not convert NA",
    "count": f"count{_FILTERS}",
    "top-up": "top-up\n  --limit N      The most rows (default: 2)",
    "show": "show\n  --fields LIST  The columns",
}


def page(words: Argv) -> Page:
    return Page(Call(argv=(*words, "--help"), stdout=f"Usage: pets {_PAGES.get(''.join(words), 'ID')}\n"))


def data(name: str | None) -> Data:
    return Data({"pets.csv": (name or "").encode()})


def run(argv: Argv, like: Call | None = None) -> Call:
    before = like.before if like and like.before else PETS
    pets = list(csv.DictReader(before.splitlines()))
    stdout = "".join(f"{line}\n" for line in _lines(argv, pets))
    after = "\n".join((PETS.partition("\n")[0], *(",".join(pet.values()) for pet in pets), ""))
    return Call(argv=argv, stdout=stdout, stdout_bytes=len(stdout), before=before, after=after)


def _lines(argv: Argv, pets: list[dict[str, str]]) -> Iterator[str]:
    command, *rest = argv or ("",)
    options = dict(zip(rest, rest[1:], strict=False))
    by_id = {pet["id"]: pet for pet in pets}
    if command == "list":
        found = [
            pet
            for pet in _filtered(pets, options, "--raw" in rest)
            if "--all" in rest or pet["state"] != "sold"
        ]
        yield from ("id,kind", *(f"{pet['id']},{pet['kind']}" for pet in found))
    elif command == "count":
        count = len(_filtered(pets, options | {"--since": ""}, True))
        yield json.dumps({"count": count}) if "--json" in rest else str(count)
    elif command == "top-up":
        yield from list(by_id)[: int(options.get("--limit", 2))]
    elif command == "sell":
        for id_ in (id_ for id_ in rest if id_ in by_id and id_ != "p3"):
            by_id[id_]["state"] = "sold"
    elif command == "paint" and rest[1:] and rest[0] in by_id:
        for pet in (pet for pet in pets if pet["kind"] == by_id[rest[0]]["kind"]):
            pet["hue"] = rest[1]
    elif command == "paint":
        yield json.dumps({"ok": False})
    elif command == "add" and rest:
        pets.append(pets[0] | {"id": f"p{len(pets) + 1}", "kind": " ".join(rest[:-1]), "born": rest[-1]})
    elif command == "sql" and rest:
        yield "5" if rest[0].endswith("pets") else "1" if rest[0].endswith("shops") else "Unknown table."
    elif command == "show":
        fields = options.get("--fields", "id").split(",")
        yield from (
            page(()).text.splitlines()
            if "-x" in rest
            else (",".join(p.get(f, "") for f in fields) for p in pets)
        )
    elif command == "evict":
        pets[:] = [pet for pet in pets if "".join(rest[:1]) not in pet["kind"] or pet["id"] != "p2"]
    elif command == "dump":
        yield "x" * 200_000


def _filtered(pets: list[dict[str, str]], options: dict[str, str], raw: bool) -> list[dict[str, str]]:
    owner = next(
        (pet["owner"] for pet in pets if pet["owner"].startswith(options.get("--owner", "\0"))), None
    )
    return [
        pet
        for pet in pets
        if options.get("--kind", "") in pet["kind"] and pet["born"] >= options.get("--since", "")
        if options.get("--hue") in (None, pet["hue"] if raw or pet["hue"] != "NA" else None)
        if "--owner" not in options or pet["owner"] == owner
    ]
