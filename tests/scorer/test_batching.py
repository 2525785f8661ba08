import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from gardenpath.errors import OverloadedError
from gardenpath.scorer import batching
from gardenpath.scorer.words import Encoded, score_together
from gardenpath.v1.scorer_pb2 import Scoring
from tests.lm.tiny import surprisal, tiny_checkpoint
from tests.support import wait_until


def test_waiting_requests_go_together_if_alike_and_too_many_are_refused(monkeypatch):
    models, batcher, batches, go = (
        [tiny_checkpoint("GRU"), tiny_checkpoint("SRN")],
        batching.Batcher(),
        [],
        threading.Event(),
    )

    def held(model, requests, scoring):
        batches.append(len(requests))
        go.wait()
        return score_together(model, requests, scoring)

    def score(model, text, punctuation):
        return batcher.score(model, Encoded.of(model, Scoring(), [text]), Scoring(punctuation=punctuation))["surprisal"]

    monkeypatch.setattr(batching, "score_together", held)
    monkeypatch.setattr(batching, "MAX_WAITING_WORDS", 24)
    texts = ["the king.", "the queen,", "king sees"]
    requests = [(model, text, punctuation) for model in models for text in texts for punctuation in (True, False)]
    with ThreadPoolExecutor(13) as pool:
        pool.submit(score, *requests[0])
        wait_until(lambda: batches)
        answers = [pool.submit(score, *request) for request in requests]
        wait_until(lambda: len(batcher._waiting) == 12)
        with pytest.raises(OverloadedError):
            score(*requests[0])
        go.set()
    assert batches == [1, 3, 3, 3, 3]
    for (model, text, punctuation), answer in zip(requests, answers, strict=True):
        np.testing.assert_allclose(answer.result(), surprisal(model, [text], punctuation=punctuation)[0], atol=1e-5)
