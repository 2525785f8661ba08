"""The distinct prefixes of a batch. A causal network needs to compute each only once, and no padding at all."""

from dataclasses import dataclass

import numpy as np

from gardenpath.lm.sentences import Integers, offsets_of


@dataclass(frozen=True)
class Tree:
    """A node is a prefix. Nodes are numbered level by level, the shortest prefixes first."""

    tokens: Integers
    """The last token of each node."""
    levels: list[int]
    """How many nodes there are of each length."""
    paths: Integers
    """The node at each place of the padded batch; padding has node 0."""
    places: Integers
    """For each node, a place in the flattened batch that has it."""

    @classmethod
    def of(cls, inputs: Integers, lengths: Integers) -> "Tree":
        rows, width = inputs.shape
        inside = np.arange(width) < lengths[:, None]
        padded = np.where(inside, inputs, -1)
        # Sorted, the rows that share a prefix follow each other, and the first of them makes its node.
        order = np.argsort((padded + 1).astype(">u4", "C").view(f"S{4 * width}").ravel(), kind="stable")
        differs = np.diff(padded[order], axis=0, prepend=-2) != 0
        new = (np.logical_or.accumulate(differs, axis=1) & inside[order]).T
        paths = np.empty((rows, width), np.int64)
        paths[order] = (np.cumsum(new) - 1).reshape(width, rows).T
        depths, firsts = new.nonzero()
        places = order[firsts] * width + depths
        return cls(inputs.ravel()[places], new.sum(axis=1).tolist(), paths * inside, places)

    @property
    def depths(self) -> Integers:
        return np.asarray(self.places % self.paths.shape[1])

    def parents(self) -> Integers:
        """Each node's parent, counted within the level before. The first level has zeros."""
        starts, depths = offsets_of(np.array(self.levels)), self.depths
        return np.where(depths > 0, self.paths.ravel()[self.places - 1] - starts[depths - 1], 0)

    def ancestry(self) -> np.ndarray:
        """Entry [i, j] is whether node j is a prefix of node i."""
        depths = self.depths
        own_paths = self.paths[self.places // self.paths.shape[1]]
        return np.asarray((own_paths[:, depths] == np.arange(len(depths))) & (depths <= depths[:, None]))
