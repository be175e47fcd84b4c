from pathlib import Path

import numpy as np
from sklearn.datasets import load_svmlight_file

import clusterbench

from .download import fetch, reading
from .splits import Split, join


class USPS:
    """9,298 digits from US mail, 16 x 16, in LIBSVM's edition."""

    mirrors = ["https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets/multiclass/"]
    checksums = {
        "usps": "3771e9dd6ba685185f89867b6e249233dd74652389f263963b3b741e994b034f",
        "usps.t": "a9c0164e797d60142a50604917f0baa604f326e9a689698763793fa5d12ffc4e",
    }

    def load(self, data_dir: Path) -> clusterbench.Dataset:
        files = {
            name if (data_dir / name).is_file() else f"{name}.bz2": checksum
            for name, checksum in self.checksums.items()
        }
        fetch(data_dir, files, self.mirrors)
        paths = [data_dir / name for name in files]
        return join(list(map(_read, paths)), paths)


def _read(path: Path) -> Split:
    with reading(path):
        values, labels = load_svmlight_file(str(path), n_features=256, zero_based=False)
    images = np.round((values.toarray() + 1) * 127.5).astype(np.uint8)
    return images.reshape(-1, 16, 16), labels.astype(int) - 1
