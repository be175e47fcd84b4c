"""The hooks that a plugin may implement. Each maps names to objects or `module:Name` paths."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pluggy

hookspec = pluggy.HookspecMarker("clusterbench")
hookimpl = pluggy.HookimplMarker("clusterbench")

# mypy: disable-error-code="empty-body"


@hookspec
def clusterbench_encoders() -> Mapping[str, Any]:
    """Estimators with `fit(images)` and `transform(images)`."""


@hookspec
def clusterbench_clusterers() -> Mapping[str, Any]:
    """Estimators with `fit_predict(features)`."""


@hookspec
def clusterbench_datasets() -> Mapping[str, Any]:
    """Classes whose `load(data_dir)` returns a `clusterbench.Dataset`."""


@hookspec
def clusterbench_metrics() -> Mapping[str, Any]:
    """Functions of `(true_labels, predicted_labels)`, or classes of such callables."""


@hookspec
def clusterbench_experiments() -> Mapping[str, Path]:
    """Experiment files, for `clusterbench reproduce`."""
