from dataclasses import dataclass

import numpy as np
from pydantic import PositiveInt

import clusterbench


@dataclass
class Raw(clusterbench.Encoder):
    """The pixels themselves, in 0..1, optionally at another `size`; or a table's features."""

    size: PositiveInt | None = None

    deterministic = True
    accepts_features = True

    @property
    def image_size(self) -> int | None:
        return self.size

    def transform(self, images: np.ndarray) -> np.ndarray:
        return clusterbench.flatten(images)
