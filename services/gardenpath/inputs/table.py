"""A user's table. Cells stay as they were typed until a caller says what a column must hold."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from gardenpath.errors import InputError, nearest

_MISSING = ["", "NA"]
_MISSING_NUMBER = ["", "na", "nan", "n/a", "#n/a", "#n/b", "null", "none", "."]
_LOGICAL = {"true": True, "false": False, "waar": True, "onwaar": False}
_FLAGS = _LOGICAL | {"1": True, "0": False, "yes": True, "no": False, "t": True, "f": False}
_GROUPED = r"[+-]?[1-9]\d{{0,2}}(?:[{0}]\d{{3}})+"
_NUMBER = r"[+-]?(?:(?:\d+[{0}]?\d*|[{0}]\d+)(?:e[+-]?\d+)?|inf|infinity)"
_DECORATED = r"\([\d.]+\)|[\d.]+-|[+-]?[\d.]+ ?(?:ms|%)"
_SPACE = "[ \u00a0\u202f]"
_SPACED = rf"[+-]?\d{{1,3}}(?:{_SPACE}\d{{3}})+(?:[.,]\d+)?"


def folded(name: object) -> str:
    return str(name).strip().casefold()


class Table:
    def __init__(self, cells: pd.DataFrame, source: str) -> None:
        """The index of `cells` holds each row's place, and is named `line` or `row`."""
        self.cells = cells
        self.source = source

    @classmethod
    def of(cls, frame: pd.DataFrame, source: str = "the table") -> Table:
        if any(name is not None and name not in frame for name in frame.index.names):
            frame = frame.reset_index()
        return cls(frame.set_axis(pd.RangeIndex(1, len(frame) + 1, name="row")), source)

    def __contains__(self, name: str) -> bool:
        return folded(name) in map(folded, self.cells.columns)

    def error(self, row: object, cause: str) -> InputError:
        return InputError(f"{self.source}, {self.cells.index.name} {row}: {cause}")

    def refuse(self, wrong: pd.Series, cause: Callable[[Any], str]) -> None:
        """Raises an error about the first row that is wrong. `cause` takes that row's place."""
        if wrong.any():
            raise self.error(wrong.idxmax(), cause(wrong.idxmax()))

    def column(self, name: str) -> pd.Series:
        """By its exact name, or else in any letter case."""
        columns = list(enumerate(self.cells.columns))
        exact = [index for index, column in columns if column == name]
        matches = exact or [index for index, column in columns if folded(column) == folded(name)]
        if not matches:
            choices = [str(column) for _, column in columns if column]
            raise InputError(f"{self.source}: there is no column {name!r}; {nearest(name, choices)}")
        if len(matches) > 1:
            raise InputError(f"{self.source}: more than one column is named {name!r}")
        return self.cells.iloc[:, matches[0]].rename(name)

    def text(self, name: str) -> pd.Series:
        """Text in every row. `NA` and `None` are words like any other."""
        text = _as_text(self.column(name))
        self._refuse_cell(text == "", text, lambda _: "is empty")
        return text

    def optional_text(self, name: str) -> pd.Series:
        return _as_text(self.column(name))

    def labels(self, name: str) -> pd.Series:
        """Names of subjects, items or levels. `1.10` and `1.1` differ, but `07`, `7.0` and `7` are one number."""
        column = self.column(name)
        if isinstance(column.dtype, pd.CategoricalDtype):
            return column
        text = _as_text(column)
        text = text.mask(text.isin(_MISSING))
        if text.dropna().str.fullmatch(r"-?\d{1,18}(?:\.0)?").all():
            return text.str.removesuffix(".0").astype("Int64")
        return text.str.normalize("NFC")

    def ids(self, name: str) -> pd.Series:
        """Labels in every row."""
        labels = self.labels(name)
        self._refuse_cell(labels.isna(), labels, lambda _: "is empty")
        return labels

    def numbers(self, name: str) -> pd.Series:
        column = self.column(name)
        if types.is_numeric_dtype(column):
            return column.astype(float)
        text, valid = self._number_text(column)
        self._refuse_cell(text.notna() & ~valid, column, lambda cell: f"holds {cell!r}, which is not a number")
        return text.astype("float64[pyarrow]").astype(float)

    def whole_numbers(self, name: str) -> pd.Series:
        numbers = self.numbers(name)
        self._refuse_cell(~(numbers % 1 == 0), self.column(name), lambda cell: f"needs a whole number, not {cell!r}")
        return numbers.astype(np.int64)

    def flags(self, name: str) -> pd.Series:
        text = _as_text(self.column(name)).str.lower()
        self._refuse_cell(~text.isin(_FLAGS), text, lambda cell: f"needs true or false, not {cell!r}")
        return text.map(_FLAGS).astype(bool)

    def variable(self, name: str) -> pd.Series:
        """Numbers, logical values or labels. A stray word among numbers, or `12 ms`, is an error and not a factor."""
        column = self.column(name)
        if isinstance(column.dtype, pd.CategoricalDtype) or types.is_bool_dtype(column):
            return column
        if types.is_numeric_dtype(column):
            return self.numbers(name)
        text, valid = self._number_text(column)
        if (valid | text.str.fullmatch(_DECORATED)).sum() >= text.count() / 2:
            return self.numbers(name)
        if text.dropna().isin(_LOGICAL).all():
            return text.map(_LOGICAL).astype("boolean")
        return self.labels(name)

    def _number_text(self, column: pd.Series) -> tuple[pd.Series, pd.Series]:
        """The cells with a decimal point and no grouping, and which of them are numbers."""
        text = _as_text(column).str.lower().str.replace("−", "-")
        text = text.mask(text.isin(_MISSING_NUMBER))
        if (spaced := text.str.fullmatch(_SPACED)).any():
            text = text.mask(spaced, text.str.replace(_SPACE, "", regex=True))
        decimal = self._decimal_mark(text)
        group = "," if decimal == "." else "."
        if text.str.contains(group, regex=False).any():
            grouped = text.str.fullmatch(_GROUPED.format(group) + rf"(?:[{decimal}]\d*)?")
            text = text.mask(grouped, text.str.replace(group, ""))
        return text.str.replace(",", "."), text.str.fullmatch(_NUMBER.format(decimal))

    def _decimal_mark(self, text: pd.Series) -> str:
        if mark := _proven_decimal_mark(text):
            return mark
        doubtful = text.str.fullmatch(_GROUPED.format(".,"))
        if doubtful.any() and self._table_decimal_mark:
            return self._table_decimal_mark
        self._refuse_cell(
            doubtful & text.str.contains(","),
            text,
            lambda cell: f"holds {cell!r}, whose comma could mark decimals or thousands; use a decimal point",
        )
        return "."

    @cached_property
    def _table_decimal_mark(self) -> str | None:
        marks = {_proven_decimal_mark(_as_text(column)) for _, column in self.cells.items()} - {None}
        return marks.pop() if len(marks) == 1 else None

    def _refuse_cell(self, wrong: pd.Series, column: pd.Series, cause: Callable[[object], str]) -> None:
        self.refuse(wrong, lambda row: f"the column {column.name!r} {cause(str(column[row])[:80])}")


def _as_text(column: pd.Series) -> pd.Series:
    text = column.astype("str").fillna("").str.strip()
    return text.str.removesuffix(".0") if types.is_float_dtype(column) else text


def _proven_decimal_mark(text: pd.Series) -> str | None:
    """The mark that most cells use in a way that cannot be a grouping of thousands."""
    counts = {}
    for mark, group in (".,", ",."):
        marked = text[text.str.contains(mark, regex=False)]
        decimal = marked.str.fullmatch(rf"[+-]?[\d{group}]*[{mark}]\d+(?:e[+-]?\d+)?")
        counts[mark] = int((decimal & ~marked.str.fullmatch(_GROUPED.format(mark))).sum())
    return max(counts, key=counts.__getitem__) if any(counts.values()) else None
