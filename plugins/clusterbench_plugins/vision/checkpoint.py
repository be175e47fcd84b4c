"""A pretrained model's files: in a folder, or at one commit on Hugging Face."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import clusterbench

_SETTINGS, _WEIGHTS = "*config.json", "model*.safetensors*"


@dataclass
class Checkpoint:
    name: str
    folder: Path
    commit: str | None  # None for the user's own folder

    @classmethod
    def find(cls, name: str, revision: str) -> Self:
        """Fetches only the settings, so that an unusable model costs no long download."""
        if (folder := Path(name).expanduser()).is_dir():
            return cls(name, folder, None)
        folder = _download(name, revision, _SETTINGS)
        return cls(name, folder, folder.name)

    def settings(self, file: str) -> dict[str, Any]:
        """One of the JSON files; empty if it is absent."""
        path = self.folder / file
        try:
            return dict(json.loads(path.read_bytes())) if path.exists() else {}
        except (OSError, ValueError, TypeError) as error:
            raise clusterbench.InputError(f"cannot read {path}: {error}") from error

    @cached_property
    def config(self) -> dict[str, Any]:
        if not (config := self.settings("config.json")):
            raise clusterbench.InputError(f"{self.name} has no config.json")
        return config

    @cached_property
    def weight_files(self) -> list[Path]:
        if self.commit:
            _download(self.name, self.commit, _WEIGHTS)
        if not (files := sorted(self.folder.glob("model*.safetensors"))):
            raise clusterbench.InputError(f"{self.name} has no safetensors weights")
        return files

    @cached_property
    def shapes(self) -> dict[str, list[int]]:
        """Of the weights, by name."""
        from safetensors import safe_open

        files = [safe_open(path, "pt") for path in self.weight_files]
        return {name: file.get_slice(name).get_shape() for file in files for name in file.keys()}  # noqa: SIM118

    def identity(self) -> str:
        if self.commit:
            return f"{self.name} at revision {self.commit}"
        content = hashlib.sha256()
        for path in sorted([*self.folder.glob(_SETTINGS), *self.folder.glob("*.safetensors*")]):
            with path.open("rb") as file:
                content.update(hashlib.file_digest(file, "sha256").digest())
        return f"{self.name} with sha256 {content.hexdigest()[:16]}"


def _download(name: str, revision: str, pattern: str) -> Path:
    import huggingface_hub.utils

    huggingface_hub.utils.disable_progress_bars()  # they appear even when nothing is missing
    try:
        return Path(
            huggingface_hub.snapshot_download(name, revision=revision, allow_patterns=pattern)
        )
    except Exception as error:  # its HTTP client's errors differ from release to release
        cause = str(error).partition("\n")[0]
        message = f"'{name}' is no folder, and Hugging Face did not supply it: {cause}"
        raise clusterbench.InputError(message) from error
