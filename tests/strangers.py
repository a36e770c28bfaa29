"""Studies of public tools, from their source on PyPI, with only what `init` writes."""

import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

from studies import git

from tooltrial import Study

CASES = Path(__file__).parent / "cases"
PACKAGES = {"topydo": ("topydo", "0.16"), "csvsql": ("csvkit", "2.2.0")}


def stranger(name, folder):
    package, version = PACKAGES[name]
    subprocess.run([sys.executable, "-m", "venv", folder / "pip"], check=True)
    download = ["download", "-q", "--no-deps", "--no-binary", package, "-d", folder, f"{package}=={version}"]
    subprocess.run([folder / "pip/bin/pip", *download], check=True)
    with tarfile.open(folder / f"{package}-{version}.tar.gz") as archive:
        archive.extractall(folder, filter="data")
    repo = folder / f"{package}-{version}"
    git(repo, "init", "-qb", "main")
    git(repo, "add", "-A")
    git(repo, "commit", "-qm", "Import")
    fixture = shutil.copytree(CASES / package, repo / "fixture")
    return Study.init(repo, repo=repo, name=name, fixture=fixture, agent="simulated")
