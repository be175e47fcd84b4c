"""A plugin-based benchmarking harness for unsupervised image clustering."""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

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
    from .api import *  # noqa: F403
    from .data.dataset import *  # noqa: F403
    from .errors import *  # noqa: F403
    from .hookspecs import *  # noqa: F403
    from .methods.assembly import *  # noqa: F403
    from .plugin.arrays import *  # noqa: F403
    from .plugin.components import *  # noqa: F403
    from .plugin.estimators import *  # noqa: F403
    from .plugin.journal import *  # noqa: F403
    from .results import *  # noqa: F403
    from .sorting.job import *  # noqa: F403
    from .sorting.result import *  # noqa: F403


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'clusterbench' has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_MODULE_OF[name]}", __name__), name)


def __dir__() -> list[str]:
    return sorted(_MODULE_OF)
