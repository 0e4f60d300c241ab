"""Draws the four figures on one page."""

from pathlib import Path
from typing import Any

from benchmarks.paper.curves import Point
from benchmarks.paper.projection import Cluster

# A title, and the labels of the axes.
_FIGURES = {
    "size": ("Time against data size: Quest T10 I4", "Millions of baskets", "Seconds"),
    "algorithms": ("Apriori against MREclat: Quest T10 I4", "Millions of baskets", "Seconds"),
    "workers": ("Time against workers: Quest T10 I4, 0.01%", "Workers", "Seconds"),
    "speed_up": ("Speed-up: WebDocs-shaped documents, 15%", "Workers", "Times as fast as one worker"),
}


def plot(points: list[Point], cluster: Cluster, path: Path) -> None:
    from matplotlib.figure import Figure

    page = Figure(figsize=(10, 7.5), layout="constrained")
    for axes, figure in zip(page.subplots(2, 2).flat, _FIGURES, strict=True):
        _draw(axes, figure, [point for point in points if point.figure == figure])
    page.supxlabel(
        f"Dots are measured. Dashed lines are a SIMULATION from each group's measured time and shuffled bytes, with "
        f"{cluster.start_up:.1f} s of serial start-up,\n{cluster.link_bytes_per_second * 8 / 1e9:g} Gbit/s for each "
        f"worker, and reading and counting divided evenly down to one block of input. "
        "Launching and scheduling cost nothing in it.",
        fontsize=9,
    )
    page.savefig(path, dpi=90)


def _draw(axes: Any, figure: str, points: list[Point]) -> None:
    title, x_label, y_label = _FIGURES[figure]
    for number, series in enumerate(dict.fromkeys(point.series for point in points)):
        for simulated, style, label in ((False, "o-", series), (True, "--", f"{series}, simulated")):
            if own := [
                (point.x, point.y) for point in points if (point.series, point.simulated) == (series, simulated)
            ]:
                axes.plot(*zip(*own, strict=True), style, color=f"C{number}", label=label, markersize=4)
    axes.set(title=title, xlabel=x_label, ylabel=y_label)
    if x_label == "Workers":
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:,.0f}")
    else:
        axes.set_xlim(left=0)
    if figure == "speed_up":
        axes.set_yscale("log", base=2)
        axes.yaxis.set_major_formatter("{x:g}")
    else:
        axes.set_ylim(bottom=0)
    axes.grid(alpha=0.3)
    if points:
        axes.legend(fontsize=8)
