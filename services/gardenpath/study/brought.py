"""Surprisal computed elsewhere, put into the form that the scorer gives it."""

import math
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from gardenpath.errors import InputError, some
from gardenpath.inputs.datasets import locate_one
from gardenpath.inputs.table import Table
from gardenpath.inputs.table_file import read_table
from gardenpath.study.readings import PLACE, Readings
from gardenpath.study.words import Places, Stimuli, sentence_columns
from gardenpath.v1.study_pb2 import SurprisalFile


def load_surprisal(
    brought: SurprisalFile, folder: Path, measures: Sequence[Readings], stimuli: Stimuli
) -> dict[str, pd.DataFrame]:
    """A table for each model. The file may hold more sentences than the study, but not fewer."""
    names = brought.columns
    table = read_table(locate_one(brought.file, folder), [*sentence_columns(names), names.word, *brought.models])
    values = pd.DataFrame({model: table.numbers(model) for model in brought.models})
    for _, column in values.items():
        _check_values(table, column)
    parts = []
    for readings in measures:
        rows = Places.of(table, names, readings.measure.corrections).rows
        rows = rows[rows["sentence"].isin(readings.sentences)]
        if lacking := sorted(set(readings.sentences).difference(rows["sentence"])):
            raise InputError(f"{table.source} lacks these sentences of {readings.measure.name}: {some(lacking)}")
        Places(table, rows).check_against(readings.sentences, readings.table.source)
        places = rows.assign(sentence_id=rows["sentence"].map(readings.sentence_ids))[PLACE]
        parts.append(places.join(values))
    by_place = pd.concat(parts).drop_duplicates()
    table.refuse(by_place.duplicated(PLACE), lambda _: "this word has another surprisal in an earlier row")
    words = stimuli.words()
    joined = words[PLACE].merge(by_place, on=PLACE, how="left")
    nats = math.log(2) if brought.unit == SurprisalFile.BITS else 1
    return {model: words.assign(surprisal=joined[model] * nats) for model in brought.models}


def _check_values(table: Table, column: pd.Series) -> None:
    # A correction for word boundaries can take a rare value a little below zero.
    wrong = (column < -1) | (column == math.inf)
    table.refuse(wrong, lambda row: f"{column.name} is {column[row]:g}; surprisal is minus a log-probability")
