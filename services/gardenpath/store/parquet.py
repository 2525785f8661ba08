"""The form in which tables are stored and exchanged."""

from io import BytesIO

import pandas as pd
import pyarrow as pa

from gardenpath.errors import InputError


def to_parquet(table: pd.DataFrame) -> bytes:
    return table.to_parquet(compression="zstd")


def from_parquet(data: bytes, columns: tuple[str, ...] = ()) -> pd.DataFrame:
    """Reads a table that must have these columns, among others."""
    try:
        table = pd.read_parquet(BytesIO(data))
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"not a Parquet table: {error}") from error
    if missing := [name for name in columns if name not in table]:
        raise InputError(f"the table lacks the columns {', '.join(missing)}")
    return table
