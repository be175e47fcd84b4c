import numpy as np

import clusterbench


class Thumbnail(clusterbench.Encoder):
    """The pixels of a very small copy of the image."""

    deterministic = True

    def __init__(self, size: int = 4) -> None:
        self.size = size

    def transform(self, images: np.ndarray) -> np.ndarray:
        return clusterbench.flatten(clusterbench.resize(images, self.size))
