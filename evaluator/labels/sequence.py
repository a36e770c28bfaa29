"""What only the order of calls shows: the fate of each hint, and class F."""

from collections.abc import Sequence

from tooltrial.evaluator import shim
from tooltrial.model.call import Call
from tooltrial.model.label import CLEAN


def follow(calls: Sequence[Call], global_options: Sequence[str]) -> tuple[Call, ...]:
    """It may be given calls that it has seen before."""
    result = list(calls)
    for i in range(len(result)):
        call = result[i]
        hint = call.label.hint
        if hint is None or hint.fate == "unseen":
            continue
        result[i] = call.relabelled(hint=hint.model_copy(update={"fate": "ignored"}))
        command = shim.subcommand(call.argv, global_options)
        novel = set(hint.argv) - set(call.argv)
        for j in range(i + 1, len(result)):
            later = result[j]
            if later.started < call.started + call.seconds and later.started != call.started:
                continue  # it began before the hint was printed
            again = shim.subcommand(later.argv, global_options)
            alike = again[:1] == command[:1]
            if later.label.hint and alike and (sorted(again) == sorted(command)):
                if not call.label.suspected:
                    evidence = f"It repeats call {i + 1}, which said: {hint.text}"
                    result[j] = later.relabelled(name="F", evidence=evidence, hint=None)
            elif (novel and novel <= set(later.argv)) or (alike and later.label.name == CLEAN):
                result[i] = call.relabelled(hint=hint.model_copy(update={"fate": "followed"}))
                break
    return tuple(result)
