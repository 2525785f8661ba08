"""The Scorer API."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import chain

import grpc
import numpy as np
import pandas as pd

from gardenpath.lm.checkpoint import Checkpoint
from gardenpath.lm.networks import best_device
from gardenpath.rpc.guard import caller
from gardenpath.scorer.words import score_words
from gardenpath.store.names import check_name
from gardenpath.store.parquet import from_parquet, to_parquet
from gardenpath.store.results import Recipe
from gardenpath.store.store import Store
from gardenpath.v1 import scorer_pb2_grpc
from gardenpath.v1.scorer_pb2 import (
    ScoredSentence,
    ScoreRequest,
    ScoreResponse,
    ScoreTableRequest,
    SurprisalTable,
)

METHOD = 1
LOADED_MODELS = 4


class ScorerService(scorer_pb2_grpc.ScorerServicer):
    def __init__(self, store: Store) -> None:
        self._store = store
        self._checkpoint = lru_cache(LOADED_MODELS)(self._load)

    def Score(self, request: ScoreRequest, context: grpc.ServicerContext) -> ScoreResponse:
        scores = score_words(self._checkpoint(self._digest(request.model)), request.sentences)
        sentences = [
            ScoredSentence(words=words, surprisal=values.tolist())
            for words, values in zip(scores.words, scores.surprisal, strict=True)
        ]
        return ScoreResponse(sentences=sentences, unknown_words=scores.unknown_words)

    def ScoreTable(self, request: ScoreTableRequest, context: grpc.ServicerContext) -> SurprisalTable:
        model = self._digest(request.model)
        if request.name:
            check_name(request.name)

        def compute() -> tuple[SurprisalTable, dict[str, str]]:
            sentences = from_parquet(self._store.blobs.read(request.sentences), ("sentence",))["sentence"]
            scores = score_words(self._checkpoint(model), sentences.astype(str).fillna("").tolist())
            sentence_ids = pd.Series(np.repeat(np.arange(len(sentences)) + 1, list(map(len, scores.words))))
            table = {
                "sentence_id": sentence_ids,
                "word_id": sentence_ids.groupby(sentence_ids).cumcount() + 1,
                "word": list(chain.from_iterable(scores.words)),
                "surprisal": np.concatenate([[], *scores.surprisal]),
            }
            digest = self._store.blobs.add(to_parquet(pd.DataFrame(table)))
            return SurprisalTable(digest=digest, unknown_words=scores.unknown_words), {"table": digest}

        recipe = Recipe("surprisal", METHOD, {}, {"model": model, "sentences": request.sentences})
        table = self._store.results.once(recipe, SurprisalTable, compute, stored_only=request.stored_only)
        if request.name:
            self._store.names(caller.get()).point(request.name, "table", recipe.key)
        return table

    def _digest(self, model: str) -> str:
        if model.startswith("sha256:"):
            return model.removeprefix("sha256:")
        return self._store.named_blob(caller.get(), model, ("checkpoint",))[1]

    def _load(self, digest: str) -> Checkpoint:
        with self._store.blobs.as_file(digest) as path:
            return Checkpoint.load(path, best_device())


@contextmanager
def attached(server: grpc.Server, store: Store) -> Iterator[None]:
    scorer_pb2_grpc.add_ScorerServicer_to_server(ScorerService(store), server)
    yield
