"""A study's tables, as CSV that both R and a spreadsheet read safely."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from gardenpath.store.folder import replacing
from gardenpath.study.analysis import MeasureResult
from gardenpath.study.readings import PLACE
from gardenpath.study.runner import StudyResult

_FORMULA_START = r"^([=+\-@\t\r])"


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""

    def inert(column: pd.Series) -> pd.Series:
        is_text = pd.api.types.is_string_dtype(column) or isinstance(column.dtype, pd.CategoricalDtype)
        return column.astype("str").str.replace(_FORMULA_START, r"'\1", regex=True) if is_text else column

    columns = [pa.array(inert(column)) for _, column in table.items()]
    with replacing(path) as file:
        pyarrow.csv.write_csv(pa.table(columns, names=inert(pd.Series(table.columns)).tolist()), file)


def surprisal_table(result: StudyResult) -> pd.DataFrame:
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
    surprisal = surprisal.rename(columns=lambda name: f"{name}_surprisal" if name in described else name)
    return described.join(surprisal.astype("float32").reindex(places).set_axis(rows.index))
