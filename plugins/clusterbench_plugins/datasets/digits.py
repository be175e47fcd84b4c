from pathlib import Path

import numpy as np
from sklearn import datasets

import clusterbench


class Digits:
    """scikit-learn's 1,797 handwritten digits, 8 x 8. Needs no download."""

    def load(self, data_dir: Path) -> clusterbench.Dataset:
        digits = datasets.load_digits()
        images = np.round(digits.images * 255 / 16).astype(np.uint8)
        return clusterbench.Dataset(images, digits.target, sources=[Path(datasets.__file__)])
