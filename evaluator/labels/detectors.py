"""Putting each call before the detectors, in order."""

import signal
from collections.abc import Sequence

from tooltrial.evaluator.labels import empties, errors, inputs, limits, sequence, writes
from tooltrial.evaluator.labels.case import Case, Detector, Subject
from tooltrial.model.call import Call
from tooltrial.model.label import CLEAN, Label


def not_the_tools(case: Case) -> Label | None:
    """What we or the reader did to a call is no failure, and help is no result."""
    call = case.call
    if call.refused:
        return case.label(CLEAN, "It did not run, since it is not declared read-only.")
    if case.failed and (call.closed or call.exit_code == -signal.SIGPIPE):
        return case.label(CLEAN, "The reader left before the end.")
    if not case.failed and ("--help" in case.argv or "--version" in case.argv):
        return case.label(CLEAN, "")
    return None


DETECTORS: tuple[Detector, ...] = (
    not_the_tools,
    errors.environment,
    errors.broad,
    errors.error,
    writes.write,
    inputs.wrong_entity,
    empties.empty,
    inputs.dropped_input,
    limits.truncated,
)


def label(
    calls: Sequence[Call], question: str | None, subject: Subject, plugins: Sequence[Detector] = ()
) -> tuple[Call, ...]:
    """The first detector with something to say gives the label. Plug-ins come before all that blame."""
    detectors = (*DETECTORS[:1], *plugins, *DETECTORS[1:])
    labelled = []
    for call in calls:
        case = Case(call, question, subject)
        found = next(filter(None, (detect(case) for detect in detectors)), None) or case.label(CLEAN, "")
        labelled.append(call.model_copy(update={"label": found}))
    return sequence.follow(labelled, subject.global_options)
