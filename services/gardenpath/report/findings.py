"""The findings in words. Every sentence follows from the numbers by a fixed rule."""

from collections.abc import Iterator

import pandas as pd

from gardenpath.study.analysis import MeasureResult
from gardenpath.study.contrasts import ContrastResult
from gardenpath.study.priming_analysis import PrimingResult
from gardenpath.study.runner import StudyResult
from gardenpath.v1.stats_pb2 import Curves

ALPHA = 0.05
_CONTROLS = {
    ("all", "within"): "within a language",
    ("all", "between"): "between languages",
    ("without shared words", "within"): "within a language, without shared content words,",
    ("scrambled", "within"): "of scrambled primes within a language",
    ("scrambled", "between"): "of scrambled primes between languages",
}


def p_text(p: float) -> str:
    return "p < .001" if p < 0.001 else f"p = {p:.3f}".replace("0.", ".")


def all_findings(study: StudyResult) -> Iterator[tuple[str, list[str]]]:
    """Under their headings."""
    yield from ((result.measure.name, list(_measure_findings(result))) for result in study.measures)
    yield from ((f"Priming: {result.family}", list(_priming_findings(result))) for result in study.priming)
    if study.contrasts:
        yield "Contrasts", [finding for result in study.contrasts for finding in _contrast_findings(result)]


def _measure_findings(result: MeasureResult) -> Iterator[str]:
    fits = result.fits
    final = fits[fits["sentences"].isna() | (fits["sentences"] == fits["sentences"].max())]
    for family, models in final.groupby(final["network"].fillna(final["model"]), sort=False):
        if models["converged"].any():
            yield _effect(str(family), result.measure.name, models[models["converged"]])
    yield from map(_difference, result.curves.differences)
    if failed := int((~fits["converged"]).sum()):
        yield f"{failed} of {len(fits)} fits did not converge. They are marked, and count in no finding or curve."


def _effect(family: str, measure: str, fits: pd.DataFrame) -> str:
    """An effect is claimed only if more than half of the seeds show it."""
    significant = fits["p"] < ALPHA
    right, wrong = (significant & (fits["fit"] > 0)).sum(), (significant & (fits["fit"] < 0)).sum()
    if right > len(fits) / 2:
        verdict = f"predicts {measure} in the expected direction"
    elif wrong > len(fits) / 2:
        verdict = f"predicts {measure}, but in the unexpected direction"
    else:
        verdict = f"shows no reliable effect on {measure}"
    middle = fits.sort_values("fit").iloc[(len(fits) - 1) // 2]
    numbers = (
        f"χ²({middle['df']}) = {middle['chi2']:.1f}, {p_text(middle['p'])}, a slope of {middle['per_nat']:.3g} "
        f"per nat (95% interval {middle['per_nat_low']:.3g} to {middle['per_nat_high']:.3g}), "
        f"at a quality of {middle['quality']:.2f}"
    )
    if len(fits) == 1:
        return f"Surprisal from {family} {verdict}: {numbers}."
    return (
        f"After training, surprisal from {family} {verdict}. Of {len(fits)} seeds, {(fits['fit'] > 0).sum()} point "
        f"the expected way, {right} of them significantly. The median seed has {numbers}."
    )


def _difference(difference: Curves.Difference) -> str:
    pair, band = f"{difference.first} and {difference.second}", difference.band
    if not band.low:
        return f"Comparing {pair} takes 5 seeds, and there are {difference.seeds}, so no difference is claimed."
    if not difference.ranges:
        return (
            f"At equal quality, {pair} do not differ reliably: from {band.x[0]:.2f} to {band.x[-1]:.2f}, "
            "the band of their difference includes zero."
        )
    spans = [f"{span.better} fits better from {span.start:.2f} to {span.end:.2f}" for span in difference.ranges]
    return f"At equal quality, {pair} differ: {'; '.join(spans)}."


def _contrast_findings(result: ContrastResult) -> Iterator[str]:
    for _, mean in result.means.drop_duplicates("family").iterrows():
        pair = f"“{result.contrast.ambiguous}” minus “{result.contrast.unambiguous}”"
        yield f"For {mean['family']}, the critical word's surprisal in {pair} {_verdict(mean)}."


def _priming_findings(result: PrimingResult) -> Iterator[str]:
    yield f"Unprimed, the garden-path effect of {result.family} {_verdict(result.means['unprimed'].iloc[0])}."
    fit = result.fits["all effects"]
    claims = {
        "ambiguity": "The garden path is {} after an unambiguous prime than after an ambiguous one",
        "ambiguity:relation": "That difference is {} between languages than within one",
    }
    for one in (one for one in fit.coefficients if one.name in claims):
        size = "not reliably larger or smaller" if one.p >= ALPHA else "larger" if one.estimate > 0 else "smaller"
        numbers = f"b = {one.estimate:.3g}, t({one.df:.1f}) = {one.z:.2f}, {p_text(one.p)}"
        if fit.optimization.converged:
            yield f"{claims[one.name].format(size)} ({numbers})."
    if not fit.optimization.converged:
        yield "The model of the priming effects did not converge, so nothing is claimed from it."
    controls = result.means["controls"].set_index(["primes", "relation"])
    for key, name in _CONTROLS.items():
        if key in controls.index:
            yield f"The priming effect {name} {_verdict(controls.loc[[key]].iloc[0])}."


def _verdict(mean: pd.Series) -> str:
    if not mean["converged"] or pd.isna(mean["p"]):
        return f"is {mean['mean']:.3g} nats, with no interval to trust"
    sign = (
        "does not differ reliably from zero"
        if mean["p"] >= ALPHA
        else "is " + ("positive" if mean["mean"] > 0 else "negative")
    )
    return f"{sign}: {mean['mean']:.3g} nats (95% interval {mean['low']:.3g} to {mean['high']:.3g})"
