"""Hashes of values and arrays."""

import hashlib
import json
from collections.abc import Iterable
from typing import Any

import numpy as np

ID = np.dtype("S16")  # one image's or file's hash. An element loses its trailing zeros: use slices


def digest(*values: Any) -> str:
    """A short hash of JSON-like values."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:20]


def array_digest(blocks: Iterable[np.ndarray], shape: tuple[int, ...], dtype: np.dtype) -> str:
    """A short hash of the array that these blocks make up."""
    content = hashlib.sha256(repr((shape, dtype.str)).encode())
    for block in blocks:
        content.update(np.ascontiguousarray(block).reshape(-1).view(np.uint8).data)
    return content.hexdigest()[:20]


def id_of(content: Any) -> bytes:
    return hashlib.sha256(content).digest()[: ID.itemsize]


def ids_of(contents: Iterable[Any]) -> np.ndarray:
    return np.fromiter(map(id_of, contents), ID)
