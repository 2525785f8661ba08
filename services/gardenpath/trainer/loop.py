"""One network's pass over a corpus, a step at a time."""

import math

import safetensors.torch
import torch

from gardenpath.errors import GardenpathError
from gardenpath.lm.checkpoint import Checkpoint
from gardenpath.lm.networks import LanguageModel
from gardenpath.lm.surprisal import TOKEN_BUDGET, token_surprisal
from gardenpath.trainer.corpus import EncodedCorpus
from gardenpath.trainer.runs import Run
from gardenpath.v1.trainer_pb2 import Training


class DivergedError(GardenpathError):
    """The loss is no longer a number."""


class Learner:
    def __init__(self, run: Run, corpus: EncodedCorpus, device: torch.device) -> None:
        self.seen = 0
        self.model = LanguageModel(run.network, len(corpus.vocabulary))
        self.model.initialize(run.seed)
        self.model.to(device)
        self._run = run
        self._corpus = corpus
        self._order = corpus.order(run.seed)
        self._optimizer = _optimizer(self.model, run.training)

    def step(self) -> float:
        """Learns from the next batch, which ends early at a checkpoint. Returns its mean loss."""
        training = self._run.training
        stop = min(self.seen + training.batch, *(stop for stop in training.checkpoints if stop > self.seen))
        stage = self.seen * training.stages // training.sentences
        self._optimizer.param_groups[0]["lr"] = training.learning_rate / 2**stage
        batch = self._corpus.sentences.batch(self._order[self.seen : stop], with_end=True)
        loss = token_surprisal(self.model, batch).mean()
        self._optimizer.zero_grad()
        loss.backward()
        self._optimizer.step()
        self.seen = stop
        return self._checked(loss.item())

    @torch.no_grad()
    def perplexities(self) -> tuple[float, dict[str, float]]:
        """On all held-out sentences, and on those of each language."""
        sentences = self._corpus.sentences
        totals, tokens = {}, {}
        for language, held_out in self._corpus.held_out.items():
            batches = (sentences.batch(part, with_end=True) for part in sentences.by_length(held_out, TOKEN_BUDGET))
            totals[language] = sum(token_surprisal(self.model, batch).sum().item() for batch in batches)
            tokens[language] = int(sentences.lengths(held_out).sum()) + len(held_out)
        by_language = {name: math.exp(self._checked(totals[name] / tokens[name])) for name in totals}
        return math.exp(sum(totals.values()) / sum(tokens.values())), by_language

    def checkpoint(self) -> Checkpoint:
        return Checkpoint(self._run.network, self._corpus.vocabulary, self.model)

    def state(self) -> bytes:
        """All that it takes to go on. The order follows from the seed, and nothing else is random."""
        tensors = {f"model/{name}": weight for name, weight in self.model.state_dict().items()}
        for index, state in self._optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer/{index}/{name}": value for name, value in state.items() if value is not None}
        tensors["seen"] = torch.tensor(self.seen)
        return safetensors.torch.save({name: tensor.to("cpu", copy=True) for name, tensor in tensors.items()})

    def restore(self, state: bytes) -> None:
        weights, optimizer = {}, self._optimizer.state_dict()
        for name, tensor in safetensors.torch.load(state).items():
            match name.split("/"):
                case ["model", weight]:
                    weights[weight] = tensor
                case ["optimizer", index, key]:
                    optimizer["state"].setdefault(int(index), {})[key] = tensor.clone()
                case ["seen"]:
                    self.seen = int(tensor)
        self.model.load_state_dict(weights)
        self._optimizer.load_state_dict(optimizer)

    def _checked(self, loss: float) -> float:
        # Past 700 nats a token, perplexity overflows.
        if not loss < 700:
            raise DivergedError(
                f"{self._run.network.name}, seed {self._run.seed}, diverged after {self.seen:,} sentences "
                f"(loss {loss:.3g}); lower its learning rate from {self._run.training.learning_rate:g}"
            )
        return loss


def _optimizer(model: LanguageModel, training: Training) -> torch.optim.Optimizer:
    rate = training.learning_rate
    if training.optimizer == Training.ADAMW:
        return torch.optim.AdamW(model.parameters(), rate, weight_decay=training.weight_decay, fused=True)
    return torch.optim.SGD(model.parameters(), rate, momentum=training.momentum, fused=True)
