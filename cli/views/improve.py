"""The last lines of `improve`."""

from tooltrial.cli.text import text
from tooltrial.cli.views.base import View, view
from tooltrial.model.improved import Improved
from tooltrial.reports.recap import recap


@view.register
def improved(result: Improved) -> View:
    _, (first, *rest), spent = recap(result)
    yield text(first, "bold green" if result.ready else "bold")
    yield from map(text, (*rest, f"It took {spent}."))
