import pandas as pd
import pytest

from gardenpath.errors import InputError
from gardenpath.stats.surprisal import with_surprisal

SCORES = pd.DataFrame(
    {"sentence_id": [1, 1, 1, 2, 2], "word_id": [1, 2, 3, 1, 2], "word": list("abcde"), "surprisal": [1.0, 2, 3, 4, 5]}
)
READINGS = SCORES.drop(columns="surprisal")


def test_spillover_is_the_earlier_words_surprisal_and_never_crosses_sentences():
    rows = with_surprisal(READINGS.iloc[[4, 2]], SCORES, ["surp_prev"])
    assert rows[["surp", "surp_prev"]].to_numpy().tolist() == [[5, 4], [3, 2]]
    with pytest.raises(InputError, match="word 2 of sentence 2, 'e', has no surp_prev2"):
        with_surprisal(READINGS.iloc[[4, 2]], SCORES, ["surp_prev2"])


def test_a_shift_by_one_word_is_an_error():
    with pytest.raises(InputError, match="is not the word"):
        with_surprisal(READINGS.assign(word=list("bcdea")), SCORES, [])
