import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gardenpath.errors import InputError
from gardenpath.study.brought import load_surprisal
from gardenpath.study.exclusions import exclude
from gardenpath.study.file import StudyFile
from gardenpath.study.readings import load_readings
from gardenpath.study.words import Stimuli
from gardenpath.v1.study_pb2 import Columns, Exclusion, Measure, SurprisalFile

SENTENCES = {"a": "The old man's boat, sank.", "b": "None came."}
ROWS = pd.DataFrame(
    [
        (subject, sentence, position, word, 100 * subject + position)
        for subject in (1, 2)
        for sentence, text in SENTENCES.items()
        for position, word in enumerate(text.split(), start=1)
    ],
    columns=["subject", "sentence_id", "word_id", "word", "rt"],
)


def load(tmp_path, rows=ROWS, terms="surp", stimuli=None, **measure):
    rows.to_csv(tmp_path / "rows.csv", index=False)
    measure = Measure(name="RT", file="rows.csv", formula=f"rt ~ {terms} + (1 | subject)", **measure)
    return load_readings(measure, tmp_path, stimuli or Stimuli())


def test_missing_properties_of_words_are_computed_and_never_cross_sentences(tmp_path):
    rows = load(tmp_path, terms="surp + nr_char + word_pos + log_freq + nr_char_prev2 + rt_prev").rows
    assert rows["nr_char"].tolist()[:7] == [3, 3, 5, 4, 4, 4, 4]
    assert rows["word_pos"].tolist()[:7] == [1, 2, 3, 4, 5, 1, 2]
    assert rows["log_freq"].iloc[0] == pytest.approx(math.log(54_000), abs=0.2)
    np.testing.assert_array_equal(rows["nr_char_prev2"][:7], [np.nan, np.nan, 3, 3, 5, np.nan, np.nan])
    np.testing.assert_array_equal(rows["rt_prev"][7:], [np.nan, 201, 202, 203, 204, np.nan, 201])


@pytest.mark.parametrize("rows", [ROWS.drop(columns="word_id"), ROWS.assign(word_id=ROWS["word_id"] - 1)])
def test_positions_may_be_absent_or_start_at_zero(tmp_path, rows):
    pd.testing.assert_frame_equal(load(tmp_path, rows).rows, load(tmp_path).rows)


def test_one_readers_shift_by_a_word_is_an_error(tmp_path):
    shifted = ROWS.drop(index=8).drop(columns="word_id")
    with pytest.raises(InputError, match="line 10: word 2 of sentence a is \"man's\" here, but 'old'"):
        load(tmp_path, shifted)


def test_conditions_that_differ_only_by_a_comma_are_kept_apart(tmp_path):
    rows = ROWS.assign(condition=ROWS["subject"], word=ROWS["word"].mask(ROWS.index == 10, "boat"))
    with pytest.raises(InputError, match=r"line 12: .* 'boat' here, but 'boat,' .* several conditions"):
        load(tmp_path, rows)
    stimuli = Stimuli()
    readings = load(tmp_path, rows, stimuli=stimuli, columns=Columns(sentence=["sentence_id", "condition"]))
    assert readings.rows["word"].tolist() == rows["word"].tolist()
    assert stimuli.sentences == ["The old man's boat, sank.", "The old man's boat sank.", "None came."]


def test_data_that_leaves_words_out_needs_the_stimuli(tmp_path):
    regions = ROWS[ROWS["word_id"] >= 2]
    with pytest.raises(InputError, match="no word 1"):
        load(tmp_path, regions)
    pd.DataFrame(SENTENCES.items(), columns=["sentence_id", "text"]).to_csv(tmp_path / "stimuli.csv", index=False)
    measure, stimuli = Measure(file="rows.csv", formula="rt ~ surp + (1 | subject)", stimuli="stimuli.csv"), Stimuli()
    assert load_readings(measure, tmp_path, stimuli).rows["word"].tolist() == regions["word"].tolist()
    assert stimuli.sentences == list(SENTENCES.values())


def test_each_rule_counts_only_what_earlier_ones_left(tmp_path):
    rules = [Exclusion(words="LAST"), Exclusion(words="PUNCTUATION"), Exclusion(column="rt", above=202)]
    readings = load(tmp_path, terms="surp + surp_prev", exclude=rules)
    lacking = pd.DataFrame({"sentence_id": 1, "word_id": [1, 2, 3], "surprisal": [1, 1, np.nan]})
    rows, counts = exclude(readings, {"old": lacking})
    assert counts == [
        *(("last words", 4), ("words with punctuation", 2), ("rt above 202", 1)),
        *(("no earlier word in the sentence", 4), ("no surprisal from old", 1)),
    ]
    assert rows["word"].tolist() == ["old", "old"]


def test_a_value_to_exclude_that_never_occurs_is_a_slip(tmp_path):
    with pytest.raises(InputError, match="subject is never '3'"):
        exclude(load(tmp_path, exclude=[Exclusion(column="subject", values=["02", "3"])]), {})


def test_brought_surprisal_is_checked_against_the_words(tmp_path):
    stimuli = Stimuli()
    readings = load(tmp_path, stimuli=stimuli)
    brought = SurprisalFile(file="own.csv", models=["lm"], unit="BITS", columns=Columns(word="token"))
    own = ROWS[:7].assign(token=ROWS["word"].str.lower().str.strip(",."), lm=np.arange(7.0))

    def read(table):
        table.to_csv(tmp_path / "own.csv")
        return load_surprisal(brought, tmp_path, [readings], stimuli)["lm"]

    np.testing.assert_allclose(read(own[::-1])["surprisal"], np.arange(7) * math.log(2))
    with pytest.raises(InputError, match="word 1 of sentence a is 'old' here, but 'The'"):
        read(own.assign(token=np.roll(own["token"], -1)))
    with pytest.raises(InputError, match="minus a log-probability"):
        read(own.assign(lm=-own["lm"]))


def test_the_papers_exclusions_leave_the_published_rows(data):
    file = StudyFile(Path(__file__).parents[2] / "studies/n400-paper.yaml")
    eeg, eye_tracking = (load_readings(measure, file.folder, Stimuli()) for measure in file.study.measures)
    rows, _ = exclude(eeg, {})
    published = ~eeg.table.flags("reject_word") & ~eeg.table.flags("reject_data")
    assert rows.index.tolist() == published.index[published].tolist()
    assert (len(eeg.rows), len(rows), len(exclude(eye_tracking, {})[0])) == (46_344, 32_033, 31_753)
