"""Spreading values between neighbours."""

import numpy as np
from scipy import sparse

from .graph import neighbor_graph
from .grouping.coverage import distinct_rows

_NEIGHBORS = 10
_ONE_WAY = 0.2  # a small group lists outsiders as neighbours, but they seldom list it in return


class Diffusion:
    """A random walk on the neighbour graph. Equal points are one node, and stay equal."""

    def __init__(self, points: np.ndarray) -> None:
        self._firsts, self._nodes, _ = distinct_rows(points)
        links = sparse.eye_array(len(self._firsts))
        if len(self._firsts) > 1:
            graph = neighbor_graph(points[self._firsts], _NEIGHBORS)
            graph.data[graph.data < 1] = _ONE_WAY
            links += graph
        self._walk = (sparse.diags_array(1 / links.sum(axis=1)) @ links).astype(np.float32)

    def step(self, values: np.ndarray) -> np.ndarray:
        """Each point's row becomes a mean of its own and its neighbours'."""
        return (self._walk @ values[self._firsts])[self._nodes]
