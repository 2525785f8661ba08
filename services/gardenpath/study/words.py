"""Which word each row of a user's table is, checked against the words themselves."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce

import pandas as pd

from gardenpath.errors import InputError
from gardenpath.inputs.table import Table
from gardenpath.lm.tokens import as_typed, bare
from gardenpath.v1.study_pb2 import Columns

type Sentences = dict[str, list[str]]
"""The words of each sentence, by the user's id for it."""


@dataclass(frozen=True)
class Places:
    table: Table
    rows: pd.DataFrame
    """The table's rows as `sentence`, `word_id` (from 1) and `word`."""

    @classmethod
    def of(cls, table: Table, columns: Columns, corrections: Mapping[str, str]) -> Places:
        sentence = _sentence_ids(table, columns)
        if columns.position in table or columns.HasField("position"):
            position = table.whole_numbers(columns.position)
            position += position.min() == 0
        else:
            readers = [table.ids(columns.subject)] if columns.subject in table or columns.HasField("subject") else []
            position = sentence.groupby([*readers, sentence]).cumcount() + 1
        words = table.text(columns.word).replace(dict(corrections))
        spaced = words.str.contains(r"[\s\xa0]")
        table.refuse(spaced, lambda row: f"{words[row]!r} is several words, but the table needs one word a row")
        first = words.groupby([sentence, position]).transform("first")
        table.refuse(
            differs(words, first),
            lambda row: (
                f"word {position[row]} of sentence {sentence[row]} is {words[row]!r} here, but {first[row]!r} in an "
                "earlier row. If the sentence has several conditions, add their column to `columns.sentence`. "
                "Otherwise check the numbering, or list a misspelling under `corrections`"
            ),
        )
        return cls(table, pd.DataFrame({"sentence": sentence, "word_id": position, "word": words}))

    def sentences(self) -> Sentences:
        """The sentences that the rows spell, in order of their ids."""
        distinct = self.rows.drop_duplicates(["sentence", "word_id"]).sort_values("word_id", kind="stable")
        sentences: Sentences = {}
        for row, sentence, word_id, word in distinct.itertuples():
            words = sentences.setdefault(sentence, [])
            if word_id != len(words) + 1:
                raise self.table.error(
                    row,
                    f"sentence {sentence} has a word {word_id} but no word {len(words) + 1}. Surprisal needs every "
                    "word: number them within each sentence, and give `stimuli` if the table leaves some out",
                )
            words.append(word)
        return dict(sorted(sentences.items(), key=lambda entry: (len(entry[0]), entry[0])))

    def check_against(self, sentences: Sentences, source: str) -> None:
        """Case and punctuation may differ. A shift by one word is an error here, and never a result."""
        for row, sentence, word_id, word in self.rows.drop_duplicates().itertuples():
            if sentence not in sentences:
                raise self.table.error(row, f"sentence {sentence} is not in {source}")
            words = sentences[sentence]
            expected = words[word_id - 1] if 1 <= word_id <= len(words) else ""
            if word != expected and bare(word) != bare(expected):
                raise self.table.error(
                    row,
                    f"word {word_id} of sentence {sentence} is {word!r} here, but {expected or 'missing'!r} in "
                    f"{source}. Check the numbering, or list a misspelling under `corrections`",
                )


def differs(words: pd.Series, others: pd.Series) -> pd.Series:
    """A comma or a capital counts, since two conditions may differ in nothing else."""
    unequal = words != others
    unequal[unequal] = words[unequal].map(as_typed) != others[unequal].map(as_typed)
    return unequal


def sentence_columns(columns: Columns) -> list[str]:
    return list(columns.sentence) or ["sentence_id"]


def _sentence_ids(table: Table, columns: Columns) -> pd.Series:
    ids = (table.ids(name).astype(str) for name in sentence_columns(columns))
    return reduce(lambda left, right: left + "/" + right, ids)


def given_sentences(table: Table, columns: Columns) -> Sentences:
    ids = _sentence_ids(table, columns)
    distinct = pd.DataFrame({"id": ids, "text": table.text("text")}).drop_duplicates()
    table.refuse(distinct["id"].duplicated(), lambda row: f"sentence {ids[row]} has two different texts")
    return {sentence: text.split() for sentence, text in distinct.itertuples(index=False)}


class Stimuli:
    """The distinct sentences of a study, numbered from 1 as the scorer numbers them."""

    def __init__(self) -> None:
        self._ids: dict[str, int] = {}

    def add(self, words: list[str]) -> int:
        if not words:
            raise InputError("a sentence has no words")
        return self._ids.setdefault(" ".join(words), len(self._ids) + 1)

    @property
    def sentences(self) -> list[str]:
        return list(self._ids)

    def words(self) -> pd.DataFrame:
        rows = [
            (sentence_id, word_id, word)
            for sentence, sentence_id in self._ids.items()
            for word_id, word in enumerate(sentence.split(), start=1)
        ]
        return pd.DataFrame(rows, columns=["sentence_id", "word_id", "word"])
