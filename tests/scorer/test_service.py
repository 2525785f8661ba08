from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gardenpath
from gardenpath.errors import InputError
from gardenpath.parquet import from_parquet, to_parquet
from gardenpath.rpc.client import connect
from gardenpath.v1.scorer_pb2 import ScoreTableRequest

SENTENCES = ["The king sees", "", "the queen, helps."]


def score_table(model, table):
    with connect() as services:
        request = ScoreTableRequest(model=f"sha256:{services.upload(model)}", sentences=services.upload(table))
        return from_parquet(services.download(services.scorer.ScoreTable(request).digest))


def test_a_stored_table_has_what_scoring_its_sentences_gives(store, checkpoint_file):
    table = score_table(Path(checkpoint_file), to_parquet(pd.DataFrame({"sentence": SENTENCES})))
    assert table["sentence_id"].tolist() == [1, 1, 1, 3, 3, 3]
    assert table["word_id"].tolist() == [1, 2, 3, 1, 2, 3]
    assert table["word"].tolist() == " ".join(SENTENCES).split()
    np.testing.assert_allclose(table["surprisal"], gardenpath.score(SENTENCES, checkpoint_file)["surprisal"], atol=1e-5)


def test_a_table_without_sentences_is_refused_before_the_model_is_loaded(store):
    with pytest.raises(InputError, match="lacks the columns sentence"):
        score_table(b"not a model", to_parquet(pd.DataFrame({"text": SENTENCES})))
