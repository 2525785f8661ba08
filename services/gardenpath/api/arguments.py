"""What the verbs accept where they need a file."""

import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

import pandas as pd

from gardenpath.inputs.datasets import PREFIX, locate_one
from gardenpath.inputs.table import Table
from gardenpath.inputs.table_file import is_table, read_table
from gardenpath.inputs.text import read_sentences

File = str | os.PathLike[str]
TableLike = pd.DataFrame | File
Sentences = Iterable[str] | os.PathLike[str] | pd.DataFrame


def as_table(data: TableLike, expected: Collection[str]) -> Table:
    if isinstance(data, pd.DataFrame):
        return Table.of(data)
    return read_table(locate_one(str(data), Path()) if str(data).startswith(PREFIX) else Path(data), expected)


def sentence_table(sentences: Sentences, column: str | None) -> Table | None:
    """None for plain text: a string, a list of them, or a file with one sentence a line."""
    if isinstance(sentences, pd.DataFrame):
        return Table.of(sentences)
    if isinstance(sentences, os.PathLike) and (column or is_table(Path(sentences))):
        return as_table(sentences, [column or "sentence"])
    return None


def plain_sentences(sentences: Sentences) -> Iterator[str]:
    if isinstance(sentences, os.PathLike):
        return read_sentences(Path(sentences))
    return iter([sentences]) if isinstance(sentences, str) else map(str, sentences)
