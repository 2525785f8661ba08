"""Stores that earlier releases wrote. Never write these files anew: add one for each new format."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd

import gardenpath
from gardenpath.trainer.corpus import EncodedCorpus


def test_a_store_in_format_1_opens_whole(store, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), store.objects.url)
    names = gardenpath.ls()["name"].tolist()
    assert len(names) == 4
    for network in ("gru", "transformer"):
        then = pd.read_parquet(gardenpath.get(f"old/surprisal/{network}/seed-1/50", tmp_path))
        sentences = then.groupby("sentence_id")["word"].agg(" ".join).tolist()
        now = gardenpath.score(sentences, f"old/{network}/seed-1/50")
        np.testing.assert_allclose(now["surprisal"], then["surprisal"], atol=1e-4)
    assert gardenpath.status()[["name", "state"]].to_numpy().tolist() == [["old", "done"]]

    results = [store.results.get(Path(key).stem) for key in store.objects.keys("results/")]
    (corpus,) = (result.blobs["corpus"] for result in results if "corpus" in result.blobs)
    with store.blobs.as_file(corpus) as path:
        assert len(EncodedCorpus.load(path).training) >= 50
