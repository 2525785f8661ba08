import math
from functools import cache
from itertools import pairwise, permutations

import numpy as np
import pytest
import torch

from benchmarks.training import simulated_corpus
from gardenpath.lm import products, unpadded
from gardenpath.lm.networks import LanguageModel
from gardenpath.lm.sentences import Sentences
from gardenpath.lm.tokens import BOUNDARIES, END, Vocabulary
from gardenpath.trainer.corpus import EncodedCorpus
from gardenpath.trainer.graphs import GraphedSteps
from gardenpath.trainer.loop import DivergedError, Learner
from gardenpath.trainer.plain import PlainSteps
from gardenpath.trainer.runs import unfold
from gardenpath.trainer.steps import UnpaddedSteps
from gardenpath.trainer.streams import side_by_side
from gardenpath.v1.trainer_pb2 import Network, Sweep, Training
from tests.lm.fused_cells import stand_ins
from tests.lm.tiny import ARCHITECTURES, plain_log_probabilities, tiny_network

random = np.random.RandomState(0)
TEXT = [(2 + random.zipf(1.3, random.randint(1, 9)) % 300).tolist() for _ in range(1020)]
VOCABULARY = Vocabulary([*BOUNDARIES, *map(str, range(300))])
CORPUS = EncodedCorpus(VOCABULARY, Sentences.of(TEXT), np.arange(1000), {"": np.arange(1000, 1020)})


ON_A_PROCESSOR = [PlainSteps, UnpaddedSteps]
STEPS = [*ON_A_PROCESSOR, GraphedSteps]


def learner_of(architecture, seed=1, steps=None, **training):
    plan = Training(**{"seeds": seed, "batch": 5, "sentences": 90, "checkpoints": [12]} | training)
    run = unfold(Sweep(networks=[tiny_network(architecture)], training=plan), 1000)[-1]
    return Learner(run, CORPUS, torch.device("cpu"), steps)


def trained(learner, sentences=90):
    while learner.seen < sentences:
        learner.step()
    return learner


def plain_loss(model, chosen):
    losses = [-plain_log_probabilities(model, TEXT[i])[range(len(TEXT[i]) + 1), [*TEXT[i], END]] for i in chosen]
    return torch.cat(losses).mean()


@cache
def plain_run(architecture, optimizer, rate):
    """The model after 600 sentences in threes, with a checkpoint at 10, and each step's loss by where it stops."""
    model = LanguageModel(tiny_network(architecture), len(VOCABULARY))
    model.initialize(1)
    plain = torch.optim.SGD(model.parameters(), 0, 0.9) if optimizer == "SGD" else torch.optim.AdamW(model.parameters())
    order, losses = CORPUS.order(1), {}
    if optimizer == "ADAMW":
        read = [token for index in order[:600] for token in [*TEXT[index], END]]
        shares = [(read.count(token) + 0.5) / (len(read) + 151) for token in range(302)]
        model.output.bias.data = torch.tensor(list(map(math.log, shares)))
    for start, stop in pairwise([0, 3, 6, 9, *range(10, 600, 3), 600]):
        plain.param_groups[0]["lr"] = rate / (1 if start < 200 else 2 if start < 400 else 4)
        plain.zero_grad()
        loss = plain_loss(model, order[start:stop])
        loss.backward()
        plain.step()
        losses[stop] = loss.item()
    return model, losses


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize(("optimizer", "rate"), [("SGD", 0.05), ("ADAMW", 0.003)])
@pytest.mark.parametrize(("steps", "only_avx2"), [*((steps, False) for steps in STEPS), (UnpaddedSteps, True)])
def test_200_steps_are_those_of_a_plain_loop(architecture, optimizer, rate, steps, only_avx2, monkeypatch):
    model, losses = plain_run(architecture, optimizer, rate)
    monkeypatch.setattr(products, "_HAS_ONLY_AVX2", only_avx2)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    monkeypatch.setattr(products, "_LEAST_WORK", 0)
    monkeypatch.setattr(unpadded, "_FEW_UNITS_IN_A_LEVEL", 20)  # The LSTM's short batches are padded, the rest not.
    learner = learner_of(
        architecture, steps=steps, optimizer=optimizer, learning_rate=rate, sentences=600, batch=3, checkpoints=[10]
    )
    for stop, loss in losses.items():
        assert (learner.step().item(), learner.seen) == (pytest.approx(loss, abs=1e-3), stop)
    assert learner.perplexities()[0] == pytest.approx(math.exp(plain_loss(model, range(1000, 1020)).item()), rel=1e-3)
    # Rare words too have caught up on their momentum. Rounding can tip a ReLU, and AdamW magnifies it.
    tolerance = 1e-3 if architecture == "TRANSFORMER" or optimizer == "ADAMW" else 1e-4
    torch.testing.assert_close(learner.model.embedding.weight, model.embedding.weight, atol=tolerance, rtol=0)


@pytest.mark.parametrize("architecture", ["GRU", "TRANSFORMER"])
@pytest.mark.parametrize("steps", [UnpaddedSteps, GraphedSteps])
@stand_ins()
def test_bfloat16_ends_near_float32_but_is_another_result(architecture, steps):
    full, reduced = (
        trained(learner_of(architecture, steps=steps, sentences=1000, precision=precision), 1000).perplexities()[0]
        for precision in ("FLOAT32", "BFLOAT16")
    )
    assert reduced != full == pytest.approx(reduced, rel=0.01)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize(
    ("batch", "precision", "steps"),
    [(1, "FLOAT32", PlainSteps), (1000, "FLOAT32", UnpaddedSteps), (1, "BFLOAT16", UnpaddedSteps)],
)
def test_only_small_steps_in_float32_are_plain(architecture, batch, precision, steps):
    assert type(learner_of(architecture, batch=batch, precision=precision)._steps) is steps


def test_adamw_does_not_saturate_the_tanh_layer():
    corpus, network = simulated_corpus(2000), Network(architecture="GRU", embedding=32, recurrent=64, tanh=32)
    plan = Training(optimizer="ADAMW", learning_rate=0.003, batch=20, sentences=2000)
    learner = Learner(unfold(Sweep(networks=[network], training=plan), 2000)[0], corpus, torch.device("cpu"))
    model = trained(learner, 2000).model
    features = model.top(model.context(model.embedding(torch.arange(200).view(20, 10))))
    assert (features.abs() > 0.99).float().mean() < 0.05


def test_a_seed_is_the_same_whichever_others_run_beside_it():
    def steps(learner):
        while learner.seen < 90:
            yield learner.step()

    learners = [learner_of("GRU", seed, GraphedSteps) for seed in (1, 2, 3)]
    assert len(list(side_by_side(map(steps, learners), torch.device("cpu"), 2))) == 3 * 19
    assert learners[1].checkpoint().to_bytes() == trained(learner_of("GRU", 2, GraphedSteps)).checkpoint().to_bytes()


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize("steps", ON_A_PROCESSOR)
def test_the_same_seed_gives_the_same_weights(architecture, steps):
    first, again, other = (trained(learner_of(architecture, seed, steps)).checkpoint().to_bytes() for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("architecture", ["LSTM", "TRANSFORMER"])
@pytest.mark.parametrize("optimizer", ["SGD", "ADAMW"])
@pytest.mark.parametrize("steps", ON_A_PROCESSOR)
def test_a_restored_learner_ends_with_the_same_bits(architecture, optimizer, steps):
    unbroken, broken, restored = (learner_of(architecture, steps=steps, optimizer=optimizer) for _ in range(3))
    restored.restore(trained(broken, 40).state())
    assert trained(restored).checkpoint().to_bytes() == trained(unbroken).checkpoint().to_bytes()


@pytest.mark.parametrize("optimizer", ["SGD", "ADAMW"])
@pytest.mark.parametrize(("first", "second"), list(permutations(STEPS, 2)))
def test_a_run_that_moves_to_another_kind_of_step_starts_over(optimizer, first, second):
    unbroken, moved = (learner_of("GRU", steps=second, optimizer=optimizer) for _ in range(2))
    moved.restore(trained(learner_of("GRU", steps=first, optimizer=optimizer), 40).state())
    assert trained(moved).checkpoint().to_bytes() == trained(unbroken).checkpoint().to_bytes()


def test_runs_on_one_device_share_the_tokens_of_their_corpus():
    first, second = (learner_of("GRU", seed, GraphedSteps)._steps for seed in (1, 2))
    assert first._tokens.data_ptr() == second._tokens.data_ptr()


@pytest.mark.parametrize("steps", ON_A_PROCESSOR)
def test_a_run_that_diverges_says_so(steps):
    with pytest.raises(DivergedError, match=r"srn, seed 1, diverged after .* lower its learning rate"):
        trained(learner_of("SRN", steps=steps, learning_rate=1e6))


def test_a_run_that_ends_far_worse_than_chance_has_diverged_but_an_early_checkpoint_has_not():
    assert trained(learner_of("GRU", learning_rate=1e-9)).perplexities()[0] == pytest.approx(len(VOCABULARY), rel=0.1)
    learner = learner_of("GRU", learning_rate=1e-9)
    learner.model.output.bias.data[0] = 8
    assert trained(learner, 12).perplexities()[0] > 5 * len(VOCABULARY)
    with pytest.raises(DivergedError, match=r"diverged after 90 sentences \(loss 8\."):
        trained(learner).perplexities()
