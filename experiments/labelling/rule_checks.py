"""Whether the user's own rules can match a call, and whether they did."""

from collections.abc import Iterator, Sequence

from tooltrial.evaluator.bench import Bench
from tooltrial.evaluator.labels import arguments, filters, probing
from tooltrial.evaluator.labels.arguments import NONSENSE, Argv
from tooltrial.evaluator.labels.case import Case, Subject
from tooltrial.evaluator.labels.output import printed
from tooltrial.experiments.lab import Lab
from tooltrial.model.attempt import Summary
from tooltrial.model.call import Call
from tooltrial.model.config import CONFIG, Config
from tooltrial.model.errors import TooltrialError
from tooltrial.model.rules import Filter, Limit, OptionRule, Rule, Rules
from tooltrial.system.config import preset


def require_possible(bench: Bench) -> None:
    """Raises for a rule whose subcommand or option the tool does not have."""
    faults = [
        f"{name} can never match: {why}" for name, rule in _own(bench.config) for why in _faults(bench, rule)
    ]
    if faults:
        raise TooltrialError(
            "\n".join([*faults[:10], f"Fix or remove it in {bench.config.folder / CONFIG}."])
        )


def unmatched(config: Config, calls: Sequence[Call]) -> list[str]:
    """A warning for each rule that applied to none of some calls."""
    subject = Subject(config.tool.name, config.labels, config.tool.global_options)
    cases = [Case(call, None, subject) for call in {call.argv: call for call in calls}.values()]
    return [
        f"{name} matched none of the {len(calls)} calls. Check its `on` and `option` in {CONFIG}."
        for name, rule in _own(config)
        if cases and not any(_applies(rule, case) for case in cases)
    ]


def unmatched_in_baseline(lab: Lab, baseline: Sequence[Summary]) -> list[str]:
    ids = [summary.id for summary in baseline[:500]] if any(_own(lab.config)) else []
    return unmatched(lab.config, [call for attempt in lab.store.attempts.load(ids) for call in attempt.calls])


def _own(config: Config) -> Iterator[tuple[str, Rule]]:
    shipped = Rules.model_validate(preset(config.tool.preset).get("labels", {}) if config.tool.preset else {})
    for kind, rules in config.labels:
        for number, rule in enumerate(rules if isinstance(rules, tuple) else (), 1):
            if isinstance(rule, Rule) and rule not in getattr(shipped, kind):
                yield f"Rule {number} of [[labels.{kind}]]", rule


def _applies(rule: Rule, case: Case) -> bool:
    if not case.matching([rule]):
        return False
    if isinstance(rule, Filter):
        return any(filters.terms(case.argv, rule))
    needs_option = isinstance(rule, OptionRule) and not (isinstance(rule, Limit) and rule.default)
    return not needs_option or arguments.has(case.argv, getattr(rule, "option", ()))


def _faults(bench: Bench, rule: Rule) -> Iterator[str]:
    """The help may leave things out, so the tool must also refuse the word just as it refuses nonsense."""
    subject, tool = probing.subject(bench), bench.config.tool
    options: Argv = getattr(rule, "option", ())
    lacking = []
    for command in (tuple(each.split()) for each in rule.on):
        manual = Case(Call(argv=command), None, subject).manual
        if tool.programs and command[0] not in tool.programs:
            yield f"`{command[0]}` is none of the suite's programs."
        elif manual.unknown_at is not None and _refused(bench, (*command, "--help"), manual.unknown_at):
            known = ", ".join(manual.pages[-1].commands[:30])
            yield f"{tool.name} has no subcommand `{' '.join(command)}`. It has: {known}."
        elif options and manual.pages and not any(map(manual.option, options)):
            lacking.append(all(_refused(bench, (*command, option, "1"), len(command)) for option in options))
    if lacking and len(lacking) == len(rule.on) and all(lacking):
        yield f"`{'`, `'.join(rule.on)}` has no option {options[0]}."


def _refused(bench: Bench, argv: Argv, place: int) -> bool:
    """Whether the tool treats a word of a call as it treats nonsense."""
    word = argv[place]
    nonsense = word[: len(word) - len(word.lstrip("-"))] + NONSENSE
    real, control = (bench.run((*argv[:place], each, *argv[place + 1 :])) for each in (word, nonsense))
    if (
        not (real and control)
        or real.exit_code != control.exit_code
        or (word.startswith("-") and not real.exit_code)
    ):
        return False
    ours, theirs = printed(real).replace(word, "").split(), printed(control).replace(nonsense, "").split()
    return set(theirs) - set(ours) <= {word} or ours[:20] == theirs[:20]
