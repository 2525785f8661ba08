"""What a file's name says that it holds. Apart from the readers, so that asking does not load pandas."""

from pathlib import PurePath

SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_TABLES = (".csv", ".tsv", ".parquet", *SPREADSHEETS)


def is_table(path: PurePath) -> bool:
    return PurePath(path.name.lower().removesuffix(".gz").removesuffix(".xz")).suffix in _TABLES
