"""Drawing each code towards the codes that are most like it."""

import numpy as np

import clusterbench

from .graph import nearest, weighted_graph
from .linear import unit_rows

MOST_KNOWN = 4096
_KNOWN_PER_NEIGHBOR = 10  # in a smaller set, the neighbours would be of other groups


class Smoothing:
    """Adds a code's nearest known codes to it, and gives the sum unit length."""

    def __init__(self, codes: np.ndarray, neighbors: int) -> None:
        self.neighbors = min(neighbors, len(codes) // _KNOWN_PER_NEIGHBOR)
        self.known = clusterbench.fixed_sample(codes, MOST_KNOWN if self.neighbors else 0)

    def __call__(self, codes: np.ndarray) -> np.ndarray:
        if not self.neighbors:
            return codes
        rows = nearest(self.known, codes, self.neighbors)[1]
        links = weighted_graph(np.ones(rows.shape, codes.dtype), rows, len(self.known))
        return unit_rows(codes + links @ self.known)
