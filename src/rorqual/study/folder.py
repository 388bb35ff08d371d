"""Read a study folder."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from rorqual.errors import Problem, RorqualError, UsageError
from rorqual.settings import PathLike
from rorqual.study.outputs import read_manifest
from rorqual.tables import read_table, times, typed

_TEXT_COLUMNS = {"recording", "site", "recorder", "unit", "phrase_type", "type", "label", "dropped", "kind", "cause"}
_TIME_COLUMNS = {"time", "start"}


class Study:
    """The results of one command, in a folder.

    `Study(path)` reads them. Workflows get one that they can also write to from `open_study`.
    """

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path).expanduser()
        if (manifest := read_manifest(self.path)) is None:
            raise UsageError(f"{self.path}: {'not a study (no study.json)' if self.path.exists() else 'no such study'}")
        if not manifest["finished"]:
            raise RorqualError(f"{self.path}: unfinished; run the same 'rorqual {manifest['command']}' again")
        self.manifest = manifest
        self.problems: list[Problem] = []
        """What the command that returned this study skipped or repaired. Later, read problems.csv."""

    def __repr__(self) -> str:
        return f"Study({str(self.path)!r})"

    @property
    def command(self) -> str:
        return self.manifest["command"]

    @property
    def settings(self) -> dict[str, Any]:
        return self.manifest["settings"]

    @property
    def summary(self) -> dict[str, Any]:
        return json.loads(self.file("summary.json").read_bytes())

    def saved_problems(self) -> list[Problem]:
        """The rows of problems.csv."""
        rows = self.table("problems.csv").itertuples()
        return [Problem(row.recording, row.kind, row.cause, bool(row.unread)) for row in rows]

    def file(self, name: str) -> Path:
        """The path of one of the study's files, which must exist."""
        if not (path := self.path / name).is_file():
            raise RorqualError(f"{self.path}: this '{self.command}' study has no {name}")
        return path

    def table(self, name: str, *, text: Iterable[str] = ()) -> pd.DataFrame:
        """One of the CSV files, with numbers as numbers, times in UTC, and labels and the columns in `text` as text."""
        cells = read_table(self.file(name))
        clocks = {column: times(cells, column) for column in _TIME_COLUMNS.intersection(cells.columns)}
        frame = typed(cells, text=[*_TEXT_COLUMNS.union(_TIME_COLUMNS, text).intersection(cells.columns)])
        return frame.assign(**clocks).reset_index(drop=True)
