"""tooltrial as a user installs it, away from the checkout."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_beside_a_users_own_flows_module(tmp_path, source):
    """It installs what is committed."""
    package = f"git+file://{ROOT}"
    if source == "wheel":
        subprocess.run(["git", "clone", "-q", ROOT, tmp_path / "clone"], check=True)
        subprocess.run(["uv", "build", "-q", "-o", tmp_path / "dist"], cwd=tmp_path / "clone", check=True)
        (package,) = (tmp_path / "dist").glob("*.whl")
    env = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
    env |= {"UV_TOOL_DIR": str(tmp_path / "tools"), "UV_TOOL_BIN_DIR": str(tmp_path / "bin")}
    install = ["uv", "tool", "install", "-q", "--compile-bytecode", "--python", sys.executable, package]
    subprocess.run(install, cwd=tmp_path, env=env, check=True)
    (folder := tmp_path / "my wörk").mkdir()
    for name in ("flows", "storage", "model"):
        (folder / f"{name}.py").write_text("raise SystemExit('the wrong module')")
    result = json.loads(subprocess.check_output([tmp_path / "bin/tooltrial", "demo"], cwd=folder, env=env))[
        "result"
    ]
    assert [each["verdict"] for each in result["experiments"][:2]] == ["confirmed", "inconclusive"]
    assert result["validation"]["ready"] and len(result["arms"]) == 5
    (site,) = (tmp_path / "tools").glob("tooltrial/lib/*/site-packages")
    assert not {"flows", "storage", "api", "tests"} & {path.name for path in site.iterdir()}
