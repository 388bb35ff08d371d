"""Song structure from people's transcripts of units."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rorqual.errors import RorqualError
from rorqual.humpback.structure import vocabulary
from rorqual.humpback.structure.analysis import Structure, build_structure, cut_bouts, number_bouts
from rorqual.humpback.structure.boundaries import timing_cues
from rorqual.humpback.structure.catalogue import Catalogue, as_stream
from rorqual.humpback.structure.stream import Phrases, Stream, intervals, runs

LIMIT = 0.38
"""The mean distance beyond which two groups of phrases are two types."""


def parse_song(transcript: pd.DataFrame, saved: Catalogue, lumping: float = 1.0) -> Structure:
    """Find the structure of a transcript. The result's units are its rows, in the same order.

    Args:
        transcript: Each unit's place, `unit`, `box` and `label`. Times are NaN throughout a `stretch` or nowhere in it.
        saved: The catalogue to build on, which may be empty.
        lumping: Scales `LIMIT`.
    """
    rows = transcript.sort_values(["stretch", "stretch_s"], kind="stable")
    keys = rows[["stretch", "unit", "box", "label"]]
    opens_run = ((keys != keys.shift()).any(axis=1) | rows["stretch_s"].notna()).to_numpy(bool)
    units = rows[opens_run].reset_index(drop=True)
    units["bout"] = bout = number_bouts(units)

    known_units = saved.example_units()
    numbers, names = pd.factorize(pd.Series([*units["unit"], *(each.name for each in known_units)], dtype="str"))
    if len(names) > vocabulary.MOST_LABELS:
        raise RorqualError(
            f"The transcripts have {len(names):,} different units, and the limit is {vocabulary.MOST_LABELS:,}. "
            "Is the right column being read? Name it with --column unit=NAME."
        )
    labels, follows = numbers[: len(units)], np.diff(bout, prepend=0) == 0
    by_name = vocabulary.name_likeness(names)
    by_context = vocabulary.context_likeness(labels, np.flatnonzero(np.r_[~follows, True]), len(names))
    # To find where a pattern repeats, near enough is alike.
    loose = vocabulary.blend(0.8 * by_name, 0.8 * by_context)
    begin_s, end_s, count = units["begin_s"].to_numpy(), units["end_s"].to_numpy(), np.bincount(opens_run.cumsum())[1:]
    stream = Stream(labels, vocabulary.as_distances(loose), end_s - begin_s, intervals(begin_s, end_s, bout), count)
    known = as_stream(known_units, numbers[len(units) :], stream.distances)

    cues = vocabulary.opening_cues(labels, count, follows, loose)[labels]
    for each in runs(bout):
        if stream[each].timed:
            cues[each] = timing_cues(stream[each])
    examples = saved.examples(known)[0]
    edges = cut_bouts(units, stream, cues, examples)

    # To tell types apart, labels count mostly as written.
    by_context = vocabulary.context_likeness(numbers, np.r_[edges, len(labels) + examples.edges[1:]], len(names))
    strict = vocabulary.as_distances(vocabulary.blend(0.3 * by_name, 0.3 * by_context))
    by_role = vocabulary.as_distances(vocabulary.blend(0.8 * by_context))
    learned = vocabulary.Vocabulary(vocabulary.label_parts(names), by_role)
    phrases, known = Phrases(replace(stream, distances=strict), edges), replace(known, distances=strict)
    saved = saved.model_copy(update={"source": "transcript"})
    found = build_structure(units, phrases, saved, known, LIMIT * lumping, learned)
    places = found.units[["phrase", "phrase_type", "theme", "cycle"]].iloc[opens_run.cumsum() - 1]
    return replace(found, units=transcript.join(places.set_axis(rows.index)))
