"""The figures of a priming study."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from gardenpath.report.figures import COLOURS, Drawing, add_legend, new_figure
from gardenpath.study.priming_analysis import PrimingResult

_GARDEN_PATH = "Garden-path effect (nats)"
_PRIMING = "Priming effect (nats)"
_RELATIONS = {"within": "within language", "between": "between languages"}
_PRIMES = {"ambiguous": COLOURS[0], "unambiguous": COLOURS[1]}
_RELATION_COLOURS = {"within": COLOURS[2], "between": COLOURS[3]}


def priming_figures(result: PrimingResult) -> Iterator[Drawing]:
    means = {name: _ordered(table) for name, table in result.means.items()}
    yield _conditions(means["conditions"], means["unprimed"].iloc[0])
    yield _change(means["change"])
    yield _controls(means["controls"])
    if "rates" in means:
        yield _rates(means["rates"])
    if "cumulative" in means:
        yield _cumulative(means["cumulative"])


def _ordered(means: pd.DataFrame) -> pd.DataFrame:
    if "relation" not in means:
        return means
    return means.sort_values("relation", key=lambda relation: relation == "between", kind="stable")


def _conditions(means: pd.DataFrame, unprimed: pd.Series) -> Drawing:
    figure, axes = new_figure("", _GARDEN_PATH)
    axes.axhline(unprimed["mean"], color="#444444", linestyle="--", linewidth=1, label="unprimed")
    _cells(axes, means, means["relation"].map(_RELATIONS), "prime", _PRIMES, "{} prime")
    caption = (
        "The garden path after each kind of prime, with 95% intervals over networks and items. All four share the "
        "variation between networks and between targets, so overlap says nothing of their differences."
    )
    return Drawing("conditions", caption, figure)


def _change(means: pd.DataFrame) -> Drawing:
    figure, axes = new_figure("", "Change in surprisal from unprimed (nats)")
    _cells(axes, means, means["target"] + "\ntarget,\n" + means["relation"], "prime", _PRIMES, "{} prime")
    return Drawing("change", "What a prime does to the critical word of each kind of target.", figure)


def _controls(means: pd.DataFrame) -> Drawing:
    figure, axes = new_figure("Primes", _PRIMING)
    _cells(axes, means, means["primes"].str.replace(" shared", "\nshared"), "relation", _RELATION_COLOURS, "{}")
    caption = (
        "The priming effect: the garden path after an unambiguous prime minus that after an ambiguous one. "
        "A scrambled prime keeps its words and punctuation, and loses its structure."
    )
    return Drawing("controls", caption, figure)


def _rates(means: pd.DataFrame) -> Drawing:
    figure, axes = new_figure("Learning rate", _PRIMING)
    for (relation, loss), line in means.groupby(["relation", "loss"], sort=False):
        style = {"color": _RELATION_COLOURS[str(relation)], "linestyle": "-" if loss == "mean" else ":"}
        _intervals(axes, line["rate"].to_numpy(), line, label=f"{relation}, {loss} loss", **style)
    axes.set_xscale("log")
    axes.set_xticks(rates := means["rate"].unique(), [f"{rate:g}" for rate in rates])
    axes.set_xticks([], minor=True)
    add_legend(axes)
    return Drawing("rates", "The priming effect at other rates, with the mean and the summed loss.", figure)


def _cumulative(means: pd.DataFrame) -> Drawing:
    figure, axes = new_figure("Primes so far", _GARDEN_PATH)
    for (relation, prime), line in means.groupby(["relation", "prime"], sort=False):
        colour, style = _PRIMES[str(prime)], "-" if relation == "within" else ":"
        axes.plot(line["exposures"], line["mean"], f".{style}", color=colour, label=f"{prime} primes, {relation}")
        axes.fill_between(line["exposures"], line["low"], line["high"], color=colour, alpha=0.1, linewidth=0)
    _mark_failures(axes, means["exposures"].to_numpy(), means)
    add_legend(axes)
    return Drawing("cumulative", "Adaptation to half of the items without a reset, tested on the other half.", figure)


def _cells(
    axes: Axes, means: pd.DataFrame, places: pd.Series, series: str, colours: dict[str, str], label: str
) -> None:
    x, names = pd.factorize(places)
    for shift, (value, colour) in zip((-0.12, 0.12), colours.items(), strict=True):
        if (chosen := (means[series] == value).to_numpy()).any():
            _intervals(axes, x[chosen] + shift, means[chosen], color=colour, linestyle="", label=label.format(value))
    axes.set_xticks(range(len(names)), list(names))
    axes.set_xlim(-0.5, len(names) - 0.5)
    add_legend(axes, 3)


def _intervals(axes: Axes, x: np.ndarray, means: pd.DataFrame, **style: Any) -> None:
    axes.errorbar(x, means["mean"], means["high"] - means["mean"], marker="o", markersize=5, capsize=3, **style)
    _mark_failures(axes, x, means)


def _mark_failures(axes: Axes, x: np.ndarray, means: pd.DataFrame) -> None:
    if (failed := ~means["converged"].to_numpy(bool)).any():
        axes.plot(x[failed], means["mean"][failed], "x", color="black", markersize=10, label="did not converge")
