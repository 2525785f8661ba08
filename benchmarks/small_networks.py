"""Small networks and batches beside the uncompiled plain loop: `python -m benchmarks.small_networks`."""

from itertools import islice, product

import numpy as np
import torch

from benchmarks.timing import heading, row, timed
from benchmarks.training import SENTENCES, our_steps, plain_steps, simulated_corpus
from gardenpath.lm.products import tune_process_for_training
from gardenpath.trainer.runs import unfold
from gardenpath.v1.trainer_pb2 import Network, Sweep, Training

ARCHITECTURES = ("SRN", "LSTM", "GRU", "TRANSFORMER")
SIZES = ((40, 100), (100, 1000), (200, 5000))
BATCHES = (1, 10, 50)
TURNS, SENTENCES_IN_A_TURN = 10, 50


def ratio(architecture, units, words, batch):
    """How many times as fast ours is. Both loops read the same sentences, and the first turn warms them up."""
    network = Network(
        architecture=architecture, embedding=units, recurrent=units, tanh=units, heads=2, feed_forward=2 * units
    )
    training = Training(batch=batch, learning_rate=0.002, checkpoints=[SENTENCES])
    [run] = unfold(Sweep(networks=[network], training=training), SENTENCES)
    corpus, device = simulated_corpus(words), torch.device("cpu")
    loops = plain_steps(run, corpus, device, compiled=False), our_steps(run, corpus, device)

    def turn(loop):
        return timed(lambda: torch.stack(list(islice(loop, SENTENCES_IN_A_TURN // batch))))

    (_, expected), (_, losses) = map(turn, loops)
    np.testing.assert_allclose(losses, expected, atol=1e-3)
    plain, ours = np.sum([[turn(loop)[0] for loop in loops] for _ in range(TURNS)], axis=0)
    return plain / ours


def main():
    tune_process_for_training()
    heading("Units", "Words", "Batch", *ARCHITECTURES)
    for (units, words), batch in product(SIZES, BATCHES):
        row(units, f"{words:,}", batch, *(f"{ratio(one, units, words, batch):.1f}" for one in ARCHITECTURES))


if __name__ == "__main__":
    main()
