"""bfloat16's held-out perplexity beside float32's: `python -m benchmarks.precision [NETWORK…]`.

It needs only torch, numpy, protobuf and safetensors. The corpus is simulated, and each of its words agrees with the
two before it, so that a network gains by its context.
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
    """A word is a stem and an ending. Each of the two stems before it rules out half of the endings."""
    corpus = simulated_corpus(types)
    stems = (corpus.sentences.tokens - 2) // ENDINGS % ((types - 2) // ENDINGS)
    endings = np.roll(stems, 1) % 2 * 2 + np.roll(stems, 2) % 2
    sentences = replace(corpus.sentences, tokens=2 + stems * ENDINGS + endings)
    return replace(
        corpus, sentences=sentences, training=np.arange(HELD_OUT, SENTENCES), held_out={"": np.arange(HELD_OUT)}
    )


def perplexity_without_context(corpus):
    """Of the held-out sentences, by how frequent each word is in the whole corpus."""
    counts = np.bincount(corpus.sentences.batch(np.arange(SENTENCES)).targets)
    held_out = corpus.sentences.batch(corpus.held_out[""]).targets
    return np.exp(-np.log(counts[held_out] / counts.sum()).mean())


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
        # In so few steps, SGD would learn little but how frequent the words are.
        full, reduced = final_perplexities(Network(**sizes), corpus, optimizer="ADAMW", batch=50, sentences=sentences)
        row(
            name,
            *(f"{one:.1f}" for one in (perplexity_without_context(corpus), full, reduced)),
            f"{reduced / full - 1:+.2%}",
        )
        np.testing.assert_allclose(reduced, full, rtol=0.01)


if __name__ == "__main__":
    main(sys.argv[1:] or list(NETWORKS))
