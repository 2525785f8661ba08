"""Data on standard output."""

import json
import sys
from collections.abc import Iterable

import pandas as pd


def print_tsv(parts: Iterable[pd.DataFrame]) -> None:
    """Nothing is quoted, so words come out as they went in. A missing value is NA."""
    for index, part in enumerate(parts):
        rows = zip(*(_cells(column) for _, column in part.items()), strict=True)
        lines = [] if index else ["\t".join(_cells(pd.Series(part.columns)))]
        sys.stdout.buffer.write("\n".join([*lines, *map("\t".join, rows), ""]).encode())
        sys.stdout.buffer.flush()


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def _cells(column: pd.Series) -> list[str]:
    if pd.api.types.is_float_dtype(column):
        column = column.round(6)
    return column.astype("str").str.replace(r"[\t\r\n]+", " ", regex=True).fillna("NA").tolist()
