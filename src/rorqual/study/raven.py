"""Lay a study's events out as Raven selection tables."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import PurePosixPath

import pandas as pd

from rorqual.annotations import raven_table

MAX_FILES = 500
"""Up to this many recordings with events get a table each. Past it, a table covers a sequence of this many."""


def raven_files(level: str, events: pd.DataFrame, recordings: pd.DataFrame | None) -> Iterator[tuple[str, str]]:
    """The name and text of each file. `recordings` gives durations, without which files cannot share a table."""
    paths = sorted(events["recording"].unique())
    rows = events.groupby("recording", sort=False, observed=True).indices
    shared = set(recordings["recording"]) if recordings is not None and len(paths) > MAX_FILES else set()
    alone = [path for path in paths if path not in shared]
    for path, stem in zip(alone, _stems(alone), strict=True):
        table = events.iloc[rows[path]]
        yield f"{stem}.{level}.selections.txt", raven_table(table, {path: table["end_s"].max()})
    if recordings is None:
        return
    listed = recordings.drop_duplicates("recording").set_index("recording").loc[sorted(shared.intersection(paths))]
    number = 0
    # Raven opens files as one sequence only if they share a format.
    for _, alike in listed.groupby(["sample_rate", "channels"]):
        for first in range(0, len(alike), MAX_FILES):
            durations = alike["duration_s"].iloc[first : first + MAX_FILES].to_dict()
            name = f"sequence-{(number := number + 1):04}.{level}"
            table = events.iloc[[row for path in durations for row in rows[path]]]
            yield f"{name}.selections.txt", raven_table(table, durations)
            yield f"{name}.files.txt", "".join(f"{path}\n" for path in durations)


def _stems(paths: list[str]) -> list[str]:
    """File stems that every system can store, told apart where two folders hold the same name."""
    stems = [re.sub(r'[<>:"|?*\x00-\x1f]', "-", PurePosixPath(path.replace("\\", "/")).stem)[:180] for path in paths]
    count = Counter(map(str.casefold, stems))
    return [
        stem if count[stem.casefold()] == 1 else f"{stem}.{hashlib.sha256(path.encode()).hexdigest()[:8]}"
        for stem, path in zip(stems, paths, strict=True)
    ]
