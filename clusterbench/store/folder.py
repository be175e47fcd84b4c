"""The results folder: small files, each written atomically, none of them a pickle."""

import io
import json
import zipfile
import zlib
from pathlib import Path
from typing import TypeVar

import numpy as np

from ..errors import InputError
from ..files.atomic import atomic, read_json, remove_abandoned, write_json, write_text
from ..files.digest import digest
from ..files.manifest import make_own_folder
from .records import FORMAT, DatasetInfo, ExperimentInfo, Run, StepPictures, Stored

S = TypeVar("S", bound=Stored)
_FOLDERS = ("runs", "labels", "datasets", "steps", "experiments")


class Store:
    def __init__(self, out: Path) -> None:
        self.out = out
        self.root = out / "store"
        self.damaged: dict[Path, None] = {}  # every damaged file that was met, in order
        self._refuse_newer(read_json(self.root / "format.json"), self.root)

    def create(self) -> None:
        marker = self.root / "format.json"
        is_ours = isinstance(content := read_json(marker), dict) and set(content) == {"format"}
        if marker.exists() and not is_ours and not (self.root / "runs").is_dir():
            raise InputError(f"--out: {marker} is not clusterbench's: choose another folder")
        for folder in (self.root, *(self.root / name for name in _FOLDERS)):
            make_own_folder(folder)
        write_json(marker, {"format": FORMAT})

    def tidy(self) -> None:
        for folder in (self.root, *(self.root / name for name in _FOLDERS)):
            remove_abandoned(folder)

    def has_format_1_data(self) -> bool:
        return any(info.format == 1 for info in self._read_all("datasets", DatasetInfo))

    def remove_runs(self, ids: set[str]) -> list[Run]:
        """With what no other run needs of them. Returns the runs that are left."""
        runs = self.runs()
        gone, kept = ([run for run in runs if (run.id in ids) == side] for side in (True, False))

        def files(run: Run) -> list[str]:
            data = [f"store/datasets/{run.data}.{kind}" for kind in ("json", "npz")]
            pictures = [f"store/steps/{key}.json" for key in run.steps.values()]
            return [f"store/runs/{run.id}.json", run.labels_file, *data, *pictures]

        needed = {"", *(name for run in kept for name in files(run))}
        for name in (name for run in gone for name in files(run) if name not in needed):
            (self.out / name).unlink(missing_ok=True)
        return kept

    def save_run(self, run: Run, labels: np.ndarray | None = None) -> None:
        if labels is not None:
            compact = np.result_type(
                *map(np.min_scalar_type, (-1, labels.min(), -labels.max() - 1))
            )
            stream = io.BytesIO()
            np.save(stream, labels.astype(compact))
            # Named by content, so that two commands at once cannot cross a record and its labels.
            run.labels_crc32 = zlib.crc32(stream.getvalue())
            run.labels_file = f"store/labels/{run.id}{run.labels_crc32:08x}.npy"
            with atomic(self.out / run.labels_file, durable=True) as file:
                file.write(stream.getvalue())
        if labels is not None or not self.has_finished(run.id):
            self._write("runs", run.id, run)

    def run(self, run_id: str) -> Run | None:
        return self._read(self.root / "runs" / f"{run_id}.json", Run)

    def has_finished(self, run_id: str) -> bool:
        run = self.run(run_id)
        return run is not None and run.status == "ok" and self.has_labels(run)

    def runs(self) -> list[Run]:
        return self._read_all("runs", Run)

    def has_labels(self, run: Run) -> bool:
        path = self.out / run.labels_file
        if path.is_file() and zlib.crc32(path.read_bytes()) == run.labels_crc32:
            return True
        self.damaged[path] = None
        return False

    def labels(self, run: Run) -> np.ndarray:
        try:
            return np.load(self.out / run.labels_file).astype(np.int64)
        except (OSError, ValueError, EOFError) as error:
            raise InputError(f"no labels can be read for {run.method}, seed {run.seed}") from error

    def save_dataset(self, key: str, info: DatasetInfo, arrays: dict[str, np.ndarray]) -> None:
        with atomic(self.root / "datasets" / f"{key}.npz", durable=True) as file:
            np.savez_compressed(file, **arrays)  # type: ignore[arg-type]
        self._write("datasets", key, info)

    def dataset(self, key: str) -> DatasetInfo | None:
        return self._read(self.root / "datasets" / f"{key}.json", DatasetInfo)

    def dataset_arrays(self, key: str) -> dict[str, np.ndarray]:
        """`indices`, `shuffle` and, if there are any, `previews` and `labels`. Empty if the file is damaged."""
        path = self.root / "datasets" / f"{key}.npz"
        try:
            with np.load(path) as content:
                return dict(content)
        except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error):
            self.damaged[path] = None
            return {}

    def save_pictures(self, key: str, pictures: StepPictures) -> None:
        if self.pictures(key) != pictures:
            self._write("steps", key, pictures, durable=False)

    def pictures(self, key: str) -> StepPictures | None:
        return self._read(self.root / "steps" / f"{key}.json", StepPictures)

    def save_experiment(self, info: ExperimentInfo) -> None:
        self._write("experiments", digest(info.versions, info.command, info.methods), info)

    def experiments(self) -> list[ExperimentInfo]:
        return self._read_all("experiments", ExperimentInfo)

    def _write(self, folder: str, name: str, value: Stored, durable: bool = True) -> None:
        write_text(self.root / folder / f"{name}.json", json.dumps(value.model_dump()), durable)

    def _read_all(self, folder: str, model: type[S]) -> list[S]:
        paths = sorted((self.root / folder).glob("[!.]*.json"), key=str)
        return [value for path in paths if (value := self._read(path, model)) is not None]

    def _read(self, path: Path, model: type[S]) -> S | None:
        content = read_json(path)
        self._refuse_newer(content, path)
        try:
            return model.model_validate(content)
        except ValueError:
            if path.exists():
                self.damaged[path] = None
            return None

    @staticmethod
    def _refuse_newer(content: object, path: Path) -> None:
        version = content.get("format") if isinstance(content, dict) else None
        if isinstance(version, int) and version > FORMAT:
            raise InputError(
                f"{path} has the newer store format {version}, and this release reads up to "
                f"{FORMAT}: upgrade clusterbench"
            )
