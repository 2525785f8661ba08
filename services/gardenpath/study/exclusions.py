"""Which rows enter the regression. All models of a measure get the same ones."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np
import pandas as pd

from gardenpath.errors import InputError, nearest
from gardenpath.inputs.formula import surprisal_lag
from gardenpath.lm.tokens import has_clitic, is_word, tokenize
from gardenpath.study.readings import PLACE, Readings
from gardenpath.v1.study_pb2 import Exclusion

_WORD_RULES: dict[int, tuple[str, Callable[[str], bool]]] = {
    Exclusion.COMMA: ("words with a comma", lambda word: "," in tokenize(word)),
    Exclusion.CLITIC: ("words with a clitic", has_clitic),
    Exclusion.PUNCTUATION: ("words with punctuation", lambda word: not all(map(is_word, tokenize(word)))),
}


def exclude(readings: Readings, surprisal: Mapping[str, pd.DataFrame]) -> tuple[pd.DataFrame, list[tuple[str, int]]]:
    """The rows that remain, and how many each rule removed of those that earlier rules had left."""
    kept, counts = np.ones(len(readings.rows), bool), []
    rules = [_rule(readings, exclusion) for exclusion in readings.measure.exclude]
    for index, (name, unwanted) in enumerate([*rules, *_incomplete(readings, surprisal)]):
        removed = kept & unwanted.to_numpy(bool)
        if removed.any() or index < len(rules):
            counts.append((name, int(removed.sum())))
        kept &= ~removed
    if not kept.any():
        raise InputError(f"no row is left: {'; '.join(f'{name}: {rows:,}' for name, rows in counts)}")
    return readings.rows[kept], counts


def _rule(readings: Readings, rule: Exclusion) -> tuple[str, pd.Series]:
    tests = rule.values or rule.HasField("below") or rule.HasField("above")
    if bool(rule.words) == bool(rule.column) or (rule.words and tests):
        raise InputError("an exclusion needs either `words`, or a `column` with what to exclude in it")
    name, unwanted = _by_word(readings, rule) if rule.words else _by_column(readings, rule)
    return rule.name or name, unwanted


def _by_word(readings: Readings, rule: Exclusion) -> tuple[str, pd.Series]:
    rows = readings.rows
    if rule.words == Exclusion.FIRST:
        return "first words", rows["word_id"] == 1
    if rule.words == Exclusion.LAST:
        lengths = {readings.sentence_ids[sentence]: len(words) for sentence, words in readings.sentences.items()}
        return "last words", rows["word_id"] == rows["sentence_id"].map(lengths)
    name, test = _WORD_RULES[rule.words]
    return name, rows["word"].isin(list(filter(test, rows["word"].unique())))


def _by_column(readings: Readings, rule: Exclusion) -> tuple[str, pd.Series]:
    table, tests = readings.table, {}
    if rule.HasField("below"):
        tests[f"below {rule.below:g}"] = table.numbers(rule.column) < rule.below
    if rule.HasField("above"):
        tests[f"above {rule.above:g}"] = table.numbers(rule.column) > rule.above
    if rule.values:
        labels = table.labels(rule.column)
        numbered = pd.api.types.is_integer_dtype(labels)
        values = [str(int(value)) if numbered and value.isdecimal() else value for value in rule.values]
        present = set(labels.dropna().astype(str))
        for value in values:
            if value not in present:
                raise InputError(f"{rule.column} is never {value!r}; {nearest(value, sorted(present))}")
        tests[f"is {', '.join(values)}"] = labels.astype(str).isin(values)
    if not tests:
        return rule.column, table.flags(rule.column)
    return f"{rule.column} {' or '.join(tests)}", pd.concat(tests.values(), axis="columns").any(axis="columns")


def _incomplete(readings: Readings, surprisal: Mapping[str, pd.DataFrame]) -> Iterator[tuple[str, pd.Series]]:
    rows = readings.rows
    lags = {lag for column in readings.formula.columns if (lag := surprisal_lag(column)) is not None}
    yield "no earlier word in the sentence", rows["word_id"] <= max(lags)
    for name, column in rows.items():
        yield f"no {name}", column.isna()
    for model, table in surprisal.items():
        scored = pd.MultiIndex.from_frame(table.loc[table["surprisal"].notna(), PLACE])
        needed = [pd.MultiIndex.from_arrays([rows["sentence_id"], rows["word_id"] - lag]) for lag in lags]
        yield (
            f"no surprisal from {model}",
            pd.Series(~np.all([places.isin(scored) for places in needed], axis=0)),
        )
