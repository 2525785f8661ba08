"""Data on standard output."""

import json
import sys
from collections.abc import Iterable

import pandas as pd

_ROWS_AT_ONCE = 100_000


def print_tsv(parts: Iterable[pd.DataFrame]) -> None:
    """Nothing is quoted, so words come out as they went in. A missing value is NA."""
    for index, whole in enumerate(parts):
        if not index:
            _write(["\t".join(_cells(pd.Series(whole.columns)))])
            if "@" in (model := whole.attrs.get("model", "")):
                print(f"The model is {model}.", file=sys.stderr)
        for start in range(0, len(whole), _ROWS_AT_ONCE):
            columns = (_cells(column) for _, column in whole.iloc[start : start + _ROWS_AT_ONCE].items())
            _write(map("\t".join, zip(*columns, strict=True)))


def _write(lines: Iterable[str]) -> None:
    sys.stdout.buffer.write("\n".join([*lines, ""]).encode())
    sys.stdout.buffer.flush()


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def _cells(column: pd.Series) -> list[str]:
    if column.dtype == object:
        column = column.map(lambda cell: json.dumps(cell, ensure_ascii=False) if isinstance(cell, list) else cell)
    if pd.api.types.is_float_dtype(column):
        column = column.round(6)
    return column.astype("str").str.replace(r"[\t\r\n]+", " ", regex=True).fillna("NA").tolist()
