"""Methods that take no time, so that a grid of them measures the harness."""

import numpy as np

import clusterbench


class Noise(clusterbench.Encoder):
    def __init__(self, width=2, variant=0, random_state=None):
        self.width = width
        self.variant = variant
        self.random_state = random_state

    def transform(self, images):
        rng = np.random.default_rng([self.random_state, self.variant])
        return rng.random((len(images), self.width), np.float32)


class FirstColumn(clusterbench.Clusterer):
    def fit_predict(self, features, y=None):
        return (features[:, 0] * 10).astype(int)
