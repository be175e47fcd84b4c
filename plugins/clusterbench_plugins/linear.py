"""Principal components, and the scalings that are made from them."""

from dataclasses import dataclass

import numpy as np

import clusterbench

# More than this adds time but hardly changes the components.
_SAMPLE_ROWS, _SAMPLE_VALUES = 20_000, 50_000_000


def fixed_sample(points: np.ndarray, size: int | None) -> np.ndarray:
    """At most `size` of the points, always the same ones."""
    if size is None or len(points) <= size:
        return points
    return points[np.sort(np.random.RandomState(0).permutation(len(points))[:size])]


def unit_rows(x: np.ndarray) -> np.ndarray:
    return x / np.maximum(np.linalg.norm(x, axis=1, keepdims=True), 1e-12)


@dataclass(frozen=True)
class Components:
    mean: np.ndarray
    axes: np.ndarray  # (d, count), by falling variance
    variances: np.ndarray

    def project(self, data: np.ndarray) -> np.ndarray:
        blocks = clusterbench.batches(data)
        return np.concatenate([(clusterbench.flatten(b) - self.mean) @ self.axes for b in blocks])

    def softly_whitened(self, data: np.ndarray, rank: int) -> np.ndarray:
        """Unit rows in which about `rank` components count alike, and the weaker ones less.

        Plain k-means follows the few strongest components; full whitening drowns it in noise.
        """
        floor = self.variances[min(rank, len(self.variances) - 1)] + 1e-6 * self.variances[0]
        return unit_rows(self.project(data) / np.sqrt(self.variances + floor + 1e-30))


def principal_components(data: np.ndarray, count: int) -> Components:
    """The same for the same data. Images count as their pixels."""
    most_rows = max(10 * count, min(_SAMPLE_ROWS, _SAMPLE_VALUES // data[0].size))
    x = clusterbench.flatten(fixed_sample(data, most_rows))
    mean = x.mean(axis=0, dtype=np.float64).astype(np.float32)
    x = x - mean
    count = min(count, *x.shape)
    basis = None
    if x.shape[1] > 8 * count + 100:  # much wider than what is wanted: find its subspace first
        basis = np.random.RandomState(0).normal(size=(x.shape[1], count + 20)).astype(np.float32)
        some = x[:: len(x) // max(4000, 10 * count) + 1]
        for rows in (some, some, x):  # the first rounds need only point the right way
            basis = np.linalg.qr(((rows @ basis).T @ rows).T)[0]
        x = x @ basis
    variances, axes = np.linalg.eigh((x.T @ x).astype(np.float64) / len(x))
    axes = axes[:, ::-1][:, :count] if basis is None else basis @ axes[:, ::-1][:, :count]
    return Components(
        mean, axes.astype(np.float32), variances[::-1][:count].clip(0).astype(np.float32)
    )


def reduce(features: np.ndarray, count: int | None) -> np.ndarray:
    """At most `count` dimensions; all of them if it is None."""
    if count is None or features.shape[1] <= count:
        return features
    return principal_components(features, count).project(features)


def directions(features: np.ndarray, count: int | None) -> np.ndarray:
    """Unit rows that point from the features' mean, in at most `count` dimensions."""
    return unit_rows(reduce(features - features.mean(axis=0), count))
