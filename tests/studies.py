"""Small studies of a shell script, in a real git repository."""

import subprocess

from tooltrial import Study

BANK = "- {id: one, question: How many?, expect: 3, starts: [t count]}\n"


def git(repo, *args):
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
    return subprocess.run(
        ["git", *identity, *args], cwd=repo, check=True, capture_output=True, text=True
    ).stdout


def write(folder, files):
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(content)


def branch(repo, name, change, start="main"):
    """Commit some files, or what a shell command does, on a new branch."""
    git(repo, "checkout", "-qb", name, start)
    if isinstance(change, str):
        subprocess.run(["bash", "-ec", change], cwd=repo, check=True)
    else:
        write(repo, change)
    git(repo, "add", "-A")
    git(repo, "commit", "-qm", name)
    git(repo, "checkout", "-q", "main")


def study_of(
    folder,
    script="echo 3",
    bank=BANK,
    tool="read_only = ['*']",
    agent="kind = 'simulated'",
    rest="",
    files=None,
):
    """A study at the root of the repository of a script named `t`."""
    config = f"[tool]\nname = 't'\nrun = 'bash {{build}}/t'\n{tool}\n[agent]\n{agent}\n{rest}\n"
    write(folder, {"t": script, "tooltrial.toml": config, "questions.yaml": bank, **(files or {})})
    git(folder, "init", "-qb", "main")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "Start")
    return Study(folder)


def scripted(server, more="price = {input = 1000, output = 0}"):
    """The `[agent]` keys of the DSPy agent on a scripted model. At that price a reply costs $1.10."""
    return (
        f"kind = 'dspy'\nmodel = 'scripted'\nendpoint = '{server.url}'\nretries = 0\nmax_cost = 100\n{more}"
    )


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))
