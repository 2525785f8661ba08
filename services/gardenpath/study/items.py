"""Items in conditions, each with a critical word."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise, product

import numpy as np
import pandas as pd

from gardenpath.errors import InputError, nearest, some
from gardenpath.inputs.table import Table
from gardenpath.lm.tokens import bare
from gardenpath.v1.priming_pb2 import Fragment

COLUMNS = ["item", "condition", "sentence", "critical"]
KEYS = ["item", "condition", "language"]
MAX_SENTENCES = 5000


@dataclass(frozen=True)
class Items:
    source: str
    rows: pd.DataFrame
    """`KEYS`, `sentence`, and `words`: those up to and including the critical one."""

    @classmethod
    def of(cls, table: Table, conditions: Sequence[str] = ()) -> Items:
        """Keeps only the conditions, if any are given, and refuses a design that is not balanced."""
        if len(table.cells) > MAX_SENTENCES:
            raise InputError(f"{table.source}: a table of items may have {MAX_SENTENCES:,} sentences at the most")
        rows = pd.DataFrame({name: table.text(name).str.normalize("NFC") for name in ("item", "condition", "sentence")})
        rows["language"] = table.text("language").str.normalize("NFC") if "language" in table else ""
        words, critical = rows["sentence"].str.split(), table.whole_numbers("critical")
        table.refuse(
            ~critical.between(1, words.map(len)),
            lambda row: f"item {rows['item'][row]} has {len(words[row])} words, and no word number {critical[row]}",
        )
        rows["words"] = [sentence[:number] for sentence, number in zip(words, critical, strict=True)]
        table.refuse(rows.duplicated(KEYS), lambda row: f"{_label(*rows.loc[row, KEYS])} is there twice")
        for condition in conditions:
            if condition not in set(rows["condition"]):
                raise InputError(
                    f"{table.source} has no condition {condition!r}; {nearest(condition, rows['condition'])}"
                )
        if len(set(conditions)) < len(conditions):
            raise InputError(f"the condition {conditions[0]!r} cannot be contrasted with itself")
        items = cls(
            table.source, (rows[rows["condition"].isin(conditions)] if conditions else rows).reset_index(drop=True)
        )
        items._check_design()
        return items

    def _check_design(self) -> None:
        rows = self.rows
        if rows["item"].nunique() < 2:
            raise InputError(f"{self.source}: a design needs 2 items or more")
        cells = list(product(rows["condition"].unique(), rows["language"].unique()))
        present = set(rows[KEYS].itertuples(index=False, name=None))
        lacking = (
            _label(item, *cell) for item in rows["item"].unique() for cell in cells if (item, *cell) not in present
        )
        if named := list(islice(lacking, 1000)):
            raise InputError(f"{self.source}: the design is not balanced; it lacks {some(named)}")
        spellings: dict[tuple[str, str], set[str]] = {}
        for item, language, words in rows[["item", "language", "words"]].to_numpy():
            spellings.setdefault((item, language), set()).add(bare(words[-1]))
        mixed = [(item, " and ".join(sorted(own))) for (item, _), own in spellings.items() if len(own) > 1]
        if differing := [f"item {item} ({words})" for item, words in mixed]:
            raise InputError(f"{self.source}: the critical word differs between conditions in {some(differing)}")

    def fragments(self) -> list[Fragment]:
        pairs = zip(self.rows["words"], self.rows["item"], strict=True)
        return [Fragment(text=" ".join(words), label=f"item {item}") for words, item in pairs]

    def scrambled(self) -> Items:
        """Punctuation stays with its word. An item's conditions get one order, if they are equally long."""
        orders = (
            _scramble(len(words), f"{item} {language}")
            for words, item, language in self.rows[["words", "item", "language"]].to_numpy()
        )
        words = [[own[index] for index in order] for own, order in zip(self.rows["words"], orders, strict=True)]
        return replace(self, rows=self.rows.assign(words=pd.Series(words, self.rows.index)))

    def overlap(self, function_words: Sequence[str]) -> np.ndarray:
        """Entry [i, j] is whether rows i and j share a content word."""
        spelled = [set(map(bare, words)) for words in self.rows["words"]]
        ignored = set(map(bare, function_words))
        if not ignored:
            places = zip(spelled, self.rows["item"], self.rows["language"], strict=True)
            uses = {(word, language, item) for words, item, language in places for word in words}
            counts, items = Counter(use[:2] for use in uses), self.rows["item"].nunique()
            ignored = {word for (word, _), count in counts.items() if count > items / 4}
        content = [words - ignored for words in spelled]
        return np.array([[not first.isdisjoint(second) for second in content] for first in content])


def _label(item: str, condition: str, language: str) -> str:
    return f"item {item} ({', '.join(filter(None, (condition, language)))})"


def _scramble(length: int, seed: str) -> list[int]:
    """An order in which no word follows the word that it followed."""
    chance = random.Random(seed)
    while True:
        order = chance.sample(range(length), length)
        if all(second != first + 1 for first, second in pairwise(order)):
            return order
