"""Taking a snapshot of each data set, reading only what the cache does not know yet."""

import contextlib
import dataclasses
import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..data.dataset import Dataset, signature
from ..data.frames import Conversion, Frame, Originals
from ..data.inventory import Inventory, take_inventory
from ..data.snapshot import LoadFailure, Snapshot
from ..data.source import DataSource
from ..errors import InputError
from ..experiment.settings import Experiment
from ..files.cache import Cache
from ..files.claims import Claim, place_of
from ..files.digest import digest
from ..methods.code import core_digest
from ..methods.parts import Part
from ..methods.tree import Images
from .runner import Runner
from .surveying import FileSurvey
from .tasks import Action, Task

_CORE = Path(__file__).parent.parent
_READING = (
    "plugin.arrays",
    *(path.relative_to(_CORE).as_posix()[:-3] for path in sorted(_CORE.glob("data/**/*.py"))),
)


@dataclass(frozen=True)
class TakeInventory(Action):
    source: DataSource
    data_dir: Path
    limit: int | None

    def perform(self, cache: Cache) -> Inventory:
        return take_inventory(cache, self.source, self.data_dir, self.limit)


class Loader:
    def __init__(self, experiment: Experiment, cache: Cache, runner: Runner) -> None:
        self.experiment, self.cache, self.runner = experiment, cache, runner
        self.claims: dict[str, Claim] = {}  # what each data set needs from the cache
        self._inventories: dict[str, tuple[Inventory | LoadFailure, str]] = {}

    def inventory(self, source: DataSource) -> Inventory | LoadFailure:
        if source.name not in self._inventories:
            with naming_errors(source):
                self._inventories[source.name] = self._inventory(source)
        return self._inventories[source.name][0]

    def load(self, source: DataSource, wanted: Collection[Images] = ()) -> Snapshot | LoadFailure:
        """`wanted` are the sizes that will be read later."""
        if isinstance(inventory := self.inventory(source), LoadFailure):
            return inventory
        memo = self._inventories[source.name][1]
        with naming_errors(source):
            columns = {name: self.cache.read(array) for name, array in inventory.arrays.items()}
            heldout = self.experiment.protocol == "heldout"
            rows: set[tuple[str, str]] = set()
            if inventory.kind == "files":
                survey = FileSurvey(source, columns, wanted, self.cache, self.runner)
                snapshot, rows = survey.snapshot(inventory, heldout), survey.rows_used
            else:
                snapshot = _of_arrays(source, inventory, columns, heldout)
            if not (len(snapshot.members("train")) and len(snapshot.members("test"))):
                raise InputError("one split has no readable images")
        self.claims[source.name] = Claim(
            place=place_of(source.name, self.experiment.protocol, self.experiment.limit),
            data=snapshot.key,
            version=digest(memo, inventory.arrays, sorted(rows)),
            entries={memo, inventory.unpacked, *inventory.arrays.values()} - {""},
            rows=rows,
        )
        return snapshot

    def _inventory(self, source: DataSource) -> tuple[Inventory | LoadFailure, str]:
        """With the name under which it is remembered, if it can be."""
        origin, experiment = source.origin, self.experiment
        action = TakeInventory(source, experiment.data_dir, experiment.limit)
        if isinstance(origin, Dataset):  # whatever its sources say, it may have been changed since
            return action.perform(self.cache), ""
        identity = [str(origin)]
        if isinstance(origin, Part):
            identity += [*origin.identity, os.path.abspath(experiment.data_dir), os.getcwd()]
        settings = source.options.model_dump(), experiment.limit
        memo = "load-" + digest(identity, settings, core_digest(*_READING))
        if known := self._remembered(memo):
            return known, memo
        inventory = self._take(action)
        if isinstance(inventory, Inventory) and inventory.state:
            self.cache.write_meta(memo, dataclasses.asdict(inventory))
        return inventory, memo

    def _remembered(self, memo: str) -> Inventory | None:
        known = self.cache.meta(memo)
        if not known or known["state"] != signature(known["sources"]):
            return None
        conversion = Conversion(**known.pop("conversion"))
        inventory = Inventory(**known, conversion=conversion)
        is_whole = all(map(self.cache.is_intact, inventory.arrays.values()))
        is_archive = (
            inventory.kind == "files" and inventory.unpacked and "names" in inventory.arrays
        )
        return inventory if is_whole and not is_archive else None

    def _take(self, action: TakeInventory) -> Inventory | LoadFailure:
        if not isinstance(part := action.source.origin, Part):
            return action.perform(self.cache)
        # A plugin's code runs in a worker. --timeout is for methods: a slow download is no fault.
        label, progress = f"load {action.source.name}", self.runner.progress
        outcome = self.runner.executor.slots()[0].perform(Task(action, part), progress.start(label))
        if outcome.is_input_error:
            raise InputError(outcome.error)
        progress.finish(label, outcome, is_step=False)
        if outcome.status != "ok":
            return LoadFailure(outcome.error, outcome.traceback)
        return outcome.value


@contextlib.contextmanager
def naming_errors(source: DataSource) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{source.name}: {error}") from None


def _of_arrays(
    source: DataSource, inventory: Inventory, columns: dict[str, np.ndarray], heldout: bool
) -> Snapshot:
    shape = columns.pop("rows").shape[1:]
    columns["keys"] = columns["pixel_ids"]
    originals, frame = None, Frame(shape)
    if inventory.kind == "images":
        height, width, channels = shape
        originals = Originals((height, width), max(height, width), height == width, False, channels)
        frame = originals.frame(source.options.size)
    return Snapshot(source, inventory, columns, originals, frame, inventory.conversion, heldout)
