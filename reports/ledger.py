"""The principles ledger: what a study's experiments show of each design principle."""

from tooltrial.model.experiment import Benefit
from tooltrial.model.principle import Principle
from tooltrial.model.results import Comparison
from tooltrial.model.sharing import Claim, Evidence, Ledger, Support
from tooltrial.reports import text
from tooltrial.reports.findings import Findings, harms, passed
from tooltrial.router import signs


def ledger(findings: Findings) -> Ledger:
    planned = {h.outcome.experiment: h.check for h in findings.hypotheses if h.check and h.outcome}
    origins = {r.id: planned.get(r.replicates or r.id) for r in findings.experiments}
    principles = {principle.id: principle for principle in findings.principles}
    for named in (result.principle for result in findings.experiments if result.principle):
        principles.setdefault(named, Principle(id=named, name="Not in the config", statement=""))
    checks = {
        h.check: Principle(id=h.check, name=h.check, statement=h.hypothesis, labels=(h.target,))
        for h in findings.hypotheses
        if h.check
    }

    def of_principle(principle: Principle) -> Claim:
        direct = [r for r in findings.experiments if r.principle == principle.id]
        by_label = [r for r in findings.experiments if not r.principle and _aims(r, principle.labels)]
        return _claim(findings, principle, direct, by_label, origins)

    def of_check(check: Principle) -> Claim:
        direct = [r for r in findings.experiments if origins[r.id] == check.id]
        return _claim(findings, check, direct, [], origins)

    return Ledger(
        principles=tuple(map(of_principle, principles.values())), checks=tuple(map(of_check, checks.values()))
    )


def _aims(result: Comparison, labels: tuple[str, ...]) -> bool:
    return any(signs.is_target(label, result.target) for label in labels)


def _claim(
    findings: Findings,
    principle: Principle,
    direct: list[Comparison],
    by_label: list[Comparison],
    origins: dict[int, str | None],
) -> Claim:
    status, reason, grounds = _status(findings, direct, by_label)
    seen = {label: sum(signs.failures(a, label) for a in findings.baseline) for label in principle.labels}
    tried = [result for result in (*direct, *by_label) if result.pairs]
    simulated = grounds and all(result.setting.simulated for result in grounds)
    return Claim(
        **dict(principle),
        status=status,
        benefit=_benefit(grounds),
        reason=reason + (" The agent was simulated." if simulated else ""),
        failures=sum(seen.values()),
        untested=tuple(n for n in seen if seen[n] and not any(_aims(result, (n,)) for result in tried)),
        experiments=tuple(
            Evidence(
                **{name: value for name, value in result if name in Evidence.model_fields},
                experiment=result.id,
                agent=result.setting.agent,
                simulated=result.setting.simulated,
                direct=bool(is_direct),
                check=origins[result.id],
            )
            for is_direct, results in ((1, direct), (0, by_label))
            for result in results
        ),
    )


def _status(
    findings: Findings, direct: list[Comparison], by_label: list[Comparison]
) -> tuple[Support, str, list[Comparison]]:
    """With its reason, and the experiments that it rests on.

    Many changes can remove one label, so only an experiment that names a principle can confirm it.
    """
    good = [result for result in direct if passed(result)]
    harmful = [result for result in direct if harms(result)]
    doubts = {other.id: other for result in good for other in (*findings.doubts(result), *harmful)}
    if good and doubts:
        against = list(doubts.values())
        reason = f"It passed in {text.experiments(good)}, but {text.experiments(against)} showed harm"
        return "contested", f"{reason} or failed to repeat it.", good + against
    if confirmed := [result for result in good if result.verdict == "confirmed"]:
        return "confirmed", f"The target went away in {text.experiments(confirmed)}.", confirmed
    if good:
        return "provisional", f"It passed in {text.experiments(good)}, but a guard objects.", good
    if harmful:
        return "harmful", f"Following it did harm in {text.experiments(harmful)}.", harmful
    if near := [r for r in by_label if passed(r) and not harms(r) and not findings.doubts(r)]:
        return "indirect", f"Its label fell in {text.experiments(near)}, which named no principle.", near
    if tried := [r for r in (*direct, *by_label) if r.pairs and r.verdict != "invalid"]:
        return "inconclusive", f"The pairs of {text.experiments(tried)} did not settle it.", tried
    return "untested", "No pair has been run for it.", []


def _benefit(results: list[Comparison]) -> Benefit:
    benefits = {result.benefit for result in results}
    return "harmed" if "harmed" in benefits else "shown" if "shown" in benefits else "unproven"
