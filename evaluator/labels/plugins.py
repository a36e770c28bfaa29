"""A study's own detectors."""

import functools
import importlib
import inspect
import runpy
from pathlib import Path

from tooltrial.evaluator.labels.case import Case, Detector
from tooltrial.model.config import CONFIG, Config
from tooltrial.model.errors import TooltrialError
from tooltrial.model.label import LABELS, Label
from tooltrial.system.files import read_text


def known_labels(config: Config) -> tuple[str, ...]:
    """Our labels, then the study's own subtypes."""
    rules = config.labels
    found = [rule.label for rule in rules.learnt] + [trap.label for trap in rules.trap]
    return tuple(dict.fromkeys((*LABELS, *rules.subtypes, *found)))


def source(config: Config, name: str) -> str:
    """The text of the file that holds a plug-in."""
    place = name.rpartition(":")[0]
    if place.endswith(".py"):
        return read_text(config.folder / place)
    return inspect.getsource(inspect.getmodule(_load(config.folder, name, "")) or _load)


def detector(config: Config, name: str) -> Detector:
    detect = _load(config.folder, name, source(config, name) if ".py:" in name else "")

    def checked(case: Case) -> Label | None:
        try:
            label = detect(case)
        except Exception as error:
            raise TooltrialError(
                f"The plug-in {name} failed on {case.shown(case.argv)}: {error!r}. Fix it."
            ) from error
        if label is not None and getattr(label, "name", None) not in known_labels(config):
            raise TooltrialError(
                f"The plug-in {name} gave {getattr(label, 'name', label)!r}. Return None or "
                f"case.label(...), and list a new subtype under labels.subtypes in {CONFIG}."
            )
        return label

    return checked


@functools.lru_cache(64)
def _load(folder: Path, name: str, version: str) -> Detector:
    """`version` is there so that an edited file is loaded anew."""
    place, _, function = name.rpartition(":")
    try:
        in_file = place.endswith(".py")
        names = runpy.run_path(str(folder / place)) if in_file else vars(importlib.import_module(place))
        detect: Detector = names[function]
    except Exception as error:
        raise TooltrialError(
            f"The plug-in {name} cannot be loaded: {error!r}. Fix it, or labels.plugins in {CONFIG}."
        ) from error
    return detect
