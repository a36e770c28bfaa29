"""Two tools that are not ours, labelled by config alone."""

import shlex
import sqlite3
from contextlib import closing

import pytest
from benches import bench_of
from studies import git, write

from tooltrial.evaluator.labels import label_calls

SQLITE_UTILS = """
[agent]
kind = "simulated"
[tool]
name = "sqlite-utils"
installed = true
run = "{python} -m sqlite_utils"
fixture = "fixture"

[labels]
# A dump would not do, since any transform respells the schema.
state = [
    "query app.db 'select t.name, c.* from sqlite_master t, pragma_table_info(t.name) c'",
    "rows app.db tickets",
]

[[labels.filter]]
on = ["query", "rows"]
pattern = "(?P<field>\\\\w+) ?= ?'(?P<value>[^']+)'"
fields = ["status", "priority"]
vocabulary = "query {1} 'select distinct {field} from tickets'"

[[labels.write]]
on = ["insert", "transform"]
creates = false
"""
GIT = """
[agent]
kind = "simulated"
[tool]
name = "git"
installed = true
run = "git"
fixture = "fixture"

[labels]
state = "status --porcelain"
ignore = ".git/*"
answers = { grep = [1] }

[[labels.filter]]
on = "log"
pattern = "^--(?P<field>author|grep)=(?P<value>.+)"
fields = ["author", "grep"]

[[labels.write]]
on = "add"
"""


def study(folder, config):
    (folder / "tooltrial.toml").write_text(config)
    return bench_of(folder)


@pytest.fixture(scope="module")
def sqlite_utils(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sqlite")
    write(folder, {"fixture/new.json": '[{"title": "Fan", "status": "Open"}]'})
    with closing(sqlite3.connect(folder / "fixture/app.db")) as db, db:
        db.execute("create table tickets (title text, status text, priority text)")
        db.execute("insert into tickets values ('Lamp', 'Open', 'urgent'), ('Desk', 'In Progress', 'low')")
    return study(folder, SQLITE_UTILS)


@pytest.fixture(scope="module")
def git_bench(tmp_path_factory):
    folder = tmp_path_factory.mktemp("git")
    write(repo := folder / "fixture", {"a.txt": "a", "docs/b.txt": "b", ".gitignore": "*.log"})
    git(repo, "init", "-qb", "main")
    git(repo, "add", "-A")
    git(repo, "commit", "-qm", "Parser", "--author", "Ada <a@example.com>")
    write(repo, {"a.txt": "changed", "docs/run.log": "x"})
    return study(folder, GIT)


def label(bench, command):
    return label_calls([bench.run(shlex.split(command))], None, bench)[0].label.name


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("query app.db \"select count(*) from tickets where status='open'\"", "c-vocabulary"),
        ("query app.db \"select title from tickets where status = 'in-progress'\"", "c-vocabulary"),
        ("query app.db \"select count(*) from tickets where status='urgent'\"", "c-wrong-column"),
        ("query app.db \"select count(*) from tickets where status='Open'\"", "clean"),
        ("transform app.db tickets --rename titel name", "c-no-effect"),
        ("transform app.db tickets --rename title name", "clean"),
        ("insert ap.db tickets new.json", "c-unintended-write"),
        ("insert app.db tickets new.json", "clean"),
        ("query app.db 'select * from ticket'", "A"),
    ],
)
def test_sqlite_utils(sqlite_utils, command, expected):
    assert label(sqlite_utils, command) == expected


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("log --author=ada", "c-vocabulary"),
        ("log --author=Parser", "c-wrong-column"),
        ("log --author=Ada", "clean"),
        ("add docs", "c-no-effect"),
        ("add a.txt", "clean"),
        ("stauts", "B"),
        ("show nonesuch", "A"),
        ("grep nonesuch", "clean"),
    ],
)
def test_git(git_bench, command, expected):
    assert label(git_bench, command) == expected


def test_to_drop_a_view_changes_the_state(tmp_path):
    (tmp_path / "fixture").mkdir()
    with closing(sqlite3.connect(tmp_path / "fixture/app.db")) as db, db:
        db.execute("create view one as select 1")
    rules = SQLITE_UTILS.partition("[labels]")[0] + "[[labels.write]]\non = 'drop-view'"
    bench = study(tmp_path, rules)
    assert [label(bench, f"drop-view app.db {n} --ignore") for n in ("one", "two")] == [
        "clean",
        "c-no-effect",
    ]
