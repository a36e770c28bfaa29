"""A candidate's pairs and its verdict, and the validation of several candidates together."""

from typing import Literal

from tooltrial.model.attempt import Summary
from tooltrial.model.base import Frozen
from tooltrial.model.candidate import Candidate
from tooltrial.model.fix import Fix
from tooltrial.model.replay import Replay

WRONG_ANSWER = "wrong-answer"
EFFORT = "effort"

Method = Literal["pairs", "forks"]
Route = Literal["routed", "subset", "bank"]
Decision = Literal["confirmed", "provisional", "inconclusive", "rejected", "invalid"]
Benefit = Literal["shown", "unproven", "harmed"]
BenefitStop = Literal["shown", "harmed", "ruled-out", "futility", "cap", "unfinished"]
Until = Literal["verdict", "benefit"]


class Situation(Frozen):
    """The moment of a baseline attempt at which a fork starts."""

    attempt: int
    question: str
    call: int
    """The index of the failing call."""


class Site(Frozen):
    """Where pairs may go, a question or a situation, with what the baseline showed there."""

    question: str
    situation: Situation | None = None
    attempts: int = 0
    failing: int = 0
    """Attempts that showed the target."""
    failures: int = 0
    """Of the target, in those attempts."""
    wrong: int = 0
    """Attempts that were wrong or incomplete."""


class Design(Frozen):
    """All that is fixed before the first attempt. Only `extend` and `pursue` in `router.plan` change it."""

    target: str
    method: Method = "pairs"
    route: Route = "routed"
    sites: tuple[Site, ...]
    cap: int = 30
    least: int = 0
    """Pairs before the test may pass: a subset or the bank is gone through once."""
    family: int = 1
    """The number of candidates among which the 5% is divided."""
    alpha: float = 0.05
    """This candidate's part of it."""
    seed: int = 0
    replica: int = 0
    """Above zero for a replication, which has seeds of its own and shares no control."""
    extended: bool = False
    """The user asked for more evidence, so a poor start no longer stops the test."""
    recurrence: float = 0
    """The estimated chance that a fresh control shows something to fix."""
    by_benefit: bool = False
    """The test of the benefit also gives the verdict, as it does for forks and the target `effort`."""
    benefit_cap: int = 0
    """Up to this many pairs count, after the verdict, while the benefit is open."""
    reason: str = ""


class Slot(Frozen):
    """One attempt to be made. Slots with the same key are the same attempt."""

    key: str
    commit: str
    question: str
    situation: Situation | None = None
    way: str | None = None
    """How the tool is offered, if not in the study's own way."""
    seed: int


class Pair(Frozen):
    """A control attempt and a candidate attempt on one question."""

    index: int
    control: Slot
    candidate: Slot
    before: Summary | None = None
    """The control's attempt, once it exists."""
    after: Summary | None = None
    """The candidate's."""


class Refusal(Frozen):
    """Why the gate stopped a candidate."""

    verdict: Literal["rejected", "invalid"]
    reason: str


class Experiment(Frozen):
    """All that a verdict is computed from. One that the gate or the replay stopped needs no design."""

    id: int = 0
    """Given by storage, before any pair is scheduled."""
    candidate: Candidate
    base: str
    """The control's commit."""
    refusal: Refusal | None = None
    replay: Replay | None = None
    design: Design | None = None
    pairs: tuple[Pair, ...] = ()


class Effect(Frozen):
    """The share of pairs won less the share lost, from -1 to 1, with bounds that hold whenever one stops."""

    wins: int = 0
    losses: int = 0
    size: float = 0
    low: float = -1
    high: float = 1
    level: float = 0.9
    """The chance that both bounds hold."""


class Saving(Frozen):
    """What a task costs on each side, in the pairs where both answers were right. A loss is negative."""

    unit: Literal["tokens", "dollars", "seconds", "steps", "calls"]
    pairs: int
    before: float
    """The mean on the base."""
    after: float
    saved: float
    """`before` less `after`."""
    low: float | None = None
    """Bounds on what a typical task saves, which hold whenever one stops. None with too few pairs."""
    high: float | None = None
    level: float = 0.9
    """The chance that both bounds hold."""

    @property
    def share(self) -> float:
        return self.saved / self.before


class Guard(Frozen):
    """A reason to doubt a test that passed."""

    name: Literal["graded", "answers", "other-failures"]
    before: int
    """What the guard counts, on the control side."""
    after: int
    p: float | None = None
    """Of the one-sided sign test that the candidate has more."""
    objects: bool


class PaperFigure(Frozen):
    """Target failures in the baseline's failing attempts, and in as many of the candidate's.

    Chance alone makes it fall, so it is never evidence.
    """

    attempts: int
    before: int
    after: float


class Price(Frozen):
    """What some pairs take, before any control is shared."""

    pairs: int
    attempts: int
    cost: float | None
    """In USD. None if the price is unknown."""
    seconds: float


class Estimate(Frozen):
    expected: Price
    """If the candidate works."""
    largest: Price


class Verdict(Frozen):
    verdict: Decision
    """Whether the target went away."""
    benefit: Benefit = "unproven"
    """Whether the agent did better."""
    reason: str
    stop: Literal["gate", "replay", "passed", "harm", "futility", "cap", "unfinished"]
    """After the last three, the experiment can go on."""
    pairs: int = 0
    """Those that count: finished, in the order scheduled, up to the one that decided."""
    wins: int = 0
    losses: int = 0
    ties: int = 0
    before: int = 0
    """Target failures in the fresh controls. With `effort`, calls."""
    after: int = 0
    signs: tuple[int, ...] = ()
    """Of each pair: 1 for a win, -1 for a loss, 0 for a tie."""
    evidence: tuple[float, ...] = ()
    """After each pair. It starts at 1."""
    threshold: float | None = None
    """The evidence at which the test passes."""
    effect: Effect = Effect()
    """On the target."""
    answers: Effect = Effect()
    """The benefit's first part: a right answer beats a wrong one."""
    effort: Effect = Effect()
    """Of two right answers, the one with fewer calls wins."""
    savings: tuple[Saving, ...] = ()
    """The benefit's second part, in each unit that the agent reports. The one that was tested comes first."""
    benefit_reason: str = ""
    """Whole sentences on the benefit, with its figures."""
    benefit_stop: BenefitStop | None = None
    """After `cap` and `unfinished`, more pairs may settle the benefit."""
    benefit_evidence: tuple[float, ...] = ()
    """After each pair. It has the same threshold as `evidence`."""
    uncounted: int = 0
    """Pairs that were under way when the test ended, or when the run did. `reason` says so."""
    guards: tuple[Guard, ...] = ()
    paper: PaperFigure | None = None
    more: Price | None = None
    """If inconclusive: the further pairs that would settle it if the candidate works, run one by one."""


class Merge(Frozen):
    """Stored before a validation's first pair. The same merge gets the same id, and so the same pairs."""

    identity: str


class Validation(Frozen):
    """The merged candidates against the base, where they can act and on the sealed questions."""

    id: int = 0
    """Given by storage, before any pair is scheduled."""
    base: str
    commit: str
    branch: str = ""
    merged: tuple[str, ...] = ()
    """The candidates' branches."""
    conflicts: dict[str, tuple[str, ...]] = {}
    """The branches left out, each with the files in conflict."""
    left_out: dict[str, str] = {}
    """Every confirmed branch that is not merged, with the reason as a sentence."""
    experiments: tuple[int, ...] = ()
    """Those that confirmed the merged branches."""
    fixes: tuple[Fix, ...] = ()
    """Those that are merged, after the confirmed branches, each with the commit that it became."""
    replay: Replay | None = None
    bank: tuple[str, ...] = ()
    """The ids of all questions. A pair's index is its question's place here, plus whole turns of the bank."""
    sealed: tuple[str, ...] = ()
    """The ids of the sealed questions."""
    unreached: tuple[str, ...] = ()
    """The questions that are not asked, since the merge cannot act there."""
    repeats: int = 1
    """How often each question is asked, unless it is in doubt or the validation stops early."""
    stops_early: bool = False
    seed: int = 0
    pairs: tuple[Pair, ...] = ()
    """Those that are finished."""

    @property
    def proven(self) -> bool:
        """Every part of the merge is a fix that its trap's test has proven, so fewer pairs will do."""
        return 0 < len(self.fixes) == len(self.merged)


class Tally(Frozen):
    """One part of the bank in a validation."""

    pairs: int
    ungraded: int
    """Pairs that say nothing about answers."""
    right_before: int
    right_after: int
    failures_before: int
    """Calls of classes A, C and D."""
    failures_after: int
    answers: Effect
    p: float
    """Of the one-sided sign test that answers got worse."""


class Regression(Frozen):
    """A question that the base mostly answers, and the merged branch seldom or never."""

    question: str
    sealed: bool = False
    pairs: int
    right_before: int
    right_after: int


class Readiness(Frozen):
    """The judgement of a validation."""

    ready: bool
    reason: str
    open: Tally
    sealed: Tally
    regressed: tuple[Regression, ...] = ()
    """Questions that went from reliably right to reliably wrong. Any one of them blocks the merge."""
    doubted: tuple[Regression, ...] = ()
    """Questions that looked like that when the validation ended, in too few pairs to be sure."""
    unreached: tuple[str, ...] = ()
    """The questions that were not asked, since the merge cannot act there."""
    benefit: Benefit = "unproven"
    """Whether the agent did better, in the same pairs."""
    benefit_reason: str = ""
    savings: tuple[Saving, ...] = ()
