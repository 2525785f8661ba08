"""Scoring with the thesis's networks, beside padded batches: `python -m benchmarks.checkpoints`.

Both sides go from words to their surprisal. The sentences are simulated and the weights random, which changes no time.
"""

from itertools import pairwise

import numpy as np
import torch
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from benchmarks.timing import heading, row, timed
from benchmarks.training import NETWORKS, simulated_corpus
from gardenpath.lm.checkpoint import Checkpoint
from gardenpath.lm.device import best_device
from gardenpath.lm.networks import LanguageModel
from gardenpath.lm.tokens import START
from gardenpath.scorer.words import Encoded, score_together
from gardenpath.v1.scorer_pb2 import Scoring
from gardenpath.v1.trainer_pb2 import Network

DEVICE = best_device()
SENTENCES, BATCHES = (20_000, (256, 1024)) if DEVICE.type == "cuda" else (1000, (16, 64))


@torch.inference_mode()
def plain(checkpoint, sentences, size):
    """Sorted by length, so that there is little padding."""
    ids = {token: index for index, token in enumerate(checkpoint.vocabulary.tokens)}
    rows = [torch.tensor([START, *map(ids.get, sentence.split())]) for sentence in sentences]
    order, scores = sorted(range(len(rows)), key=lambda index: len(rows[index])), {}
    for start in range(0, len(order), size):
        chosen = order[start : start + size]
        padded = pad_sequence([rows[index] for index in chosen], batch_first=True).to(DEVICE)
        logits = checkpoint.model(padded[:, :-1]).flatten(0, 1)
        values = functional.cross_entropy(logits, padded[:, 1:].flatten(), reduction="none").view(len(chosen), -1)
        scores |= {index: own[: len(rows[index]) - 1] for index, own in zip(chosen, values.cpu().numpy(), strict=True)}
    return np.concatenate([scores[index] for index in range(len(rows))])


def ours(checkpoint, sentences):
    return score_together(checkpoint, [Encoded.of(checkpoint, Scoring(), sentences)], Scoring())[0]["surprisal"]


def measure(name):
    sizes, types = NETWORKS[name]
    corpus, model = simulated_corpus(types), LanguageModel(Network(**sizes), types)
    model.initialize(1)
    checkpoint = Checkpoint(Network(**sizes), corpus.vocabulary, model.to(DEVICE))
    spans = pairwise(corpus.sentences.offsets[: SENTENCES + 1])
    sentences = [" ".join(map(str, corpus.sentences.tokens[start:stop])) for start, stop in spans]
    seconds, values = timed(lambda: ours(checkpoint, sentences), 3)
    peers = [timed(lambda size=size: plain(checkpoint, sentences, size), 3) for size in BATCHES]
    their_seconds, their_values = min(peers, key=lambda peer: peer[0])
    np.testing.assert_allclose(values, their_values, atol=1e-4)
    row(name, f"{len(values) / their_seconds:,.0f}", f"{len(values) / seconds:,.0f}", f"{their_seconds / seconds:.1f}")


if __name__ == "__main__":
    heading("Network", "Padded batches, words a second", "Ours", "Ratio")
    measure("gru")
    measure("transformer")
