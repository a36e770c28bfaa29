"""Putting each call before the detectors, in order."""

import signal
from collections.abc import Sequence

from tooltrial.evaluator.labels import (
    empties,
    errors,
    guidance,
    inputs,
    learnt,
    limits,
    manual,
    matches,
    output,
    sequence,
    writes,
)
from tooltrial.evaluator.labels.case import Case, Detector, Subject
from tooltrial.model.call import Call
from tooltrial.model.label import CLEAN, Label, class_of


def not_the_tools(case: Case) -> Label | None:
    """What we or the reader did to a call is no failure, and help is no result."""
    call = case.call
    if call.refused:
        return case.label(CLEAN, "It did not run, since it is not declared read-only.")
    if case.failed and (call.closed or call.exit_code == -signal.SIGPIPE):
        return case.label(CLEAN, "The reader left before the end.")
    asks = "--help" in case.argv or "--version" in case.argv or case.argv[-1:] == ("-h",)
    asks |= "help" in case.command[: 1 + bool(case.subject.programs)]
    if _is_the_page_asked_for(case) if case.failed else asks:
        return case.fine("It describes the tool.")
    return None


def _is_the_page_asked_for(case: Case) -> bool:
    """Some tools end their help with a code other than 0."""
    topic = tuple(word for word in case.argv if word not in ("help", "--help", "-h"))
    if topic == case.argv:
        return False
    book = manual.consult(topic, case.subject.help, suite=bool(case.subject.programs))
    page = case.subject.help(topic) if book.command == topic else None
    return page is not None and output.printed(page.call) == output.printed(case.call)


DETECTORS: tuple[Detector, ...] = (
    not_the_tools,
    errors.environment,
    errors.broad,
    errors.error,
    errors.marked_error,
    errors.help_instead,
    inputs.no_such_command,
    writes.write,
    matches.wrong_entity,
    inputs.foreign_date,
    empties.empty,
    inputs.dropped_by_rule,
    limits.first_page,
    limits.truncated,
    matches.one_of_namesakes,
    inputs.ignored_value,
    inputs.ignored_switch,
    inputs.ignored_column,
    inputs.ignored_statement,
    matches.extra_rows,
    limits.hidden_rows,
    errors.flood,
)


def label(
    calls: Sequence[Call], question: str | None, subject: Subject, plugins: Sequence[Detector] = ()
) -> tuple[Call, ...]:
    """The first detector with something to say gives the label. Plug-ins come before all that blame."""
    labelled: list[Call] = []
    for call in calls:
        case = Case(call, question, subject, labelled)
        labelled.append(call.model_copy(update={"label": _label(case, plugins)}))
    return sequence.follow(labelled, subject.global_options)


def _label(case: Case, plugins: Sequence[Detector]) -> Label:
    for detect in (DETECTORS[0], *plugins):
        if found := detect(case):
            return found
    found = next(filter(None, (detect(case) for detect in DETECTORS[1:])), None) or case.label(CLEAN, "")
    if found.name in (CLEAN, "c-unknown") and not case.failed:
        found = learnt.learnt(case) or case.amended(
            found, next((p.argv for p in found.probes if p.conclusive), ())
        )
    if found.name == CLEAN:  # a complaint's wording is the weakest sign, and so comes last
        return errors.worded_error(case) or found
    return guidance.judge(case, found) if class_of(found.name) == "C" else found
