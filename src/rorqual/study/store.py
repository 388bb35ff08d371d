"""Finished pieces of work, kept in one SQLite file so that a run can resume.

Each result is one row, written whole or not at all, under a key made from its input and its settings.
"""

import functools
import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from rorqual.dsp.audio import Columns, Tables
from rorqual.errors import RorqualError
from rorqual.settings import Settings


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
    def __init__(self, path: Path) -> None:
        self._path = path
        with self._errors():
            self._connection = sqlite3.connect(path)
            self._connection.execute(
                "CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, final INTEGER, notes TEXT,"
                " layout TEXT, arrays BLOB)"
            )

    def close(self) -> None:
        self._connection.close()

    def finished(self) -> set[str]:
        with self._errors():
            return {key for (key,) in self._connection.execute("SELECT key FROM results WHERE final")}

    def put(self, results: Iterable[tuple[str, Result]]) -> None:
        rows = [(key, result.final, json.dumps(result.notes), *_pack(result.tables)) for key, result in results]
        with self._errors(), self._connection:
            self._connection.executemany("INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?, ?)", rows)

    def notes(self, key: str) -> dict[str, Any]:
        with self._errors():
            (notes,) = self._connection.execute("SELECT notes FROM results WHERE key = ?", [key]).fetchone()
        return json.loads(notes)

    def columns(self, key: str, table: str) -> Columns:
        """One table of a result; empty if the result has none of that name."""
        with self._errors():
            layout, blob = self._connection.execute(
                "SELECT layout, arrays FROM results WHERE key = ?", [key]
            ).fetchone()
        return {
            name: np.frombuffer(memoryview(blob)[begin:end], dtype).reshape(shape).copy()
            for name, (dtype, shape, begin, end) in json.loads(layout).get(table, {}).items()
        }

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise RorqualError(f"{self._path}: {error}. Finished work is kept for the next run.") from error


def _pack(tables: Tables) -> tuple[str, bytearray]:
    layout: dict[str, dict[str, Any]] = {name: {} for name in tables}
    blob = bytearray()
    for table, columns in tables.items():
        for name, values in columns.items():
            begin = len(blob)
            blob += values.tobytes()
            layout[table][name] = (values.dtype.str, values.shape, begin, len(blob))
    return json.dumps(layout), blob
