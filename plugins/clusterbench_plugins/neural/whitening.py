"""Rescaling an autoencoder's codes, so that k-means follows what tells images apart."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import NonNegativeInt
from scipy import linalg

import clusterbench

from ..linear import unit_rows
from .autoencoder import Autoencoder, Share
from .noise import warp

_SAMPLE, _MOST_WARPS, _MOST_COMPONENTS = 4096, 4, 512


@dataclass
class WhitenedAutoencoder(Autoencoder):
    """Codes get unit length, and about `whitening_rank` directions count alike: those that best
    withstand a random warp of `whitening_warp`. A rank of `none` leaves the codes as they are."""

    whitening_rank: NonNegativeInt | None = 9
    whitening_warp: Share = 0.25

    def fit(self, images: np.ndarray, y: None = None) -> Self:
        super().fit(images)
        if self.whitening_rank is None:
            return self
        some = clusterbench.fixed_sample(images, _SAMPLE)
        with self.fitting():
            warped = [
                self.apply(lambda x: self.encode(warp(x, self.whitening_warp)).flatten(1), some)
                for _ in range(min(_MOST_WARPS, _SAMPLE // len(some)))
            ]
        codes = Autoencoder.transform(self, some)
        self.components_ = clusterbench.principal_components(codes, _MOST_COMPONENTS)
        shifts = np.vstack([(copy - codes) @ self.components_.axes for copy in warped])
        self.directions_ = steady_directions(
            self.components_.variances, shifts, len(some), self.whitening_rank
        )
        return self

    def transform(self, images: np.ndarray) -> np.ndarray:
        codes = super().transform(images)
        if self.whitening_rank is None:
            return codes
        steady = unit_rows(self.components_.project(codes) @ self.directions_)
        return steady @ self.components_.axes.T  # only a turn, back to the codes' own width


def steady_directions(
    variances: np.ndarray, shifts: np.ndarray, count: int, rank: int
) -> np.ndarray:
    """Linear discriminant analysis without labels: an image and its warped copies are one class.

    `variances` are those of `count` codes along uncorrelated axes, and `shifts` are what warps
    add to the codes. A direction counts by the ratio of the two, up to the `rank`th's.
    """
    within = (shifts.T @ shifts).astype(float) / len(shifts)
    # With few images for each axis, many directions would seem steady by chance.
    floor = 4 * np.trace(within) / count + 1e-6 * variances[0] + 1e-30
    ratios, axes = linalg.eigh(np.diag(variances), within + floor * np.eye(len(within)))
    ratios, axes = ratios[::-1].clip(0), axes[:, ::-1]
    knee = ratios[min(rank, len(ratios) - 1)] + 1e-3 * ratios[0] + 1e-30
    return (axes * np.sqrt(ratios) / (ratios + knee)).astype(np.float32)
