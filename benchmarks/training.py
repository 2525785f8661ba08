"""Training beside the plain loop: `python -m benchmarks.training [NETWORK…]`.

It needs only torch, numpy, protobuf and safetensors. The corpus is simulated, with Zipf's law for the words and
the thesis's mean of 14.6 tokens a sentence.
"""

import sys
from functools import cache

import numpy as np
import torch
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from benchmarks.timing import heading, in_step, row, timed
from gardenpath.lm.device import best_device
from gardenpath.lm.networks import LanguageModel
from gardenpath.lm.products import tune_process_for_training
from gardenpath.lm.sentences import Sentences
from gardenpath.lm.tokens import END, START, Vocabulary
from gardenpath.trainer.corpus import EncodedCorpus
from gardenpath.trainer.loop import Learner
from gardenpath.trainer.runs import unfold
from gardenpath.trainer.streams import RUNS_ON_A_GPU, side_by_side
from gardenpath.v1.trainer_pb2 import Network, Sweep, Training

NETWORKS = {
    "gru": ({"architecture": "GRU"}, 10_103),
    "transformer": ({"architecture": "TRANSFORMER"}, 10_103),
    "lstm": ({"architecture": "LSTM", "embedding": 300, "recurrent": 600, "tanh": 300}, 36_648),
}
SENTENCES = 100_000
DEVICE = best_device()
ON_A_GPU = DEVICE.type == "cuda"


@cache
def simulated_corpus(types):
    random = np.random.RandomState(0)
    lengths = random.gamma(3.3, 4.5, SENTENCES).round().clip(2, 42).astype(int)
    weights = 1 / (np.arange(types - 2) + 2.7)
    tokens = 2 + random.choice(types - 2, lengths.sum(), p=weights / weights.sum())
    sentences = Sentences(tokens, np.concatenate([[0], lengths.cumsum()]))
    return EncodedCorpus(Vocabulary(map(str, range(types))), sentences, np.arange(SENTENCES), {})


def runs_of(names, batch, precision="FLOAT32", seeds=1):
    training = Training(batch=batch, precision=precision, seeds=seeds, checkpoints=[SENTENCES])
    return unfold(Sweep(networks=[Network(**NETWORKS[name][0]) for name in names], training=training), SENTENCES)


def plain_steps(run, corpus, device, compiled):
    """The loop that a careful researcher writes, on torch's own layers."""
    model = LanguageModel(run.network, len(corpus.vocabulary))
    model.initialize(run.seed)
    optimizer = torch.optim.SGD(model.to(device).parameters(), run.training.learning_rate, momentum=0.9)
    tokens, offsets = corpus.sentences.tokens, corpus.sentences.offsets

    def loss_of(inputs, targets):
        return functional.cross_entropy(model(inputs).flatten(0, 1), targets.flatten(), ignore_index=-1)

    if compiled:
        torch.compiler.reset()  # Past eight versions of a function, torch would run it uncompiled.
        loss_of = torch.compile(loss_of, dynamic=True)
    for chosen in corpus.order(run.seed).reshape(-1, run.training.batch):
        rows = [torch.tensor([START, *tokens[offsets[index] : offsets[index + 1]].tolist(), END]) for index in chosen]
        padded = pad_sequence(rows, batch_first=True, padding_value=-1).to(device)
        loss = loss_of(padded[:, :-1].clamp(min=0), padded[:, 1:])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        yield loss.detach()


def our_steps(run, corpus, device):
    learner = Learner(run, corpus, device)
    while True:
        yield learner.step()


def turns(method, names, batch, seeds=1):
    """For each turn: its seconds; its tokens, end tokens included; and the losses of all steps so far."""
    corpus = simulated_corpus(NETWORKS[names[0]][1])
    # Kernels and graphs are made for each size of batch as it first turns up.
    warm_up, count = (300, 300) if ON_A_GPU else (400 // batch, 100 // batch)
    if method in ("plain", "compiled"):
        torch.set_flush_denormal(True)
        runs = runs_of(names, batch)
        steps = plain_steps(runs[0], corpus, DEVICE, method == "compiled")
    else:
        tune_process_for_training()
        runs = runs_of(names, batch, method, seeds)
        steps = side_by_side((our_steps(run, corpus, DEVICE) for run in runs), DEVICE, len(runs))

    def take(count):
        losses = [next(steps) for _ in range(count * len(runs))]
        if ON_A_GPU:
            torch.cuda.synchronize()
        return torch.stack(losses).tolist()

    losses = take(warm_up)
    for first in range(warm_up * batch, SENTENCES, count * batch):
        seconds, new = timed(lambda: take(count))
        losses = losses + new
        read = np.concatenate([corpus.order(run.seed)[first : first + count * batch] for run in runs])
        yield seconds, (corpus.sentences.lengths(read) + 1).sum(), losses


def measure(cases):
    """For each case, its tokens a second and the losses of its first 200 steps."""
    # On a GPU, starting a process would take longer than all the steps.
    for own in [[next(turns(*case))] for case in cases] if ON_A_GPU else in_step(turns, cases, 20):
        seconds, tokens, losses = zip(*own, strict=True)
        yield sum(tokens) / sum(seconds), losses[-1][:200]


def main(names):
    heading("Network", "Batch", "Plain", "Compiled", "Ours", "Ratio", "Ours, bfloat16", "Ratio")
    for name in names:
        for batch in (10, 100):
            cases = [(method, (name,), batch) for method in ("plain", "compiled", "FLOAT32", "BFLOAT16")]
            speeds, losses = zip(*measure(cases), strict=True)
            np.testing.assert_allclose(losses[2], losses[0], atol=1e-3)
            np.testing.assert_allclose(losses[3], losses[0], rtol=0.02)
            plain, compiled, ours, reduced = (f"{speed:,.0f}" for speed in speeds)
            ratios = [f"{speed / max(speeds[:2]):.2f}" for speed in speeds[2:]]
            row(name, batch, plain, compiled, ours, ratios[0], reduced, ratios[1])
    if ON_A_GPU:
        print()
        heading("GRUs and Transformers side by side, at batch 100", "Tokens a second")
        for precision in ("FLOAT32", "BFLOAT16"):
            [(speed, _)] = measure([(precision, ("gru", "transformer"), 100, RUNS_ON_A_GPU // 2)])
            row(precision.lower(), f"{speed:,.0f}")


if __name__ == "__main__":
    main(sys.argv[1:] or list(NETWORKS))
