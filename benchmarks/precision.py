"""bfloat16's held-out perplexity beside float32's: `python -m benchmarks.precision [NETWORK…]`.

It needs only torch, numpy, protobuf and safetensors. The corpus is simulated, and each of its words agrees with the
word two places before, so that a network gains by its context.
"""

import sys
from dataclasses import replace

import numpy as np

from benchmarks.timing import heading, row
from benchmarks.training import DEVICE, NETWORKS, ON_A_GPU, SENTENCES, simulated_corpus
from gardenpath.lm.products import tune_process_for_training
from gardenpath.trainer.loop import Learner
from gardenpath.trainer.runs import unfold
from gardenpath.trainer.streams import runs_at_once, side_by_side
from gardenpath.v1.trainer_pb2 import Network, Sweep, Training

HELD_OUT = 2000
ENDINGS = 4


def agreeing_corpus(types):
    """A word is a stem and an ending. The stem two places before decides the ending."""
    corpus = simulated_corpus(types)
    stems = (corpus.sentences.tokens - 2) // ENDINGS % ((types - 2) // ENDINGS)
    sentences = replace(corpus.sentences, tokens=2 + stems * ENDINGS + np.roll(stems, 2) % ENDINGS)
    return replace(
        corpus, sentences=sentences, training=np.arange(HELD_OUT, SENTENCES), held_out={"": np.arange(HELD_OUT)}
    )


def perplexity_without_context(corpus):
    """The least that any one distribution over words reaches on the held-out sentences."""
    _, counts = np.unique(corpus.sentences.batch(corpus.held_out[""]).targets, return_counts=True)
    return np.exp(-np.average(np.log(counts / counts.sum()), weights=counts))


def final_perplexities(network, corpus, **settings):
    """In float32, and in bfloat16."""
    found = {}

    def train(precision):
        [run] = unfold(
            Sweep(networks=[network], training=Training(precision=precision, **settings)), len(corpus.training)
        )
        learner = Learner(run, corpus, DEVICE)
        while learner.seen < run.training.sentences:
            yield learner.step()
        found[precision], _ = learner.perplexities()

    for _ in side_by_side(map(train, ("FLOAT32", "BFLOAT16")), DEVICE, runs_at_once(DEVICE)):
        pass
    return found["FLOAT32"], found["BFLOAT16"]


def main(names):
    tune_process_for_training()
    sentences = SENTENCES - HELD_OUT if ON_A_GPU else 20_000
    heading(f"Perplexity after {sentences:,} sentences", "Without context", "float32", "bfloat16", "Difference")
    for name in names:
        sizes, types = NETWORKS[name]
        corpus = agreeing_corpus(types)
        full, reduced = final_perplexities(Network(**sizes), corpus, batch=10, sentences=sentences)
        row(
            name,
            *(f"{one:.1f}" for one in (perplexity_without_context(corpus), full, reduced)),
            f"{reduced / full - 1:+.2%}",
        )
        np.testing.assert_allclose(reduced, full, rtol=0.01)


if __name__ == "__main__":
    main(sys.argv[1:] or list(NETWORKS))
