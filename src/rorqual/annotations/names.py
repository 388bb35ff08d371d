"""Telling from names alone which recording a table, or a path inside one, means."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Container, Iterable
from functools import lru_cache
from pathlib import Path, PureWindowsPath

from rorqual.errors import RorqualError
from rorqual.recordings.finding import SUFFIXES

KINDS = frozenset({"pulses", "songs", "units", "phrases", "themes", "topics", "matches"})
"""Words in a table's name that say what it holds, as in `X.units.txt`."""


def _fold(name: str) -> str:
    """Windows ignores case in names, and macOS spells accents apart from their letters."""
    return unicodedata.normalize("NFC", name).casefold()


@lru_cache(maxsize=200_000)  # a folder is listed again for each table in it
def stem_of(recording: str) -> str:
    """A recording's name in lower case, without folders (of any system) or the audio suffix."""
    name = _fold(PureWindowsPath(recording).name)
    stem, dot, suffix = name.rpartition(".")
    return stem if dot + suffix in SUFFIXES else name


def short_name(recording: str) -> str:
    """A recording's name as people write it, without folders or any extension."""
    return re.sub(r"\.[A-Za-z][A-Za-z\d]{2,4}$", "", PureWindowsPath(recording).name)


def audio_in(folder: Path) -> dict[str, str]:
    """The names of the audio files in a folder, by stem."""
    names = os.listdir(folder) if folder.is_dir() else []
    return {stem_of(name): name for name in sorted(names) if name.lower().endswith(SUFFIXES)}


def split_name(table: Path, *stems: Container[str]) -> tuple[str, set[str]] | None:
    """The longest of the stems that a table's name starts with, and the words that follow it."""
    name = _fold(table.name)
    # A digit next means another recording: X_2.txt is not about X.wav.
    for cut in reversed([*re.finditer(r"\.|[-_ ](?!\d)", name)]):
        if any(name[: cut.start()] in known for known in stems):
            return name[: cut.start()], set(re.findall("[a-z]+", name[cut.start() :]))
    return None


def implied_recording(table: Path) -> str:
    """The audio beside a table that is named after it, or else the name that the audio would have."""
    audio = audio_in(table.absolute().parent)
    if found := split_name(table, audio):
        return str(table.absolute().with_name(audio[found[0]]))
    return re.sub(rf"(?i)(\.table\.\d+|\.selections|\.audacity|\.(?:{'|'.join(KINDS)}))+$", "", table.stem)


def shared_ending(first: str, second: str) -> int:
    """How many folders, counted upwards from the file, two paths have in common."""
    folders = [PureWindowsPath(_fold(path)).parts[-2::-1] for path in (first, second)]
    pairs = list(zip(*folders, strict=False))
    return next((count for count, (a, b) in enumerate(pairs) if a != b), len(pairs))


class RecordingNames:
    """Recordings, to be found by the paths that they had on someone else's computer."""

    def __init__(self, recordings: Iterable[str]) -> None:
        self.by_stem: dict[str, list[str]] = defaultdict(list)
        for recording in dict.fromkeys(recordings):
            self.by_stem[stem_of(recording)].append(recording)

    def find(self, written: str, table: Path) -> str | None:
        """The recording of this name. Among several, the nearest to the written path or to the table."""
        candidates = self.by_stem.get(stem_of(written), [])
        if len(candidates) < 2 or written in candidates:
            return written if written in candidates else next(iter(candidates), None)

        def nearness(recording: str) -> tuple[int, bool, int, bool]:
            return (
                shared_ending(recording, written),
                Path(recording).absolute().parent == table.absolute().parent,
                shared_ending(recording, str(table.absolute())),
                Path(recording).suffix.lower() == Path(written).suffix.lower(),
            )

        best, second, *_ = sorted(candidates, key=nearness, reverse=True)
        if nearness(best) == nearness(second):
            raise RorqualError(f"{table} could be about {best} or {second}. Put it beside its recording.")
        return best


def full_path(table: str, recording: str) -> str:
    """A recording that is named without its folder is taken to lie beside its table."""
    recording = recording.replace("\\", "/")
    return recording if "/" in recording else (Path(table).parent / recording).as_posix()
