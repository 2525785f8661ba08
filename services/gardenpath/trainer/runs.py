"""A sweep, unfolded into runs: one network with one seed, and every setting decided."""

from dataclasses import dataclass
from functools import cached_property

from gardenpath import settings
from gardenpath.errors import InputError
from gardenpath.v1.trainer_pb2 import Network, Sweep, Training

MAX_CHECKPOINTS = 200_000


@dataclass(frozen=True)
class Run:
    network: Network
    training: Training
    """With its sentences, checkpoints and rate filled in."""
    seed: int

    @cached_property
    def settings(self) -> dict[str, object]:
        """All that determines the weights, but for the corpus and the places of the checkpoints."""
        return {
            "network": settings.resolved(self.network, without=("name", "learning_rate")),
            "training": settings.resolved(self.training, without=("seeds", "checkpoints")),
            "seed": self.seed,
        }


def unfold(sweep: Sweep, available: int) -> list[Run]:
    """Seed by seed, so that a sweep that is cut short has whole seeds."""
    sentences = sweep.training.sentences or available
    if sentences > available:
        raise InputError(f"training.sentences is {sentences:,}, but the corpus keeps only {available:,}")
    if (last := max(sweep.training.checkpoints, default=0)) > sentences:
        raise InputError(f"training.checkpoints has {last:,}, but training ends after {sentences:,} sentences")
    usual = [step * 10**power for power in range(3, 12) for step in (1, 3) if step * 10**power < sentences]
    checkpoints = sorted({*(sweep.training.checkpoints or usual), sentences})
    if sweep.training.seeds * len(sweep.networks) * len(checkpoints) > MAX_CHECKPOINTS:
        raise InputError(f"a sweep may have {MAX_CHECKPOINTS:,} checkpoints at the most")

    plans: dict[str, tuple[Network, Training]] = {}
    for index, network in enumerate(sweep.networks):
        name = network.name or Network.Architecture.Name(network.architecture).lower()
        if name in plans:
            raise InputError(f"networks[{index}]: two networks are called {name!r}; give each a `name`")
        if network.architecture == Network.TRANSFORMER and network.embedding % network.heads:
            raise InputError(
                f"networks[{index}]: {network.heads} heads do not divide an embedding of {network.embedding}"
            )
        rate = _learning_rate(network, sweep.training)
        training = settings.changed(sweep.training, sentences=sentences, checkpoints=checkpoints, learning_rate=rate)
        plans[name] = settings.changed(network, name=name), training
    seeds = range(1, sweep.training.seeds + 1)
    return [Run(network, training, seed) for seed in seeds for network, training in plans.values()]


def _learning_rate(network: Network, training: Training) -> float:
    if training.optimizer == Training.ADAMW:
        usual = 0.001
    else:
        usual = 0.02 if network.architecture == Network.TRANSFORMER else 0.05
    return network.learning_rate or training.learning_rate or usual
