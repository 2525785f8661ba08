"""`score`."""

from collections.abc import Iterator, Sequence
from itertools import chain, repeat
from typing import Any

import numpy as np
import pandas as pd

from gardenpath.api.arguments import Sentences, plain_sentences, sentence_table
from gardenpath.api.texts import Grouped
from gardenpath.api.words import by_region, word_tables
from gardenpath.errors import InputError
from gardenpath.inputs.table import Table
from gardenpath.lm.sentences import ranges
from gardenpath.v1.scorer_pb2 import Scoring


def score(sentences: Sentences, model: str, **options: Any) -> pd.DataFrame:
    """Each word's surprisal: a row for each word, with `sentence_id`, `word_id`, `word` and `surprisal`.

    `sentences` is a string, a list of strings, a DataFrame or a Path. A table's own columns come back too.
    The options are those of `score_in_parts`. `attrs["model"]` holds the model, pinned to its revision.
    """
    parts = list(score_in_parts(sentences, model, **options))
    return parts[0] if len(parts) == 1 else pd.concat(parts, ignore_index=True)


def score_in_parts(
    sentences: Sentences,
    model: str,
    *,
    column: str | None = None,
    group: str | Sequence[str] = (),
    position: str | None = None,
    regions: str | None = None,
    context: str = "",
    context_column: str | None = None,
    unit: str = "nats",
    space_correction: bool = True,
    leading_space: bool = False,
    punctuation: bool = True,
    least_context: int | None = None,
    entropy: bool = False,
    top: int = 0,
) -> Iterator[pd.DataFrame]:
    """The rows of `score` as they come, for text too long to hold. The options are the command's."""
    if min(top, least_context or 0) < 0:
        raise InputError("`top` and `least_context` cannot be negative")
    scoring = Scoring(
        space_correction=space_correction,
        leading_space=leading_space,
        punctuation=punctuation,
        least_context=least_context,
        entropy=entropy,
        top=top,
    )
    groups = [group] if isinstance(group, str) else list(group)
    column = column or ("word" if groups else None)
    table = sentence_table(sentences, column)
    if (not table and (groups or context_column)) or (position and not groups) or (regions and groups):
        raise InputError("`group` and `context_column` need a table; `position` needs `group`; `regions` excludes it")
    contexts = table.optional_text(context_column).to_numpy() if table and context_column else None

    def scored(texts: Iterator[str], rows: Any = slice(None)) -> Iterator[pd.DataFrame]:
        before = repeat(context) if contexts is None else (f"{context} {own}" for own in contexts[rows])
        return word_tables(zip(before, texts, strict=False), model, scoring, unit)

    if table and column and groups:
        grouped = Grouped.of(table, column, groups, position)
        cells = _whole(scored(map(" ".join, grouped.texts), grouped.first_rows), grouped.texts)
        own = sentences if isinstance(sentences, pd.DataFrame) else table.cells.reset_index(drop=True)
        yield _beside(own, cells.iloc[grouped.cells].set_axis(own.index), ours_first=False)
        return
    texts = _sentences(table, column or "sentence") if table else plain_sentences(sentences)
    if regions:
        marked = [text.split(regions) for text in texts]
        parts: Iterator[pd.DataFrame] = iter([_regions(_whole(scored(map(" ".join, marked)), marked), marked)])
    else:
        parts = scored(texts)
    for part in parts:
        yield _beside(table.cells.iloc[part["sentence_id"] - 1].set_axis(part.index), part) if table else part


def _sentences(table: Table, column: str) -> Iterator[str]:
    if len(table.cells) > 2 and column in table and not table.text(column).str.contains(r"\s").any():
        raise InputError(
            f"{table.source}: the column {column!r} has one word a row. "
            "Give the column of words, and `group` them by the column that says which sentence each belongs to"
        )
    return iter(table.text(column))


def _whole(parts: Iterator[pd.DataFrame], texts: list[list[str]]) -> pd.DataFrame:
    return by_region(pd.concat(parts, ignore_index=True), list(chain.from_iterable(texts)))


def _regions(values: pd.DataFrame, texts: list[list[str]]) -> pd.DataFrame:
    sizes = np.array(list(map(len, texts)), int)
    table = values.copy()
    table.insert(0, "sentence_id", np.repeat(np.arange(len(texts)) + 1, sizes))
    table.insert(1, "region_id", ranges(np.ones_like(sizes), sizes))
    table.insert(2, "region", [region.strip() for region in chain.from_iterable(texts)])
    return table


def _beside(own: pd.DataFrame, ours: pd.DataFrame, *, ours_first: bool = True) -> pd.DataFrame:
    """A column of the user's that has the name of one of ours gets `_input` after it."""
    renamed = own.rename(columns=lambda name: f"{name}_input" if name in ours else name)
    joined = pd.concat([ours, renamed] if ours_first else [renamed, ours], axis="columns")
    joined.attrs = ours.attrs
    return joined
