"""Fitting one part to its inputs. The harness and `make_encoder` both do it this way."""

import dataclasses
from typing import Any

import numpy as np

from ..plugin import contract
from .building import Setup, build
from .count_search import choose_count
from .parts import Part


def cluster(
    part: Part, setup: Setup, inputs: list[Any], unseen: list[Any] | None = None
) -> tuple[Any, np.ndarray]:
    """The fitted clusterer, and its labels for `inputs`, or for `unseen` if those are given."""
    estimator = build(part, setup)
    if setup.n_clusters == "auto" and not contract.declared(estimator, "chooses_count", False):

        def told(count: int) -> Any:
            return build(part, dataclasses.replace(setup, n_clusters=count))

        count = choose_count(inputs[0], told)
        if count == 1:
            return None, np.zeros(len(inputs[0]), np.int64)
        estimator = told(count)
    if unseen is None:
        return estimator, contract.fit_predict(estimator, inputs)
    if _has_own_fit(estimator):
        estimator.fit(contract.clusterer_input(estimator, inputs))
    else:
        contract.fit_predict(estimator, inputs)
    return estimator, contract.predict(estimator, unseen)


def _has_own_fit(estimator: Any) -> bool:
    from ..plugin.estimators import Clusterer

    return getattr(type(estimator), "fit", Clusterer.fit) is not Clusterer.fit
