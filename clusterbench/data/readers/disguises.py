"""Columns of numbers that are no measurements: row numbers, and the labels in another form."""

from collections.abc import Sequence

import numpy as np

from ...plugin.arrays import batches
from ..csvfile import HEAD, words_of

_LABEL_WORDS = {"label", "labels", "class", "classes", "target", "targets"}
_CODE_WORDS = {
    *("id", "idx", "index", "int", "no", "nr", "num", "number", "numeric"),
    *("code", "codes", "coded", "enc", "encoded", "encoding"),
}


def is_label_code(name: str) -> bool:
    """Such as `label_idx` or `EncodedClass`, but not `class_size`."""
    words = set(words_of(name))
    return bool(words & _LABEL_WORDS) and words <= _LABEL_WORDS | _CODE_WORDS


def label_copies(
    numbers: np.ndarray, titles: Sequence[str], labels: Sequence[str], label_title: str
) -> list[int]:
    """The whole-numbered columns that the labels fix, and whose name or codes show an encoding."""
    _, firsts, classes = np.unique(np.array(labels, object), return_index=True, return_inverse=True)
    if not 1 < len(firsts) < len(labels):
        return []
    codes = numbers[firsts]
    fixed = np.flatnonzero(~(codes % 1).any(axis=0) & (codes != codes[0]).any(axis=0))
    start = 0
    for block in batches(numbers):
        expected = codes[:, fixed][classes[start : start + len(block)]]
        fixed, start = fixed[(block[:, fixed] == expected).all(axis=0)], start + len(block)

    def is_encoding(column: int) -> bool:
        words, steps = set(words_of(titles[column])), np.diff(np.sort(codes[:, column]))
        if words & {*_LABEL_WORDS, *filter(str.isalpha, words_of(label_title))}:
            return True  # one-hot columns too
        return bool((steps == 1).all() or (steps.all() and words & _CODE_WORDS))

    return list(filter(is_encoding, fixed.tolist()))


def counts_rows(values: np.ndarray, is_first: bool) -> bool:
    """An index under any name: consecutive whole numbers; in the first column, also rising ones."""
    head = values[:HEAD]
    if len(values) < (4 if is_first else 10) or (head % 1).any() or len(set(head)) < len(head):
        return False
    is_rising = is_first and len(values) >= 20 and (np.diff(values) > 0).all()
    return not (values % 1).any() and bool(is_rising or (np.diff(np.sort(values)) == 1).all())


def may_be_labels(features: np.ndarray, position: int) -> bool:
    """A few whole numbers among measurements."""
    is_odd = _is_whole_among_fractions(features, position)
    return is_odd and len(np.unique(features[:, position])) <= len(features) // 5


def may_be_ids(features: np.ndarray) -> bool:
    """Of the first column: whole numbers that never repeat, among measurements."""
    is_odd = _is_whole_among_fractions(features, 0)
    return is_odd and len(np.unique(features[:, 0])) == len(features) >= 20


def _is_whole_among_fractions(features: np.ndarray, position: int) -> bool:
    is_whole = ~(features[:HEAD] % 1).any(axis=0)
    return bool(is_whole[position] and is_whole.mean() <= 0.5)
