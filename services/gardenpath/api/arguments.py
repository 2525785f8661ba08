"""What the verbs accept where they need a file or a setting."""

import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from gardenpath import settings
from gardenpath.errors import InputError, nearest
from gardenpath.inputs.datasets import PREFIX, locate_one
from gardenpath.inputs.file_kinds import is_table
from gardenpath.inputs.table import Table
from gardenpath.inputs.table_file import read_table
from gardenpath.inputs.text import read_sentences

type File = str | os.PathLike[str]
type TableLike = pd.DataFrame | File
type Sentences = Iterable[str] | os.PathLike[str] | pd.DataFrame


def as_table(data: TableLike, expected: Collection[str]) -> Table:
    if isinstance(data, pd.DataFrame):
        return Table.of(data)
    return read_table(_path(data), expected)


def sentence_table(sentences: Sentences, column: str | None) -> Table | None:
    """None for plain text: a string, a list of them, or a file with one sentence a line."""
    if isinstance(sentences, pd.DataFrame):
        return Table.of(sentences)
    if isinstance(sentences, os.PathLike) and (column or is_table(_path(sentences))):
        return as_table(sentences, [column or "sentence"])
    return None


def plain_sentences(sentences: Sentences) -> Iterator[str]:
    if isinstance(sentences, os.PathLike):
        return read_sentences(_path(sentences))
    return iter([sentences]) if isinstance(sentences, str) else map(str, sentences)


def set_fields(chosen: dict[str, Any], messages: list[Any]) -> None:
    """Gives each setting to the first message that has it."""
    owners = {field.name: message for message in reversed(messages) for field in message.DESCRIPTOR.fields}
    for key, value in chosen.items():
        if key not in owners:
            raise InputError(f"there is no setting {key!r}; {nearest(key, owners)}")
        field = owners[key].DESCRIPTOR.fields_by_name[key]
        if value is not None:
            values = value if field.is_repeated else [value]
            parsed = [settings.from_text(field, str(one), key) for one in values]
            owners[key].MergeFrom(type(owners[key])(**{key: parsed if field.is_repeated else parsed[0]}))
    for message in messages:
        settings.check(message)


def _path(file: File) -> Path:
    return locate_one(str(file), Path()) if str(file).startswith(PREFIX) else Path(file)
