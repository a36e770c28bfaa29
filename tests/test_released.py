"""A program that follows a release's docs keeps working. `test_docs.py` runs their commands and config."""

import inspect
import re
import typing

import httpx
import pytest
import released
from studies import study_of

from tooltrial import Study
from tooltrial.agents import scripted
from tooltrial.cli import reference


def each_release(name):
    return pytest.mark.parametrize("page", released.pages(name), ids=lambda page: name)


def flags(page):
    sections = re.findall(r"(?ms)^### `(.*?)`$(.*?)(?=^#|\Z)", page)
    return {(command, flag) for command, text in sections for flag in ("", *re.findall(r"`(--[\w-]+)", text))}


@each_release("reference.md")
def test_every_command_and_flag_is_still_there(page):
    assert len(flags(page)) > 100 and flags(page) - flags(reference.page()) == set()


@each_release("api.md")
def test_every_method_takes_the_keywords_that_were_shown(page):
    shown = re.findall(r"`(?:Study\.)?(\w+)\((.*?)\)`", page.partition("| Method |")[2])
    assert len(shown) > 30
    for method, arguments in shown:
        taken = set()
        for each in inspect.signature(getattr(Study, method)).parameters.values():
            unpacked = typing.get_args(each.annotation) if each.kind == each.VAR_KEYWORD else ()
            taken |= {each.name, *(key for kind in unpacked for key in kind.__annotations__)}
        assert set(re.findall(r"(\w+)=", arguments)) <= taken, method


@each_release("agents.md")
def test_the_scripted_model_answers(page):
    (example,) = released.blocks(page, "python")
    exec(example, names := {})
    for script, said in ((names["script"], "mytool count"), (scripted.steps("ls", "ANSWER: 1"), "ls")):
        with scripted.ScriptedModel(script) as model:
            tool = {"name": "bash", "parameters": {"properties": {"command": {"type": "string"}}}}
            body = {
                "model": "m",
                "messages": [{"role": "user", "content": "?"}],
                "tools": [{"type": "function", "function": tool}],
            }
            assert said in httpx.post(f"{model.url}/chat/completions", json=body, trust_env=False).text


@each_release("rules.md")
def test_the_plug_in_labels_a_call(page, tmp_path):
    (example,) = released.blocks(page, "python")
    study = study_of(
        tmp_path,
        'case "$*" in *--fresh) echo 4;; *) echo 3;; esac',
        rest='[labels]\nplugins = "probes.py:stale"\nsubtypes = "c-stale"',
        files={"probes.py": example},
    )
    assert study.classify(["count"]).label == "c-stale"
