"""What a person has decided about a study's results, in one SQLite file that no run replaces.

A decision belongs to a place in a recording, never to a row, so it outlives the results that prompted it.
The file is a log: a later decision overrules an earlier one at the same place, and undoing only sets a flag.
"""

import math
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from rorqual.errors import RorqualError
from rorqual.settings import PathLike

FILE = "decisions.sqlite"
SCHEMA_VERSION = 1
VERDICTS = ("yes", "no", "unsure")
SAME_PULSE_S = 0.6
"""Places this close are one pulse. It is under half the least distance between detections."""

Kind = Literal["pulse", "complete", "match", "type", "letter", "phrase", "not phrase"]

_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS decisions (
    id INTEGER PRIMARY KEY, action INTEGER NOT NULL, made TEXT NOT NULL, undone INTEGER NOT NULL DEFAULT 0,
    kind TEXT NOT NULL, recording TEXT NOT NULL, channel INTEGER NOT NULL, begin_s REAL NOT NULL, end_s REAL NOT NULL,
    value TEXT NOT NULL, sample TEXT NOT NULL, about TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS by_action ON decisions (action);
PRAGMA user_version = {SCHEMA_VERSION};
COMMIT;
"""
_LAST_ACTION = "SELECT coalesce(max(action), 0) FROM decisions WHERE NOT undone"
_TYPES = {"action": int, "made": "str", "kind": "str", "recording": "str", "channel": int, "begin_s": float}
_TYPES |= {"end_s": float, "value": "str", "sample": "str", "about": "str"}


class Decision(NamedTuple):
    """One statement about a span of a recording.

    | kind | says that | value |
    |---|---|---|
    | pulse | there is a fin whale pulse at `begin_s`, detected or not | a verdict |
    | complete | the span holds no pulse but those marked yes or unsure | |
    | match | the span is the phrase of the examples listed in `about` | a verdict |
    | type | this phrase's whole type, until now called `about`, has a new name | the name |
    | letter | this phrase's type had this automatic name when the person used it | the name |
    | phrase | the span is one phrase | its type |
    | not phrase | the span holds no phrase | |
    """

    kind: Kind
    recording: str
    channel: int
    begin_s: float
    end_s: float
    value: str = ""
    sample: str = ""
    """What put it before the person: the sample "accepted", "rejected" or "doubtful", a "bout", or "raven"."""
    about: str = ""


def pulse(recording: str, channel: int, offset_s: float, verdict: str, sample: str) -> Decision:
    """A verdict on a pulse. "yes" where nothing was detected adds one."""
    return Decision("pulse", recording, channel, offset_s, offset_s, verdict, sample)


class Decisions:
    """The decisions on the study in `folder`. The file appears with the first. Threads and processes may share it."""

    def __init__(self, folder: PathLike) -> None:
        self.path = Path(folder) / FILE

    def add(self, decisions: Iterable[Decision]) -> None:
        """Store decisions as one action, which `undo` takes back whole. They are on disk when this returns."""
        rows = [(*each[:2], int(each.channel), float(each.begin_s), float(each.end_s), *each[5:]) for each in decisions]
        if not rows:
            return
        made = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
        with self._transaction("IMMEDIATE") as connection:
            (action,) = connection.execute("SELECT coalesce(max(action), 0) + 1 FROM decisions").fetchone()
            connection.executemany(
                f"INSERT INTO decisions (action, made, {', '.join(Decision._fields)}) VALUES ({', '.join('?' * 10)})",
                [(action, made, *row) for row in rows],
            )

    def undo(self) -> list[Decision]:
        """Take back the last action that still stands, and give its decisions."""
        if not self.path.exists():
            return []
        with self._transaction("IMMEDIATE") as connection:
            last = connection.execute(_LAST_ACTION).fetchone()
            connection.execute("UPDATE decisions SET undone = 1 WHERE action = ?", last)
            rows = connection.execute(f"SELECT {', '.join(Decision._fields)} FROM decisions WHERE action = ?", last)
            return [Decision(*row) for row in rows]

    def rename_recordings(self, paths: Mapping[str, str]) -> None:
        """Give all decisions on each old path its new one."""
        with self._transaction("IMMEDIATE") as connection:
            connection.create_function("renamed", 1, lambda path: paths.get(path, path))
            connection.execute("UPDATE decisions SET recording = renamed(recording)")

    def table(self, *kinds: Kind, until: float = math.inf) -> pd.DataFrame:
        """The decisions of these kinds, or of all, that are not undone: oldest first, with `action` and `made`.

        `until` is a `revision`, after which none is given.
        """
        rows = []
        if self.path.exists():
            which = f"AND kind IN ({', '.join('?' * len(kinds))})" if kinds else ""
            with self._transaction("DEFERRED") as connection:
                query = f"SELECT {', '.join(_TYPES)} FROM decisions WHERE NOT undone AND action <= ? {which}"
                rows = connection.execute(f"{query} ORDER BY id", [until, *kinds]).fetchall()
        return pd.DataFrame(rows, columns=list(_TYPES)).astype(_TYPES)

    def revision(self) -> int:
        """The number of the last action that stands, or 0. No two states of the decisions share one."""
        if not self.path.exists():
            return 0
        with self._transaction("DEFERRED") as connection:
            return connection.execute(_LAST_ACTION).fetchone()[0]

    def pulses(self, until: float = math.inf) -> pd.DataFrame:
        """The last word on each pulse: `recording, channel, offset_s, verdict, sample`, oldest first.

        `sample` is that of the last verdict. `accepted` and `rejected` say whether those samples ever drew the pulse.
        """
        rows = self.table("pulse", until=until).rename(columns={"begin_s": "offset_s", "value": "verdict"})
        file = rows.groupby(["recording", "channel"]).ngroup().to_numpy()
        order = np.lexsort((rows["offset_s"], file))
        apart = np.diff(rows["offset_s"].to_numpy()[order], prepend=-np.inf) > SAME_PULSE_S
        place = pd.Series((apart | (np.diff(file[order], prepend=-1) != 0)).cumsum(), order).sort_index()
        drawn = {name: place.isin(place[rows["sample"] == name]) for name in ("accepted", "rejected")}
        rows = rows[["recording", "channel", "offset_s", "verdict", "sample"]].assign(**drawn)
        return rows[~place.duplicated(keep="last")].reset_index(drop=True)

    def complete_spans(self) -> pd.DataFrame:
        """`recording, channel, begin_s, end_s` of the spans in which every pulse has a verdict. They may overlap."""
        return self.table("complete")[["recording", "channel", "begin_s", "end_s"]]

    @contextmanager
    def _transaction(self, mode: str) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=30, isolation_level=None)) as connection:
                (version,) = connection.execute("PRAGMA user_version").fetchone()
                if version > SCHEMA_VERSION:
                    raise RorqualError(f"{self.path}: made by a newer Rorqual; upgrade to open it")
                if not version:
                    connection.executescript(_SCHEMA)
                connection.execute(f"BEGIN {mode}")
                yield connection
                connection.execute("COMMIT")
        except sqlite3.Error as error:
            raise RorqualError(f"{self.path}: cannot use the review's decisions: {error}") from error
