"""From a table of units to phrases, themes, cycles and a catalogue. Audio and transcripts share all of this."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from string import ascii_uppercase

import numpy as np
import pandas as pd
from pydantic import Field

from rorqual.humpback.structure.boundaries import find_phrases, habit_cues
from rorqual.humpback.structure.catalogue import Catalogue, Example, PhraseType, Unit
from rorqual.humpback.structure.phrase_types import EXAMPLES, choose_examples, type_phrases
from rorqual.humpback.structure.stream import Phrases, Stream, evenly, runs
from rorqual.humpback.structure.themes import UNCLEAR, number_themes
from rorqual.humpback.structure.vocabulary import Vocabulary
from rorqual.settings import Paths, Settings

_BOUT_BREAK_S = 30
_GUIDES = 200  # known phrases that guide the cuts, at most
_PLACE = ["recording", "channel", "site", "begin_s", "end_s", "time", "low_hz", "high_hz"]


class StructureSettings(Settings):
    catalogue: Path | None = Field(
        default=None, description="A saved catalogue, or its study. Its types keep their names; others are flagged."
    )
    labels: Paths = Field(
        default=(), description="Raven or other tables in which you boxed and named some phrases, to guide the types."
    )
    label_column: str | None = Field(default=None, description="The column of names in --labels. Else the likeliest.")
    lumping: float = Field(
        default=1.0, ge=0.1, le=3, description="Above 1 gives fewer, broader phrase types; below 1, more and finer."
    )


@dataclass(frozen=True)
class Structure:
    units: pd.DataFrame
    phrases: pd.DataFrame
    catalogue: Catalogue


def number_bouts(units: pd.DataFrame) -> np.ndarray:
    """A number for each unbroken bout, given units in the order sung."""
    pause_s = units["stretch_s"] - (units["stretch_s"] + units["end_s"] - units["begin_s"]).shift()
    return ((units["stretch"] != units["stretch"].shift()) | (pause_s > _BOUT_BREAK_S)).to_numpy(bool).cumsum()


def labelled_phrases(units: pd.DataFrame, stream: Stream) -> tuple[Phrases, np.ndarray]:
    """The phrases that the user boxed, and the size of each at its first unit. `box` is -1 outside them."""
    box, sizes = units["box"].to_numpy(), np.zeros(len(units), int)
    for rows in runs(box):
        sizes[rows.start] = (rows.stop - rows.start) * (box[rows.start] >= 0)
    firsts = np.flatnonzero(sizes)
    return Phrases.of(stream, firsts, firsts + sizes[firsts]), sizes


def cut_bouts(units: pd.DataFrame, stream: Stream, cues: np.ndarray, known: Phrases) -> np.ndarray:
    """The edges of the phrases of all bouts, from 0 to the number of units.

    They are cut twice. Units like those that opened phrases become likelier to, so that a phrase starts
    on the same unit in every cycle and recording.
    """
    boxed, sizes = labelled_phrases(units, stream)
    guides = (boxed + known)[evenly(len(boxed) + len(known), _GUIDES)]
    bouts = runs(units["bout"].to_numpy())

    def cut(cues: np.ndarray) -> np.ndarray:
        firsts = [rows.start + find_phrases(stream[rows], cues[rows], guides, sizes[rows])[:-1] for rows in bouts]
        return np.concatenate([*firsts, [len(stream)]])

    return cut(cues + habit_cues(stream, cut(cues)))


def build_structure(
    units: pd.DataFrame,
    phrases: Phrases,
    saved: Catalogue,
    known: Stream,
    limit: float,
    vocabulary: Vocabulary | None = None,
) -> Structure:
    """Type phrases that have been cut, and make the tables and the catalogue.

    Args:
        units: One row for each of `phrases.units`, with its place, `unit`, `bout`, and `label` ("" if none).
        phrases: All the song.
        saved: The catalogue to build on, which may be empty.
        known: Its `example_units`, as a stream that can be compared with the song.
        limit: As for `type_phrases`.
        vocabulary: Likewise.
    """
    firsts = phrases.edges[:-1]
    names = [each.name for each in saved.phrase_types]
    labels = units["label"].iloc[(firsts + phrases.edges[1:]) // 2]
    names += [label for label in labels.unique() if label not in ("", UNCLEAR, *names)]
    given = pd.Index(names, dtype="str").get_indexer(labels)
    examples, types = saved.examples(known)
    taught = np.flatnonzero((given >= 0) & (pd.Series(given).groupby(given).cumcount() < EXAMPLES))
    bout = units["bout"].to_numpy()[firsts]
    typing = type_phrases(
        phrases, bout, given, examples + phrases[taught], np.r_[types, given[taught]], limit, vocabulary
    )

    heard = pd.unique(typing.type[typing.type >= len(names)]).tolist()
    name_of = dict(enumerate(names)) | dict(zip(heard, unused_names(names), strict=False)) | {-1: UNCLEAR}
    units = units.assign(phrase=np.repeat(np.arange(1, len(phrases) + 1), np.diff(phrases.edges)))
    table = _phrase_table(units, phrases).assign(
        phrase_type=pd.Series(typing.type).map(name_of).astype("str"),
        confidence=typing.confidence.round(2),
        transitional=typing.transitional,
        unheard=bool(saved.phrase_types) & ((typing.type < 0) | (typing.type >= len(saved.phrase_types))),
    )
    table = number_themes(table)
    entries, unit_names = [*saved.phrase_types], units["unit"].to_numpy()
    for number in [*range(len(entries), len(names)), *heard]:
        best = _examples(choose_examples(typing, number), table, unit_names, phrases)
        entries.append(PhraseType(name=name_of[number], examples=best))
    units = units.join(table.set_index("phrase")[["phrase_type", "theme", "cycle"]], on="phrase")
    leading = ["recording", "channel", "site", "begin_s", "end_s", "time", "phrase", "phrase_type", "theme", "cycle"]
    table = table[[*leading, *table.columns.drop(leading)]]
    return Structure(units, table, saved.model_copy(update={"phrase_types": entries}))


def spans(rows: pd.DataFrame, by: str) -> pd.DataFrame:
    """The place of each group of units or phrases. It ends in the time of its first file, even if past that file."""
    groups = rows.assign(until_s=rows["stretch_s"] + rows["end_s"] - rows["begin_s"]).groupby(by, sort=False)
    table = rows.drop_duplicates(by).set_index(by)[[*_PLACE, "stretch", "stretch_s"]]
    table["end_s"] = (table["begin_s"] + groups["until_s"].max() - table["stretch_s"]).round(6)
    return table.assign(low_hz=groups["low_hz"].min(), high_hz=groups["high_hz"].max()).reset_index()


def saved_units(names: Iterable[str], stream: Stream) -> list[Unit]:
    """Units as a catalogue holds them."""
    times = [[None if np.isnan(s) else round(s, 3) for s in each] for each in (stream.duration_s, stream.interval_s)]
    features = stream.sounds.astype(float).round(3).tolist() if stream.sounds.ndim > 1 else [None] * len(stream)
    return [
        Unit(name=name, count=int(count), duration_s=duration_s, interval_s=interval_s, features=each)
        for name, count, duration_s, interval_s, each in zip(names, stream.count, *times, features, strict=True)
    ]


def _phrase_table(units: pd.DataFrame, phrases: Phrases) -> pd.DataFrame:
    return spans(units, "phrase").assign(units=np.add.reduceat(phrases.units.count, phrases.edges[:-1]).astype(int))


def _examples(chosen: np.ndarray, table: pd.DataFrame, unit_names: np.ndarray, phrases: Phrases) -> list[Example]:
    places = table.iloc[chosen][["recording", "channel", "begin_s", "end_s"]].astype(object)
    examples = []
    for k, place in zip(chosen, places.where(places.notna(), None).to_dict("records"), strict=True):
        rows = slice(*phrases.edges[k : k + 2])
        examples.append(Example(**place, units=saved_units(unit_names[rows], phrases.units[rows])))
    return examples


def unused_names(taken: list[str]) -> Iterator[str]:
    """A, B, ... Z, AA, AB, ..."""
    used = {name.upper() for name in taken} | {"NA"}  # R and pandas read NA as missing
    for length in itertools.count(1):
        names = map("".join, itertools.product(ascii_uppercase, repeat=length))
        yield from (name for name in names if name not in used)
