"""Low-rank representation (Liu et al., 2013), and its scalable form (Peng et al., 2013)."""

from dataclasses import dataclass

import numpy as np
from pydantic import PositiveFloat, PositiveInt

import clusterbench

from ..copies import keeps_copies_together
from ..graph import spectral_labels
from ..linear import unit_rows
from ..subspaces import singular_vectors
from .base import Partitioner

_GROWTH = 1.2  # of the augmented Lagrangian's penalty, at each iteration
_RIDGE = 1e-2


@dataclass
class LRR(Partitioner):
    """Low-rank representation: min nuclear(Z) + lam * l21(E) with X = XZ + E; then spectral. Dense.

    The error grows with the number of points n and the rank does not, so `lam` defaults to
    `strength` / n. The problem is solved in X's top `max_rank` directions.
    """

    lam: PositiveFloat | None = None
    strength: PositiveFloat = 100.0
    max_rank: PositiveInt | None = 200
    max_iter: PositiveInt = 200
    tol: PositiveFloat = 1e-4

    @keeps_copies_together
    def fit_predict(self, features: np.ndarray, y: None = None) -> np.ndarray:
        clusterbench.require_memory(10 * len(features) ** 2, instead="slrr")
        vectors, values = self.representation(features)
        directions = unit_rows(vectors * np.sqrt(values)).astype(np.float32)
        affinity = directions @ directions.T.copy()
        affinity *= affinity
        affinity *= affinity
        return spectral_labels(affinity, self.n_clusters, self.random_state)

    def representation(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Z's left singular vectors and its singular values, by inexact ALM."""
        basis, scales = singular_vectors(features)
        basis, scales = basis[:, : self.max_rank], scales[: self.max_rank]
        lam, penalty = self.lam or self.strength / len(features), 0.05
        # With X = U S V' and Z = V W the constraint is S V' = S W + E: every solve is diagonal.
        # Below, a row stands for a point, so each matrix is the transpose of that formula's.
        x = basis * scales
        w, error, fit_price, copy_price = np.zeros((4, *x.shape))
        for _ in range(self.max_iter):
            low_rank, axes, values = _shrink_singular_values(w + copy_price, 1 / penalty)
            w = (scales * (x - error + fit_price) + low_rank - copy_price) / (scales**2 + 1)
            residual = x - w * scales
            error = _shrink_rows(residual + fit_price, lam / penalty)
            residual -= error
            gap = w - low_rank
            if max(np.abs(residual).max(), np.abs(gap).max()) < self.tol:
                break
            fit_price, copy_price = (fit_price + residual) / _GROWTH, (copy_price + gap) / _GROWTH
            penalty *= _GROWTH
        return basis @ axes, values


def _shrink_singular_values(
    matrix: np.ndarray, amount: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    squares, axes = np.linalg.eigh(matrix.T @ matrix)
    keep = squares > amount**2
    axes, values = axes[:, keep], np.sqrt(squares[keep])
    return (matrix @ axes * (1 - amount / values)) @ axes.T, axes, values - amount


def _shrink_rows(matrix: np.ndarray, amount: float) -> np.ndarray:
    return matrix * (1 - amount / np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), amount))


@dataclass
class SLRR(LRR):
    """LRR on `n_samples` points. Each other point joins the cluster that codes it best."""

    n_samples: PositiveInt = 1000

    @keeps_copies_together
    def fit_predict(self, features: np.ndarray, y: None = None) -> np.ndarray:
        count = max(self.n_samples, self.n_clusters)
        chosen = np.random.default_rng(self.random_state).permutation(len(features))[:count]
        known, atoms = super().fit_predict(features[chosen]), unit_rows(features[chosen])
        gram = (atoms @ atoms.T).astype(float)
        coder = np.linalg.solve(gram + _RIDGE * np.eye(len(gram)), atoms).astype(np.float32)
        clusters, parts = np.unique(known), []
        for batch in map(unit_rows, clusterbench.batches(features, 2048)):
            codes = batch @ coder.T
            residuals = [
                np.linalg.norm(batch - codes[:, known == c] @ atoms[known == c], axis=1)
                for c in clusters
            ]
            parts.append(clusters[np.argmin(residuals, axis=0)])
        labels = np.concatenate(parts)
        labels[chosen] = known
        return labels
