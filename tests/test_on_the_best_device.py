"""What `make test-gpu` runs. It needs no pytest and no data, and without a GPU it runs on the processor."""

import copy
import unittest
from dataclasses import replace

import numpy as np

from benchmarks.training import plain_steps, simulated_corpus
from gardenpath.lm.networks import best_device
from gardenpath.priming.simulation import simulate
from gardenpath.trainer.graphs import GraphedSteps
from gardenpath.trainer.loop import Learner
from gardenpath.trainer.runs import unfold
from gardenpath.trainer.streams import side_by_side
from gardenpath.v1.priming_pb2 import Fragment, PrimeRequest
from gardenpath.v1.trainer_pb2 import Sweep, Training
from tests.lm.tiny import ARCHITECTURES, tiny_checkpoint, tiny_network

DEVICE, CORPUS = best_device(), simulated_corpus(200)


def runs(architecture, **changes):
    training = Training(**{"batch": 10, "sentences": 400, "stages": 1} | changes)
    return unfold(Sweep(networks=[tiny_network(architecture)], training=training), 400)


def losses(run):
    learner = Learner(run, CORPUS, DEVICE, GraphedSteps)
    while learner.seen < 400:
        yield run.seed, learner.step().item()


def in_streams(chosen):
    return list(side_by_side(map(losses, chosen), DEVICE, 6))


class OnTheBestDevice(unittest.TestCase):
    def test_the_steps_are_those_of_the_plain_loop(self):
        for architecture in ARCHITECTURES:
            steps = plain_steps(runs(architecture)[0], CORPUS, DEVICE, compiled=False)
            plain = [next(steps).item() for _ in range(40)]
            for precision, tolerance in (("FLOAT32", 1e-3), ("BFLOAT16", 0.05)):
                ours = [loss for _, loss in in_streams(runs(architecture, precision=precision))]
                np.testing.assert_allclose(ours, plain, atol=tolerance)

    def test_a_seed_is_the_same_alone_as_beside_others(self):
        together = in_streams(runs("GRU", seeds=4))
        assert [step for step in together if step[0] == 3] == in_streams(runs("GRU", seeds=3)[2:])

    def test_scores_and_priming_are_those_of_the_processor(self):
        fragments = [Fragment(text=text) for text in ("the king sees", "the king, and the queen helps")]
        request = PrimeRequest(targets=fragments, primes=fragments)
        for checkpoint in map(tiny_checkpoint, ARCHITECTURES):
            moved = replace(checkpoint, model=copy.deepcopy(checkpoint.model).to(DEVICE))
            np.testing.assert_allclose(simulate(moved, request), simulate(checkpoint, request), atol=1e-4)
