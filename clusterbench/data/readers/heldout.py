"""The many names of train and test splits, and which split is held out."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from ...errors import InputError
from ..csvfile import words_of
from ..dataset import Dataset
from .remarks import some

Role = Literal["train", "validation", "test", "unlabelled"]
_SPELLINGS: dict[Role, str] = {
    "train": "train|training|trainval|trn",
    "validation": "val|valid|validate|validation|dev|eval|evaluate|evaluation",
    "test": "test|tests|testing|tst|holdout|heldout",
    "unlabelled": "pred|predict|predictions?|infer|inference|unlabell?ed|unsup|unsupervised",
}
SPLITS = ("split", "splits", "subset", "partition", "set")
_JOINED = "sets?|data|dataset|images|imgs|labels|split|x|y"  # as in `trainset` and `xtest`


class SplitName(NamedTuple):
    role: Role | None
    rest: str  # the other words, run together


def parse_split(name: str) -> SplitName:
    """`seg_train`, `Training Set`, `val2017` and `xTest` each name a split."""
    name = re.sub(r"(?i)(hold|held)[-_ ]out", r"\1out", name)
    words = words_of(name)
    for role, spellings in _SPELLINGS.items():
        for index, word in enumerate(words):
            if match := re.fullmatch(f"([xy]?)(?:{spellings})((?:{_JOINED})?)", word):
                return SplitName(
                    role, "".join([*words[:index], *match.groups(), *words[index + 1 :]])
                )
    return SplitName(None, "".join(words))


def hold_out(dataset: Dataset, splits: Sequence[str]) -> None:
    """Set `is_test` from the name of each image's split, if there are any, and say how.

    The test split is held out, or else the validation split; but never one without labels if
    there are labels elsewhere.
    """
    if not splits:
        return
    sizes = Counter(splits)
    labels = () if dataset.labels is None else dataset.labels
    scorable = {split for split, label in zip(splits, labels) if label not in (-1, "-1")} or sizes

    def listed(names: Iterable[str]) -> str:
        return some(f"{name} ({sizes[name]:,})" for name in names)

    for role in ("test", "validation"):
        held = [name for name in sizes if parse_split(name).role == role and name in scorable]
        if held and (others := [name for name in sizes if name not in held]):
            dataset.is_test = np.array([split in held for split in splits])
            dataset.remark(f"Held out: {listed(held)}. For training: {listed(others)}.")
            return
    dataset.remark(f"No split can be held out, so these are one set: {listed(sizes)}.")


def split_names(values: list[str], source: str) -> list[str]:
    """The values of a column or array of splits, if each is known."""
    if unknown := sorted(value for value in set(values) if not parse_split(value).role):
        raise InputError(
            f"{source} holds {some(map(repr, unknown), 3)}, so it is unclear which split is held "
            f"out: write train, val or test there, or rename {source}"
        )
    return values


def flagged_split(flags: dict[str, np.ndarray]) -> list[str]:
    """Each image's split, from masks such as `is_test` or `is_train`."""
    if not flags:
        return []
    roles = {name: parse_split(name).role for name in flags}
    if (np.sum(list(flags.values()), axis=0) > 1).any():
        raise InputError(f"{some(flags)} put one image in two splits")
    rest = "test" if set(roles.values()) == {"train"} else "train"
    return np.select(list(flags.values()), list(map(str, roles.values())), rest).tolist()
