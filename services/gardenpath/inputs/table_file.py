"""The one reader of tables: delimited text, spreadsheets and Parquet."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import pandas as pd
import python_calamine

from gardenpath.errors import InputError
from gardenpath.inputs.file_kinds import SPREADSHEETS
from gardenpath.inputs.table import Table, folded
from gardenpath.inputs.text import opened, read_text
from gardenpath.parquet import from_parquet

_DELIMITERS = "\t;,| "
_HEADER_SEARCH_ROWS = 50
_ROWS_AT_ONCE = 20_000

type NumberedRow = tuple[int, list[str]]


def read_table(path: Path, expected: Collection[str]) -> Table:
    """The header, the delimiter and the sheet are those that show the most of the expected column names."""
    wanted = set(map(folded, expected))
    if path.suffix.lower() == ".parquet":
        with opened(path) as file:
            try:
                return Table.of(from_parquet(file.read()), str(path))
            except InputError as error:
                raise InputError(f"{path}: {error}") from error
    if path.suffix.lower() in SPREADSHEETS:
        return _table(_sheet_rows(path, wanted), wanted, str(path), "row")
    return _table(_text_rows(read_text(path), wanted, str(path)), wanted, str(path), "line")


def _likeness(cells: Sequence[str], wanted: set[str]) -> tuple[int, int]:
    """How much a row looks like the header."""
    matches = len(wanted.intersection(map(folded, cells)))
    return matches, sum(bool(re.fullmatch(r"[^\t;,]+", cell)) for cell in cells)


def _best_likeness(rows: Iterable[Sequence[str]], wanted: set[str]) -> tuple[int, int]:
    return max((_likeness(row, wanted) for row in islice(rows, _HEADER_SEARCH_ROWS)), default=(0, 0))


def _sheet_rows(path: Path, wanted: set[str]) -> Iterator[NumberedRow]:
    with opened(path) as file:
        try:
            book = python_calamine.load_workbook(file)
            cells = {
                name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(False)
                for name in book.sheet_names
            }
        except python_calamine.CalamineError as error:
            raise InputError(f"{path}: not a workbook that can be read ({error})") from error
    sheets = {name: [list(map(_cell_text, row)) for row in rows] for name, rows in cells.items()}
    matches = {name: _best_likeness(rows, wanted)[0] for name, rows in sheets.items()}
    best = [name for name in sheets if matches[name] == max(matches.values())]
    if len(best) > 1 and matches[best[0]]:
        raise InputError(f"{path}: the sheets {best[0]!r} and {best[1]!r} both have the columns; keep one")
    return enumerate(sheets[best[0]], start=1)


def _cell_text(cell: object) -> str:
    # An exponent shows that the point in a number such as 1.234 is a decimal one.
    if isinstance(cell, float) and re.fullmatch(r"-?\d+\.\d{3}", str(cell)):
        return f"{cell}e0"
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _text_rows(text: str, wanted: set[str], source: str) -> Iterator[NumberedRow]:
    top = text[:100_000].splitlines()[:_HEADER_SEARCH_ROWS]

    def evidence(delimiter: str) -> tuple[int, int]:
        matches, cells = _best_likeness((next(csv.reader([line], delimiter=delimiter)) for line in top), wanted)
        return matches, 0 if delimiter == " " else cells

    delimiter = max(_DELIMITERS, key=evidence)
    reader = csv.reader(
        io.StringIO(text, newline=""),
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if _uses_quoting(text, delimiter) else csv.QUOTE_NONE,
        skipinitialspace=True,
    )
    try:
        for cells in reader:
            yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"{source}, line {reader.line_num}: {error}") from error


def _uses_quoting(text: str, delimiter: str) -> bool:
    """False where quotation marks belong to the words, as in `"Hello` on one row and `world"` on another."""
    if '"' not in text:
        return False
    end = rf"[{re.escape(delimiter)}\r\n]"
    cells = re.findall(rf'(?:^|(?<={end})) ?("(?:[^"]|"")*+" ?(?={end}|\Z)|")', text)
    columns = max(line.count(delimiter) for line in text[:100_000].splitlines()[:_HEADER_SEARCH_ROWS])
    # A cell may hold a line break, but one that holds a row's worth of delimiters has swallowed rows.
    return not any(cell == '"' or ("\n" in cell and cell.count(delimiter) >= columns) for cell in cells)


def _table(rows: Iterator[NumberedRow], wanted: set[str], source: str, unit: str) -> Table:
    filled = ((number, cells) for number, cells in rows if "".join(cells).strip())
    top = list(islice(filled, _HEADER_SEARCH_ROWS))
    if not top:
        raise InputError(f"{source}: the table is empty")
    start = max(range(len(top)), key=lambda index: _likeness(top[index][1], wanted))
    header = [name.strip() for name in top[start][1]]
    batch = top[start + 1 :]
    if batch and all(len(cells) == len(header) + 1 for _, cells in batch) and any(c[-1] for _, c in batch):
        header.insert(0, "")  # R writes no heading above its row names.
    while not header[-1]:
        header.pop()
    parts = []
    while batch := batch or list(islice(filled, _ROWS_AT_ONCE)):
        for number, cells in batch:
            if len(cells) != len(header) and (len(cells) < len(header) or any(cells[len(header) :])):
                raise InputError(f"{source}, {unit} {number}: {len(cells)} cells, but the header has {len(header)}")
        columns = dict(zip(range(len(header)), zip(*(cells for _, cells in batch), strict=False), strict=False))
        parts.append(pd.DataFrame(columns, index=[number for number, _ in batch], dtype="str"))
        batch = []
    if not parts:
        raise InputError(f"{source}: the table has no rows below its header")
    return Table(pd.concat(parts).set_axis(header, axis="columns").rename_axis(unit), source)
