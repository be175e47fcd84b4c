"""A folder of images, with the classes and splits that its subfolders stand for."""

import os
from collections import defaultdict
from collections.abc import Collection
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from ...errors import InputError
from ..dataset import UNLABELLED, Dataset
from ..imagefile import is_image, quieten
from ..listing import normalise, sort_key, walk
from .heldout import hold_out, parse_split
from .remarks import passed_over, some

_Trail = tuple[str, ...]  # the folders that lead to an image
_WRAPPERS = {"images", "image", "imgs", "img", "data", "unknown"}  # as in train/images/cat


class _Place(NamedTuple):
    split: str
    below: _Trail  # what is left to name the class


def read_folder(folder: Path, labelled: bool, class_depth: int | None = None) -> Dataset:
    quieten()
    prefix = len(os.path.join(folder, ""))
    loops: list[str] = []
    files: list[str] = []
    others: list[str] = []
    for file in sorted(walk(str(folder), loops), key=sort_key):
        files.append(file) if is_image(file) else others.append(file[prefix:])
    remarks = passed_over(others, "as not in a readable image format")
    remarks += passed_over([link[prefix:] for link in loops], "as leading in a circle")
    if not files:
        raise InputError(" ".join(["there are no images.", *remarks]).removesuffix("."))
    dataset = Dataset(files, sources=[folder], remarks=remarks)
    if labelled:
        _label(dataset, [file[prefix:] for file in files], class_depth)
    return dataset


def _label(dataset: Dataset, names: list[str], class_depth: int | None) -> None:
    parents = [name.rpartition(os.sep)[0] for name in names]
    examples = dict(zip(parents, names))
    trails = {p: tuple(normalise(p).split(os.sep)) if p else () for p in examples}
    places = _places(set(trails.values()), class_depth)
    classes = {parent: "".join(places[trail].below[:1]) for parent, trail in trails.items()}
    splits = {parent: places[trail].split for parent, trail in trails.items()}

    found: dict[str, set[str]] = defaultdict(set)  # the classes of each split that has any
    for parent in filter(classes.get, trails):
        found[splits[parent]].add(classes[parent])
    if loose := [p for p in trails if not classes[p] and splits[p] in found]:
        raise _loose(examples[loose[0]])
    if spelt := _respellings(found):
        classes = {parent: spelt.get(name, name) for parent, name in classes.items()}
        dataset.remark(f"Read {some(f'{name} as {spelt[name]}' for name in sorted(spelt))}.")
    if len(set(classes.values()) - {""}) > 1:
        dataset.labels = [classes[parent] or str(UNLABELLED) for parent in parents]
    if any(splits.values()):
        hold_out(dataset, [splits[parent] for parent in parents])
    if dataset.labels and (bare := sorted(set(splits.values()) - found.keys())):
        dataset.remark(f"The images in {some(bare)} have no class, and so are not scored.")
    if dataset.labels and (narrow := sorted(split for split in found if len(found[split]) == 1)):
        dataset.remark(f"There is only one class in {some(narrow)}.")


def _places(trails: Collection[_Trail], class_depth: int | None) -> dict[_Trail, _Place]:
    if class_depth:
        if all(len(trail) < class_depth for trail in trails):
            raise InputError(f"class_depth={class_depth}: no images are that many folders down")
        level = _split_level(trails, [n for n in range(class_depth + 1) if n != class_depth - 1])
        return {t: _Place("" if level is None else t[level], t[class_depth - 1 :]) for t in trails}
    top = len(_shared(trails))  # folders that hold everything name nothing
    level = _split_level(trails, [top, top + 1])
    if level is None:
        _require_plain_classes(trails, top)
        return {trail: _Place("", trail[top:]) for trail in trails}
    if level > top:
        return {trail: _Place(trail[level], trail[top:]) for trail in trails}
    return _below_splits(trails, top)


def _below_splits(trails: Collection[_Trail], top: int) -> dict[_Trail, _Place]:
    """A split's only subfolder is looked through, unless another split has that class."""
    splits: dict[str, list[_Trail]] = defaultdict(list)
    for trail in trails:
        splits[trail[top]].append(trail)
    stems = {split: _shared(own) for split, own in splits.items()}
    branches = (trail[len(stems[trail[top]]) :] for trail in trails)
    classes = {branch[0].casefold() for branch in branches if branch} - _WRAPPERS
    places: dict[_Trail, _Place] = {}
    for split, stem in stems.items():
        depths = range(top + 1, len(stem))
        start = next((n for n in depths if stem[n].casefold() in classes), len(stem))
        places |= {trail: _Place(split, trail[start:]) for trail in splits[split]}
    return places


def _respellings(classes: dict[str, set[str]]) -> dict[str, str]:
    """`train/Cat` and `test/cat` are one class; `A` and `a` in one split are two."""
    spellings: dict[str, set[str]] = defaultdict(set)
    for name in set().union(*classes.values()):
        spellings[name.casefold()].add(name)
    return {
        name: max(names)
        for names in spellings.values()
        if all(len(names & own) < 2 for own in classes.values())
        for name in names - {max(names)}
    }


def _shared(trails: Collection[_Trail]) -> list[str]:
    """The folders with which all the trails start."""
    levels = takewhile(lambda names: len(set(names)) == 1, zip(*trails))
    return [names[0] for names in levels]


def _split_level(trails: Collection[_Trail], levels: list[int]) -> int | None:
    """The first of the levels at which every folder is named like a split."""
    for level in levels:
        names = {trail[level] if level < len(trail) else "" for trail in trails}
        parsed = list(map(parse_split, names))
        roles = {name.role for name in parsed}
        # `bullet_train` and `test_tube` are classes: splits differ only in their one word.
        has_more = any(len(trail) > level + 1 for trail in trails)
        rests = {name.rest.rstrip("0123456789") for name in parsed} - {"", *_WRAPPERS}
        if None not in roles and len(roles) > 1 and (has_more or len(rests) < 2):
            return level
    return None


def _require_plain_classes(trails: Collection[_Trail], top: int) -> None:
    """Refuse to take for classes what may be splits."""
    inside: dict[str, set[str]] = defaultdict(set)
    for trail in trails:
        if len(trail) > top:
            inside[trail[top]].update(trail[top + 1 : top + 2])
    if any(len(trail) == top for trail in trails):
        return  # loose images get their own message
    roles = {name: parse_split(name).role for name in inside}
    named = sorted(name for name in inside if roles[name])
    bare = [name for name in named if not parse_split(name).rest]
    below = sorted(set().union(*inside.values()))
    options = f"set class_depth={top + 1} if the classes are {some(sorted(inside), 3)}"
    options += f", or class_depth={top + 2} if they are {some(below, 3)}" * bool(below)
    options += f" (as in photos[class_depth={top + 1 + bool(below)}])"
    has_classes = any(sum(trail[top] == name for trail in trails) > 1 for name in named)
    are_several = len({roles[name] for name in named}) > 1 and (
        len(bare) > 1 or len(named) == len(inside) > 2 or any(map(inside.get, named))
    )
    if has_classes or are_several:
        looks = "look like splits" if len(named) > 1 else "looks like a split"
        raise InputError(
            f"{some(named)} {looks}, but the layout is not train/CLASS and test/CLASS "
            f"alone: arrange it so, or {options}"
        )
    largest = sorted(inside, key=lambda name: (-len(inside[name]), name))[:2]
    shared = inside[largest[0]] & inside[largest[1]] if len(largest) > 1 else set()
    if len(shared) > 1 and 2 * len(shared) >= len(inside[largest[1]]):
        raise InputError(
            f"{' and '.join(largest)} hold the same subfolders, so either level may name the "
            f"classes. If they are splits, name them train and test; otherwise {options}"
        )


def _loose(example: str) -> InputError:
    return InputError(
        f"some images are in class folders and some, such as {example}, are not: "
        "move those, or ignore the folders, as in photos[labels=false]"
    )
