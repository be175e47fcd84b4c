from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat

import clusterbench

from ..linear import softly_whitened
from .sae import SAE

_MOST_BRANCH_FEATURES = 512


@dataclass
class BAE(SAE):
    """The hybrid autoencoder of Chen and Huang (2019): an SAE over its branches' joined codes.

        images -+-> CAE -> code -+
                |                +-> joined -> SAE -> 10 features
                +-> AAE -> code -+

    Any encoders can be the branches. Each one's codes are scaled to unit length first, with
    about `whitening_rank` of their principal components counting alike, and then by its entry in
    `weights`: by default 2 for an AAE, whose codes hold more, and 1 for any other.
    """

    branches: Annotated[tuple[str, ...], Field(min_length=1)] | str = ("cae", "aae")
    weights: tuple[PositiveFloat, ...] | None = None
    whitening_rank: NonNegativeInt = 20

    def check(self) -> None:
        super().check()
        if self.weights and len(self.weights) != len(self.inputs):
            raise clusterbench.InputError("weights needs one number for each branch")

    @property
    def inputs(self) -> tuple[str, ...]:
        return (self.branches,) if isinstance(self.branches, str) else self.branches

    def fit(self, codes: list[np.ndarray], y: None = None) -> Self:  # type: ignore[override]
        self.components_ = [
            clusterbench.principal_components(code, _MOST_BRANCH_FEATURES) for code in codes
        ]
        return super().fit(self._join(codes))

    def transform(self, codes: list[np.ndarray]) -> np.ndarray:  # type: ignore[override]
        return super().transform(self._join(codes))

    def _join(self, codes: list[np.ndarray]) -> np.ndarray:
        weights = self.weights or [2 if spec.startswith("aae") else 1 for spec in self.inputs]
        return np.hstack(
            [
                weight * softly_whitened(basis, code, self.whitening_rank)
                for weight, basis, code in zip(weights, self.components_, codes)
            ]
        )
