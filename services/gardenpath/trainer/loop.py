"""One network's pass over a corpus, a step at a time."""

import math

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from gardenpath.errors import GardenpathError
from gardenpath.lm.checkpoint import Checkpoint, stored_form
from gardenpath.lm.networks import LanguageModel
from gardenpath.lm.predictions import Predictions
from gardenpath.lm.sentences import Integers, offsets_of
from gardenpath.lm.spans import Spans
from gardenpath.trainer.corpus import EncodedCorpus
from gardenpath.trainer.graphs import GraphedSteps
from gardenpath.trainer.plain import PlainSteps, is_faster_plain
from gardenpath.trainer.runs import Run
from gardenpath.trainer.steps import UnpaddedSteps
from gardenpath.v1.trainer_pb2 import Training

Steps = PlainSteps | UnpaddedSteps | GraphedSteps
CHECK_STEPS = 100
"""How often the loss is looked at. On a GPU, looking makes the host wait."""
FREQUENCY_SENTENCES = 1000
"""The first of the usual checkpoints, so that none of those knows of a sentence that it has not read."""
_LOSS_THAT_OVERFLOWS = 700
"""In nats a token. Its perplexity would be infinite."""


class DivergedError(GardenpathError):
    """The loss is no longer a number, or the finished network predicts far worse than chance."""


class Learner:
    def __init__(self, run: Run, corpus: EncodedCorpus, device: torch.device, steps: type[Steps] | None = None) -> None:
        self.seen = 0
        self.model = LanguageModel(run.network, len(corpus.vocabulary))
        self.model.initialize(run.seed)
        order = corpus.order(run.seed)
        if run.training.optimizer == Training.ADAMW:
            first = corpus.sentences.batch(order[: min(FREQUENCY_SENTENCES, run.training.sentences)])
            _start_from_frequencies(self.model, first.targets)
        self.model.to(device)
        self._run, self._corpus = run, corpus
        steps = steps or _fastest_steps(self.model, run, device)
        self._steps = steps(self.model, corpus.sentences, order, run.training)
        self._losses: list[Tensor] = []

    def step(self) -> Tensor:
        """Learns from the next batch, which ends early at a checkpoint. Returns its mean loss."""
        training = self._run.training
        checkpoint = min(stop for stop in training.checkpoints if stop > self.seen)
        stop = min(self.seen + training.batch, checkpoint)
        stage = self.seen * training.stages // training.sentences
        loss = self._steps.step(self.seen, stop, training.learning_rate / 2**stage)
        self.seen = stop
        self._losses.append(loss)
        if stop == checkpoint or len(self._losses) == CHECK_STEPS:
            self._checked(torch.stack(self._losses).max().item())
            self._losses.clear()
        if stop == checkpoint:
            self._steps.settle()
        return loss

    def checkpoint(self) -> Checkpoint:
        """Only at one of the run's checkpoints is every weight up to date."""
        return Checkpoint(self._run.network, self._corpus.vocabulary, self.model)

    def perplexities(self) -> tuple[float, dict[str, float]]:
        """On all held-out sentences, and on those of each language."""
        checkpoint, surprisal = self.checkpoint(), {}
        for language, held_out in self._corpus.held_out.items():
            batch = self._corpus.sentences.batch(held_out)
            spans = Spans.of(offsets_of(batch.lengths)[:-1], np.zeros_like(batch.lengths), batch.lengths)
            surprisal[language] = Predictions(checkpoint, batch.targets, spans).run(checkpoint)["surprisal"]
        by_language = {name: math.exp(self._checked(values.mean())) for name, values in surprisal.items()}
        loss = np.concatenate(list(surprisal.values())).mean()
        # A run can blow up and stay finite. Only its end tells, since an early checkpoint may be worse than chance.
        if self.seen == self._run.training.sentences:
            self._checked(loss, most=math.log(2 * len(self._corpus.vocabulary)))
        return math.exp(loss), by_language

    def state(self) -> bytes:
        """All that it takes to go on. The order follows from the seed, and nothing else is random."""
        return safetensors.torch.save(stored_form(self._tensors() | {"seen": torch.tensor(self.seen)}))

    def restore(self, state: bytes) -> None:
        """Passes over the state of another kind of step, such as a GPU's: the run then starts over."""
        saved, tensors = safetensors.torch.load(state), self._tensors()
        if saved.keys() == {*tensors, "seen"}:
            self.seen = int(saved["seen"])
            for name, tensor in tensors.items():
                tensor.copy_(saved[name])

    def _tensors(self) -> dict[str, Tensor]:
        return {f"model/{name}": weight for name, weight in self.model.state_dict().items()} | self._steps.state()

    def _checked(self, loss: float, most: float = _LOSS_THAT_OVERFLOWS) -> float:
        if not loss < most:
            raise DivergedError(
                f"{self._run.network.name}, seed {self._run.seed}, diverged after {self.seen:,} sentences "
                f"(loss {loss:.3g}); lower its learning rate from {self._run.training.learning_rate:g}"
            )
        return loss


def _fastest_steps(model: LanguageModel, run: Run, device: torch.device) -> type[Steps]:
    if device.type == "cuda":
        return GraphedSteps
    return PlainSteps if is_faster_plain(model, run.network, run.training) else UnpaddedSteps


@torch.no_grad()
def _start_from_frequencies(model: LanguageModel, tokens: Integers) -> None:
    """AdamW moves a bias too slowly to learn how frequent words are, and would saturate the tanh layer instead."""
    counts = np.bincount(tokens, minlength=model.output.out_features) + 0.5
    model.output.bias.copy_(torch.from_numpy(np.log(counts / counts.sum())))
