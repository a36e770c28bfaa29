"""Describe tooltrial itself."""

import difflib
import inspect
import types
from pathlib import Path
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from typer import Argument, Option

from tooltrial.cli.actions import ACTIONS, CATEGORIES, ERRORS, Action, action
from tooltrial.model.errors import UsageError
from tooltrial.model.version import VERSION

_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", Path: "path"}


@action("meta", examples=["tooltrial version"], errors=["usage_error"], text_first=True)
def version() -> Any:
    """Print the version."""
    return {"version": VERSION, "text": f"tooltrial {VERSION}"}


@action(
    "meta",
    examples=["tooltrial schema", "tooltrial schema experiment compare", "tooltrial schema --search verdict"],
    errors=["usage_error"],
    aliases={"--query": "--search", "--category": "", "--action": ""},
)
def schema(
    category: Annotated[str | None, Argument(help="Lists this category's actions.")] = None,
    name: Annotated[str | None, Argument(metavar="[ACTION]", help="Describes this action in full.")] = None,
    search: Annotated[str | None, Option(metavar="QUERY", help="Finds actions across categories.")] = None,
) -> Any:
    """List the categories, a category's actions, or all about one action."""
    if search is not None:
        return _search(search)
    if category is None:
        counts = {each: sum(a.category == each for a in ACTIONS) for each in CATEGORIES}
        rows = [
            {"name": each, "summary": CATEGORIES[each], "action_count": n} for each, n in counts.items() if n
        ]
        return _listing("categories", rows)
    if name is None and category in CATEGORIES:
        return {"category": category} | _listing(
            "actions", [_row(a) for a in ACTIONS if a.category == category]
        )
    paths = {f"{each.category} {each.name}": each for each in ACTIONS}
    asked = " ".join(filter(None, (category, name)))
    if found := paths.get(asked) or next((each for each in ACTIONS if each.words == (asked,)), None):
        return _leaf(found)
    near = difflib.get_close_matches(asked, [*CATEGORIES, *paths], 1, cutoff=0)[0]
    raise UsageError(
        f"The schema has no {asked!r}. Its categories: {', '.join(CATEGORIES)}. Try `tooltrial schema {near}`"
    )


def _listing(name: str, rows: list[Any]) -> dict[str, Any]:
    return {name: rows, "shown": len(rows), "total": len(rows)}


def _row(each: Action) -> dict[str, str]:
    return {"category": each.category, "name": each.name, "summary": each.summary}


def _search(query: str) -> dict[str, Any]:
    def text(each: Action) -> str:
        flags = (f"{parameter['name']} {parameter['description']}" for parameter in parameters(each))
        return " ".join((each.category, each.name, each.function.__doc__ or "", *flags)).casefold()

    matches = [_row(each) for each in ACTIONS if all(word in text(each) for word in query.casefold().split())]
    reason = (
        f"None of the {len(ACTIONS)} actions mentions {query!r}. `tooltrial schema` lists the categories."
    )
    return {"query": query} | _listing("matches", matches) | ({} if matches else {"reason": reason})


def _leaf(each: Action) -> dict[str, Any]:
    return _row(each) | {
        "command": " ".join(("tooltrial", *each.words)),
        "description": inspect.getdoc(each.function),
        "parameters": parameters(each),
        "examples": list(each.examples),
        "errors": [{"kind": kind, "when": ERRORS[kind]} for kind in each.errors],
        "effects": list(each.effects),
        "destructive": each.destructive,
    }


def parameters(each: Action) -> list[dict[str, Any]]:
    described = []
    for parameter in inspect.signature(each.command()).parameters.values():
        kind, info = get_args(parameter.annotation)
        if get_origin(kind) in (Union, types.UnionType):
            kind = get_args(kind)[0]
        if repeats := get_origin(kind) is list:
            (kind,) = get_args(kind)
        if positional := type(info).__name__ == "ArgumentInfo":
            name = (info.metavar or parameter.name.upper()).strip("[].")
        else:  # in `Annotated`, Typer keeps the first name of an option as its default
            name = info.default if isinstance(info.default, str) else f"--{parameter.name.replace('_', '-')}"
        row = {"name": name, "type": _TYPES.get(kind, "enum"), "description": info.help}
        row |= {
            "positional": positional,
            "repeats": repeats,
            "required": parameter.default is parameter.empty,
        }
        if get_origin(kind) is Literal:
            row["enum"] = list(get_args(kind))
        if not row["required"]:
            row["default"] = (
                str(parameter.default) if isinstance(parameter.default, Path) else parameter.default
            )
        described.append(row)
    return described
