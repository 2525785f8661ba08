"""The Scorer API."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import chain

import grpc
import numpy as np
import pandas as pd

from gardenpath import settings
from gardenpath.errors import InputError
from gardenpath.lm.model import Model
from gardenpath.models import Models
from gardenpath.parquet import from_parquet, to_parquet
from gardenpath.rpc.guard import caller
from gardenpath.scorer.batching import Batcher
from gardenpath.scorer.words import Encoded
from gardenpath.store.names import check_name
from gardenpath.store.results import Recipe
from gardenpath.store.store import Store
from gardenpath.v1 import scorer_pb2_grpc
from gardenpath.v1.scorer_pb2 import ScoreRequest, ScoreResponse, ScoreTableRequest, Scoring, SurprisalTable

METHOD = 2
MAX_CHARACTERS = 2_000_000
"""In one Score request, contexts included."""


class ScorerService(scorer_pb2_grpc.ScorerServicer):
    def __init__(self, store: Store, batcher: Batcher) -> None:
        self._store, self._batcher, self._models = store, batcher, Models(store)

    def Score(self, request: ScoreRequest, context: grpc.ServicerContext) -> ScoreResponse:
        if sum(len(text) + 1 for text in chain(request.sentences, request.contexts)) > MAX_CHARACTERS:
            raise InputError(f"a request may have {MAX_CHARACTERS:,} characters at the most")
        pinned = self._models.pinned(caller.get(), request.model)

        def score(model: Model) -> ScoreResponse:
            encoded = Encoded.of(model, request.scoring, request.sentences, request.contexts)
            sentences = encoded.sentences(model, self._batcher.score(model, encoded, request.scoring))
            return ScoreResponse(sentences=sentences, unknown_words=encoded.unknown_words, model=pinned)

        return self._models.run(pinned, score)

    def ScoreStream(
        self, request_iterator: Iterator[ScoreRequest], context: grpc.ServicerContext
    ) -> Iterator[ScoreResponse]:
        for request in request_iterator:
            settings.check(request)
            yield self.Score(request, context)

    def ScoreTable(self, request: ScoreTableRequest, context: grpc.ServicerContext) -> SurprisalTable:
        pinned = self._models.pinned(caller.get(), request.model)
        if request.name:
            check_name(request.name)

        def compute() -> tuple[SurprisalTable, dict[str, str]]:
            sentences = from_parquet(self._store.blobs.read(request.sentences), ("sentence",))["sentence"]
            score = partial(self._surprisal, request.scoring, sentences.astype(str).fillna("").tolist())
            table, unknown_words = self._models.run(pinned, score)
            digest = self._store.blobs.add(to_parquet(table))
            return SurprisalTable(digest=digest, unknown_words=unknown_words, model=pinned), {"table": digest}

        inputs = {"model": pinned, "sentences": request.sentences}
        recipe = Recipe("surprisal", METHOD, settings.resolved(request.scoring), inputs)
        table = self._store.results.once(recipe, SurprisalTable, compute, stored_only=request.stored_only)
        if request.name:
            self._store.names(caller.get()).point(request.name, "table", recipe.key)
        return table

    def _surprisal(self, scoring: Scoring, sentences: list[str], model: Model) -> tuple[pd.DataFrame, list[str]]:
        """A row for each word, and the words that the model does not know."""
        encoded = Encoded.of(model, scoring, sentences)
        sentence_ids = pd.Series(np.repeat(np.arange(len(sentences)) + 1, list(map(len, encoded.words))))
        table = {
            "sentence_id": sentence_ids,
            "word_id": sentence_ids.groupby(sentence_ids).cumcount() + 1,
            "word": list(chain.from_iterable(encoded.words)),
            "surprisal": self._batcher.score(model, encoded, scoring)["surprisal"],
        }
        return pd.DataFrame(table), encoded.unknown_words


@contextmanager
def attached(server: grpc.Server, store: Store) -> Iterator[None]:
    with closing(Batcher()) as batcher:
        scorer_pb2_grpc.add_ScorerServicer_to_server(ScorerService(store, batcher), server)
        yield
