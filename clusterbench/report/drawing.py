"""The figures as files, drawn with matplotlib."""

import math
import textwrap
import warnings
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from .charts import Chart, PairsChart, RanksChart, ScoresChart, SweepChart

_BLUE, _ORANGE, _GREY = "#1f5fae", "#c96a00", "#d9dee5"
_MARK_COLOURS = {"↑": "#bfe3cc", "↓": "#f6cfc9", "†": "#c9dcf5", "?": "#eeeeee", "": "#ffffff"}
_SHAPES = "osD^vPX<>p"
_STYLE: Any = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "axes.axisbelow": True,
    "grid.color": _GREY,
    "grid.linewidth": 0.5,
    "legend.frameon": False,
    "text.parse_math": False,  # a name may hold dollar signs
    "pdf.fonttype": 42,
}
_LONGEST_NAME = 60


def draw(chart: Chart, path: Path, keywords: str) -> None:
    kinds: Any = {ScoresChart: _scores, PairsChart: _pairs, RanksChart: _ranks, SweepChart: _sweep}
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = kinds[type(chart)](chart)
        figure.savefig(path, dpi=130, bbox_inches="tight", metadata={"Keywords": keywords})


def _short(name: str) -> str:
    half = _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[:half]}…{name[-half:]}"


def _scores(chart: ScoresChart) -> Figure:
    rows = list(enumerate(chart.rows))
    figure = Figure(figsize=(7.5, 0.25 * len(rows) + 0.5))
    left, right = figure.subplots(1, 2, sharey=True, width_ratios=(2, 1))
    figure.subplots_adjust(wspace=0.16)
    dots = [(value, place) for place, row in rows for value in row.seeds]
    left.scatter(*zip(*dots), s=20, color=_BLUE, alpha=0.55, linewidths=0)
    left.plot([row.mean for _, row in rows], range(len(rows)), "k|", markersize=10)
    if lines := [(place, *row.interval) for place, row in rows if row.interval]:
        left.hlines(*zip(*lines), color="black", linewidth=1)
    if rings := [(row.best_seed, place) for place, row in rows if row.best_seed is not None]:
        left.scatter(*zip(*rings), s=70, facecolors="none", edgecolors=_ORANGE)
    left.set_yticks(range(len(rows)), [_short(row.method) for _, row in rows])
    left.set(xlim=chart.limits, ylim=(len(rows) - 0.5, -0.5), title=chart.title)
    left.set_xlabel("\n".join([chart.metric, *textwrap.wrap(chart.key, 72)]))
    for number, machine in enumerate(chart.machines):
        times = [(s, place) for place, row in rows for s, name in row.times if name == machine]
        shape = _SHAPES[number % len(_SHAPES)]
        right.plot(*np.reshape(times, (-1, 2)).T, shape, color="#566171", ms=4, label=machine)
    if len(chart.machines) > 1:
        right.legend(loc="upper left", bbox_to_anchor=(1, 1))
    powers = [math.log10(seconds) for _, row in rows for seconds, _ in row.times]
    limits = 10 ** math.floor(min(powers) - 0.1), 10 ** math.ceil(max(powers) + 0.1)
    right.set(xscale="log", xlim=limits, xlabel="Seconds a seed (log scale)")
    right.xaxis.set_major_formatter("{x:g}")
    right.minorticks_off()
    left.grid()
    right.grid()
    return figure


def _pairs(chart: PairsChart) -> Figure:
    count = len(chart.methods)
    side = min(9, 0.35 * count + 0.8)
    figure = Figure(figsize=(side, side))
    axes = figure.subplots()
    axes.imshow([[to_rgb(_MARK_COLOURS[mark]) for mark in row] for row in chart.marks])
    for row, column in np.ndindex(count, count):
        axes.text(column, row, chart.marks[row][column], ha="center", va="center")
    axes.set_yticks(range(count), [f"{_short(m)}  ({n})" for n, m in enumerate(chart.methods, 1)])
    axes.set_xticks(range(count), map(str, range(1, count + 1)), fontsize=9 if count <= 30 else 6)
    key = "The row is ↑ better, ↓ worse or † shown to be close.\n? Undecided, which is not a tie."
    axes.set(title=chart.title, xlabel=key)
    return figure


def _ranks(chart: RanksChart) -> Figure:
    count = len(chart.methods)
    figure = Figure(figsize=(5.5, 0.24 * count + 1))
    axes = figure.subplots()
    axes.scatter(chart.ranks, range(count), color=_BLUE, zorder=3)
    for first, last in chart.spans:
        axes.plot([chart.ranks[first], chart.ranks[last]], [first + 0.3] * 2, "k", linewidth=2.5)
    axes.vlines(chart.ranks, -0.4, range(count), color="#888888", linewidth=0.5)
    axes.plot([1, 1 + chart.critical], [-1, -1], color=_ORANGE, marker="|", linewidth=2)
    axes.text(1, -1.25, f"critical difference {chart.critical:.2f}", color=_ORANGE)
    axes.set_yticks(range(count), map(_short, chart.methods))
    axes.set(
        ylim=(count - 0.4, -2), xlabel="Mean rank (1 is best); a bar spans methods not separated"
    )
    return figure


def _sweep(chart: SweepChart) -> Figure:
    figure = Figure(figsize=(5, 3.2))
    axes, lines, chosen = figure.subplots(), list[Any](), []
    is_numeric, count = chart.scale != "categories", len(chart.series)
    for number, (_, points) in enumerate(chart.series):
        aside = 0 if is_numeric else (number - (count - 1) / 2) * 0.5 / count
        x, means = [p.x + aside for p in points], [p.mean for p in points]
        ends = np.array([p.interval or (np.nan, np.nan) for p in points]).T
        style = _SHAPES[number] + "-" * is_numeric
        lines.append(axes.errorbar(x, means, abs(ends - means), fmt=style, ms=4, capsize=3))
        chosen += [(place, p.mean) for place, p in zip(x, points) if p.is_chosen]
    names = [name for name, _ in chart.series]
    if chosen:
        lines += axes.plot(*zip(*chosen), "ko", markersize=11, fillstyle="none")
        names.append("chosen without labels")
    axes.set(title=chart.title, xlabel=chart.parameter, ylabel=chart.metric, ylim=chart.limits)
    if chart.scale == "log":
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
    if chart.ticks:
        places, labels = zip(*chart.ticks)
        slant: Any = {"rotation": 30, "ha": "right"} if len("".join(labels)) > 40 else {}
        axes.set_xticks(places, map(_short, labels), **slant)
    axes.margins(x=0.06 if is_numeric else 0.2)
    axes.grid()
    # The space keeps a name that starts with an underscore in the legend.
    axes.legend(lines, [f" {_short(name)}" for name in names], loc=(1.02, 0))
    return figure
