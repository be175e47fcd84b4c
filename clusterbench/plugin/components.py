"""Principal components."""

from dataclasses import dataclass

import numpy as np

from .arrays import batches, fixed_sample, flatten

# More than this adds time but hardly changes the components.
_SAMPLE_ROWS, _SAMPLE_VALUES = 20_000, 50_000_000


@dataclass(frozen=True)
class Components:
    mean: np.ndarray
    axes: np.ndarray  # (d, count), by falling variance
    variances: np.ndarray

    def project(self, data: np.ndarray) -> np.ndarray:
        blocks = batches(data)
        return np.concatenate([(flatten(b) - self.mean) @ self.axes for b in blocks])


def principal_components(data: np.ndarray, count: int) -> Components:
    """The same for the same data. Images count as their pixels."""
    most_rows = max(10 * count, min(_SAMPLE_ROWS, _SAMPLE_VALUES // data[0].size))
    x = flatten(fixed_sample(data, most_rows))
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
