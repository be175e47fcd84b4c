from pathlib import Path

import numpy as np

import clusterbench


class Stripes:
    """Noisy pictures of one bright stripe, in one of three places."""

    def __init__(self, count: int = 90) -> None:
        self.count = count

    def load(self, data_dir: Path) -> clusterbench.Dataset:
        labels = np.arange(self.count) % 3
        images = np.random.default_rng(0).uniform(0, 0.3, (self.count, 12, 12))
        for image, label in zip(images, labels):
            image[4 * label : 4 * label + 4] += 0.7
        return clusterbench.Dataset(images, labels, class_names=["top", "middle", "bottom"])
