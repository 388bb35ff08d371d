"""The catalogue of unit and phrase types that a study saves, and that later studies can build on."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from rorqual.errors import RorqualError, UsageError
from rorqual.humpback.structure.alignment import phrase_distances
from rorqual.humpback.structure.clustering import membership
from rorqual.humpback.structure.description import FEATURES, sound_distances
from rorqual.humpback.structure.stream import Distances, Phrases, Stream
from rorqual.settings import PathLike

FILE = "catalogue.json"


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, allow_inf_nan=False)


class Unit(_Record):
    """One unit or, in a transcript without times, a run of `count` alike. Only audio gives `features`."""

    name: str
    count: int = Field(default=1, ge=1)
    duration_s: float | None = Field(default=None, ge=0)
    interval_s: float | None = Field(default=None, gt=0)
    features: Annotated[list[float], Field(min_length=FEATURES, max_length=FEATURES)] | None = None


class Example(_Record):
    """One rendition of a phrase, and where it was heard."""

    recording: str
    channel: int
    begin_s: float | None
    end_s: float | None
    units: list[Unit] = Field(min_length=1)


class PhraseType(_Record):
    name: str = Field(min_length=1)
    examples: list[Example] = Field(min_length=1)
    """The three best first, then others that show how the type varies."""

    @property
    def units(self) -> list[str]:
        """The names of the units of the best example."""
        return [unit.name for unit in self.examples[0].units for _ in range(unit.count)]


class Catalogue(_Record):
    format_version: Literal[1] = 1
    source: Literal["audio", "transcript"]
    unit_types: list[Unit] = []
    """The most central unit of each type found in audio."""
    phrase_types: list[PhraseType] = []

    @model_validator(mode="after")
    def _check(self) -> Self:
        for names in [each.name for each in self.unit_types], [each.name for each in self.phrase_types]:
            if len(set(names)) < len(names):
                raise ValueError("two types have the same name")
        units = [*self.unit_types, *self.example_units()]
        if self.source == "audio" and any(None in (each.features, each.duration_s, each.interval_s) for each in units):
            raise ValueError("a unit lacks its description")
        return self

    def example_units(self) -> list[Unit]:
        """The units of all the examples, in order."""
        return [unit for each in self.phrase_types for example in each.examples for unit in example.units]

    def examples(self, units: Stream) -> tuple[Phrases, np.ndarray]:
        """All the examples, given `example_units` as a stream, and the number of each one's type."""
        sizes = [len(example.units) for each in self.phrase_types for example in each.examples]
        numbers = [number for number, each in enumerate(self.phrase_types) for _ in each.examples]
        return Phrases(units, np.cumsum([0, *sizes])), np.array(numbers, int)


def load_catalogue(path: PathLike) -> Catalogue:
    """Read a catalogue, given its file or the study that holds it."""
    path = Path(path) / FILE if Path(path).is_dir() else Path(path)
    if not path.is_file():
        raise UsageError(f"{path}: no such catalogue. 'humpback segment' and 'humpback parse' save one as {FILE}.")
    try:
        return Catalogue.model_validate_json(path.read_text(encoding="utf-8-sig"))
    except ValidationError as error:
        fault = error.errors()[0]
        cause = " ".join([*map(str, fault["loc"]), fault["msg"]])
        raise RorqualError(f"{path}: not a catalogue that this Rorqual can read ({cause})") from None
    except (OSError, UnicodeError) as error:
        raise RorqualError(f"{path}: cannot read the catalogue: {error}") from None


def as_stream(units: Sequence[Unit], sounds: np.ndarray, distances: Distances) -> Stream:
    """Saved units, to be compared by these `sounds`."""
    columns = np.array([(unit.duration_s, unit.interval_s, unit.count) for unit in units], float).reshape(-1, 3)
    return Stream(sounds, distances, *columns.T)


def by_sound(units: Sequence[Unit]) -> Stream:
    """Saved units from audio, to be compared by their features."""
    features = np.array([unit.features for unit in units], np.float16).reshape(-1, FEATURES)
    return as_stream(units, features, sound_distances)


def type_distances(first: Catalogue, second: Catalogue) -> pd.DataFrame:
    """How unlike each phrase type of `first` (rows) and of `second` (columns) sound, from 0 to 1.

    It is the mean distance between their examples. Both must come from audio, at any sample rates.
    """
    (ours, rows), (theirs, columns) = (each.examples(by_sound(each.example_units())) for each in (first, second))
    means = np.zeros((len(first.phrase_types), len(second.phrase_types)))
    if means.size:
        sums = membership(rows) @ phrase_distances(ours, theirs) @ membership(columns).T
        means = sums / np.outer(np.bincount(rows), np.bincount(columns))
    return pd.DataFrame(means, *([each.name for each in catalogue.phrase_types] for catalogue in (first, second)))
