"""The figures of a measure, and of training."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gardenpath.study.analysis import MeasureResult
from gardenpath.study.models import Model
from gardenpath.v1.stats_pb2 import Band, Curves

# The palette of Okabe and Ito, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#444444")
STYLE: Any = {
    "text.parse_math": False,
    "axes.formatter.use_mathtext": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "font.size": 9,
    "pdf.fonttype": 42,
}
_QUALITY = "Quality (mean log-probability, nats)"
_FIT = "Fit (signed log-likelihood ratio)"


@dataclass(frozen=True)
class Drawing:
    name: str
    caption: str
    figure: Figure


def new_figure(x_label: str, y_label: str, *, zero: bool = True) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(5.4, 3.6), layout="constrained")
    axes = figure.subplots()
    axes.set(xlabel=x_label, ylabel=y_label)
    if zero:
        axes.axhline(0, color="#999999", linewidth=0.8, zorder=0)
    return figure, axes


def add_legend(axes: Axes, columns: int = 2) -> None:
    """Below the axes, where it hides no point and passes for none."""
    axes.figure.legend(loc="outside lower center", ncols=columns)


def palette(models: Iterable[Model]) -> dict[str, str]:
    return dict(zip(dict.fromkeys(model.family for model in models), cycle(COLOURS)))


def measure_figures(result: MeasureResult, colours: dict[str, str]) -> Iterator[Drawing]:
    yield _points(result.fits, colours)
    if result.curves.curves:
        yield _curves(result, colours)
    for number, difference in enumerate(result.curves.differences, start=1):
        yield _difference(difference, colours, f"difference-{number}" if number > 1 else "difference")
    if result.shapes:
        yield _shapes(result, colours)


def learning_curves(models: list[Model], colours: dict[str, str]) -> Drawing:
    figure, axes = new_figure("Training sentences", "Held-out perplexity", zero=False)
    runs: dict[tuple[str, int], list[tuple[int, float]]] = {}
    for checkpoint in (model.checkpoint for model in models if model.checkpoint):
        runs.setdefault((checkpoint.network, checkpoint.seed), []).append((checkpoint.sentences, checkpoint.perplexity))
    for (network, seed), points in runs.items():
        label = network if seed == 1 else None
        axes.loglog(*zip(*points, strict=True), ".-", color=colours[network], alpha=0.6, linewidth=1, label=label)
    for axis in (axes.xaxis, axes.yaxis):
        low, high = axis.get_view_interval()
        axis.set_major_formatter("{x:,.0f}")
        axis.set_minor_formatter("{x:,.0f}" if high < 10 * low else "")
    add_legend(axes)
    return Drawing("learning", "Perplexity on held-out sentences: a line for each network and seed.", figure)


def _points(fits: pd.DataFrame, colours: dict[str, str]) -> Drawing:
    figure, axes = new_figure(_QUALITY, _FIT)
    _scatter(axes, fits, colours, alpha=0.75)
    caption = "Fit against quality: a point for each checkpoint or model. A negative fit points the wrong way."
    return Drawing("fit", caption, figure)


def _scatter(axes: Axes, fits: pd.DataFrame, colours: dict[str, str], alpha: float) -> None:
    good, failed = fits[fits["converged"]], fits[~fits["converged"]]
    for network, points in good.groupby("network", sort=False):
        axes.plot(
            points["quality"],
            points["fit"],
            "o",
            markersize=4,
            color=colours[str(network)],
            alpha=alpha,
            label=network,
        )
    for point, marker in zip(good[good["network"].isna()].to_dict("records"), cycle("Ds^vP*hX<>")):
        axes.plot(point["quality"], point["fit"], marker, color=colours[point["model"]], label=point["model"])
    if len(failed):
        axes.plot(failed["quality"], failed["fit"], "x", color="black", label="did not converge")
    add_legend(axes)


def _curves(result: MeasureResult, colours: dict[str, str]) -> Drawing:
    figure, axes = new_figure(_QUALITY, _FIT)
    for curve in result.curves.curves:
        _draw_band(axes, curve.band, colours[curve.network], curve.network)
    add_legend(axes)
    banded = all(curve.band.low for curve in result.curves.curves)
    ending = "with its simultaneous 95% band." if banded else "without a band where there are under 5 seeds."
    return Drawing("curves", f"The mean of the seeds' curves for each network, {ending}", figure)


def _difference(difference: Curves.Difference, colours: dict[str, str], name: str) -> Drawing:
    figure, axes = new_figure(_QUALITY, f"Fit of {difference.second} minus {difference.first}")
    _draw_band(axes, difference.band, "#444444", None)
    labelled: set[str] = set()
    for span in difference.ranges:
        label = None if span.better in labelled else f"{span.better} fits better"
        axes.axvspan(span.start, span.end, color=colours[span.better], alpha=0.2, linewidth=0, label=label)
        labelled.add(span.better)
    if labelled:
        add_legend(axes)
    ending = ", with its simultaneous 95% band. Colour marks any range where the band excludes zero."
    return Drawing(name, f"The difference within seeds{ending if difference.band.low else '.'}", figure)


def _shapes(result: MeasureResult, colours: dict[str, str]) -> Drawing:
    figure, axes = new_figure("Surprisal (nats)", f"Change in {result.readings.formula.outcome}")
    fits = result.fits.set_index("model")
    families = fits["network"].fillna(fits.index.to_series())
    for name, shape in result.shapes.items():
        mark = "" if shape.nonlinearity.model.optimization.converged else " (did not converge)"
        _draw_band(axes, shape.band, colours[families[name]], name + mark)
    add_legend(axes)
    caption = "The shape of the effect, relative to the median surprisal, with pointwise 95% bands."
    return Drawing("shape", caption, figure)


def _draw_band(axes: Axes, band: Band, colour: str, label: str | None) -> None:
    axes.plot(list(band.x), list(band.y), color=colour, label=label)
    if band.low:
        axes.fill_between(list(band.x), list(band.low), list(band.high), color=colour, alpha=0.18, linewidth=0)
