"""The figures, drawn with matplotlib."""

import warnings
from typing import Any, BinaryIO

import matplotlib
import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from .stats import ALPHA

_BLUE, _ORANGE, _GREY = "#2166ac", "#e08214", "#888888"
_STYLE: Any = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "text.parse_math": False,  # a name may hold dollar signs
    "pdf.fonttype": 42,
}
_LONGEST_NAME = 60


def draw(chart: dict[str, Any], file: BinaryIO, format: str) -> None:
    kinds: Any = {"scores": scores, "pairs": pairs, "ranks": ranks}
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = kinds[chart["kind"]](**{k: v for k, v in chart.items() if k != "kind"})
        figure.savefig(file, format=format, dpi=130, bbox_inches="tight")


def _numbered(methods: list[str]) -> list[str]:
    half = _LONGEST_NAME // 2
    short = [m if len(m) <= _LONGEST_NAME else f"{m[:half]}…{m[-half:]}" for m in methods]
    return [f"{name}  ({number})" for number, name in enumerate(short, 1)]


def scores(
    title: str,
    metric: str,
    methods: list[str],
    dots: list[list[float]],
    means: list[float],
    margins: list[float],
    seconds: list[float],
) -> Figure:
    figure = Figure(figsize=(8, max(2.2, 0.22 * len(methods) + 0.8)))
    left, right = figure.subplots(1, 2, gridspec_kw={"wspace": 0.25})
    rows = np.arange(len(methods))
    left.errorbar(means, rows, xerr=margins, fmt="|", color="black", markersize=9, linewidth=1)
    dot_rows = np.repeat(rows, list(map(len, dots)))
    left.scatter(
        np.concatenate(dots), dot_rows, s=16, color=_BLUE, alpha=0.55, linewidths=0, zorder=3
    )
    left.set_yticks(rows, _numbered(methods))
    left.set(ylim=(len(methods) - 0.5, -0.5), title=title)
    left.set_xlabel(f"{metric}: seeds, mean and 95% interval")
    times = np.maximum(seconds, 1e-3)
    right.scatter(times, means, s=22, color=_BLUE)
    for number, point in enumerate(zip(times, means), 1):
        right.annotate(str(number), point, xytext=(4, 2), textcoords="offset points")
    right.set(xscale="log", xlabel="Seconds a seed", ylabel=metric, title=f"{metric} against time")
    right.set_xlim(
        10 ** np.floor(np.log10(times.min() / 1.2)), 10 ** np.ceil(np.log10(times.max() * 1.2))
    )
    right.xaxis.set_major_formatter("{x:g}")
    right.minorticks_off()
    right.margins(y=0.1)
    return figure


def pairs(title: str, methods: list[str], p_holm: Any, direction: Any) -> Figure:
    p_holm, count = np.array(p_holm), len(methods)
    side = min(9, 0.55 * count + 0.8)
    figure = Figure(figsize=(side, side))
    axes = figure.subplots()
    verdict = np.where(np.isnan(p_holm), np.nan, (p_holm < ALPHA) * np.array(direction))
    axes.imshow(verdict, cmap=ListedColormap(["#fdd0a2", "#eeeeee", "#9ecae1"]), vmin=-1, vmax=1)
    if count <= 20:
        for row, column in np.argwhere(np.isfinite(p_holm)):
            text = (
                "<.001" if p_holm[row, column] < 0.001 else f"{p_holm[row, column]:.3f}".lstrip("0")
            )
            axes.text(column, row, text, ha="center", va="center", fontsize=7)
    axes.set_yticks(range(count), _numbered(methods))
    axes.set_xticks(range(count), map(str, range(1, count + 1)), fontsize=9 if count <= 30 else 6)
    axes.set(
        title=title,
        xlabel="Blue: the row is better. Orange: worse.\nGrey: not separated. White: not tested.",
    )
    return figure


def ranks(ranked: list[tuple[float, str]], critical: float, any_differ: bool) -> Figure:
    values, count = np.array([rank for rank, _ in ranked]), len(ranked)
    figure = Figure(figsize=(5.5, 0.24 * count + 1))
    axes = figure.subplots()
    axes.scatter(values, range(count), color=_BLUE, zorder=3)
    reach = np.searchsorted(values, values + (critical if any_differ else np.inf), "right") - 1
    for first, last in enumerate(reach):
        if last > first and (first == 0 or last > reach[first - 1]):
            axes.plot(values[[first, last]], [first + 0.3] * 2, color="black", linewidth=2.5)
    axes.vlines(values, -0.4, range(count), color=_GREY, linewidth=0.5)
    axes.plot([1, 1 + critical], [-1, -1], color=_ORANGE, marker="|", linewidth=2)
    axes.text(1, -1.25, f"critical difference {critical:.2f}", color=_ORANGE)
    axes.set_yticks(range(count), _numbered([name for _, name in ranked]))
    axes.set(
        ylim=(count - 0.4, -2), xlabel="Mean rank (1 is best); a bar spans methods not separated"
    )
    return figure
