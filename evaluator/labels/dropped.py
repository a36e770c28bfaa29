"""Arguments that the tool accepted and ignored."""

from tooltrial.evaluator.labels import arguments, proof
from tooltrial.evaluator.labels.arguments import NONSENSE, Argv
from tooltrial.evaluator.labels.case import FRAME, Case
from tooltrial.evaluator.labels.data import mentions
from tooltrial.model.label import Label, Source, Witness


def by_rule(case: Case) -> Label | None:
    for rule in case.matching(case.rules.drop):
        if not arguments.has(case.argv, rule.option) or case.output is None or not case.output.rows:
            continue
        if rule.contrast is None:
            bare = contrast = tuple(word for word in case.argv if word not in rule.option)
        else:
            bare = arguments.without(case.argv, arguments.given(case.argv, rule.option))
            contrast = arguments.with_value(case.argv, rule.option, rule.contrast)
        if label := _ignored(case, rule.option[0], bare, contrast, "rule"):
            return label
        case.checks.append(f"A `drop` rule: {rule.option[0]} has an effect.")
    return None


def idle_filter(case: Case) -> Label | None:
    """With no rule: an option's value is in some of the rows and not in others, yet it changes nothing."""
    rows = case.output.lines if case.output else ()
    for option in (option for option in case.manual.options if not (option.switch or option.limits)):
        for use in arguments.given(case.argv, option.names)[-1:]:
            if FRAME < sum(mentions(row, use.value) for row in rows) < len(rows) - FRAME:
                contrast = arguments.with_value(case.argv, option.names, NONSENSE)
                if label := _ignored(
                    case, option.name, arguments.without(case.argv, [use]), contrast, "probe"
                ):
                    return label
    return None


def _ignored(case: Case, option: str, bare: Argv, contrast: Argv, source: Source) -> Label | None:
    if not case.same(case.result("contrast", contrast)):
        return None
    witness = Witness(argv=bare, source=source, claim="same", exact=False)
    return proof.proven(case, "c-dropped-input", f"{option} changes nothing:", witness, "drop-argument")
