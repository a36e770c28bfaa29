"""Tidy a study."""

from typing import Any

from tooltrial.cli.actions import action
from tooltrial.cli.options import study


@action(
    "study",
    examples=["tooltrial clean"],
    effects=["Removes the study's builds from the user's cache folder, and scratch files of killed runs."],
)
def clean() -> Any:
    """Remove builds and scratch files. Results and branches stay."""
    return study().clean()
