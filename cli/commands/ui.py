"""The Prefect UI."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, Any

from typer import Option

from tooltrial.cli.actions import READS, action
from tooltrial.cli.options import study


@action(
    "results",
    examples=["tooltrial ui", "tooltrial ui --without-browser"],
    effects=["Serves on loopback until interrupted.", "Runs whatever is launched from its pages."],
    errors=(*READS, "stopped"),
    aliases={"--no-browser": "--without-browser", "--no-open": "--without-browser"},
)
def ui(
    port: Annotated[int | None, Option(min=1, max=65535, help="By default the study's usual port.")] = None,
    quietly: Annotated[bool, Option("--without-browser", help="Only print the address.")] = False,
) -> Iterator[Any]:
    """Open the Prefect UI, to watch runs and to launch them."""
    import webbrowser

    with study().ui(port=port) as kept, suppress(KeyboardInterrupt):
        yield {"url": kept.url, "text": f"The UI is at {kept.url}\nCtrl-C closes it."}
        if not quietly and sys.stdout.isatty():
            webbrowser.open(kept.url)
        kept.wait()
