"""Reading `tooltrial.toml`."""

import re
import tomllib
from importlib import resources
from pathlib import Path
from typing import Any

from tooltrial.model.config import CONFIG, Config
from tooltrial.model.errors import TooltrialError
from tooltrial.system.files import quoted, read_text, validate


def load_config(folder: Path) -> Config:
    folder = folder.resolve()
    path = folder / CONFIG
    if not path.exists():
        raise TooltrialError(
            f"{folder} is not a study: it has no {CONFIG}. Change to the study's folder, "
            "or start one with `tooltrial init`."
        )
    data = read_toml(path)
    if isinstance(tool := data.get("tool"), dict) and "preset" in tool:
        data = _merged(preset(str(tool["preset"])), data)
    return validate(Config, data | {"folder": folder}, lambda at: f"{path}, `{'.'.join(map(str, at))}`")


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        line = re.search(r"at line (\d+)", str(error))
        what = quoted(text, int(line[1])) if line else "its end"
        raise TooltrialError(f"{path} is not valid TOML: {error}. Fix {what}.") from None
    except RecursionError:
        raise TooltrialError(f"{path} nests too deeply to read. Flatten it.") from None


def presets() -> list[str]:
    folder = resources.files("tooltrial.configs") / "presets"
    return sorted(file.name.removesuffix(".toml") for file in folder.iterdir() if file.name.endswith(".toml"))


def preset(name: str) -> dict[str, Any]:
    """The `[tool]` and `[labels]` keys that we ship for a tool."""
    if name not in presets():
        raise TooltrialError(f"There is no preset {name!r}. Choose from: {', '.join(presets())}.")
    file = resources.files("tooltrial.configs") / "presets" / f"{name}.toml"
    return tomllib.loads(file.read_text(encoding="utf-8"))


def _merged(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    both = [key for key in over if isinstance(over[key], dict) and isinstance(under.get(key), dict)]
    return under | over | {key: _merged(under[key], over[key]) for key in both}
