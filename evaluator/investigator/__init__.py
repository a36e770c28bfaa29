"""Having a model find misleading calls where no probe can. It only suggests; we run its witnesses."""

from collections.abc import Sequence
from dataclasses import dataclass

from tooltrial.agents import ask
from tooltrial.evaluator import consulting
from tooltrial.evaluator.bench import Bench
from tooltrial.evaluator.investigator import prompts, proving
from tooltrial.evaluator.investigator.prompts import Episode
from tooltrial.evaluator.investigator.proving import Example, Suggestions
from tooltrial.model.label import CLEAN
from tooltrial.model.learnt import Investigation

__all__ = ["Episode", "Investigator"]

STEPS = 25


@dataclass(frozen=True)
class Investigator:
    bench: Bench
    usd: float | None
    """For one conversation."""
    good: Sequence[Example] = ()
    """Calls that are known to be fine. A rule that blames one is not kept."""

    def explore(self, questions: Sequence[str]) -> Investigation:
        """Look for the tool's traps, with no attempt to go by."""
        return self._investigate(prompts.exploring(self.bench, questions), [])

    def examine(self, episodes: Sequence[Episode]) -> Investigation:
        """Look at calls that were made, for those that misled although they count as clean."""
        calls = [Example(call, episode.question) for episode in episodes for call in episode.calls]
        return self._investigate(prompts.examining(self.bench, episodes), calls)

    def _investigate(self, prompt: str, shown: Sequence[Example]) -> Investigation:
        agent = ask.required(self.bench.config, "Investigating")
        answer = consulting.consult(self.bench, "investigator", prompt, usd=self.usd, steps=STEPS)
        spent = Investigation(
            model=ask.name(agent),
            examined=sum(each.call.label.name == CLEAN for each in shown),
            requests=answer.requests,
            usage=answer.usage,
            cost=answer.cost,
        )
        try:
            reply = answer.parsed(Suggestions)
        except ask.UnusableReply as error:
            return spent.model_copy(update={"examined": 0, "warnings": (str(error),), "finished": False})
        rules, dropped = proving.prove(self.bench, reply, shown, self.good)
        return spent.model_copy(update={"rules": tuple(rules), "dropped": tuple(dropped)})
