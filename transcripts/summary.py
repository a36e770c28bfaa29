"""What `import` says of some transcripts."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from tooltrial.model.config import CONFIG
from tooltrial.model.imported import Imported, Imports, SeenAttempt, SeenCall
from tooltrial.system.config import load_config
from tooltrial.transcripts import import_transcripts


def summary(folder: Path, paths: Iterable[str | Path], tool: str) -> Imports:
    config = load_config(folder) if (folder / CONFIG).exists() else None
    own = config if config and config.tool.name == tool else None
    rules, programs = (own.labels, own.tool.programs) if own else (None, ())
    skipped: list[str] = []
    found = import_transcripts(paths, tool, rules, programs=programs, skipped=skipped.append)
    attempts = tuple(map(_seen, found))
    calls = [call for attempt in attempts for call in attempt.calls]
    unchecked = sum(not call.checked for call in calls)
    return Imports(
        tool=tool,
        attempts=attempts,
        labels=dict(Counter(call.label for call in calls if call.judged).most_common()),
        calls=len(calls),
        unjudged=sum(not call.judged for call in calls),
        unchecked=unchecked,
        unchecked_share=unchecked / max(len(calls), 1),
        skipped=tuple(dict.fromkeys(skipped)),
        reason=None if calls else f"No shell command in these transcripts calls {tool!r}. Check --tool.",
    )


def _seen(imported: Imported) -> SeenAttempt:
    calls = (
        SeenCall(
            argv=call.argv,
            label=call.label.name,
            suspected=call.label.suspected,
            judged=index not in imported.unjudged,
            checked=call.label.checked,
            evidence=call.label.evidence,
            exit_code=call.exit_code,
        )
        for index, call in enumerate(imported.calls)
    )
    return SeenAttempt(calls=tuple(calls), **imported.model_dump(exclude={"calls", "unjudged"}))
