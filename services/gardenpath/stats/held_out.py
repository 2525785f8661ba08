"""The gain in log-likelihood on sentences that a fit has not seen, and a test of differences in it."""

from collections.abc import Sequence

import numpy as np

from gardenpath.errors import InputError
from gardenpath.stats.design import Design
from gardenpath.stats.mixed import MixedModel
from gardenpath.stats.variables import Floats, Indices
from gardenpath.v1.stats_pb2 import GainDifference, HeldOutGain

PERMUTATIONS = 9999


def held_out_log_likelihood(design: Design, sentences: Indices, folds: int) -> tuple[Floats, bool]:
    """The sum for each sentence, numbered from 0, and whether every fold's fit converged."""
    if (count := sentences.max() + 1) < folds:
        raise InputError(f"{folds} folds need as many sentences, and there are {count}; lower `folds`")
    fold_of = (np.random.RandomState(0).permutation(count) % folds)[sentences]
    density, converged = np.empty(len(sentences)), True
    for fold in range(folds):
        model = MixedModel(design.rows(np.flatnonzero(fold_of != fold)))
        unseen = design.rows(np.flatnonzero(fold_of == fold))
        mean, variance = model.predict(unseen)
        density[fold_of == fold] = -(np.log(2 * np.pi * variance) + (unseen.outcome - mean) ** 2 / variance) / 2
        converged &= model.optimization.converged
    return np.bincount(sentences, density).astype(float), converged


def compare_gains(first: Sequence[HeldOutGain], second: Sequence[HeldOutGain]) -> GainDifference:
    """Flips the sign of whole sentences, since the rows of one sentence are not independent."""
    rows = first[0].rows
    if not rows or any(gain.rows != rows or len(gain.gains) != len(rows) for gain in (*first, *second)):
        raise InputError("gains can be compared only on the same rows")
    differences = np.mean([gain.gains for gain in first], axis=0)
    if second:
        differences -= np.mean([gain.gains for gain in second], axis=0)
    random = np.random.RandomState(0)
    flipped = np.array([(2 * random.randint(2, size=len(rows)) - 1) @ differences for _ in range(PERMUTATIONS)])
    as_large = np.count_nonzero(np.abs(flipped) >= abs(differences.sum()) * (1 - 1e-12))
    return GainDifference(per_word=differences.sum() / sum(rows), p=(as_large + 1) / (PERMUTATIONS + 1))
