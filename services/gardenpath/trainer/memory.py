"""Roughly the most memory that a run takes on a processor. It is needed before torch is loaded."""

from gardenpath.trainer.runs import Run
from gardenpath.v1.trainer_pb2 import Network, PreparedCorpus, Training

_LIBRARIES = 500 << 20
_COPIES_OF_WEIGHTS = {Training.SGD: 14, Training.ADAMW: 20}
"""The gradients and the optimizer's state, and the copies of both that wait to be stored."""


def bytes_for(run: Run, corpus: PreparedCorpus) -> int:
    network, training = run.network, run.training
    if network.architecture == Network.TRANSFORMER:
        width = network.embedding
        layer_weights = width * (4 * width + 2 * network.feed_forward)
        layer_values = 40 * width + 4 * network.feed_forward
    else:
        width = network.recurrent
        layer_weights = 4 * width * (width + max(width, network.embedding))
        layer_values = 100 * width
    around_layers = corpus.types * (network.embedding + (network.tanh or width)) + width * network.tanh
    weights = around_layers + network.layers * layer_weights
    tokens = min(training.batch, training.sentences) * (corpus.tokens // corpus.sentences + 2)
    # Batches differ in size, and the heap comes to hold several blocks of logits.
    values = tokens * (4 * corpus.types + network.layers * layer_values)
    floats = _COPIES_OF_WEIGHTS[training.optimizer] * weights + values
    return _LIBRARIES + 4 * floats + 4 * corpus.tokens + 32 * corpus.sentences
