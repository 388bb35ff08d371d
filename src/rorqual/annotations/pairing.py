"""Pairing annotation tables with the recordings that they are about."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pandas as pd

from rorqual.annotations.names import KINDS, RecordingNames, audio_in, shared_ending, split_name
from rorqual.annotations.reading import NotAnnotations, read_rows
from rorqual.errors import RorqualError, UsageError
from rorqual.settings import Inputs, as_paths

log = logging.getLogger(__name__)

SUFFIXES = (".txt", ".csv", ".tsv", ".xlsx")
_LATE_S = 1.0  # a box may begin this far past a recording's end before the table is disbelieved


@dataclass(frozen=True)
class _Claim:
    """What one table says about one recording."""

    table: Path
    rows: pd.DataFrame
    rank: int
    """2 for a table given by name, 1 for one found that has the preferred kind, else 0."""


def annotations_for(
    recordings: Iterable[str] | Mapping[str, float],
    tables: Inputs | None = None,
    *,
    kind: str | None = None,
    label_column: str | None = None,
) -> dict[str, pd.DataFrame]:
    """The annotations of each recording that has a table, in the form of `read_annotations`.

    A recording that was reviewed and holds no calls has an empty frame. One with no table is left out.
    A table's rows go to the recordings that they name, or else to the one that the table is named after.

    Args:
        recordings: Paths or URLs. If they are mapped to their durations, a table that runs past the end is refused.
        tables: Tables, or folders to search. By default, the recordings' own folders are searched.
        kind: The kind to search for, such as "phrases": `X.phrases.txt` is preferred to `X.txt`, and
            `X.units.txt` is passed over. Tables given by name are always used.
        label_column: The column of labels. By default the likeliest.
    """
    durations = recordings if isinstance(recordings, Mapping) else {}
    recordings = list(dict.fromkeys(recordings))
    names, audio_beside = RecordingNames(recordings), cache(audio_in)
    claims: dict[str, list[_Claim]] = defaultdict(list)
    found = dict(_tables(recordings, as_paths(tables or ())))
    for table, given in found.items():
        stem, words = split_name(table, names.by_stem, audio_beside(table.parent)) or (None, _words(table))
        preferred = kind in words
        if not given and kind and not preferred and words & KINDS:
            continue
        namesake = names.find(stem, table) if stem else None
        beside = audio_beside(table.parent).get(stem or "")
        if namesake and beside and not given and _lies_elsewhere(namesake, table.parent):
            namesake = None  # it belongs to the audio beside it, which only shares a name with ours
        if given and not stem and len(found) == len(recordings) == 1:
            namesake = recordings[0]
        try:
            rows = read_rows(table, label_column)
        except RorqualError as error:
            # Logs, notes and sensor readings lie beside recordings too, and are no fault.
            if given or (namesake and (preferred or "selections" in words or not isinstance(error, NotAnnotations))):
                raise
            log.log(logging.DEBUG if isinstance(error, NotAnnotations) else logging.WARNING, "Passed over %s", error)
            continue
        for recording, part in _split(table, rows, names, namesake, given):
            claims[recording].append(_Claim(table, part, 2 if given else int(preferred)))
    return {r: _settle(r, claims[r], durations.get(r)) for r in recordings if r in claims}


def _lies_elsewhere(recording: str, folder: Path) -> bool:
    """A recording that is known only by name, as a transcript's is, may be the audio in any folder."""
    return "://" in recording or (os.path.exists(recording) and Path(recording).absolute().parent != folder)


def _words(table: Path) -> set[str]:
    return set(re.findall("[a-z]+", table.name.casefold()))


def _tables(recordings: list[str], given: list[str]) -> Iterator[tuple[Path, bool]]:
    """Each table to look at, and whether the user named it. Those named come last, so that they win."""
    paths = [Path(path).absolute() for path in given]
    if paths:
        nearby = [path for folder in paths if folder.is_dir() for path in _search(folder)]
    else:
        folders = {Path(recording).absolute().parent for recording in recordings if "://" not in recording}
        nearby = [path for folder in folders if folder.is_dir() for path in folder.iterdir()]
    for path in sorted(nearby):
        # macOS and Excel leave hidden companions of a file beside it.
        if path.suffix.lower() in SUFFIXES and not path.name.startswith((".", "~$")) and path.is_file():
            yield path, False
    yield from ((path, True) for path in paths if not path.is_dir())


def _search(top: Path) -> Iterator[Path]:
    """The files under a folder. A study in there holds a program's results, which must not pass for labels."""
    for folder, below, names in os.walk(top):
        below[:] = [name for name in below if not name.startswith(".") and not _holds_results(Path(folder, name))]
        yield from (Path(folder, name) for name in names)


def _holds_results(folder: Path) -> bool:
    return (folder / "study.json").is_file() and not audio_in(folder)  # a simulation has audio, and its truth


def _split(
    table: Path, rows: pd.DataFrame, names: RecordingNames, namesake: str | None, given: bool
) -> Iterator[tuple[str, pd.DataFrame]]:
    """A table's rows by recording."""
    if (rows["recording"] == "").all():
        if namesake:
            yield namesake, rows
        elif given:
            log.warning("%s is not used: no recording has its name, and it has no 'Begin File' column.", table)
        return
    parts = dict(iter(rows.groupby("recording", sort=False)))
    written_as = defaultdict(list)
    for written in parts:
        written_as[names.find(written, table)].append(written)
    if (absent := written_as.pop(None, [])) and (given or namesake):
        log.warning("%s: rows for %d files, such as %s, are not among the recordings.", table, len(absent), absent[0])
    for recording, spellings in written_as.items():
        assert recording is not None
        # Two sites may use the same file names, and only one of them be among the recordings.
        best, *rest = sorted(spellings, key=lambda written: -shared_ending(written, recording))
        if rest and shared_ending(rest[0], recording) == shared_ending(best, recording):
            raise UsageError(f"{table} names both {best} and {rest[0]}. Either could be {recording}.")
        yield recording, parts[best]


def _settle(recording: str, claims: list[_Claim], duration_s: float | None) -> pd.DataFrame:
    """The rows of the best table for a recording, or of all that the user named."""
    rank = max(claim.rank for claim in claims)
    best = [claim for claim in claims if claim.rank == rank]
    if len(best) > 1 and rank < 2:
        raise UsageError(
            f"{best[0].table} and {best[1].table} both annotate {recording}. Name the tables to use, or move one away."
        )
    for claim in best:
        if duration_s is not None and (late := claim.rows["begin_s"] > duration_s + _LATE_S).any():
            raise RorqualError(
                f"{claim.table}, line {late.idxmax()}: the annotation begins after {recording} ends, at "
                f"{duration_s:.1f} s. If it spans several files, add 'Begin File' and 'File Offset (s)' in Raven."
            )
    rows = pd.concat([claim.rows for claim in best])
    rows.attrs = best[0].rows.attrs
    text = rows.select_dtypes("str").columns
    return rows.fillna(dict.fromkeys(text, "")).assign(recording=recording)
