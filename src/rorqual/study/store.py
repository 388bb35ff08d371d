"""Finished pieces of work, kept in one SQLite file so that a run can resume.

Each result is one row, written whole or not at all, under a key made from its input and its settings. The index of keys
is kept in memory: on disk, it would scatter every commit over the whole file.
"""

import functools
import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from rorqual.dsp.audio import Columns, Tables
from rorqual.errors import RorqualError
from rorqual.settings import Settings

# The names of a short recording's columns are longer than its numbers, so results share them.
_SCHEMA = """
BEGIN;
CREATE TABLE IF NOT EXISTS layouts (id INTEGER PRIMARY KEY, columns TEXT UNIQUE);
CREATE TABLE IF NOT EXISTS results (
    id INTEGER PRIMARY KEY, key TEXT, final INTEGER, notes TEXT, layout INTEGER, shapes TEXT, arrays BLOB
);
COMMIT;
"""


@dataclass(frozen=True)
class Result:
    tables: Tables
    notes: dict[str, Any] = field(default_factory=dict)
    """Anything that JSON can hold."""
    final: bool = True
    """False where another try may do better, as after a lost connection."""


def make_key(*parts: Any) -> str:
    """A digest of settings and plain values, and of the code that will act on them."""
    text = json.dumps([_code(), parts], sort_keys=True, default=_plain)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


@functools.cache
def _code() -> str:
    # Installs from git share a version number, and an upgrade must not mix its results with the last one's.
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()


def _plain(value: Any) -> Any:
    if isinstance(value, Settings):
        return value.model_dump(mode="json")
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)


class Store:
    """The results in `folder` that this version of the code made. Each version has its own file."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / f"results-{_code()[:16]}.sqlite"
        with self._errors():
            self._connection = sqlite3.connect(self._path)
            self._connection.executescript(_SCHEMA)
            self._rows: dict[str, int | None] = dict(self._connection.execute("SELECT key, id FROM results"))

    def close(self) -> None:
        self._connection.close()

    def remove_other_versions(self) -> None:
        """No key of this version can match their results."""
        for path in self._path.parent.glob("results*.sqlite*"):
            if not path.name.startswith(self._path.name):
                with suppress(OSError):  # it only takes up room
                    path.unlink()

    def finished(self) -> set[str]:
        with self._errors():
            return {key for (key,) in self._connection.execute("SELECT key FROM results WHERE final")}

    def put(self, results: Iterable[tuple[str, Result]]) -> None:
        with self._errors(), self._connection as connection:
            for key, result in results:
                layout, shapes, arrays = _pack(result.tables)
                connection.execute("INSERT OR IGNORE INTO layouts (columns) VALUES (?)", [layout])
                self._rows[key] = connection.execute(
                    "REPLACE INTO results SELECT ?, ?, ?, ?, id, ?, ? FROM layouts WHERE columns = ?",
                    [self._rows.get(key), key, result.final, json.dumps(result.notes), shapes, arrays, layout],
                ).lastrowid

    def notes(self, key: str) -> dict[str, Any]:
        with self._errors():
            (notes,) = self._connection.execute("SELECT notes FROM results WHERE id = ?", [self._rows[key]]).fetchone()
        return json.loads(notes)

    def columns(self, key: str, table: str) -> Columns:
        """One table of a result; empty if the result has none of that name."""
        with self._errors():
            layout, shapes, arrays = self._connection.execute(
                "SELECT columns, shapes, arrays FROM results JOIN layouts ON layouts.id = layout WHERE results.id = ?",
                [self._rows[key]],
            ).fetchone()
        return _unpack(layout, shapes, arrays, table)

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise RorqualError(f"{self._path}: {error}. Finished work is kept for the next run.") from error


def _pack(tables: Tables) -> tuple[str, str, bytearray]:
    """The names and types of the columns, where each table begins with its columns' shapes, and their bytes."""
    layout, shapes, arrays = {}, {}, bytearray()
    for table, columns in tables.items():
        layout[table] = {name: values.dtype.str for name, values in columns.items()}
        shapes[table] = len(arrays), [values.shape for values in columns.values()]
        for values in columns.values():
            arrays += values.tobytes()
    return json.dumps(layout), json.dumps(shapes, separators=(",", ":")), arrays


def _unpack(layout: str, shapes: str, arrays: bytes, table: str) -> Columns:
    columns, (offset, sizes) = {}, _parsed(shapes).get(table, (0, []))
    for (name, dtype), shape in zip(_parsed(layout).get(table, {}).items(), sizes, strict=True):
        columns[name] = values = np.ndarray(shape, dtype, arrays, offset).copy()
        offset += values.nbytes
    return columns


_parsed = functools.lru_cache(maxsize=64)(json.loads)
