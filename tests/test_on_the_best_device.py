"""What `make test-gpu` runs. It needs no pytest and no data, and without a GPU it runs on the processor."""

import copy
import tempfile
import unittest
import weakref
from dataclasses import replace
from importlib.util import find_spec
from itertools import product
from pathlib import Path

import numpy as np
import torch

from benchmarks.precision import agreeing_corpus, final_perplexities, perplexity_without_context
from benchmarks.training import plain_steps, simulated_corpus
from gardenpath.lm.device import best_device
from gardenpath.lm.padded import fused_states
from gardenpath.priming.simulation import simulate
from gardenpath.trainer.graphs import GraphedSteps
from gardenpath.trainer.loop import Learner
from gardenpath.trainer.runs import unfold
from gardenpath.trainer.streams import side_by_side
from gardenpath.v1.priming_pb2 import Fragment, PrimeRequest, Step
from gardenpath.v1.trainer_pb2 import Sweep, Training
from tests.lm.fused_cells import stand_ins
from tests.lm.tiny import ARCHITECTURES, save_random_model, tiny_checkpoint, tiny_network

DEVICE, CORPUS = best_device(), simulated_corpus(200)
TEXTS = ["the king sees", "the king, and the queen helps", "the queen helps"]


def runs(architecture, **changes):
    training = Training(**{"batch": 10, "sentences": 400, "stages": 1} | changes)
    return unfold(Sweep(networks=[tiny_network(architecture)], training=training), 400)


def losses(run):
    learner = Learner(run, CORPUS, DEVICE, GraphedSteps)
    while learner.seen < 400:
        yield run.seed, learner.step().item()


def in_streams(chosen):
    return list(side_by_side(map(losses, chosen), DEVICE, 6))


def check_priming(model, reference):
    fragments = [Fragment(text=text) for text in TEXTS]
    for cumulative in (False, True):
        request = PrimeRequest(targets=fragments, primes=fragments * 3, cumulative=cumulative, step=Step(rate=0.05))
        np.testing.assert_allclose(simulate(model, request), simulate(reference, request), atol=1e-3)


class OnTheBestDevice(unittest.TestCase):
    def setUp(self):
        if DEVICE.type == "cpu":
            self.enterContext(stand_ins())

    def test_the_steps_are_those_of_the_plain_loop(self):
        for architecture in ARCHITECTURES:
            steps = plain_steps(runs(architecture)[0], CORPUS, DEVICE, compiled=False)
            plain = [next(steps).item() for _ in range(40)]
            for precision, tolerance in (("FLOAT32", 1e-3), ("BFLOAT16", 0.05)):
                ours = [loss for _, loss in in_streams(runs(architecture, precision=precision))]
                np.testing.assert_allclose(ours, plain, atol=tolerance)

    def test_bfloat16_learns_from_the_context_as_float32_does(self):
        corpus = agreeing_corpus(22)
        without_context = perplexity_without_context(corpus)
        for architecture in ARCHITECTURES:
            network = tiny_network(architecture, embedding=24, recurrent=20, tanh=20, layers=1)
            settings = {"optimizer": "ADAMW", "learning_rate": 0.01, "batch": 40, "sentences": 8000}
            full, reduced = final_perplexities(network, corpus, **settings)
            assert reduced != full < without_context / 2, architecture
            np.testing.assert_allclose(reduced, full, rtol=0.01, err_msg=architecture)

    def test_fused_cells_give_the_states_and_gradients_of_the_plain_layers(self):
        for architecture, steps in product(("SRN", "GRU", "LSTM"), (1, 7)):
            recurrent = tiny_checkpoint(architecture).model.context
            embedded = torch.randn(5, steps, 12, generator=torch.Generator().manual_seed(steps), requires_grad=True)
            # cuDNN is no reference: its float32 gradients are up to 4e-4 from these.
            exact = copy.deepcopy(recurrent).double()
            fused = fused_states(recurrent.to(DEVICE), embedded.to(DEVICE), torch.float32)
            found, expected = (
                (states, *torch.autograd.grad(states.square().sum(), [embedded, *layers.parameters()]))
                for states, layers in ((fused, recurrent), (exact(embedded.double()), exact))
            )
            torch.testing.assert_close(found, expected, atol=2e-5, rtol=0, check_device=False, check_dtype=False)

    def test_a_seed_is_the_same_alone_as_beside_others(self):
        for architecture, precision in product(("GRU", "TRANSFORMER"), ("FLOAT32", "BFLOAT16")):
            chosen = runs(architecture, seeds=4, precision=precision)
            assert [step for step in in_streams(chosen) if step[0] == 3] == in_streams(chosen[2:3])

    def test_a_restored_run_ends_with_the_same_checkpoint_and_perplexity(self):
        corpus = replace(CORPUS, held_out={"": np.arange(50)})

        def ending(run, restored):
            learner = Learner(run, corpus, DEVICE, GraphedSteps)
            while learner.seen < 400:
                learner.step()
                if restored and learner.seen == 200:
                    state, learner = learner.state(), Learner(run, corpus, DEVICE, GraphedSteps)
                    learner.restore(state)
                    assert learner.seen == 200
                    restored = False
            yield learner.checkpoint().to_bytes(), learner.perplexities()

        for architecture, optimizer in product(("GRU", "TRANSFORMER"), ("SGD", "ADAMW")):
            [run] = runs(architecture, optimizer=optimizer)
            unbroken, restored = side_by_side([ending(run, False), ending(run, True)], DEVICE, 1)
            assert unbroken == restored

    def test_a_finished_run_gives_its_memory_back(self):
        reserved = []

        def whole(run):
            learner = Learner(run, CORPUS, DEVICE, GraphedSteps)
            while learner.seen < 400:
                learner.step()
            reserved.append(torch.cuda.memory_reserved())
            yield weakref.ref(learner.model)

        models = list(side_by_side(map(whole, runs("GRU") * 6), DEVICE, 1))
        np.testing.assert_equal([model() for model in models], [None] * 6)
        np.testing.assert_array_less(reserved[-1], max(reserved[:3]) + 1)

    def test_scores_and_priming_are_those_of_the_processor(self):
        for checkpoint in map(tiny_checkpoint, ARCHITECTURES):
            check_priming(replace(checkpoint, model=copy.deepcopy(checkpoint.model).to(DEVICE)), checkpoint)

    @unittest.skipUnless(find_spec("transformers"), "pretrained models need transformers")
    def test_so_are_those_of_models_in_the_format_of_transformers(self):
        import transformers

        from gardenpath.lm.pretrained import Pretrained

        tokenizer = transformers.GPT2Tokenizer().train_new_from_iterator(TEXTS, 270, show_progress=False)
        for kind in ("gpt2", "gpt_neox", "llama", "opt"):
            with tempfile.TemporaryDirectory() as folder:
                save_random_model(kind, tokenizer, folder)
                check_priming(*(Pretrained.load(Path(folder), device) for device in (DEVICE, torch.device("cpu"))))
