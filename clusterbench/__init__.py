"""A plugin-based benchmarking harness for unsupervised image clustering."""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.3.0"

# Names load on first use, so that `--help` never pays for numpy or scikit-learn.
_PUBLIC = {
    "api": ["load_dataset", "run"],
    "plugin.arrays": ["batches", "fixed_sample", "flatten", "resize"],
    "plugin.components": ["Components", "principal_components"],
    "methods.assembly": ["make_clusterer", "make_encoder"],
    "data.dataset": ["Dataset"],
    "errors": ["InputError", "MethodFailed", "Skip"],
    "plugin.estimators": ["Clusterer", "Encoder", "require_memory"],
    "hookspecs": ["hookimpl"],
    "plugin.journal": [
        "checkpoint_due",
        "keep_reconstructions",
        "load_checkpoint",
        "note",
        "report_progress",
        "save_checkpoint",
    ],
    "results": ["Results", "load_results"],
    "sorting.job": ["cluster"],
    "sorting.result": ["Sorting"],
}
_MODULE_OF = {name: module for module, names in _PUBLIC.items() for name in names}
__all__ = list(_MODULE_OF)

if TYPE_CHECKING:
    from .api import load_dataset, run  # noqa: F401
    from .data.dataset import Dataset  # noqa: F401
    from .errors import InputError, MethodFailed, Skip  # noqa: F401
    from .hookspecs import hookimpl  # noqa: F401
    from .methods.assembly import make_clusterer, make_encoder  # noqa: F401
    from .plugin.arrays import batches, fixed_sample, flatten, resize  # noqa: F401
    from .plugin.components import Components, principal_components  # noqa: F401
    from .plugin.estimators import Clusterer, Encoder, require_memory  # noqa: F401
    from .plugin.journal import (  # noqa: F401
        checkpoint_due,
        keep_reconstructions,
        load_checkpoint,
        note,
        report_progress,
        save_checkpoint,
    )
    from .results import Results, load_results  # noqa: F401
    from .sorting.job import cluster  # noqa: F401
    from .sorting.result import Sorting  # noqa: F401


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'clusterbench' has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_MODULE_OF[name]}", __name__), name)


def __dir__() -> list[str]:
    return sorted(_MODULE_OF)
