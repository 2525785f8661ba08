"""Untrained networks, small enough to check against plain loops."""

import numpy as np
import torch

from gardenpath.lm.checkpoint import Checkpoint
from gardenpath.lm.networks import LanguageModel
from gardenpath.lm.tokens import BOUNDARIES, Vocabulary
from gardenpath.scorer.words import Encoded, score_together
from gardenpath.v1.scorer_pb2 import Scoring
from gardenpath.v1.trainer_pb2 import Network

ARCHITECTURES = ["GRU", "LSTM", "SRN", "TRANSFORMER"]
WORDS = "the king queen sees helps and do n't , .".split()


def tiny_network(architecture, **changes):
    sizes = {"embedding": 12, "recurrent": 10, "heads": 3, "feed_forward": 14, "tanh": 8, "layers": 2}
    return Network(architecture=architecture, **sizes | changes)


def tiny_checkpoint(architecture, words=WORDS, **changes):
    network, vocabulary = tiny_network(architecture, **changes), Vocabulary([*BOUNDARIES, *words])
    model = LanguageModel(network, len(vocabulary))
    model.initialize(1)
    generator = torch.Generator().manual_seed(2)
    with torch.no_grad():
        for weight in model.parameters():  # Biases of zero would hide a mistake in them.
            weight += 0.1 * torch.randn(weight.shape, generator=generator)
    return Checkpoint(network, vocabulary, model)


def save_random_model(kind, tokenizer, folder, **changes):
    import transformers  # A bare GPU node need not have it.

    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "num_key_value_heads": 2}
    sizes |= {"intermediate_size": 16, "initializer_range": 0.3, "max_position_embeddings": 64}
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, vocab_size=len(tokenizer), **sizes | changes)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def plain_log_probabilities(model, ids):
    """After the start token and each of the ids, by torch's own layers and without padding."""
    inputs = torch.tensor([[0, *ids]], device=model.output.weight.device)
    return model(inputs)[0].log_softmax(-1)


def scores(model, sentences, contexts=(), **scoring):
    """The columns that the scorer gives, split by sentence."""
    encoded = Encoded.of(model, Scoring(**scoring), sentences, contexts)
    (columns,) = score_together(model, [encoded], Scoring(**scoring))
    ends = np.cumsum([len(words) for words in encoded.words], dtype=int)
    return {name: np.split(values, ends)[:-1] for name, values in columns.items()}


def surprisal(model, sentences, contexts=(), **scoring):
    return scores(model, sentences, contexts, **scoring)["surprisal"]
