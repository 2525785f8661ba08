"""What a model predicts after each token of some texts: the one computation behind scores and perplexity."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from os.path import commonprefix
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gardenpath.errors import InputError
from gardenpath.lm.model import Model
from gardenpath.lm.products import product
from gardenpath.lm.sentences import Integers, Sentences
from gardenpath.lm.tree import Tree

LOGITS_AT_ONCE = {"cpu": 7_000_000, "cuda": 1 << 27}
"""On a processor under 32 MiB, past which malloc asks the kernel for fresh pages each time."""
_MOST_PADDING = 8


@dataclass(frozen=True, slots=True)
class Text:
    """Predictions are wanted for `tokens[first:stop]`. With `stop` one past the end, also for what would follow."""

    tokens: list[int]
    first: int
    stop: int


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

    def __init__(self, model: Model, texts: Sequence[Text], least_context: int = 0) -> None:
        self.offsets = np.cumsum([0, *(text.stop - text.first for text in texts)])
        pieces = [
            (piece, destination + shift)
            for text, destination in zip(texts, self.offsets.tolist(), strict=False)
            for piece, shift in _windows(text, model.window, least_context)
        ]
        pieces.sort(key=lambda entry: entry[0].tokens)
        self._batches = [_batch(group, model.start) for group in _groups(pieces, model.batch_nodes)]

    @torch.inference_mode()
    def run(self, model: Model, *, masses: bool = False, entropy: bool = False, top: int = 0) -> dict[str, np.ndarray]:
        """Arrays with a row for each prediction, text after text. Always `surprisal`; and on request:

        `masses`, the probability of each kind of `model.boundaries`; `entropy` and `rank`; the `top` tokens.
        """
        found = {"surprisal": np.empty(self.offsets[-1])}
        for batch in self._batches:
            features = model.features(batch.tree)
            nodes, rows, targets = (
                torch.as_tensor(array, device=features.device) for array in (batch.nodes, batch.rows, batch.targets)
            )
            blocks = -(-len(nodes) * model.types // LOGITS_AT_ONCE[features.device.type])
            size = -(-len(nodes) // blocks)
            for start in range(0, len(nodes), size):
                span = slice(*np.searchsorted(batch.rows, [start, start + size]))
                logits = model.logits(features[nodes[start : start + size]])
                boundaries = model.boundaries if masses else None
                for name, values in _read_out(logits, rows[span] - start, targets[span], boundaries, entropy, top):
                    part = values.cpu().numpy()
                    if name not in found:
                        found[name] = np.empty((self.offsets[-1], *part.shape[1:]))
                    found[name][batch.destinations[span]] = part
        return found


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


def _windows(text: Text, window: int | None, least_context: int) -> Iterator[tuple[Text, int]]:
    """Pieces that fit the window, each with the number of the text's predictions that come before it.

    Past the first window, each prediction has at least `least_context` tokens before it; half the window if 0.
    """
    if window is None:
        window = text.stop
    elif least_context >= window:
        raise InputError(f"the least context must be under the model's window of {window:,} tokens")
    first = text.first
    while first < text.stop:
        begin = 0 if first < window else first - (least_context or window // 2)
        stop = min(text.stop, begin + window)
        yield Text(text.tokens[begin:stop], first - begin, stop - begin), first - text.first
        first = stop


def _groups(pieces: list[tuple[Text, int]], budget: int) -> Iterator[list[tuple[Text, int]]]:
    """Runs of sorted pieces, each with about `budget` distinct prefixes."""
    start, nodes, width = 0, 0, 0
    for index, (piece, _) in enumerate(pieces):
        neighbours: Any = [piece.tokens, pieces[index - 1][0].tokens]
        shared = len(commonprefix(neighbours)) if index > start else 0
        nodes, width = nodes + piece.stop - min(shared, piece.stop), max(width, piece.stop)
        if index > start and (nodes > budget or width * (index + 1 - start) > _MOST_PADDING * budget):
            yield pieces[start:index]
            start, nodes, width = index, piece.stop, piece.stop
    if pieces:
        yield pieces[start:]


def _batch(group: list[tuple[Text, int]], start: int) -> _Batch:
    firsts, stops, destinations = np.array([(piece.first, piece.stop, place) for piece, place in group]).T
    padded = Sentences.of([piece.tokens for piece, _ in group]).batch(np.arange(len(group)))
    inputs = np.pad(padded.inputs, ((0, 0), (0, 1)))
    inputs[:, 0] = start
    tree = Tree.of(inputs[:, : stops.max()], stops)
    steps = np.arange(stops.max())
    texts, steps = ((firsts[:, None] <= steps) & (steps < stops[:, None])).nonzero()
    nodes, rows = np.unique(tree.paths[texts, steps], return_inverse=True)
    order = np.argsort(rows, kind="stable")
    places = destinations[texts] + steps - firsts[texts]
    return _Batch(tree, nodes, rows[order], inputs[texts, steps + 1][order], places[order])
