import sys
from dataclasses import replace

import numpy as np
import psutil
import pytest

from benchmarks.timing import alone, peak_gib
from benchmarks.training import SENTENCES, simulated_corpus
from gardenpath.lm.device import best_device
from gardenpath.lm.products import tune_process_for_training
from gardenpath.trainer.loop import Learner
from gardenpath.trainer.memory import bytes_for
from gardenpath.trainer.runs import unfold
from gardenpath.v1.trainer_pb2 import Network, PreparedCorpus, Sweep, Training


def measured_and_expected(types, network, training):
    tune_process_for_training()
    corpus = replace(simulated_corpus(types), held_out={"": np.arange(100)})
    (run,) = unfold(Sweep(networks=[Network(**network)], training=Training(**training)), SENTENCES)
    learner, waiting = Learner(run, corpus, best_device()), []
    for _ in range(2):
        learner.step()
        learner.perplexities()
        waiting = [learner.checkpoint().to_bytes(), learner.state(), *waiting[:1]]
    prepared = PreparedCorpus(types=types, tokens=len(corpus.sentences.tokens), sentences=SENTENCES)
    return peak_gib() * 2**30 - psutil.Process().memory_info().shared, bytes_for(run, prepared)


@pytest.mark.parametrize(
    ("types", "network", "training"),
    [
        (30_000, {"architecture": "GRU"}, {"batch": 10, "optimizer": "ADAMW"}),
        (20_000, {"architecture": "SRN", "embedding": 32, "recurrent": 32, "tanh": 0}, {"batch": 200}),
        (1000, {"architecture": "TRANSFORMER", "embedding": 128, "layers": 3}, {"batch": 400}),
    ],
    ids=["weights", "logits", "layers"],
)
def test_the_expected_memory_is_near_what_a_run_takes(require, types, network, training):
    require(sys.platform == "linux" and best_device().type == "cpu", "needs Linux and no GPU")
    measured, expected = alone(measured_and_expected, types, network, training)
    # The heap reaches its full size only after some fifty steps.
    assert 0.3 < measured / expected < 1.2
