"""Many image files, decoded in parallel into one memory-mapped array."""

import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any

import joblib
import numpy as np
from PIL import UnidentifiedImageError

from ..errors import InputError
from ..plugin.arrays import batches
from ..plugin.journal import report_progress
from . import imagefile
from .convert import deep_scale, to_uint8
from .source import DEFAULT_SIZE

LARGEST_KEPT_SIZE = 128
_WORTH_PROCESSES = 5000  # files; below this, starting processes costs more than the GIL does


def decode(
    paths: Sequence[str],
    size: int | None,
    upscale: bool,
    skip_bad: bool,
    value_range: tuple[float, float] | None,
    scratch: Path | None,
) -> tuple[np.ndarray, dict[int, str]]:
    """The images of the readable files, and the cause for each file that is not."""
    bad: dict[int, str] = {}
    headers = dict(_read_all(imagefile.read_header, paths, (), bad))
    shape = _common_size({header.size for header in headers.values()}, size, upscale)
    channels = 1 if all(header.is_grey for header in headers.values()) else 3
    row_shape = (shape[1], shape[0], channels)
    _require_disk(len(paths) * int(np.prod(row_shape)), scratch)

    with tempfile.TemporaryFile(dir=scratch) as rows, tempfile.TemporaryFile(dir=scratch) as deep:
        deep_rows, count = [], 0
        for _, pixels in _read_all(imagefile.read_pixels, paths, (shape,), bad):
            pixels = np.broadcast_to(pixels, row_shape)
            if pixels.dtype != np.uint8:
                deep_rows.append(count)
                deep.write(pixels.tobytes())
                pixels = np.zeros(row_shape, np.uint8)
            rows.write(pixels.tobytes())
            count += 1
        if bad and not (skip_bad and count):
            causes = "".join(f"\n  {paths[index]}: {bad[index]}" for index in sorted(bad))
            advice = "\nLeave them out with --skip-bad-images." if count else ""
            raise InputError(f"{len(bad)} of {len(paths)} files cannot be read:{causes}{advice}")
        if deep_rows:
            values = _mapped(deep, np.float32, row_shape)
            scales = _scales(values, value_range, stretch=len(deep_rows) == count)
            for row, image, scale in zip(deep_rows, values, scales):
                rows.seek(row * image.size)
                rows.write(to_uint8(image, *scale).tobytes())
        return _mapped(rows, np.uint8, row_shape), bad


def _common_size(sizes: set[tuple[int, int]], size: int | None, upscale: bool) -> tuple[int, int]:
    largest = max(map(max, sizes), default=DEFAULT_SIZE)
    if len(sizes) == 1 and (
        largest < size and not upscale if size else largest <= LARGEST_KEPT_SIZE
    ):
        return sizes.pop()
    side = (size if upscale else min(size, largest)) if size else DEFAULT_SIZE
    return side, side


def _require_disk(n_bytes: int, scratch: Path | None) -> None:
    folder = scratch or tempfile.gettempdir()
    if 2 * n_bytes > shutil.disk_usage(folder).free:
        raise InputError(
            f"decoding needs {2 * n_bytes / 1e9:.1f} GB free in {folder}: "
            "use --cache-dir, --limit or a smaller size"
        )


def _mapped(file: IO[bytes], dtype: type, row_shape: tuple[int, ...]) -> np.ndarray:
    file.flush()
    return np.asarray(np.memmap(file, dtype, mode="r")).reshape(-1, *row_shape)


def _scales(
    values: np.ndarray, value_range: tuple[float, float] | None, stretch: bool
) -> list[tuple[float, float]]:
    """Black and white for each image: one pair for the whole set."""
    if value_range:
        return [value_range] * len(values)
    flat = values.reshape(len(values), -1)
    levels = [np.quantile(block, [0, 0.99, 1], axis=1) for block in batches(flat)]
    low, bright, high = np.concatenate(levels, axis=1)
    # Floats in 0..1 cannot share a scale with whole numbers: they would be black beside them.
    is_fraction = (high > 0) & (high <= 1) & (bright % 1 + high % 1 > 0) & (high.max() > 255)
    rest = ~is_fraction
    # A few hot pixels must not crush everything else.
    has_outliers = high.max() > 8 * bright.max() > 0
    top = bright.max() if has_outliers else high.max()
    shared = deep_scale(low[rest].min(), top, stretch)
    return [(0, 1) if fraction else shared for fraction in is_fraction]


def _read_all(
    read: Callable[..., Any], paths: Sequence[str], args: tuple[Any, ...], bad: dict[int, str]
) -> Iterator[tuple[int, Any]]:
    """`read` on each file that is not yet known to be bad, in order. Failures go into `bad`."""
    todo = [(index, path) for index, path in enumerate(paths) if index not in bad]
    is_many = len(todo) >= _WORTH_PROCESSES
    step = 256 if is_many else 16
    parallel = joblib.Parallel(
        n_jobs=min(8, joblib.cpu_count()),
        prefer="processes" if is_many else "threads",
        return_as="generator",
    )
    chunks = (todo[start : start + step] for start in range(0, len(todo), step))
    for results in parallel(joblib.delayed(_read_chunk)(read, chunk, args) for chunk in chunks):
        for index, result in results:
            if isinstance(result, str):
                bad[index] = result
            else:
                yield index, result
        report_progress(index + 1, len(paths), stage="file")


def _read_chunk(
    read: Callable[..., Any], chunk: list[tuple[int, str]], args: tuple[Any, ...]
) -> list[tuple[int, Any]]:
    imagefile.quieten()
    results = []
    for index, path in chunk:
        try:
            results.append((index, read(Path(path).read_bytes(), *args)))
        except UnidentifiedImageError:
            results.append((index, "damaged, or in a format that Pillow cannot read"))
        except Exception as error:  # Pillow's decoders raise many kinds
            results.append((index, getattr(error, "strerror", None) or str(error)))
    return results
