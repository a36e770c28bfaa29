"""A program that was written against a release keeps working."""

import gzip
import re
from pathlib import Path

import pytest
import released

import tooltrial

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("tests/formats/*-names.txt.gz")), ids=lambda path: path.name
)
def test_every_released_name_is_still_there(path):
    then = set(gzip.decompress(path.read_bytes()).decode().splitlines())
    assert len(then) > 1000 and sorted(then - set(released.names())) == []


def test_the_docstring_of_study_says_where_each_method_is():
    for name in (name for name in dir(tooltrial.Study) if not name.startswith("_")):
        if (module := getattr(getattr(tooltrial.Study, name), "__module__", "")).startswith(
            "tooltrial.operations"
        ):
            entry = re.search(
                rf"(?s)\b{module.rpartition('.')[2]}\.py +(.*?)(\w+\.py|$)", tooltrial.Study.__doc__
            )
            assert name in re.findall(r"\w+", entry[1]), name


def test_the_architecture_page_names_each_folder_and_only_files_that_exist():
    page = (ROOT / "docs/architecture.md").read_text()
    packages = {
        path.parent.relative_to(ROOT)
        for top in ROOT.glob("*/__init__.py")
        for path in top.parent.rglob("__init__.py")
    }
    assert [each for each in map(str, packages) if f"`{each}/`" not in page and "configs/" not in each] == []
    assert [
        path
        for path in re.findall(r"`([\w.]+/[\w./]*)`", page)
        if not (ROOT / path).exists() and path != ".tooltrial/"
    ] == []
