"""The form in which tables are stored and exchanged."""

from io import BytesIO

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from gardenpath.errors import InputError

MAX_BYTES = 2 << 30


def to_parquet(table: pd.DataFrame) -> bytes:
    return table.to_parquet(compression="zstd")


def from_parquet(data: bytes, columns: tuple[str, ...] = ()) -> pd.DataFrame:
    """Reads a table that must have these columns, among others."""
    try:
        _check_size(parquet.read_metadata(BytesIO(data)))
        table = pd.read_parquet(BytesIO(data))
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"not a Parquet table: {error}") from error
    if missing := [name for name in columns if name not in table]:
        raise InputError(f"the table lacks the columns {', '.join(missing)}")
    return table


def _check_size(sizes: parquet.FileMetaData) -> None:
    """A file of a few megabytes can hold billions of cells."""
    encoded = sum(sizes.row_group(index).total_byte_size for index in range(sizes.num_row_groups))
    if max(encoded, 8 * sizes.num_rows * sizes.num_columns) > MAX_BYTES:
        raise InputError(f"a Parquet table may take {MAX_BYTES >> 30} GiB at the most, once uncompressed")
