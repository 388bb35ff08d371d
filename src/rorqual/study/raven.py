"""Lay a study's events out as Raven selection tables."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import PurePosixPath

import pandas as pd

from rorqual.annotations.raven import raven_tables

MAX_FILES = 500
"""Up to this many recordings with events get a table each. Past it, a table covers a sequence of this many."""


def raven_files(level: str, events: pd.DataFrame, recordings: pd.DataFrame | None) -> Iterator[tuple[str, str]]:
    """The name and text of each file. `recordings` gives durations, without which files cannot share a table."""
    paths = sorted(events["recording"].unique())
    shared = set(recordings["recording"]) if recordings is not None and len(paths) > MAX_FILES else set()
    alone = [path for path in paths if path not in shared]
    sequences = {stem: {path: 0.0} for path, stem in zip(alone, _stems(alone), strict=True)}
    if recordings is not None and shared:
        for number, durations in enumerate(_sequences(recordings, sorted(shared.intersection(paths))), 1):
            sequences[name := f"sequence-{number:04}"] = durations
            yield f"{name}.{level}.files.txt", "".join(f"{path}\n" for path in durations)
    for name, text in zip(sequences, raven_tables(events, list(sequences.values())), strict=False):
        yield f"{name}.{level}.selections.txt", text


def _sequences(recordings: pd.DataFrame, paths: list[str]) -> Iterator[dict[str, float]]:
    """Raven opens files as one sequence only if they share a format."""
    listed = recordings.drop_duplicates("recording").set_index("recording").loc[paths]
    for _, alike in listed.groupby(["sample_rate", "channels"]):
        for first in range(0, len(alike), MAX_FILES):
            yield alike["duration_s"].iloc[first : first + MAX_FILES].to_dict()


def _stems(paths: list[str]) -> list[str]:
    """File stems that every system can store, told apart where two folders hold the same name."""
    stems = [re.sub(r'[<>:"|?*\x00-\x1f]', "-", PurePosixPath(path.replace("\\", "/")).stem)[:180] for path in paths]
    count = Counter(map(str.casefold, stems))
    return [
        stem if count[stem.casefold()] == 1 else f"{stem}.{hashlib.sha256(path.encode()).hexdigest()[:8]}"
        for stem, path in zip(stems, paths, strict=True)
    ]
