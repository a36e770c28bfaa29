"""Markdown for a pull request."""

from tooltrial.model.checked import Checked
from tooltrial.model.results import Comparison
from tooltrial.reports import advice, templating
from tooltrial.reports.findings import Findings
from tooltrial.reports.threats import threats

MOST_ROWS = 50
"""The newest experiments that the table holds. GitHub refuses a comment of over 65,536 characters."""
MOST_CHANGES = 50
"""Changes in behaviour, for all experiments together."""


def of_check(checked: Checked) -> str:
    return templating.render("check.md", checked=checked, most=MOST_CHANGES // 2)


def markdown(findings: Findings, only: Comparison | None = None) -> str:
    """The whole study, or one experiment with its replications."""
    found = advice.advice(findings)
    results = [only, *findings.replications(only)] if only else findings.experiments[-MOST_ROWS:]
    detailed = [only] if only else found.candidates[:10]
    return templating.render(
        "pull-request.md",
        findings=findings,
        status=findings.status,
        advice=found,
        only=only,
        cautions=advice.cautions(findings, detailed),
        results=results,
        detailed=detailed,
        most_changes=MOST_CHANGES // max(len(detailed), 1),
        threats=threats(findings),
    )
