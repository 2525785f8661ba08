"""Tables with one word a row, as eye-tracking data comes, put together into texts."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from gardenpath.errors import InputError
from gardenpath.inputs.table import Table
from gardenpath.study.words import differs


@dataclass(frozen=True)
class Grouped:
    """A table with a word, or a region of several, in each row."""

    texts: list[list[str]]
    """The cells of each group, in order."""
    first_rows: np.ndarray
    cells: np.ndarray
    """For each row of the table, the number of its cell among those of all texts."""

    @classmethod
    def of(cls, table: Table, column: str, groups: Sequence[str], position: str | None) -> Grouped:
        words = table.text(column)
        group = words.groupby([table.ids(name) for name in groups], sort=False, observed=True).ngroup()
        place = table.whole_numbers(position) if position else group.groupby(group).cumcount()
        by_cell = words.groupby([group, place])
        cells = by_cell.first()
        if position:
            _check_positions(table, words, by_cell.transform("first"), group, place)
        texts = cells.groupby(level=0).agg(list).tolist()
        if not position:
            _check_read_once(table, group, texts)
        return cls(texts, np.unique(group, return_index=True)[1], by_cell.ngroup().to_numpy())


def _check_positions(table: Table, words: pd.Series, first: pd.Series, group: pd.Series, place: pd.Series) -> None:
    table.refuse(
        differs(words, first),
        lambda row: (
            f"word {place[row]} is {words[row]!r} here, but {first[row]!r} in an earlier row. "
            "If the text has several conditions, group by their column too"
        ),
    )
    # Numbers start from 0 or 1 in each text, or else run on through all of them.
    runs_on = not pd.concat([group, place], axis="columns").drop_duplicates()[place.name].duplicated().any()
    start = place.groupby(group).transform("min") if runs_on and group.max() else min(place.min(), 1)
    expected = start + place.groupby(group).rank("dense").astype(int) - 1
    table.refuse(
        (place != expected).loc[place.sort_values(kind="stable").index],
        lambda row: f"this is word {place[row]}, but its text has no word {expected[row]}; surprisal needs every word",
    )


def _check_read_once(table: Table, group: pd.Series, texts: list[list[str]]) -> None:
    """Several readers' rows must not be taken for one long text."""
    advice = "If the table has several readers, name the column that numbers the words, or group by reader too"
    resumes = (group != group.shift()) & group.duplicated()
    table.refuse(resumes, lambda _: f"this row's group has had rows before, with others between. {advice}")
    for text in texts:
        twice = sum(first == second for first, second in pairwise(text))
        if len(text) >= 4 and (2 * twice >= len(text) or _repeats_its_start(text)):
            raise InputError(f"{table.source}: the text {' '.join(text[:8])!r}… repeats itself. {advice}")


def _repeats_its_start(text: list[str]) -> bool:
    joined = " ".join(text) + " "
    return (joined + joined).find(joined, 1) < len(joined)
