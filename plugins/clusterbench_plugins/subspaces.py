"""The decomposition that the subspace clusterers start from."""

import numpy as np

from .linear import unit_rows


def singular_vectors(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For the points at unit length: (n, rank) orthonormal columns, and falling singular values."""
    x = unit_rows(features.astype(float))
    is_tall = len(x) >= x.shape[1]
    squares, vectors = np.linalg.eigh(x.T @ x if is_tall else x @ x.T)
    keep = np.flatnonzero(squares >= 1e-10 * squares[-1])[::-1]
    values = np.sqrt(np.maximum(squares[keep], 1e-30))
    return (x @ vectors[:, keep] / values if is_tall else vectors[:, keep]), values
