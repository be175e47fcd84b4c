"""Results, as Python's users hold them."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .errors import InputError
from .scores.titles import TITLES
from .store.folder import Store
from .store.view import View

if TYPE_CHECKING:
    import pandas


def load_results(*folders: str | os.PathLike[str]) -> "Results":
    """Open a results folder, or several as one. No code is run from them."""
    stores = [Store(Path(folder)) for folder in folders or ["results"]]
    for store in stores:
        if not store.root.is_dir():
            raise InputError(f"{store.out} holds no results: run `clusterbench run` first")
    return Results(stores)


class Results(View):
    @property
    def frame(self) -> "pandas.DataFrame":
        """A row for each run, with the columns of `runs.csv`."""
        import pandas

        header, rows = self.rows()
        return pandas.DataFrame(rows, columns=header).astype(dict.fromkeys(TITLES, float))

    def report(
        self,
        format: str | Sequence[str] = ("md", "csv"),
        out: str | os.PathLike[str] | None = None,
        **options: Any,
    ) -> str:
        """Write the report and return it as plain text. Options are `clusterbench report`'s."""
        from .report.write import write_report

        return write_report(self, format, Path(out) if out else self.out, **options)
