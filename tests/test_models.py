"""A GPU's memory is simulated: it has room for so many models, counted while anything refers to them."""

import gc
from weakref import WeakSet

import pytest
import torch

from gardenpath.errors import GardenpathError
from gardenpath.lm.checkpoint import Checkpoint
from gardenpath.rpc.client import connect
from gardenpath.v1.priming_pb2 import Fragment, PrimeRequest
from gardenpath.v1.scorer_pb2 import ScoreRequest
from tests.lm.tiny import surprisal, tiny_checkpoint

TEXT = "the king sees"


@pytest.fixture
def with_room_for(monkeypatch):
    def limit(room):
        held, features = WeakSet(), Checkpoint.features

        def limited(checkpoint, tree):
            held.add(checkpoint.model)
            if len(held) > room:
                raise torch.OutOfMemoryError
            return features(checkpoint, tree)

        monkeypatch.setattr(Checkpoint, "features", limited)

    gc.disable()  # A collection by chance would hide what the services hold on to.
    yield limit
    gc.enable()


def scored(services, checkpoint):
    request = ScoreRequest(model=f"sha256:{services.upload(checkpoint.to_bytes())}", sentences=[TEXT])
    return list(services.scorer.Score(request).sentences[0].surprisal)


def primed(services, checkpoint):
    request = PrimeRequest(model=f"sha256:{services.upload(checkpoint.to_bytes())}", targets=[Fragment(text=TEXT)])
    return list(services.priming.Prime(request).unprimed)


def test_models_that_fit_one_at_a_time_make_room_for_each_other(store, with_room_for):
    checkpoints = [tiny_checkpoint(architecture) for architecture in ("GRU", "LSTM", "SRN")]
    expected = [surprisal(checkpoint, [TEXT])[0] for checkpoint in checkpoints]
    with_room_for(1)
    with connect() as services:
        assert scored(services, checkpoints[0]) == pytest.approx(expected[0])
        assert scored(services, checkpoints[1]) == pytest.approx(expected[1])
        assert primed(services, checkpoints[2]) == pytest.approx(expected[2][-1:])


@pytest.mark.parametrize("call", [scored, primed])
def test_a_model_that_does_not_fit_alone_fails_with_the_cause(store, with_room_for, call):
    with_room_for(0)
    with pytest.raises(GardenpathError, match="GPU has too little free memory"), connect() as services:
        call(services, tiny_checkpoint("GRU"))
