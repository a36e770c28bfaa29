"""Progress on stderr: attempts done, spend and time left."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress as Bar

    from tooltrial.model.results import Progress

_bar: "Bar | None" = None
_links: set[str] = set()
_title = ""


def show(progress: "Progress") -> None:
    """A bar at a terminal; otherwise a line for each part of the run."""
    global _title
    from tooltrial.cli.text import money, plain

    lines = []
    if progress.link and progress.link not in _links:
        _links.add(progress.link)
        lines.append(f"Run: {progress.link}")
    if progress.note:
        lines.append(plain(progress.note))
    title, is_new, _title = plain(progress.title), progress.title != _title, progress.title
    if not sys.stderr.isatty():
        sys.stderr.write("".join(f"{line}\n" for line in (*[title] * is_new, *lines)))  # threads share it
        return
    bar = _started()
    for line in lines:
        bar.console.print(line, style="dim", markup=False, highlight=False, soft_wrap=True)
    if is_new:
        for task in bar.task_ids:
            bar.remove_task(task)
        bar.add_task(title, total=progress.total or None, completed=progress.done, figures="")
    figures = (
        f"{progress.done} of at most {progress.total}, {money(progress.spend.cost)}" if progress.total else ""
    )
    bar.update(bar.task_ids[0], total=progress.total or None, completed=progress.done, figures=figures)


@contextmanager
def cleared() -> Iterator[None]:
    """Take the bar away at the end."""
    try:
        yield
    finally:
        clear()


def clear() -> None:
    global _bar, _title
    if _bar:
        _bar.stop()
    _bar, _title = None, ""


def _started() -> "Bar":
    global _bar
    from rich import progress
    from rich.console import Console

    if _bar is None:
        _bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TextColumn("{task.fields[figures]}"),
            progress.TimeRemainingColumn(),
            console=Console(stderr=True),
            transient=True,
            speed_estimate_period=3600,  # a real attempt takes minutes
        )
        _bar.start()
    return _bar
