"""The one neighbour search and the one spectral step."""

import contextlib
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg
from sklearn.cluster import KMeans
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import ThreadpoolController

from .linear import unit_rows

SEARCH_SIZE = 8000
_CELLS_SEARCHED = 16
_LARGEST_DENSE_PROBLEM = 400
_ROUGH = 1e-4
_THREAD_POOLS = ThreadpoolController()


def one_blas_thread() -> Any:
    """For many small products. numpy, SciPy and scikit-learn each keep threads that spin while
    they wait, and on few cores those starve whichever library has the next turn."""
    return _THREAD_POOLS.limit(limits=1, user_api="blas")


def nearest(points: np.ndarray, queries: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Distances to, and rows of, each query's nearest points. Exact."""
    search = NearestNeighbors(n_neighbors=min(count, len(points))).fit(points)
    return search.kneighbors(queries)


def neighbors(
    points: np.ndarray, count: int, search_size: int | None = SEARCH_SIZE
) -> tuple[np.ndarray, np.ndarray]:
    """Distances to, and rows of, each point's nearest other points.

    Exact for up to twice `search_size` points, or if that is None. Beyond, each point is compared
    with about `search_size` others from its own region.
    """
    count = min(count, len(points) - 1)
    if search_size is None or len(points) <= 2 * search_size:
        distances, rows = nearest(points, points, count + 1)
    else:
        distances, rows = _search_by_cells(points, count + 1, search_size)
    # Among duplicates, a point need not come first in its own list, or be in it at all.
    is_other = rows != np.arange(len(points))[:, None]
    is_other[is_other.all(axis=1), -1] = False
    return distances[is_other].reshape(-1, count), rows[is_other].reshape(-1, count)


def _search_by_cells(
    points: np.ndarray, count: int, search_size: int
) -> tuple[np.ndarray, np.ndarray]:
    n_cells = min(len(points) // 50 + 1, len(points) * _CELLS_SEARCHED // search_size)
    sample = points[np.random.RandomState(0).permutation(len(points))[: 40 * n_cells]]
    with warnings.catch_warnings(action="ignore"):  # duplicates can leave a cell empty
        centres = KMeans(n_cells, init="random", n_init=1, max_iter=5, random_state=0).fit(sample)
    cells = nearest(centres.cluster_centers_, points, _CELLS_SEARCHED)[1]
    members, candidates = (_adjacency(own, n_cells).T.tocsr() for own in (cells[:, :1], cells))
    distances, rows = np.empty((len(points), count)), np.empty((len(points), count), int)
    for cell in np.unique(cells[:, 0]):
        queries, pool = members[[cell]].indices, candidates[[cell]].indices
        pool = pool if len(pool) >= 4 * count else np.arange(len(points))
        distances[queries], found = nearest(points[pool], points[queries], count)
        rows[queries] = pool[found]
    return distances, rows


def _adjacency(rows: np.ndarray, width: int) -> Any:
    return weighted_graph(np.ones(rows.shape), rows, width)


def weighted_graph(weights: np.ndarray, rows: np.ndarray, width: int) -> Any:
    """A sparse matrix with `weights[i, j]` at `(i, rows[i, j])`."""
    starts = np.arange(len(rows) + 1) * rows.shape[1]
    return sparse.csr_array((weights.ravel(), rows.ravel(), starts), (len(rows), width), copy=True)


def neighbor_graph(points: np.ndarray, count: int, search_size: int | None = SEARCH_SIZE) -> Any:
    """Symmetric: 1 between mutual neighbours, and 1/2 where only one lists the other."""
    links = _adjacency(neighbors(points, count, search_size)[1], len(points))
    return (links + links.T) / 2


def top_eigenvectors(affinity: Any, count: int, seed: int | None) -> np.ndarray:
    """Those of the normalised affinity, which is symmetric, and sparse or dense."""
    size = affinity.shape[0]
    root = np.sqrt(np.maximum(affinity.sum(axis=1), 1e-30))
    known = _component_vectors(affinity, root, count)
    wanted = min(count, size) - known.shape[1]
    if not wanted:
        return known

    def multiply(vectors: np.ndarray) -> np.ndarray:
        # Lanczos misses repeated eigenvalues, so those of the components are moved out of its way.
        block = vectors.reshape(size, -1).astype(root.dtype)
        return affinity @ (block / root[:, None]) / root[:, None] - 2 * known @ (known.T @ block)

    if size <= max(_LARGEST_DENSE_PROBLEM, 3 * count):
        found = np.linalg.eigh(multiply(np.eye(size)))[1][:, -wanted:]
    else:
        start, width = np.random.default_rng(seed).normal(size=size), min(size, 2 * wanted + 20)

        def solve(product: Callable[[np.ndarray], np.ndarray], tol: float) -> Any:
            operator = linalg.LinearOperator((size, size), product, dtype=float)
            return linalg.eigsh(operator, wanted, which="LA", v0=start, ncv=width, tol=tol)

        with one_blas_thread() if sparse.issparse(affinity) else contextlib.nullcontext():
            values, found = solve(multiply, _ROUGH)
            # Eigenvalues can crowd so near 1 that a rough answer mixes their vectors.
            if 1 - values.min() < 30 * _ROUGH and sparse.issparse(affinity):
                inverse = _inverse_laplacian(affinity, root, known) if _is_thin(affinity) else None
                found = solve(inverse or multiply, _ROUGH / 1000)[1]
    return np.hstack([known, found[:, ::-1]])


def _is_thin(affinity: Any) -> bool:
    """The graph of curves or surfaces: slow for Lanczos, but cheap to factorise."""
    place = np.argsort(csgraph.reverse_cuthill_mckee(affinity.tocsr(), symmetric_mode=True))
    rows, columns = affinity.nonzero()
    return np.abs(place[rows] - place[columns]).mean() < 3 * np.sqrt(len(place))


def _inverse_laplacian(affinity: Any, root: np.ndarray, known: np.ndarray) -> Any:
    """A product with the same eigenvectors, whose top eigenvalues lie far apart."""
    root = root.astype(float)
    laplacian = (
        sparse.diags_array(affinity.astype(float).sum(axis=1) + 1e-8 * root**2) - affinity
    ).tocsc()
    factors = linalg.splu(laplacian, "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})

    def multiply(vector: np.ndarray) -> np.ndarray:
        solved = root * factors.solve(root * (vector - known @ (known.T @ vector)))
        return solved - known @ (known.T @ solved)

    return multiply


def _component_vectors(affinity: Any, root: np.ndarray, most: int) -> np.ndarray:
    """The eigenvectors of eigenvalue 1: one for each of the largest connected components."""
    component = np.zeros(len(root), int)
    if sparse.issparse(affinity):
        n_components, component = csgraph.connected_components(affinity, directed=False)
        if n_components > 1:
            warnings.warn(f"disconnected graph: {n_components} components", stacklevel=2)
    largest = np.argsort(-np.bincount(component), kind="stable")[:most]
    return unit_rows((component == largest[:, None]) * root).T


def spectral_labels(affinity: Any, n_clusters: int, seed: int | None) -> np.ndarray:
    embedding = unit_rows(top_eigenvectors(affinity, n_clusters, seed))
    with one_blas_thread():
        return KMeans(n_clusters, n_init=10, random_state=seed).fit_predict(embedding)
