"""From a data set as given to sampled, uniform arrays, and from those into the cache."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..files.cache import Cache
from ..methods.fingerprint import digest
from ..methods.tree import Images
from ..plugin.arrays import batches, preview_indices, resize, sample_indices
from .convert import as_images
from .dataset import Dataset, number_labels, signature
from .source import Options

MAX_IMAGES = 10_000_000
PREVIEW_SIZE = 48


@dataclass
class Prepared:
    """What `load_dataset` returns. Every array has a row for each image."""

    images: np.ndarray  # uint8, (n, height, width, channels)
    labels: np.ndarray | None  # 0, 1, 2...
    class_names: list[str]
    is_test: np.ndarray | None
    indices: np.ndarray  # positions in the whole data set
    paths: list[str] | None
    skipped: list[str]


def prepare(
    dataset: Dataset,
    options: Options,
    wanted: Images = Images(),  # noqa: B008
    limit: int | None = None,
    scratch: Path | None = None,
) -> Prepared:
    if not isinstance(dataset, Dataset):
        raise InputError(f"load() returned {type(dataset).__name__}, not a clusterbench.Dataset")
    is_files = dataset.is_files
    images = (
        dataset.images
        if is_files
        else as_images(dataset.images, options.layout, options.value_range)
    )
    count = len(images)
    if not 0 < count <= MAX_IMAGES:
        raise InputError(
            f"there are over {MAX_IMAGES:,} images" if count else "there are no images"
        )
    labels, class_names = None, list[str]()
    if dataset.labels is not None and options.labels:
        labels, class_names = number_labels(dataset.labels, count, dataset.class_names)
    is_test = None if dataset.is_test is None else np.asarray(dataset.is_test, bool)
    if is_test is not None and (is_test.shape != (count,) or is_test.all() or not is_test.any()):
        raise InputError("is_test must have a value for each image, some true and some false")

    indices = _sample(count, is_test, limit)
    size, upscale = (wanted.size, wanted.upscale) if wanted.size else (options.size, True)
    paths, skipped = None, list[str]()
    if is_files:
        from .decode import decode

        chosen = [os.fspath(images[index]) for index in indices]
        images, bad = decode(chosen, size, upscale, options.skip_bad, options.value_range, scratch)
        images = as_images(images, "nhwc") if images.shape[3] == 3 else images
        skipped = [f"{chosen[index]}: {bad[index]}" for index in sorted(bad)]
        paths = [path for index, path in enumerate(chosen) if index not in bad]
        indices = np.delete(indices, list(bad))
    else:
        images = Images(size, upscale).apply(images if len(indices) == count else images[indices])
    return Prepared(
        images,
        None if labels is None else labels[indices],
        class_names,
        None if is_test is None else is_test[indices],
        indices,
        paths,
        skipped,
    )


def _sample(count: int, is_test: np.ndarray | None, limit: int | None) -> np.ndarray:
    masks = [np.ones(count, bool)] if is_test is None else [~is_test, is_test]
    splits = [np.flatnonzero(mask) for mask in masks]
    return np.sort(np.concatenate([rows[sample_indices(len(rows), limit)] for rows in splits]))


def cache_dataset(
    cache: Cache,
    dataset: Dataset,
    options: Options,
    wanted: Images,
    limit: int | None,
    heldout: bool,
) -> dict[str, Any]:
    """Write the images and what scoring needs into the cache, and say what is where."""
    sources = [os.path.abspath(source) for source in getattr(dataset, "sources", ())]
    state = digest(signature(sources))  # taken first, so that an edit during decoding is noticed
    cache.root.mkdir(parents=True, exist_ok=True)
    data = prepare(dataset, options, wanted, limit, cache.root)
    is_split = heldout and data.is_test is not None
    scored: Any = data.is_test if is_split else slice(None)
    images = {"test": _put(cache, _rows(data.images, scored))}
    images["train"] = _put(cache, _rows(data.images, ~scored)) if is_split else images["test"]
    test = cache.read(images["test"])
    previews = np.stack([np.array(test[index]) for index in preview_indices(len(test))])
    arrays = {
        "indices": data.indices[scored],
        "previews": resize(previews, PREVIEW_SIZE)
        if max(test.shape[1:3]) > PREVIEW_SIZE
        else previews,
    }
    if data.labels is not None:
        arrays["labels"] = data.labels[scored]
    if data.paths is not None:
        encoded = [os.fsencode(path) for path in np.array(data.paths, object)[scored]]
        arrays["paths"] = np.array(encoded)
    stored = {name: _put(cache, array) for name, array in arrays.items()}
    return {
        "key": digest(images, stored.get("labels"), data.class_names),
        "images": images,
        "arrays": stored,
        "n_images": len(test),
        "n_train": len(cache.read(images["train"])),
        "shape": list(test.shape[1:]),
        "is_split": is_split,
        "class_names": data.class_names,
        "skipped": data.skipped,
        "sources": sources,
        "state": state,
    }


def _rows(images: np.ndarray, chosen: np.ndarray | slice) -> np.ndarray:
    """A view rather than a copy where the rows are consecutive, as a split's usually are."""
    rows = np.arange(len(images))[chosen]
    if not len(rows):
        raise InputError("one split has no readable images")
    return images[rows[0] : rows[-1] + 1] if rows[-1] - rows[0] + 1 == len(rows) else images[rows]


def _put(cache: Cache, array: np.ndarray) -> str:
    """Cache an array under a hash of its content."""
    content = hashlib.sha256(repr((array.shape, array.dtype.str)).encode())
    for block in batches(array):
        content.update(np.ascontiguousarray(block).data)
    name = f"data-{content.hexdigest()[:20]}"
    if not cache.is_intact(name):
        cache.write(name, array)
    return name
