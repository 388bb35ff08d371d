"""Song structure from the sounds that were found in audio."""

import itertools

import numpy as np
import pandas as pd

from rorqual.humpback.structure.analysis import Structure, build_structure, cut_bouts, number_bouts, saved_units
from rorqual.humpback.structure.boundaries import timing_cues
from rorqual.humpback.structure.catalogue import Catalogue, by_sound
from rorqual.humpback.structure.description import sound_distances
from rorqual.humpback.structure.song import is_song
from rorqual.humpback.structure.stream import Phrases, Stream, intervals, runs
from rorqual.humpback.structure.unit_types import type_units

LIMIT = 0.31
"""The mean distance beyond which two groups of phrases in one recording are two types."""


def segment_song(sounds: pd.DataFrame, features: np.ndarray, saved: Catalogue, lumping: float = 1.0) -> Structure:
    """Keep the sounds that are song, and find their structure.

    Args:
        sounds: What `detect_units` found, in the order heard, with each one's place, `box`, `label` and `in_clip`.
        features: Their features.
        saved: The catalogue to build on, which may be empty.
        lumping: Scales `LIMIT`.
    """
    sounds = sounds.assign(bout=number_bouts(sounds))
    begin_s, duration_s, bout = (sounds[name].to_numpy() for name in ("stretch_s", "duration_s", "bout"))
    interval_s, peak_hz = intervals(begin_s, begin_s + duration_s, bout), sounds["peak_hz"].to_numpy()
    stream = Stream(features, sound_distances, duration_s, interval_s, np.ones(len(sounds)))
    known = by_sound(saved.example_units())
    examples = saved.examples(known)[0]

    cues = np.zeros(len(stream))
    for rows in runs(bout):
        cues[rows] = timing_cues(stream[rows], peak_hz[rows])
    opens, sung = np.zeros((2, len(stream)), bool)
    opens[cut_bouts(sounds, stream, cues, examples)[:-1]] = True
    for rows in runs(bout):
        edges = np.flatnonzero(np.r_[opens[rows], True])
        sung[rows] = np.repeat(is_song(Phrases(stream[rows], edges), sounds.iloc[rows], examples), np.diff(edges))

    units, stream = sounds[sung].drop(columns="in_clip").reset_index(drop=True), stream[sung]
    types, centres = type_units(stream, by_sound(saved.unit_types))
    names = [each.name for each in saved.unit_types]
    fresh = (name for number in itertools.count(1) if (name := f"u{number}") not in names)
    new = list(itertools.islice(fresh, len(centres)))
    units = units.assign(unit=pd.array(names + new, "str")[types], bout=number_bouts(units))
    saved = saved.model_copy(update={"unit_types": [*saved.unit_types, *saved_units(new, stream[centres])]})
    phrases = Phrases(stream, np.flatnonzero(np.r_[opens[sung], True]))
    return build_structure(units, phrases, saved, known, LIMIT * lumping)
