from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from pydantic import NonNegativeFloat
from scipy.special import softmax

import clusterbench

from ..clusterers.linear_head import LinearHead
from ..graph import one_blas_thread
from ..grouping.coverage import distinct_rows
from ..grouping.merit import merit
from ..grouping.terrain import Terrain, coordinates, renumbered
from ..linear import unit_rows

_JUDGING_SAMPLE = 3000
_FEWEST_MEMBERS = 4  # in the average cluster, for sizes to be worth evening
_OUTPUTS = 320  # of all the rival's heads together
_USUAL_COUNT = 10  # among more clusters, merit gains more by lumping similar ones together
_SHARPNESS = 10


@dataclass
class InferredBalance(clusterbench.Encoder):
    """Cluster memberships, of equal sizes only where the data allows it.

    The `clusterer` parts the `features`, and `linear-head` parts the `rival_features` into as many
    clusters of about equal size. The rival wins if its merit in the `features`, as `adaptive`
    measures it, is within `tolerance`, which past ten clusters grows with the root of their number.
    Where groups overlap, evenness is the better guide; where they are uneven it costs much merit.
    With 0 there is no rival. Unseen images get probabilities from the clusters' centres.
    """

    features: str = "consensus"
    clusterer: str = "adaptive"
    rival_features: str = "patch-contrastive"
    tolerance: NonNegativeFloat = 0.12
    random_state: int | None = None

    @property
    def inputs(self) -> list[str]:
        return [self.features, self.rival_features, f"{self.features}/{self.clusterer}"]

    def fit(self, inputs: list[Any], y: None = None) -> Self:
        self.fit_transform(inputs)
        return self

    def fit_transform(self, inputs: list[Any], y: None = None) -> np.ndarray:
        features, rival_features, labels = inputs
        count = len(np.unique(labels[labels >= 0]))
        rows = distinct_rows(features)[0][:_JUDGING_SAMPLE]
        if self.tolerance and 1 < count <= len(rows) / _FEWEST_MEMBERS:
            heads = max(4, min(32, _OUTPUTS // count))
            rival = LinearHead(n_clusters=count, n_init=heads, random_state=self.random_state)
            even = rival.fit_predict(rival_features)
            cost = _merit_lost(features[rows], labels[rows], even[rows])
            allowed = self.tolerance * max(1, count / _USUAL_COUNT) ** 0.5
            is_even = len(set(even)) == count and cost <= allowed
            clusterbench.note(evened=is_even)
            labels = even if is_even else labels
        kept = np.unique(labels[labels >= 0]) if count else labels[:1]
        marks = (labels[:, None] == kept).astype(np.float32)
        self.centres_ = unit_rows(marks.T @ features)
        return marks

    def transform(self, inputs: list[Any]) -> np.ndarray:
        return softmax(_SHARPNESS * unit_rows(inputs[0]) @ self.centres_.T, axis=1)


def _merit_lost(features: np.ndarray, labels: np.ndarray, rival: np.ndarray) -> float:
    with one_blas_thread():
        terrain = Terrain.of(coordinates(features))
        return float(merit(terrain, renumbered(labels)) - merit(terrain, renumbered(rival)))
