"""A scripted model as a study's proposer, and reading its prompts."""

import re
from contextlib import contextmanager
from dataclasses import replace

from tooltrial.examples import prepared_drafts
from tooltrial.experiments.lab import Lab
from tooltrial.model.transcript import Usage
from tooltrial.standins import scripted_proposer
from tooltrial.standins.scripted_model import Reply, ScriptedModel
from tooltrial.system import snapshots

PRICE = "price = {input = 1000, output = 0}"
"""A proposal costs $1.10."""


@contextmanager
def proposing(study, script, arms="", price=PRICE):
    """Give a study a `[model]` on a scripted server. Only the first reply of a conversation is charged."""

    def charged_once(request):
        reply = script(request)
        reply = Reply(reply) if isinstance(reply, str) else reply
        return replace(reply, usage=Usage(output_tokens=1)) if request.step else reply

    with ScriptedModel(charged_once) as server, (study.folder / "tooltrial.toml").open("a") as config:
        config.write(
            f"\n[model]\nmodel = 'm'\nendpoint = '{server.url}'\nretries = 0\n{price}\n[arms]\n{arms}\n"
        )
        config.flush()
        yield server


def offering(study, *names):
    prepared = {each.name: each for each in prepared_drafts(study.folder)}
    return scripted_proposer.script([prepared[name] for name in names], Lab(study.folder).config.tool.skill)


def prompts(server):
    """The first request of each conversation."""
    return [request for request in server.requests if not request.step]


def section(request, name):
    return re.findall(rf"<{name}>\n(.*?)\n</{name}>", request.text, re.S)[-1]


def assert_holds_no_exam(study, requests):
    lab = Lab(study.folder)
    graded = lab.store.attempts.load([entry.id for entry in lab.store.attempts.entries()])
    # A probe that finds the call that works may arrive at the very words of a reference.
    probed = " ".join(call.label.evidence for attempt in graded for call in attempt.calls)
    secrets = [text for q in lab.questions.values() for text in (q.check, q.pattern) if text]
    secrets += [q.reference for q in lab.questions.values() if q.reference and q.reference not in probed]
    secrets += [text for q in lab.questions.values() if q.sealed for text in (q.question, q.id)]
    secrets += [attempt.grade_evidence for attempt in graded if len(attempt.grade_evidence) > 12]
    assert requests and secrets
    own = b" ".join(snapshots.files(lab.export(lab.base).archive).values())  # botmap's docs name a bank too
    secrets += [word for word in ("ANSWER:", "questions.yaml", "tooltrial.toml") if word.encode() not in own]
    text = "\n".join(request.text for request in requests)
    unsealed = [attempt for attempt in graded if not lab.questions[attempt.question].sealed]
    made = {lab.config.tool.line(call.argv) for attempt in unsealed for call in attempt.calls}
    for line in made & {q.reference for q in lab.questions.values()}:  # an agent may arrive at them too
        text = text.replace(f"] $ {line}  [", "")
    shown = {secret for secret in secrets if secret in text}
    assert not shown, shown
