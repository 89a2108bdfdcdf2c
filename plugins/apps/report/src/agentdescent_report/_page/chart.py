"""Score against calls, as inline SVG that takes its colours and font from the page."""

from __future__ import annotations

import io
import re
from itertools import groupby

from markupsafe import Markup
from matplotlib import style
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from agentdescent import EvolutionResult

MOST_POINTS = 1000
_MOST_MARKERS = 60

# Stand-ins, which become the page's CSS variables so that the chart follows a dark theme.
_COLOURS = {"accent": "#000001", "ink": "#000002", "soft": "#000003", "line": "#000004"}
_STYLE = {
    "svg.fonttype": "none",
    "font.size": 9.5,
    "axes.edgecolor": _COLOURS["line"],
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.labelcolor": _COLOURS["soft"],
    "axes.axisbelow": True,
    "grid.color": _COLOURS["line"],
    **{f"axes.spines.{side}": False for side in ("top", "right", "left")},
    **{f"{axis}tick.color": _COLOURS["soft"] for axis in "xy"},
    **{f"{axis}tick.major.size": 0 for axis in "xy"},
    **{f"{axis}tick.major.pad": 7 for axis in "xy"},
}

Point = tuple[int, float]


def score_changes(result: EvolutionResult) -> list[Point]:
    """The seed's held-out score, then each change in it with the calls made by then."""
    if result.seed_reward is None or result.final_reward is None:
        return []
    rounds = [(row.calls, row.held_out_reward) for row in result.history]
    commits = [decision.calls for decision in result.decisions if decision.version is not None]
    landed = max([calls for calls, _ in rounds] + commits, default=result.calls)
    points = [(0, result.seed_reward), *rounds, (landed, result.final_reward)]
    return [next(same) for _, same in groupby(points, key=lambda point: point[1])]


def thinned(points: list[Point]) -> list[Point]:
    """At most `MOST_POINTS` of the points, evenly spread, with the first and the last."""
    count = min(len(points), MOST_POINTS)
    return [points[index * (len(points) - 1) // max(count - 1, 1)] for index in range(count)]


def chart(result: EvolutionResult, points: list[Point], width: float, height: float) -> Markup:
    """The chart at a size in inches. It holds numbers only, and no text from the run."""
    svg = io.StringIO()
    with style.context(["default", _STYLE, {"svg.hashsalt": str(width)}]):
        figure = Figure(figsize=(width, height), layout="constrained")
        _draw(figure, result, points)
        blank = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure.savefig(svg, format="svg", transparent=True, metadata=blank)
    drawing = svg.getvalue()
    drawing = re.sub(r'(?<=<g) id="\w+(\.\w+)?"', "", drawing[drawing.index("<svg") :])
    for name, stand_in in _COLOURS.items():
        drawing = drawing.replace(stand_in, f"var(--{name})")
    return Markup(drawing)


def _draw(figure: Figure, result: EvolutionResult, points: list[Point]) -> None:
    axes, accent = figure.subplots(), _COLOURS["accent"]
    end = max(result.calls, points[-1][0], 1)
    calls, scores = zip(*points, (end, points[-1][1]), strict=True)
    axes.step(calls, scores, where="post", color=accent, linewidth=2, clip_on=False)
    if len(points) <= _MOST_MARKERS:
        axes.plot(calls[:-1], scores[:-1], "o", color=accent, markersize=4, clip_on=False)
    tested = [result.test.seed, result.test.final] if result.test else []
    if tested:
        axes.plot([0, end], tested, "D", color=_COLOURS["ink"], markersize=6, clip_on=False)
    low, high = min([*scores, *tested]), max([*scores, *tested])
    margin = max(0.05, 0.12 * (high - low))
    axes.set(xlim=(-0.015 * end, 1.015 * end), ylim=(max(0, low - margin), min(1, high + margin)))
    axes.fill_between(calls, scores, step="post", color=accent, alpha=0.08, linewidth=0)
    axes.set_xlabel("Calls")
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 2.5, 5, 10]))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter("{x:.2f}")
