"""What each column of a table is for."""

import os
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from ...errors import InputError
from ..csvfile import column_key, words_of
from ..dataset import LABELS, PATHS
from ..imagefile import has_image_extension, is_image
from .disguises import is_label_code
from .headers import CsvTable
from .heldout import SPLITS, parse_split
from .values import is_fraction, is_number_like

# By `column_key`. Those that only may be ids count if no value repeats.
_ENTITY = (
    "sample|row|item|image|img|user|patient|subject|cell|case|customer|client|participant|person|"
    "student|employee|member|respondent|donor|specimen|account|record|product|sku|accession"
)
_ID = re.compile(
    f"({_ENTITY}|order|session|device|store|site|movie|doc|uu|gu)?ids?|({_ENTITY})?(idx|index)"
)
_ID_IF_NUMBERED = re.compile(f"({_ENTITY})(no|nr|num|number|code|key)?|id\\d+")
_MAYBE_ID = re.compile(r"(sample|row|item|case)?(no|nr|num|number|names?)?|unnamed\d*|level0")
# By the name as it is written, which shows where its words end.
_ID_WORD = re.compile(r"(?i:[\W_]id$|^id[\W_])|[a-z]I[dD]$")
_MAYBE_ID_WORD = re.compile(
    r"(?i)(^|[\W_])(idx|index|key|no|nr|number|code|serial)\.?$|id$|^\.\.\.1$|(?-i:[a-z]N[or]$)"
)
_NO_FEATURE = re.compile(r".*(label|cluster)(s|ids?)?|k?fold|targets?")


@dataclass
class Columns:
    """Each list has the likeliest first."""

    path: int | None  # None for a table of features
    features: list[int]
    labels: list[int]
    splits: list[int]
    flags: list[int]  # such as is_test
    ids: list[int]


def find_columns(table: CsvTable, folder: Path) -> Columns:
    everything = range(len(table.header))
    keys = list(map(column_key, table.header))
    labels = [c for c in table.named(LABELS) if not _is_measured(table, c) or keys[c] == "label"]
    if len(labels) > 1 and keys[labels[0]] == keys[labels[1]]:
        raise InputError(f"two columns are named {table.header[labels[0]]}")
    guesses = [] if _is_y_a_coordinate(table.header) else table.named(["y"])
    guesses += [c for c in everything if c not in labels and is_label_code(table.header[c])]
    labels += [column for column in guesses if not _is_measured(table, column)]
    labels.sort(key=lambda column: keys[column] == "cluster")  # probably an earlier result
    splits = table.named(SPLITS)
    splits += [c for c in everything if c not in (*splits, *labels) and _holds_splits(table, c)]
    flags = [column for column in everything if _is_flag(table, column)]
    path = _path_column(table)
    ids = [c for c in everything if c not in (*labels, path) and _is_id(table, c)]
    # pandas puts its own index first, and leaves it unnamed.
    ids.sort(key=lambda column: keys[column].startswith("unnamed") or not keys[column])
    taken = {*labels, *splits, *flags, *ids, path}
    numbers = [
        column
        for column in everything
        if column not in taken
        and not _NO_FEATURE.fullmatch(keys[column])
        and ("label" not in words_of(table.header[column]) or _is_measured(table, column))
        and any(map(is_number_like, table.values(column)))
    ]
    if path is not None and _lists_images(table, path, numbers, folder):
        return Columns(path, [], labels, splits, flags, ids)
    return Columns(None, numbers, labels, splits, flags, ids if path is None else [path, *ids])


def locate(name: str, folder: Path) -> str:
    """The file that a cell names. Its accents may be stored in either Unicode form."""
    name = os.path.expanduser(name.replace("\\", "/"))
    path = os.path.normpath(os.path.join(folder, name))
    if name.isascii():
        return path
    forms = (os.path.join(folder, unicodedata.normalize(form, name)) for form in ("NFC", "NFD"))
    return os.path.normpath(next(filter(os.path.exists, (path, *forms)), path))


def _is_y_a_coordinate(header: list[str]) -> bool:
    """It is beside `x` or `pos_x`; but not beside `x_1`, nor where `pos_x` has its `pos_y`."""
    names = list(map(words_of, header))
    xs = [words for words in names if "x" in words and not any(map(str.isdigit, words))]
    single = [words for words in xs if ["y" if w == "x" else w for w in words] not in names]
    return ["x"] in xs or len(single) == 1


def _is_measured(table: CsvTable, column: int) -> bool:
    return any(map(is_fraction, table.values(column)))


def _is_id(table: CsvTable, column: int) -> bool:
    name, values = table.header[column], table.values(column)
    key = column_key(name)
    if _ID.fullmatch(key) or key in PATHS:
        return True
    if any(table.header) and not key:  # an index may be a time, or repeat
        return column == 0 or not _is_measured(table, column)
    if not key or _is_measured(table, column):  # refractive_index
        return False
    # But `student` may be a yes or no.
    if _ID_IF_NUMBERED.fullmatch(key) and all(map(str.isdigit, values)):
        return set(values) != {"0", "1"}
    may_be = _MAYBE_ID.fullmatch(key) or _MAYBE_ID_WORD.search(name)
    is_distinct = len(set(values)) == len(values)
    return bool(_ID_WORD.search(name) or key.startswith("unnamed") or (may_be and is_distinct))


def _holds_splits(table: CsvTable, column: int) -> bool:
    words = {"train", "training", "test", "testing", "val", "valid", "validation"}
    values = {value.lower() for value in table.values(column)}
    return bool(values) and values <= words and values != {"valid"}


def _is_flag(table: CsvTable, column: int) -> bool:
    role, rest = parse_split(table.header[column])
    if role in (None, "unlabelled"):
        return False
    is_binary = {value.lower() for value in table.values(column)} <= {"0", "1", "true", "false"}
    return rest in ("is", "isimg", "isimage", "isset") or (not rest and is_binary)


def _path_column(table: CsvTable) -> int | None:
    named = table.named(PATHS)
    found = [
        column
        for column in range(len(table.header))
        if 2 * sum(map(has_image_extension, table.values(column))) >= len(table.head)
    ]
    both = [column for column in named if column in found]
    if len(found) > 1 and not both:
        names = " and ".join(table.titles[column] for column in found)
        raise InputError(f"the columns {names} hold image files: name the one to read 'path'")
    return next(iter(both + found + named), None)


def _lists_images(table: CsvTable, path: int, numbers: list[int], folder: Path) -> bool:
    """Whether the files are the data, or only say which row of numbers is which."""
    stems = Counter(re.sub(r"\d+$", "#", table.titles[column]) for column in numbers)
    longest = max((count for stem, count in stems.items() if stem.endswith("#")), default=0)
    # Numbered columns are an embedding; but x1, x2, y1, y2 are a box.
    if longest > 4 or (longest > 1 and longest == len(numbers) and any(table.header)):
        return False
    names = table.values(path)
    if len(numbers) < 2:
        return True
    if column_key(table.header[path]) == "id":
        return False
    if any(os.path.exists(file) and is_image(file) for file in (locate(n, folder) for n in names)):
        return True
    if not any(map(has_image_extension, names)):
        return False
    raise InputError(
        f"{locate(names[0], folder)} does not exist. Paths count from the CSV file's folder; to "
        f"cluster the numbers instead, delete the column {table.titles[path]} or name it id"
    )
