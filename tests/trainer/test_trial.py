from types import SimpleNamespace

import pytest
import torch

from gardenpath.trainer import trial
from gardenpath.trainer.runs import unfold
from gardenpath.v1.trainer_pb2 import Network, Sweep, Training


@pytest.mark.parametrize("sentences", [30, 100_000])
@pytest.mark.parametrize("at_once", [1, 6])
def test_the_pace_is_that_of_all_runs_together_without_their_building(monkeypatch, sentences, at_once):
    clock, learners = SimpleNamespace(now=0), []

    class SimulatedLearner:
        """On a device that takes 20 ms for a step of each of its runs, however many they are."""

        def __init__(self, *_):
            self.seen = 0
            learners.append(self)
            clock.now += 60

        def step(self):
            self.seen += 10
            clock.now += 0.02 / len(learners)

    monkeypatch.setattr(trial, "Learner", SimulatedLearner)
    monkeypatch.setattr(trial, "time", SimpleNamespace(monotonic=lambda: clock.now))
    [run] = unfold(Sweep(networks=[Network(architecture="GRU")], training=Training()), sentences)
    assert trial.seconds_per_sentence(run, None, torch.device("cpu"), at_once) == pytest.approx(0.002 / at_once)
