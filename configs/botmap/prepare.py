"""Fetch botmap into tool/, its dependencies into runtime/venv, and write the offline data.

`tooltrial init --example botmap` runs this once, in the study's folder.
"""

import shutil
import subprocess
import sys
from pathlib import Path

VERSION = "0.1.2"
VENV = Path("runtime/venv").resolve()
PYTHON = VENV / "bin/python"


def run(*argv: str | Path) -> None:
    if code := subprocess.run(argv).returncode:
        sys.exit(code)


def main() -> None:
    if uv := shutil.which("uv"):
        run(uv, "venv", "--quiet", "--python", sys.executable, VENV)
        run(uv, "pip", "install", "--quiet", "--python", PYTHON, "--compile-bytecode", f"botmap=={VERSION}")
        uninstall = (uv, "pip", "uninstall", "--quiet", "--python", PYTHON)
    else:
        run(sys.executable, "-m", "venv", VENV)
        run(PYTHON, "-I", "-m", "pip", "install", "--quiet", f"botmap=={VERSION}")
        uninstall = (PYTHON, "-I", "-m", "pip", "uninstall", "--quiet", "--yes")
    # botmap reads its version from its metadata. What names the installer would change the commit's hash.
    skipped = shutil.ignore_patterns("__pycache__", "INSTALLER", "RECORD", "REQUESTED")
    for name in ("botmap", f"botmap-{VERSION}.dist-info"):
        [installed] = VENV.glob(f"lib/*/site-packages/{name}")
        shutil.copytree(installed, Path("tool", name), ignore=skipped, copy_function=shutil.copyfile)
    run(*uninstall, "botmap")  # so that no run can fall back to it
    run(PYTHON, "-B", "make_data.py", "runtime/data")


if __name__ == "__main__":
    main()
