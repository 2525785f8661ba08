"""One thread runs the models. Requests that wait for it, and that ask the same of one model, go together."""

import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field

from gardenpath.errors import OverloadedError
from gardenpath.lm.model import Model
from gardenpath.scorer.words import Columns, Encoded, score_together
from gardenpath.v1.scorer_pb2 import Scoring

MAX_WAITING_WORDS = 500_000
GATHER_SECONDS = 0.02
"""The longest wait for the clients of the last batch to come back."""


@dataclass(frozen=True, eq=False)
class _Waiting:
    model: Model
    encoded: Encoded
    scoring: Scoring
    size: int
    answer: Future[Columns] = field(default_factory=Future)


class Batcher:
    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1)
        self._changed = threading.Condition()
        self._waiting: list[_Waiting] = []
        self._expected, self._expected_until = 0, 0.0

    def score(self, model: Model, encoded: Encoded, scoring: Scoring) -> Columns:
        request = _Waiting(model, encoded, scoring, encoded.size)
        with self._changed:
            if self._waiting and sum(other.size for other in self._waiting) + request.size > MAX_WAITING_WORDS:
                raise OverloadedError(f"the scorer has {MAX_WAITING_WORDS:,} words waiting; try again shortly")
            self._waiting.append(request)
            self._changed.notify()
        self._thread.submit(self._work)
        return request.answer.result()

    def close(self) -> None:
        self._thread.shutdown(wait=False)

    def _work(self) -> None:
        if not (batch := self._take()):
            return
        try:
            answers = score_together(batch[0].model, [request.encoded for request in batch], batch[0].scoring)
        except Exception as error:
            for request in batch:
                request.answer.set_exception(error)
            return
        with self._changed:
            # Else busy clients split into two halves that take turns, and small batches are slow.
            self._expected, self._expected_until = len(self._waiting) + len(batch), time.monotonic() + GATHER_SECONDS
        for request, answer in zip(batch, answers, strict=True):
            request.answer.set_result(answer)

    def _take(self) -> list[_Waiting]:
        """The oldest request, and those like it that fit the budget."""
        with self._changed:
            if not self._waiting:
                return []
            first, budget = self._waiting[0], self._waiting[0].model.batch_nodes
            self._changed.wait_for(
                lambda: len(self._waiting) >= self._expected or sum(one.size for one in self._waiting) >= budget,
                self._expected_until - time.monotonic(),
            )
            batch = []
            for request in self._waiting:
                alike = request.model is first.model and request.scoring == first.scoring
                if request is first or (alike and request.size <= budget):
                    batch.append(request)
                    budget -= request.size
            self._waiting = [request for request in self._waiting if request not in batch]
            return batch
