"""Priming beside the usual loops, for the paper's network: `python -m benchmarks.priming`.

The weights are random, which changes no time. The items are the shipped ones: 476 targets for a prime.
"""

import copy
import csv
from importlib import resources

import numpy as np
import torch
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from benchmarks.timing import alone, heading, here, in_turns, peak_gib, row, timed
from gardenpath.lm.checkpoint import Checkpoint
from gardenpath.lm.device import best_device
from gardenpath.lm.networks import LanguageModel
from gardenpath.lm.tokens import BOUNDARIES, START, Vocabulary, tokenize
from gardenpath.priming.simulation import simulate
from gardenpath.v1.priming_pb2 import Fragment, PrimeRequest
from gardenpath.v1.trainer_pb2 import Network

with resources.files("gardenpath.inputs").joinpath("np-s-coordination.csv").open(encoding="utf-8") as file:
    TEXTS = [" ".join(item["sentence"].split()[:9]) for item in csv.DictReader(file)]
TARGETS, BLOCK = TEXTS[4:], 60


def paper_network():
    words = sorted({token for text in TEXTS for token in tokenize(text)})
    vocabulary = Vocabulary([*BOUNDARIES, *words, *map(str, range(36_646 - len(words)))])
    network = Network(architecture="LSTM", embedding=300, recurrent=600, tanh=300)
    model = LanguageModel(network, len(vocabulary))
    model.initialize(1)
    return Checkpoint(network, vocabulary, model.to(best_device()))


class Targets:
    """Padded once, for all primes."""

    def __init__(self, each):
        self.each, self.inputs = each, pad_sequence([ids[:-1] for ids in each], batch_first=True)
        self.last_places = tuple(
            torch.tensor([(row, len(ids) - 2) for row, ids in enumerate(each)]).T.to(best_device())
        )
        self.critical = torch.stack([ids[-1] for ids in each])


def one_at_a_time(model, targets):
    return torch.stack([-model(ids[None, :-1])[0].log_softmax(-1)[-1, ids[-1]] for ids in targets.each])


def in_one_batch(model, targets):
    return -model(targets.inputs).log_softmax(-1)[*targets.last_places, targets.critical]


def critical_only(model, targets):
    states = model.context(model.embedding(targets.inputs))
    logits = model.output(model.top(states[targets.last_places]))
    return functional.cross_entropy(logits, targets.critical, reduction="none")


def usual(score):
    """Update, score and reload."""
    checkpoint = paper_network()
    model, saved = checkpoint.model, copy.deepcopy(checkpoint.model.state_dict())
    optimizer = torch.optim.SGD(model.parameters(), 0.2)
    encoded = checkpoint.vocabulary.encode([TEXTS[0], *TARGETS])
    prime, *each = (torch.tensor([START, *ids], device=best_device()) for ids in encoded)
    targets = Targets(each)

    def primed():
        optimizer.zero_grad()
        functional.cross_entropy(model(prime[None, :-1])[0], prime[1:]).backward()
        optimizer.step()
        with torch.inference_mode():
            values = score(model, targets).cpu().numpy()
        model.load_state_dict(saved)
        return values

    repeats = {one_at_a_time: 1, in_one_batch: 3, critical_only: 20}[score]
    primed()
    seconds, values = timed(lambda: [primed() for _ in range(repeats)])
    return seconds / repeats, values[0], peak_gib()


def ours():
    """A whole block as the service runs it, with its layout, its copy of the model and its unprimed row."""
    checkpoint, fragments = paper_network(), [Fragment(text=text) for text in TEXTS]
    simulate(checkpoint, PrimeRequest(targets=fragments[4:], primes=fragments[:2]))
    seconds, values = timed(lambda: simulate(checkpoint, PrimeRequest(targets=fragments[4:], primes=fragments[:BLOCK])))
    return seconds / BLOCK, values[1], peak_gib()


def measure(method):
    return ours() if method is ours else usual(method)


if __name__ == "__main__":
    heading("Method", "ms a prime", "Times ours", "GiB", "Largest difference from ours")
    methods = (one_at_a_time, in_one_batch, critical_only)
    cases, call = [[method] for method in (ours, *methods)], here if best_device().type == "cuda" else alone
    (our_seconds, our_values, memory), *others = in_turns(measure, cases, call=call)
    for method, (seconds, values, their_memory) in zip(methods, others, strict=True):
        gap = np.abs(values - our_values).max()
        assert gap < 1e-4
        row(
            method.__name__,
            f"{1000 * seconds:,.1f}",
            f"{seconds / our_seconds:.1f}",
            f"{their_memory:.2f}",
            f"{gap:.0e}",
        )
    row("ours", f"{1000 * our_seconds:,.1f}", "", f"{memory:.2f}", "")
