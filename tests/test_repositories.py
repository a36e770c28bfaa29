"""Repositories with other branches, submodules, LFS, monorepos, suites and installed programs."""

import json
import shutil
import sys

import pytest
from studies import edit, git, write
from test_init import GO, NODE, PYTHON, RUST, project, repository

from tooltrial import Study, TooltrialError
from tooltrial.candidates.repository import Repository
from tooltrial.system import sandbox, snapshots
from tooltrial.system.config import load_config

RUN = "sh {build}/t"
SHOWS = 'case $1 in --help) echo "usage: t FILE";; *) cat "$(dirname "$0")/$1";; esac'
sandboxed = pytest.mark.skipif(not sandbox.program(), reason="needs bubblewrap")


def started(folder, **given):
    study = Study.init(folder, **(given and given | {"agent": "simulated"}))
    study.accept_commands(["*"])
    return study


def under(folder, files):
    return {f"{folder}/{path}": text for path, text in files.items()}


def test_init_on_a_feature_branch_measures_the_default_one(tmp_path):
    origin = repository(tmp_path / "origin", {"t": SHOWS, "data": "released"})
    git(origin, "branch", "-m", "stable")
    git(tmp_path, "clone", "-q", "origin", "clone")
    git(clone := tmp_path / "clone", "branch", "main")
    git(clone, "checkout", "-qb", "feature")
    write(clone, {"data": "unfinished"})
    git(clone, "commit", "-qam", "Begin")
    assert started(clone, run=RUN).classify(["data"]).call.stdout == "released"
    assert load_config(clone).tool.base == "stable"
    assert started(clone / "other", run=RUN, base="feature").classify(["data"]).call.stdout == "unfinished"
    git(clone, "branch", "-D", "stable")
    assert Repository(clone).default_branch() == "origin/stable"
    git(clone, "remote", "remove", "origin")
    assert Repository(clone).default_branch() == "main"
    git(clone, "branch", "-D", "main")
    assert Repository(clone).default_branch() == "feature"


def test_the_users_hooks_do_not_run_and_their_settings_change_no_export(tmp_path):
    files = {"unix": "a\nb\n", "marked": "c\n", ".gitattributes": "marked text\n"}
    repo = Repository(folder := repository(tmp_path / "repo", files))
    base = repo.resolve("HEAD")
    before = repo.export(base)
    for name in ("reference-transaction", "post-index-change"):
        write(folder, {f".git/hooks/{name}": f"#!/bin/sh\ntouch {tmp_path}/ran\n"})
        (folder / ".git/hooks" / name).chmod(0o755)
    write(tmp_path, {"attributes": "* text eol=crlf\n"})
    for setting in ("autocrlf true", "eol crlf", f"attributesFile {tmp_path}/attributes"):
        git(folder, "config", *f"core.{setting}".split())
    assert repo.export(base) == before
    commit = repo.commit(base, {"dos": b"d\r\n"}, "Add a file")
    repo.keep(commit)
    repo.branch("other", commit)
    assert repo.read(commit, "dos") == b"d\r\n" and not (tmp_path / "ran").exists()
    git(folder, "branch", "theirs")
    assert (tmp_path / "ran").exists()


def test_a_submodule_is_whole_or_named(tmp_path):
    local = ("-c", "protocol.file.allow=always")
    repository(tmp_path / "lib", {"data": "inside"})
    origin = repository(tmp_path / "origin", {"t": SHOWS})
    git(origin, *local, "submodule", "add", "-q", "../lib", "my lib")
    git(origin, "commit", "-qm", "Add a library")
    git(tmp_path, "clone", "-q", "origin", "clone")
    with pytest.raises(TooltrialError, match=r"submodule my lib .*git submodule update.*tool\.exclude"):
        started(clone := tmp_path / "clone", run=RUN)
    edit(clone / "tooltrial.toml", "[tool]", "[tool]\nexclude = ['my lib/']")
    assert started(clone).classify(["my lib/data"]).call.exit_code == 1
    git(clone, *local, "submodule", "update", "-q", "--init")
    edit(clone / "tooltrial.toml", "exclude = ['my lib/']", "")
    assert Study(clone).classify(["my lib/data"]).call.stdout == "inside"  # not the build that lacked it


def test_an_lfs_pointer_never_reaches_the_tool_as_data(tmp_path):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 5\n"
    files = {".gitattributes": "*.db filter=lfs", "é.db": pointer, "sample.txt": pointer}
    repo = Repository(repository(tmp_path, files))
    with pytest.raises(TooltrialError, match=r"LFS file é\.db .*git lfs fetch"):
        repo.export(repo.resolve("HEAD"))
    assert "sample.txt" in snapshots.files(repo.export(repo.resolve("HEAD"), ["é.db"]).archive)


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs Git LFS")
def test_an_lfs_file_is_exported_if_it_was_fetched(tmp_path):
    repo = Repository(repository(tmp_path, {".gitattributes": "*.db filter=lfs"}))
    git(tmp_path, "lfs", "install", "--local")
    write(tmp_path, {"a.db": "rows"})
    git(tmp_path, "add", "a.db")
    git(tmp_path, "commit", "-qm", "Add data")
    assert snapshots.files(repo.export(repo.resolve("HEAD")).archive)["a.db"] == b"rows"
    shutil.rmtree(tmp_path / ".git/lfs/objects")
    with pytest.raises(TooltrialError, match="git lfs fetch"):
        repo.export(repo.resolve("HEAD"))


@pytest.mark.parametrize(
    ("files", "build", "run"),
    [
        (PYTHON, "pip install -q ./apps/cli", "{build}/.venv/bin/hello"),
        (NODE, "(cd ./apps/cli && npm install", "node {build}/'apps/cli/my bin/hello.js'"),
        (GO, "(cd ./apps/cli && go build", "{build}/apps/cli/.bin/hello"),
        (RUST, "--manifest-path apps/cli/cli/Cargo.toml", "{build}/target/debug/hello"),
    ],
)
def test_a_package_in_a_subfolder_is_found(files, build, run):
    others = {"package.json": '{"private": true}', "examples/x/package.json": '{"bin": {"x": "x.js"}}'}
    program = project(under("apps/cli", files) | others).program(None)
    assert (program.name, program.run) == ("hello", run) and build in program.build


def test_among_packages_the_name_or_the_current_folder_picks():
    found = project(under("a", PYTHON) | {"b/package.json": '{"bin": {"bye": "bye.js"}}'})
    with pytest.raises(TooltrialError, match="hello, bye. Pick one"):
        found.program(None)
    assert (found.program("bye").folder, found.program(None, near="a/src").name) == ("b", "hello")


def test_several_programs_of_a_package_are_a_suite_unless_one_has_its_name():
    def scripts(*names):
        return project({"pyproject.toml": "[project.scripts]\n" + "".join(f"{n} = 'm:f'\n" for n in names)})

    suite = scripts("bin", "b").program(None)
    assert (suite.name, suite.members, suite.run) == ("greeter", ("bin", "b"), "{build}/.venv/bin/{program}")
    assert scripts("a", "greeter").program(None).members == scripts("a", "b").program("a").members == ()
    assert scripts("a", "greeter").program(None, suite=True).members == ("a", "greeter")


def test_the_package_names_the_program_or_the_suite_whatever_the_folder_is_called():
    def scripts(*names):
        text = "[project]\nname = 'My_Kit'\n" + "".join(f"scripts.{name} = 'm:f'\n" for name in names)
        return project({"pyproject.toml": text}).program(None)

    assert (scripts("server", "my-kit").name, scripts("server", "my-kit").members) == ("my-kit", ())
    assert scripts("a", "b").name == "My_Kit"


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
def test_a_suites_program_that_does_not_start_is_left_out_with_a_note(tmp_path):
    files = {
        "package.json": '{"name": "kit", "bin": {"a": "a.js", "server": "server.js"}}',
        "a.js": "console.log('usage: a')",
        "server.js": "console.error('No module named flask'); process.exit(1)",
    }
    notes = []
    Study.init(repository(tmp_path, files), build="true", agent="simulated", on_progress=notes.append)
    assert load_config(tmp_path).tool.programs == ("a",)
    assert any("Leaving server out" in note.title and "flask" in note.title for note in notes)


@pytest.mark.slow
def test_programs_that_setup_py_computes_are_asked_of_the_build(tmp_path):
    setup = (
        "from setuptools import setup\n"
        "setup(name='kit', py_modules=['kit'], install_requires=['tabulate'],\n"
        "      entry_points={'console_scripts': [f'{n} = kit:main' for n in ('up', 'down')]})"
    )
    files = {"setup.py": setup, "kit.py": PYTHON["hello.py"]}
    study = started(repository(tmp_path, under("packages/kit", files)), suite=False)
    assert load_config(tmp_path).tool.programs == ("down", "up")  # and not the dependency's
    assert study.classify(["up", "--help"]).call.stdout == "usage: hello\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    "backend",
    [
        "requires = ['setuptools', 'setuptools-scm']\n[tool.setuptools_scm]",
        "requires = ['hatchling', 'hatch-vcs']\nbuild-backend = 'hatchling.build'\n"
        "[tool.hatch.version]\nsource = 'vcs'",
    ],
    ids=["setuptools-scm", "hatch-vcs"],
)
def test_a_version_from_git_tags_and_the_data_that_git_lists(tmp_path, backend):
    code = (
        "from importlib import metadata, resources\ndef main():\n"
        "    print('usage:', metadata.version('hello'), (resources.files('hello') / 'data').read_text())"
    )
    manifest = (
        "[project]\nname = 'hello'\ndynamic = ['version']\nscripts.hello = 'hello:main'\n[build-system]\n"
    )
    files = {"pyproject.toml": manifest + backend, "src/hello/__init__.py": code, "src/hello/data": "rows"}
    git(repository(tmp_path, files), "tag", "v2.10.1")
    assert started(tmp_path, name="hello").classify(["now"]).call.stdout == "usage: 2.10.1 rows\n"


def test_a_tool_with_no_long_help_option_starts_and_is_read(tmp_path):
    tool = """case "$*" in
      help) printf 'Synopsis: t COMMAND\\n\\nAvailable commands:\\n\\n* ls\\n* del (rm)\\n';;
      "help ls") echo "Synopsis: ls"; exit 1;;
      *) echo "No such option." >&2; exit 2;;
    esac"""
    (tmp_path / "data").mkdir()
    study = Study.init(repository(tmp_path, {"t": tool}), run=RUN, agent="simulated")
    assert study.describe().proposed_read_only == ("ls",)


def test_a_suites_pipeline_is_recorded_call_by_call(tmp_path, prefect_server):
    helped = '[ "$1" != --help ] || exec echo "usage: $0"\n'
    files = {"bin/rows": helped + 'seq "$1"', "bin/total": helped + "wc -l", "data/a": ""}
    bank = "- {id: a, question: How many?, expect: 3, starts: [rows 3 | total -n]}"
    config = (
        "[agent]\nkind = 'simulated'\n[tool]\nname = 'kit'\nprograms = ['rows', 'total']\n"
        "base = 'trunk'\nrun = 'sh {build}/bin/{program}'\nfixture = 'data'"
    )
    write(repository(tmp_path, files), {"tooltrial.toml": config, "questions.yaml": bank})
    study = Study(tmp_path)
    with pytest.raises(TooltrialError, match="suite's programs: rows, total"):
        study.classify(["kit", "rows"])
    assert study.baseline(repeats=1).answers["right"] == 1
    lines = (tmp_path / study.export("jsonl", table="calls").path).read_text().splitlines()
    assert sorted(json.loads(line)["command"] for line in lines) == ["rows 3", "total -n"]


@sandboxed
def test_an_installed_program_is_shown_with_its_links_and_its_environment(tmp_path):
    """As pipx lays it out, in a folder that the sandbox hides."""
    venv = tmp_path / "venvs/hello"
    script = f"#!{venv}/bin/python -IS\nprint(open('{venv}/lib/text').read())"
    write(venv, {"pyvenv.cfg": "", "lib/text": "usage: hello", "bin/hello": script})
    (venv / "bin/python").symlink_to(sys.executable)
    (venv / "bin/hello").chmod(0o755)
    (tmp_path / "current").symlink_to("venvs/hello")
    (tmp_path / "hello").symlink_to("current/bin/hello")
    study = started(tmp_path / "study", installed=str(tmp_path / "hello"))
    assert study.classify(["now"]).call.stdout == "usage: hello\n"


@sandboxed
def test_what_the_sandbox_hides_from_an_installed_program_is_named_as_the_cause(tmp_path):
    write(tmp_path, {"hello": f"#!/bin/sh\nexec sh {tmp_path}/lib/main", "lib/main": "echo usage: hello"})
    (tmp_path / "hello").chmod(0o755)
    with pytest.raises(
        TooltrialError, match=r"(?s)is installed, but does not start in the sandbox.*tool\.reads"
    ):
        started(tmp_path / "study", installed=str(tmp_path / "hello"))
    edit(tmp_path / "study/tooltrial.toml", "[tool]", "[tool]\nreads = ['../lib']")
    assert started(tmp_path / "study").classify(["now"]).call.stdout == "usage: hello\n"


@sandboxed
def test_a_compiler_that_the_sandbox_hides_is_named_as_the_cause(tmp_path):
    write(tmp_path, {"bin/compile": "#!/bin/sh\necho built > data"})
    (tmp_path / "bin/compile").chmod(0o755)
    repo = repository(tmp_path / "repo", {"t": SHOWS})
    with pytest.raises(TooltrialError, match=r"the sandbox hides it.*tool\.reads"):
        started(repo, run=RUN, build=f"{tmp_path}/bin/compile")
    edit(repo / "tooltrial.toml", "[tool]", "[tool]\nreads = ['../bin']")
    assert started(repo).classify(["data"]).call.stdout == "built\n"
