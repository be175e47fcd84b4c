"""Base classes for plugins. Their class attributes are the optional declarations."""

from typing import Any, ClassVar, Self

import numpy as np
import psutil
from sklearn.base import BaseEstimator

from ..errors import Skip


class Method(BaseEstimator):
    """A declaration that depends on the parameters is written as a property."""

    # What `quick` and `paper` change from the constructor's defaults, which are `standard`.
    budgets: ClassVar[dict[str, dict[str, Any]]] = {}
    # True if the seed makes no difference, so that one computation serves every seed.
    deterministic: Any = False
    # True, or text that identifies the outside data. A change of text redoes the results.
    outside_data: Any = False

    def check(self) -> None:
        """Raise `InputError` for settings that cannot work. Called before any work starts."""

    def pinned(self) -> dict[str, Any]:
        """Parameters that name exactly today's outside data, such as a branch's commit."""
        return {}


class Encoder(Method):
    """Turns read-only uint8 images, (n, height, width, channels), into float32 features."""

    # Whether it can follow another encoder in a chain, and then receive float32 (n, d).
    accepts_features = False
    # The side of the square images that it wants; None for the data set's own size.
    image_size: Any = None
    # False leaves images smaller than `image_size` as they are.
    upscale = True
    # How an image that is not square gets to `image_size`: "stretch", or "crop" to its centre.
    framing: Any = "stretch"
    # True if `fit` learns nothing and an image's features depend on that image alone. They are
    # then computed in blocks, on every worker, and kept by each image's content.
    per_image: Any = False
    # Specs whose results it receives, as a list, in place of the images. Each is "images", an
    # encoder (its features) or "encoder/clusterer" (its clusters; None in `transform`).
    inputs: Any = ()

    def fit(self, images: Any, y: None = None) -> Self:
        return self

    def transform(self, images: Any) -> np.ndarray:
        raise NotImplementedError(f"{type(self).__name__} must define transform()")

    def fit_transform(self, images: Any, y: None = None) -> np.ndarray:
        self.fit(images)
        if self.inputs:  # `transform` never receives a clustering, since unseen images have none
            images = [None if data.ndim == 1 else data for data in images]
        return self.transform(images)


class Clusterer(Method):
    """Turns float32 features, (n, d), into n whole numbers; -1 means noise."""

    # True if it takes n_clusters="auto" itself. Otherwise the harness searches by silhouette.
    chooses_count: Any = False
    # ("images",) makes it an end-to-end method: `fit_predict` receives the images, as an
    # encoder would. With `predict`, it is fitted on the train split where there is one.
    inputs: Any = ()
    image_size: Any = None
    upscale = True
    framing: Any = "stretch"

    def fit_predict(self, features: np.ndarray, y: None = None) -> np.ndarray:
        if type(self).fit is Clusterer.fit:
            raise NotImplementedError(f"{type(self).__name__} must define fit_predict()")
        self.fit(features)
        return self.predict(features) if hasattr(self, "predict") else self.labels_

    def fit(self, features: np.ndarray, y: None = None) -> Self:
        self.labels_ = self.fit_predict(features)
        return self


def require_memory(n_bytes: float, instead: str) -> None:
    """Skip the run, before it starts, if it cannot fit. `instead` names a scalable relative."""
    available = psutil.virtual_memory().available
    if n_bytes > available:
        raise Skip(
            f"needs about {n_bytes / 1e9:.1f} GB of memory and {available / 1e9:.1f} GB is free; "
            f"use {instead} or --limit"
        )
