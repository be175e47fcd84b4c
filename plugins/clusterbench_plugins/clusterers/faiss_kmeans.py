import importlib.util
from dataclasses import dataclass

import numpy as np
from pydantic import PositiveInt

import clusterbench

from ..copies import keeps_copies_together
from .base import Partitioner


@dataclass
class FaissKMeans(Partitioner):
    """FAISS's k-means++ on all the points, on a GPU when FAISS has one.

    `gpu=true` insists on a GPU, as does `--device cuda` unless `gpu=false`.
    """

    n_init: PositiveInt = 10
    max_iter: PositiveInt = 25
    gpu: bool | None = None
    device: str = "auto"

    def check(self) -> None:
        self._uses_gpu()

    def _uses_gpu(self) -> bool:
        if not importlib.util.find_spec("faiss"):
            raise clusterbench.InputError('it needs an extra: pip install ".[cpu]" or ".[gpu]"')
        import faiss

        wanted = (
            {"cuda": True, "auto": None}.get(self.device, False) if self.gpu is None else self.gpu
        )
        if wanted and not faiss.get_num_gpus():
            raise clusterbench.InputError(
                "a GPU was asked for, but FAISS has none: install the gpu extra or set gpu=false"
            )
        return bool(faiss.get_num_gpus()) if wanted is None else wanted

    @keeps_copies_together
    def fit_predict(self, features: np.ndarray, y: None = None) -> np.ndarray:
        on_gpu = self._uses_gpu()
        import faiss

        points = np.ascontiguousarray(features, np.float32)
        model = faiss.Kmeans(
            points.shape[1],
            self.n_clusters,
            niter=self.max_iter,
            nredo=self.n_init,
            seed=int(np.random.default_rng(self.random_state).integers(2**30)),
            init_method=faiss.ClusteringInitMethod_KMEANS_PLUS_PLUS,
            min_points_per_centroid=1,
            max_points_per_centroid=len(points),  # the default trains on a small sample
        )
        if on_gpu:  # the constructor would read gpu=1 as True, and that as every GPU
            model.index = faiss.index_cpu_to_all_gpus(model.index, ngpu=1)
        model.train(points)
        distances, labels = model.assign(points)
        self.cluster_centers_, self.inertia_ = model.centroids, float(distances.sum(dtype=float))
        self.device_ = "gpu" if on_gpu else "cpu"
        clusterbench.note(device=self.device_)
        return labels
