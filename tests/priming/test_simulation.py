import numpy as np
import pytest

from gardenpath.errors import InputError
from gardenpath.lm import products, unpadded
from gardenpath.priming.simulation import simulate
from gardenpath.v1.priming_pb2 import Fragment, PrimeRequest, Step
from tests.lm.plain_priming import plainly_primed
from tests.lm.tiny import ARCHITECTURES, plain_log_probabilities, tiny_checkpoint

TEXTS = [
    "The king sees the queen and the king helps",
    "The king sees the queen, and the king helps",
    "Queen don't",
    "do",
]
FRAGMENTS = [Fragment(text=text) for text in TEXTS]


def ids_of(checkpoint, text):
    return next(checkpoint.vocabulary.encode([text]))


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize("cumulative", [False, True])
@pytest.mark.parametrize(
    "step", [Step(), Step(rate=0.05, loss="SUM"), Step(rate=1, clip=0.3)], ids=["mean", "sum", "clip"]
)
def test_every_primed_value_is_that_of_plain_autograd(architecture, cumulative, step, monkeypatch):
    monkeypatch.setattr(products, "_LEAST_WORK", 0)
    checkpoint = tiny_checkpoint(architecture, tanh=0 if cumulative else 8)
    before = checkpoint.to_bytes()
    ours = simulate(checkpoint, PrimeRequest(targets=FRAGMENTS, primes=FRAGMENTS, step=step, cumulative=cumulative))
    primed = checkpoint.model
    for prime, values in zip(TEXTS, ours[1:], strict=True):
        primed = plainly_primed(primed if cumulative else checkpoint.model, [0, *ids_of(checkpoint, prime)], step)
        for target, value in zip(TEXTS, values, strict=True):
            ids, critical = ids_of(checkpoint, target), len(ids_of(checkpoint, target.split()[-1]))
            expected = -plain_log_probabilities(primed, ids)[range(len(ids)), ids][-critical:].sum()
            assert value == pytest.approx(expected.item(), abs=1e-4)
    assert np.abs(ours[1:] - ours[0]).max() > 0.1
    assert checkpoint.to_bytes() == before


@pytest.mark.parametrize("architecture", ["SRN", "GRU", "LSTM"])
def test_padded_batches_give_the_values_of_those_that_go_by_levels(architecture, monkeypatch):
    checkpoint, request = tiny_checkpoint(architecture), PrimeRequest(targets=FRAGMENTS, primes=FRAGMENTS)
    monkeypatch.setattr(unpadded.Pass, "_is_faster_padded", lambda *_: False)
    by_levels = simulate(checkpoint, request)
    monkeypatch.setattr(unpadded.Pass, "_is_faster_padded", lambda *_: True)
    monkeypatch.delattr(unpadded, "Unrolled")
    np.testing.assert_allclose(simulate(checkpoint, request), by_levels, atol=1e-5)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_a_rate_of_zero_and_the_order_of_the_primes_change_no_bit(architecture):
    checkpoint = tiny_checkpoint(architecture)
    still = simulate(checkpoint, PrimeRequest(targets=FRAGMENTS, primes=FRAGMENTS, step=Step(rate=0)))
    assert (still == still[0]).all()
    forward, backward = (
        simulate(checkpoint, PrimeRequest(targets=FRAGMENTS, primes=primes))[1:]
        for primes in (FRAGMENTS, FRAGMENTS[::-1])
    )
    assert (forward == backward[::-1]).all()


def test_a_step_that_overflows_is_an_error():
    with pytest.raises(InputError, match="diverged at a rate of 1e"):
        simulate(
            tiny_checkpoint("TRANSFORMER"), PrimeRequest(targets=FRAGMENTS, primes=FRAGMENTS, step=Step(rate=1e35))
        )
