"""The report's plots, as inline SVG that takes its colours and its font from the page."""

import io
import re
import statistics
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib.style
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from tooltrial.model.arm import Frontier
from tooltrial.model.attempt import Summary
from tooltrial.model.experiment import EFFORT, Effect, Pair
from tooltrial.model.results import Comparison
from tooltrial.router import signs

# matplotlib knows only real colours, so each of these stands for the page's variable of its name.
_VARIABLES = {
    f"#01000{n}": name for n, name in enumerate(("ink", "soft", "line", "accent", "good", "bad", "card"))
}
INK, SOFT, LINE, ACCENT, GOOD, BAD, CARD = _VARIABLES
_STYLE: dict[str, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "tooltrial",
    "text.parse_math": False,
    "font.size": 9,
    "text.color": INK,
    "axes.labelcolor": SOFT,
    "axes.edgecolor": LINE,
    "axes.axisbelow": True,
    "grid.color": LINE,
    "xtick.color": SOFT,
    "ytick.color": SOFT,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    **{f"axes.spines.{side}": False for side in ("top", "right", "left", "bottom")},
}
_Z = statistics.NormalDist().inv_cdf(0.95)


class _Plot:
    def __init__(self, left: float) -> None:
        self.figure = Figure(figsize=(3.5, 2.1))
        self.axes: Axes = self.figure.add_axes((left, 0.2, 0.95 - left, 0.75))

    def svg(self, description: str) -> Markup:
        drawn = io.StringIO()
        self.figure.savefig(drawn, format="svg", transparent=True)
        found = re.search(r'(?s)<svg .*?(viewBox="[^"]*").*?</style>\s*</defs>(.*)', drawn.getvalue())
        assert found
        body = re.sub(r"#01000\d", lambda colour: f"var(--{_VARIABLES[colour[0]]})", found[2])
        body = re.sub(r"font-family: [^;\"]*;?|<g id=\"[^\"]*\">", lambda m: "<g>" * (m[0][0] == "<"), body)
        body = re.sub(r"(\.\d\d)\d+(?=[^<>]*>)|\s+(\s)", r"\1\2", body)
        return Markup('<svg role="img" aria-label="{}" {}>').format(description, Markup(found[1])) + Markup(
            body
        )


@contextmanager
def _plot(left: float) -> Iterator[_Plot]:
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the browser draws the text, with its own fonts
        yield _Plot(left)


def wilson(hits: int, total: int) -> tuple[float, float]:
    """The 90% interval of a share."""
    share, weight = hits / total, _Z**2 / total
    half = _Z * ((share * (1 - share) + weight / 4) / total) ** 0.5
    return (share + weight / 2 - half) / (1 + weight), (share + weight / 2 + half) / (1 + weight)


def before_and_after(result: Comparison, pairs: Sequence[Pair]) -> Markup:
    counted = signs.finished(pairs)[: result.pairs]
    measures: dict[str, Callable[[Summary], bool]] = {
        "Met the failure": lambda attempt: signs.failures(attempt, result.target) > 0,
        "Answered right": signs.right,
    }
    if result.target == EFFORT:
        del measures["Met the failure"]
    if all(signs.ungraded(attempt) or not attempt.complete for both in counted for attempt in both):
        del measures["Answered right"]
        measures["Finished"] = lambda attempt: attempt.complete
    said = []
    with _plot(0.2) as plot:
        axes = plot.axes
        for row, (name, measure) in enumerate(measures.items()):
            axes.text(0, 3.4 * row, name, va="center", weight="bold")
            for side, (who, colour) in enumerate((("before", SOFT), ("after", ACCENT))):
                hits, y = sum(measure(both[side]) for both in counted), 3.4 * row + side + 1
                _interval(axes, y, hits / len(counted), *wilson(hits, len(counted)), colour)
                axes.text(-0.06, y, who, ha="right", va="center", color=colour)
                axes.text(1.06, y, f"{hits}/{len(counted)}", va="center", color=colour)
                said.append(f"{name} {who}: {hits} of {len(counted)}")
        axes.set(xlim=(-0.03, 1.2), ylim=(3.4 * len(measures) - 0.8, -0.5), yticks=[], xticks=[0, 0.5, 1])
        axes.set_xlabel("share of attempts")
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(axis="x")
        return plot.svg("; ".join(said))


def effects(named: dict[str, Effect]) -> Markup:
    with _plot(0.2) as plot:
        axes = plot.axes
        axes.axvline(0, color=SOFT, linewidth=1)
        for row, effect in enumerate(named.values()):
            colour = GOOD if effect.low > 0 else BAD if effect.high < 0 else SOFT
            _interval(axes, row, effect.size, effect.low, effect.high, colour)
            backing = {"facecolor": CARD, "linewidth": 0, "pad": 1}
            at = max(-0.92, min(effect.size, 0.92))
            axes.text(at, row - 0.2, f"{effect.size:+.2f}", ha="center", color=colour, bbox=backing)
        axes.set(xlim=(-1.05, 1.05), ylim=(len(named) - 0.6, -0.6), xlabel="share of pairs won, less lost")
        axes.set_yticks(range(len(named)), list(named), color=INK)
        axes.set_xticks([-1, 0, 1], ["worse", "0", "better"])
        axes.grid(axis="x")
        return plot.svg("; ".join(f"{n}: from {e.low:+.2f} to {e.high:+.2f}" for n, e in named.items()))


def evidence(result: Comparison) -> Markup:
    path, threshold = [1, *result.evidence], result.threshold or 1
    low, high = min(*path, 0.5) / 1.6, max(*path, threshold) * 2
    with _plot(0.14) as plot:
        axes = plot.axes
        axes.axhline(threshold, color=GOOD, linewidth=1, linestyle=(0, (4, 3)))
        axes.text(0, threshold * 1.18, "passes", color=GOOD)
        axes.plot(path, color=ACCENT, linewidth=1.6)
        for sign, colour, marker in ((1, GOOD, "^"), (-1, BAD, "v"), (0, SOFT, ".")):
            at = [number for number, each in enumerate(result.signs, 1) if each == sign]
            axes.plot(at, [path[number] for number in at], marker, color=colour, markersize=5.5)
        axes.set(yscale="log", ylim=(low, high), xlabel="pairs")
        ticks = [tick for tick in (0.001, 0.01, 0.1, 1, threshold) if tick > low]
        axes.set_yticks(ticks, [f"{tick:g}" for tick in ticks])
        axes.minorticks_off()
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        axes.grid(axis="y")
        return plot.svg(f"The evidence went from 1 to {path[-1]:.3g}. It passes at {threshold:g}.")


def frontier(search: Frontier) -> Markup:
    points = {point.index: point for point in search.points}
    with _plot(0.14) as plot:
        axes = plot.axes
        for point in search.points:
            if point.parent in points:
                axes.plot(
                    [point.parent, point.index], [points[point.parent].mean, point.mean], color=SOFT, lw=1
                )
            fill = ACCENT if point.pareto else CARD
            axes.plot(
                point.index, point.mean, "o", color=ACCENT, markerfacecolor=fill, markersize=7, zorder=3
            )
            if point.index == search.best:
                axes.text(point.index, point.mean + 0.08, "best", ha="center")
        axes.set(xlim=(-0.5, len(points) - 0.5), ylim=(-0.05, 1.15), yticks=[0, 0.5, 1])
        axes.set_xlabel("candidate, from the base (0) on")
        axes.xaxis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))
        axes.grid(axis="y")
        return plot.svg("Mean scores: " + ", ".join(f"{point.mean:.2f}" for point in search.points))


def _interval(axes: Axes, y: float, at: float, low: float, high: float, colour: str) -> None:
    axes.plot([low, high], [y, y], color=colour, linewidth=5, alpha=0.3, solid_capstyle="round")
    axes.plot(at, y, "o", color=colour, markersize=6)
