"""Putting each call before the detectors, in order."""

import signal
from collections.abc import Sequence

from tooltrial.evaluator.labels import (
    dropped,
    empties,
    errors,
    guidance,
    learnt,
    limits,
    manual,
    names,
    output,
    proof,
    sequence,
    writes,
)
from tooltrial.evaluator.labels.case import Case, Detector, Subject
from tooltrial.model.call import Call, asks_for_help
from tooltrial.model.label import CLEAN, Label, class_of


def not_the_tools(case: Case) -> Label | None:
    """What we or the reader did to a call is no failure, and help is no result."""
    call = case.call
    if call.refused:
        return case.label(CLEAN, "It did not run, since it is not declared read-only.")
    if call.cut_off:
        return case.label("E", f"The service gave no answer to {call.cut_off.url}: {call.cut_off.answer}")
    if call.writes and case.failed:
        return case.label(CLEAN, "The gateway refused its write.")
    if case.failed and (call.closed or call.exit_code == -signal.SIGPIPE):
        return case.label(CLEAN, "The reader left before the end.")
    asks = asks_for_help(case.command, suite=bool(case.subject.programs))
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
    writes.write,
    names.wrong_entity,
    empties.empty,
    dropped.by_rule,
    limits.first_page,
    limits.by_rule,
    learnt.learnt,
    limits.by_the_help,
    empties.other_case,
    dropped.idle_filter,
    errors.flood,
)


def label(
    calls: Sequence[Call], question: str | None, subject: Subject, plugins: Sequence[Detector] = ()
) -> tuple[Call, ...]:
    """The first detector that blames a call gives its label. Plug-ins come before all that do."""
    labelled: list[Call] = []
    for call in calls:
        found = _label(Case(call, question, subject, labelled), plugins)
        found = found.model_copy(update={"pending": call.label.pending})
        labelled.append(subject.judged(call.model_copy(update={"label": found}), question))
    return sequence.follow(labelled, subject.global_options)


def _label(case: Case, plugins: Sequence[Detector]) -> Label:
    for detect in (DETECTORS[0], *plugins):
        if found := detect(case):
            return proof.as_observed(case, found, found.witness.argv) if found.witness else found
    found = next(filter(None, (detect(case) for detect in DETECTORS[1:])), None) or case.label(CLEAN, "")
    if found.name == CLEAN and found.evidence:  # a rule cleared it, of one fault
        found = learnt.learnt(case) or found
    return guidance.judge(case, found) if class_of(found.name) == "C" else found
