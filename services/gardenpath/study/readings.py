"""A measure's human data, with every column that its formula needs but surprisal."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from gardenpath.errors import InputError
from gardenpath.inputs.datasets import locate_one
from gardenpath.inputs.expressions import Name
from gardenpath.inputs.formula import Formula, is_surprisal, parse_formula
from gardenpath.inputs.table import Table
from gardenpath.inputs.table_file import read_table
from gardenpath.lm.tokens import bare, is_word, tokenize
from gardenpath.study.words import Places, Sentences, Stimuli, given_sentences, sentence_columns
from gardenpath.v1.study_pb2 import Measure

PLACE = ["sentence_id", "word_id"]
_SPILLOVER = re.compile(r"(.+)_prev([2-9])?")
_LEAST_FREQUENCY = 1e-8
"""Where wordfreq's longest lists end."""


@dataclass(frozen=True)
class Readings:
    measure: Measure
    formula: Formula
    table: Table
    sentences: Sentences
    sentence_ids: dict[str, int]
    """The study's number for each of the user's sentence ids."""
    rows: pd.DataFrame
    """The study's `sentence_id`, `word_id` and `word`, and the formula's columns."""


def load_readings(measure: Measure, folder: Path, stimuli: Stimuli) -> Readings:
    formula = parse_formula(measure.formula)
    if (Name("surp"),) not in formula.fixed:
        raise InputError("the formula needs `surp`, the word's surprisal, as a fixed effect of its own")
    names, ids = measure.columns, sentence_columns(measure.columns)
    table = read_table(locate_one(measure.file, folder), [*ids, names.position, names.word, *formula.columns])
    places = Places.of(table, names, measure.corrections)
    if measure.stimuli:
        sentences = given_sentences(read_table(locate_one(measure.stimuli, folder), [*ids, "text"]), names)
        places.check_against(sentences, measure.stimuli)
    else:
        sentences = places.sentences()

    sentence_ids = {sentence: stimuli.add(words) for sentence, words in sentences.items()}
    rows = pd.DataFrame({"sentence_id": places.rows["sentence"].map(sentence_ids), "word_id": places.rows["word_id"]})
    words = stimuli.words().set_index(PLACE)["word"]
    rows["word"] = _at(words, rows, 0)
    columns = _Columns(measure, table, rows, words)
    for name in formula.columns:
        if name not in rows and not is_surprisal(name):
            rows[name] = table.labels(name) if name in formula.labels and name in table else columns.values(name)
    return Readings(measure, formula, table, sentences, sentence_ids, rows)


def _at(by_place: pd.Series, rows: pd.DataFrame, lag: int) -> pd.Series:
    """The value for the word that is `lag` before each row's, within its sentence."""
    places = pd.MultiIndex.from_arrays([rows["sentence_id"], rows["word_id"] - lag])
    return by_place.reindex(places).set_axis(rows.index)


@dataclass(frozen=True)
class _Columns:
    """The table's own columns, or else those that can be computed."""

    measure: Measure
    table: Table
    rows: pd.DataFrame
    words: pd.Series

    def values(self, name: str) -> pd.Series:
        if name in self.table:
            return self.table.variable(name)
        spillover = _SPILLOVER.fullmatch(name)
        base, lag = (spillover[1], int(spillover[2] or 1)) if spillover else (name, 0)
        if base not in self.table and (by_word := self._word_property(base)) is not None:
            return _at(by_word, self.rows, lag)
        return self._earlier(self.table.variable(base), lag)

    def _word_property(self, name: str) -> pd.Series | None:
        match name:
            case "nr_char":
                return self.words.map(lambda word: len(bare(word)))
            case "word_pos":
                return pd.Series(self.words.index.get_level_values("word_id"), self.words.index)
            case "item":
                return pd.Series(range(1, len(self.words) + 1), self.words.index)
            case "log_freq":
                return self.words.map(self._log_frequency)
        return None

    def _log_frequency(self, word: str) -> float:
        import wordfreq  # Slow to load, and most data has frequencies of its own.

        try:
            frequency = wordfreq.word_frequency(word, self.measure.language, minimum=_LEAST_FREQUENCY)
        except (LookupError, ValueError, ImportError) as error:
            raise InputError(
                f"there are no word frequencies for the language {self.measure.language!r}; add a `log_freq` column"
            ) from error
        return math.log(frequency * 1e6) if any(map(is_word, tokenize(word))) else math.nan

    def _earlier(self, values: pd.Series, lag: int) -> pd.Series:
        """A property of words comes from any row; a response comes from the same reader's."""
        by_place = values.groupby([self.rows[name] for name in PLACE])
        if by_place.nunique().max() <= 1:
            return _at(by_place.first(), self.rows, lag)
        readers = self.table.ids(self.measure.columns.subject)
        keys = [readers, self.rows["sentence_id"], self.rows["word_id"]]
        index = pd.MultiIndex.from_arrays(keys)
        twice = pd.Series(index.duplicated(), values.index)
        self.table.refuse(twice, lambda _: f"a reader has this word twice, so the earlier {values.name} is ambiguous")
        earlier = pd.MultiIndex.from_arrays([*keys[:2], keys[2] - lag])
        return values.set_axis(index).reindex(earlier).set_axis(values.index)
