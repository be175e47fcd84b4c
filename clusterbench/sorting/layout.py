"""A map on which similar images lie close together."""

from dataclasses import dataclass

import numpy as np

from ..plugin.arrays import fixed_sample, sample_indices
from .findings import Findings
from .neighbours import nearest, vectors

_LANDMARKS, _MOST_POINTS, _EXTENT = 600, 20_000, 1000


@dataclass(frozen=True)
class Layout:
    rows: np.ndarray
    points: np.ndarray  # whole numbers from 0 to 1000


def lay_out(features: np.ndarray, findings: Findings) -> Layout:
    """t-SNE places a sample, and each other image goes beside its nearest in that sample."""
    typical = np.concatenate([rows[:2] for rows in findings.groups.values()])
    landmarks = np.union1d(
        sample_indices(len(features), _LANDMARKS), fixed_sample(typical, _LANDMARKS)
    )
    # scikit-learn's t-SNE crashes the process if all its rows are equal.
    distinct = {row.tobytes(): row for row in vectors(features, landmarks) + 0}  # -0 becomes 0
    references = np.stack(list(distinct.values()))
    plane = _plane(references)
    rows = np.union1d(sample_indices(len(features), _MOST_POINTS), landmarks)
    distances, near = nearest(features, rows, references, 3)
    # Neighbours that t-SNE has set far apart would put the image in the void between them.
    is_near = np.linalg.norm(plane[near] - plane[near[:, :1]], axis=2) < 0.1
    weights = is_near * ((distances[:, :1] + 1e-30) / (distances + 1e-30)) ** 4
    points = (plane[near] * weights[..., None]).sum(axis=1) / weights.sum(axis=1, keepdims=True)
    points += np.random.default_rng(0).normal(0, 0.004, points.shape)
    return Layout(rows, (points.clip(0, 1) * _EXTENT).astype(int))


def _plane(points: np.ndarray) -> np.ndarray:
    """Two coordinates in 0..1."""
    points = points - points.mean(axis=0, dtype=float)
    if points.shape[1] <= 2 or len(points) < 4:
        plane = points[:, np.arange(2) % points.shape[1]]
    else:
        from sklearn.manifold import TSNE

        tsne = TSNE(perplexity=min(30, (len(points) - 1) / 3), max_iter=400, random_state=0)
        plane = tsne.fit_transform(points / np.abs(points).max())
    return (plane - plane.min(axis=0)) / (np.ptp(plane, axis=0) + 1e-30)
