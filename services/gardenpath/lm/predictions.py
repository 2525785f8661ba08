"""What a model predicts after each token of some texts: the one computation behind scores and perplexity."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from gardenpath.lm.model import Model
from gardenpath.lm.products import on_device, product
from gardenpath.lm.sentences import Integers, ranges
from gardenpath.lm.spans import Spans
from gardenpath.lm.tree import Tree

LOGITS_AT_ONCE = {"cpu": 7_000_000, "cuda": 1 << 27}
"""On a processor under 32 MiB, past which malloc asks the kernel for fresh pages each time."""


@dataclass(frozen=True)
class _Batch:
    tree: Tree
    nodes: Integers
    """The distinct nodes whose predictions are wanted."""
    rows: Integers
    """For each prediction, its place in `nodes`, in rising order."""
    targets: Integers
    destinations: Integers
    """For each prediction, its place among those of all texts."""


class Predictions:
    """The batches are laid out once, and serve any model with the same tokens, such as a primed one."""

    def __init__(self, model: Model, tokens: Integers, spans: Spans, least_context: int = 0) -> None:
        self._tokens = np.append(tokens, 0)  # The last text too may look past its end.
        self._groups = list(spans.in_windows(model.window, least_context).grouped(self._tokens, model.batch_nodes))
        self._batches: list[_Batch] = []

    @torch.inference_mode()
    def run(self, model: Model, *, masses: bool = False, entropy: bool = False, top: int = 0) -> dict[str, np.ndarray]:
        """Arrays with a row for each prediction, text after text. Always `surprisal`; and on request:

        `masses`, the probability of each kind of `model.boundaries`; `entropy` and `rank`; the `top` tokens.
        """
        boundaries, parts = model.boundaries if masses else None, defaultdict[str, list[Tensor]](list)
        for index, group in enumerate(self._groups):
            if index == len(self._batches):  # Only now, so that a GPU has the last batch to work on meanwhile.
                self._batches.append(_batch(self._tokens, group, model.start))
            for logits, rows, targets in _blocks(model, self._batches[index]):
                for name, values in _read_out(logits, rows, targets, boundaries, entropy, top):
                    parts[name].append(values)
        destinations = np.concatenate([batch.destinations for batch in self._batches])
        order = np.empty_like(destinations)
        order[destinations] = np.arange(len(order))
        return {name: torch.cat(values).cpu().numpy().astype(float)[order] for name, values in parts.items()}


def _blocks(model: Model, batch: _Batch) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    """Some nodes' logits; and for each of their predictions, its row among those and its target."""
    features = model.features(batch.tree)
    nodes, rows, targets = (on_device(array, features.device) for array in (batch.nodes, batch.rows, batch.targets))
    blocks = -(-len(nodes) * model.types // LOGITS_AT_ONCE[features.device.type])
    size = -(-len(nodes) // blocks)
    for start in range(0, len(nodes), size):
        span = slice(*np.searchsorted(batch.rows, [start, start + size]))
        yield model.logits(features[nodes[start : start + size]]), rows[span] - start, targets[span]


def _read_out(
    logits: Tensor, rows: Tensor, targets: Tensor, boundaries: Tensor | None, entropy: bool, top: int
) -> Iterator[tuple[str, Tensor]]:
    logs = torch.log_softmax(logits, 1, out=logits)
    chosen = logs[rows, targets]
    yield "surprisal", -chosen
    if top:
        yield "top", logs.topk(min(top, logs.shape[1])).indices[rows]
    if entropy:
        yield "entropy", torch.special.entr(logs.softmax(1)).sum(1)[rows]
        parts = zip(rows.split(len(logs)), chosen.split(len(logs)), strict=True)
        yield "rank", torch.cat([1 + (logs[part] > own[:, None]).sum(1) for part, own in parts])
    if boundaries is not None:
        yield "masses", product(torch.softmax(logs, 1, out=logs), boundaries)[rows]


def _batch(tokens: Integers, spans: Spans, start: int) -> _Batch:
    begins, firsts, stops, destinations = spans
    inputs = tokens.take(begins[:, None] + np.arange(-1, stops.max() - 1), mode="clip")
    inputs[:, 0] = start
    tree, counts = Tree.of(inputs, stops), stops - firsts
    wanted = tree.paths.ravel()[ranges(np.arange(len(inputs)) * inputs.shape[1] + firsts, counts)]
    order = np.argsort(wanted)
    is_new = np.diff(wanted[order], prepend=-1) > 0
    targets, places = tokens[ranges(begins + firsts, counts)], ranges(destinations, counts)
    return _Batch(tree, wanted[order[is_new]], np.cumsum(is_new) - 1, targets[order], places[order])
