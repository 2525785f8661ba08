"""A study's tables, as CSV that both R and a spreadsheet read safely."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from gardenpath import settings
from gardenpath.errors import InputError
from gardenpath.inputs.table import Table, folded
from gardenpath.store.folder import replacing
from gardenpath.study.analysis import MeasureResult
from gardenpath.study.priming_analysis import PrimingResult
from gardenpath.study.readings import PLACE
from gardenpath.study.runner import StudyResult

_FORMULA_START = r"^([=+\-@\t\r])"


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""

    def inert(column: pd.Series) -> pd.Series:
        if isinstance(column.dtype, pd.CategoricalDtype):
            labels = inert(pd.Series(column.cat.categories.astype("str")))
            return pd.Series(labels.array.take(column.cat.codes.to_numpy(), allow_fill=True))
        is_text = pd.api.types.infer_dtype(column) == "string"
        return column.astype("str").str.replace(_FORMULA_START, r"'\1", regex=True) if is_text else column

    columns = [pa.array(inert(column)) for _, column in table.items()]
    with replacing(path) as file:
        pyarrow.csv.write_csv(pa.table(columns, names=inert(pd.Series(table.columns)).tolist()), file)


def study_tables(result: StudyResult) -> Iterator[tuple[str, pd.DataFrame]]:
    if result.measures:
        yield "surprisal", _surprisal_table(result)
        yield "fits", pd.concat(measure.fits for measure in result.measures)
        yield "held-out", pd.concat(measure.held_out for measure in result.measures)
    if result.priming:
        yield from _priming_tables(result.priming).items()
    if result.contrasts:
        effects = {
            (one.contrast.items, one.contrast.ambiguous, one.contrast.unambiguous): one.effects
            for one in result.contrasts
        }
        names = ["items", "ambiguous_condition", "unambiguous_condition"]
        yield "contrasts", pd.concat(effects, names=names).reset_index(names)


def _surprisal_table(result: StudyResult) -> pd.DataFrame:
    """A row for each model and word."""
    models = pd.DataFrame([model.columns() for model in result.models])
    models = models.astype({"network": "str", "seed": "Int64", "sentences": "Int64"})
    words = pd.concat(result.surprisal, names=["model"]).reset_index("model")
    return models.merge(words, on="model")


def joined_table(result: StudyResult, measure: MeasureResult) -> pd.DataFrame:
    """Every row of the human data, with a column of surprisal for each model."""
    rows, source = measure.readings.rows, measure.readings.table.cells.index.name
    places = pd.MultiIndex.from_frame(rows[PLACE])
    surprisal = pd.DataFrame({name: table.set_index(PLACE)["surprisal"] for name, table in result.surprisal.items()})
    described = rows.assign(included=rows.index.isin(measure.rows.index), **{f"source_{source}": rows.index})
    described = described.join(_other_columns(measure.readings.table, described))
    surprisal = surprisal.rename(columns=lambda name: f"{name}_surprisal" if name in described else name)
    return described.join(surprisal.astype("float32").reindex(places).set_axis(rows.index))


def _other_columns(table: Table, used: pd.DataFrame) -> pd.DataFrame:
    """Such as the condition. The study numbers the sentences anew, so the user's `sentence_id` is one of them."""
    taken, columns = {"", *map(folded, used.columns)} - {"sentence_id"}, {}
    for name, cells in table.cells.items():
        values = cells
        with suppress(InputError):
            # As numbers, the labels 1.1 and 1.10 would be one.
            if (read := table.variable(str(name))).nunique() == cells[read.notna()].nunique():
                values = read
        if folded(name) not in taken:
            columns[f"{name}_input" if name in used else str(name)] = values
    return pd.DataFrame(columns, used.index)


def _priming_tables(results: list[PrimingResult]) -> dict[str, pd.DataFrame]:
    fits = [
        {"family": result.family, "model": name, **settings.resolved(coefficient)}
        | {"n": fit.n, "converged": fit.optimization.converged, "singular": fit.singular, "formula": fit.formula}
        for result in results
        for name, fit in result.fits.items()
        for coefficient in fit.coefficients
    ]
    means = {(result.family, name): table for result in results for name, table in result.means.items()}
    effects = pd.concat(result.effects for result in results)
    return {
        "priming": effects.astype(dict.fromkeys(effects.select_dtypes(float), "float32")),
        "priming-fits": pd.DataFrame(fits),
        "priming-means": pd.concat(means, names=["family", "analysis"]).reset_index(["family", "analysis"]),
    }
