"""What programs may rely on: import paths, signatures, fields, commands, flags and entry points.

uv run python tests/released.py | gzip -9n > tests/formats/NNNN-names.txt.gz    # at a release
"""

import dataclasses
import importlib
import inspect
import typing

from pydantic import BaseModel

import tooltrial
from tooltrial.arms import base
from tooltrial.cli import commands  # noqa: F401  (it declares them)
from tooltrial.cli.actions import parser

SEAMS = {
    "tooltrial": ("Study", "TooltrialError"),
    "tooltrial.agents.scripted": ("Reply", "Request", "ScriptedModel"),
    "tooltrial.arms.base": ("Scope", "Survey", "Workshop"),
    "tooltrial.arms.traces": ("showing", "targets"),
    "tooltrial.model.proposal": ("Brief", "Draft", "Edit", "Proposal"),
    "tooltrial.model.transcript": ("Step", "Task", "Transcript", "Usage"),
    "tooltrial.model.config": ("Config",),
    "tooltrial.system.workspace": ("Workspace",),
    "tooltrial.evaluator.labels": ("Case",),
}


def names():
    seen = set()
    for module, members in SEAMS.items():
        for member in members:
            yield from _of(f"{module}.{member}", getattr(importlib.import_module(module), member), seen)
    yield from _of("tooltrial.Study.dry_run", type(tooltrial.Study().dry_run), seen)
    yield from _commands("tooltrial", parser())
    yield from (f"tooltrial.arms entry point {name}" for name in base.known())


def _of(name, thing, seen):
    yield name
    if inspect.isclass(thing) and issubclass(thing, BaseModel):
        yield from _fields(name, thing, seen)
    elif inspect.isclass(thing):
        yield from (
            f"{name}.{f.name}" for f in (dataclasses.fields(thing) if dataclasses.is_dataclass(thing) else ())
        )
        for member in (each for each in dir(thing) if not each.startswith("_")):
            if inspect.isroutine(found := getattr(thing, member)) and not inspect.ismethoddescriptor(found):
                yield from _of(f"{name}.{member}", found, seen)
            else:
                yield f"{name}.{member}"
    else:
        signature = inspect.signature(thing)
        for place, each in enumerate(signature.parameters.values()):
            if each.kind == each.VAR_KEYWORD:
                keys = (key for kind in typing.get_args(each.annotation) for key in kind.__annotations__)
                yield from (f"{name}({key}=)" for key in keys)
            else:
                yield f"{name}({each.name}=)"
                yield from [f"{name}({place}: {each.name})"] * (each.kind == each.POSITIONAL_OR_KEYWORD)
        yield from _fields(f"{name}()", signature.return_annotation, seen)


def _fields(name, kind, seen):
    """A model's fields, and those of the models in it."""
    if not (inspect.isclass(kind) and not typing.get_args(kind) and issubclass(kind, BaseModel)):
        for inner in typing.get_args(kind):
            yield from _fields(name, inner, seen)
        return
    for field, info in kind.model_fields.items():
        yield f"{name}.{field}"
        if kind not in seen:
            yield from _fields(f"{name}.{field}", info.annotation, seen | {kind})


def _commands(name, command):
    yield name
    yield from (f"{name} {flag}" for each in command.params for flag in each.opts if flag.startswith("-"))
    for word, below in getattr(command, "commands", {}).items():
        yield from _commands(f"{name} {word}", below)


if __name__ == "__main__":
    print("\n".join(sorted(set(names()))))
