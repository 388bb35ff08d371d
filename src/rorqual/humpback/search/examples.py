"""The phrases to search for, read from recordings."""

import logging
import math
from dataclasses import dataclass

import numpy as np

from rorqual.dsp.audio import Audio, listen
from rorqual.errors import Problem, RorqualError, UsageError
from rorqual.humpback.search.features import (
    CONTEXT_S,
    FRAME_S,
    MIN_RATE,
    RATE,
    audible_range_db,
    bands_at,
    measure_levels,
    shapes,
)
from rorqual.humpback.search.settings import ExampleSettings
from rorqual.recordings import clip

log = logging.getLogger(__name__)

SHORTEST_S, LONGEST_S = 1.0, 60.0
MOST_EXAMPLES = 20

_USUAL_SHORTEST_S = 4.0
_FROM_CATALOGUE = 3
_KEPT_CONTEXT_S = 2.0  # shapes are scaled by the loudness nearby
_LEAST_SOUND = 1.0  # frames' worth


@dataclass(frozen=True, eq=False)
class Example:
    """A phrase in a recording. `levels` are the frames around it, in the bands recorded, and `span` its own."""

    recording: str
    channel: int
    begin_s: float
    end_s: float
    levels: np.ndarray
    span: slice

    def shapes(self, bands: int, range_db: float) -> np.ndarray:
        """The phrase as it would be heard in only the lowest bands, and no farther than this above the noise."""
        return shapes(self.levels[:, :bands], range_db)[self.span]

    def sound(self, bands: int) -> np.ndarray:
        """How clear a sound each frame holds in the lowest bands, from 0 to 1."""
        return np.asarray(np.square(self.shapes(bands, self.range_db(bands))).sum(axis=1))

    def range_db(self, bands: int) -> int:
        return audible_range_db(self.levels[self.span, :bands])


def read_examples(settings: ExampleSettings) -> list[Example]:
    """The examples given, followed by the best of the catalogue's type."""
    if (count := max(len(settings.example), len(settings.begin))) > MOST_EXAMPLES:
        raise UsageError(f"{count} examples were given, and the limit is {MOST_EXAMPLES}")
    files = settings.example * (count if len(settings.example) == 1 else 1)
    spans = zip(settings.begin or [0.0] * count, settings.end or [math.inf] * count, strict=True)
    given = [read_example(file, *span, settings.example_channel) for file, span in zip(files, spans, strict=True)]
    return given + _from_catalogue(settings)


def read_example(recording: str, begin_s: float, end_s: float, channel: int = 1) -> Example:
    """One example, with the sound around it as its background."""
    whole = clip(recording, 0, math.inf, channel)
    if begin_s >= whole.duration_s or whole.duration_s + 1 < end_s < math.inf:
        raise UsageError(
            f"{recording}: lasts {whole.duration_s:.1f} s, so it has no example from {begin_s:g} to {end_s:g} s"
        )
    end_s = min(end_s, whole.duration_s)
    name = f"{recording}: the example from {begin_s:g} to {end_s:g} s"
    if not SHORTEST_S <= end_s - begin_s <= LONGEST_S:
        raise UsageError(f"{name} must last {SHORTEST_S:g} to {LONGEST_S:g} s. Mark one phrase with --begin and --end.")
    if whole.rate < MIN_RATE:
        raise UsageError(f"{recording}: its sample rate of {whole.rate:g} Hz is too low: this needs {MIN_RATE} Hz")
    if end_s - begin_s < _USUAL_SHORTEST_S:
        log.warning("%s is short for a phrase. Other phrases may hold the same sounds, and count as heard.", name)

    lead_s, problems = min(CONTEXT_S, begin_s // FRAME_S * FRAME_S), list[Problem]()
    around = whole.cut(round((begin_s - lead_s) * whole.rate), round((end_s + CONTEXT_S) * whole.rate))
    levels = _levels(listen(around, RATE, problems), around.duration_s)[:, : bands_at(whole.rate)]
    first, stop, context = (round(s / FRAME_S) for s in (lead_s, lead_s + end_s - begin_s, _KEPT_CONTEXT_S))
    kept = max(0, first - context)
    span = slice(first - kept, stop - kept)
    example = Example(whole.parts[0].recording, channel, begin_s, end_s, levels[kept : stop + context], span)
    if example.sound(levels.shape[1]).sum() < _LEAST_SOUND:
        cause = f"cannot be read: {problems[0].cause}" if problems else "holds no sound that stands above the noise"
        raise RorqualError(f"{name} {cause}")
    return example


def _levels(runs: list[Audio], duration_s: float) -> np.ndarray:
    """The frames of some live runs, with silence in the dead time between them."""
    levels = np.zeros((math.ceil(duration_s / FRAME_S) + 1, bands_at(math.inf)), np.uint8)
    for audio in runs:
        found = measure_levels(audio)["frames"]["levels"]
        levels[round(audio.begin_s / FRAME_S) :][: len(found)] = found
    return levels


def _from_catalogue(settings: ExampleSettings) -> list[Example]:
    if settings.catalogue is None:
        return []
    from rorqual.humpback.structure.catalogue import load_catalogue

    catalogue = load_catalogue(settings.catalogue)
    types = {each.name: each for each in catalogue.phrase_types}
    if catalogue.source != "audio":
        raise UsageError(f"{settings.catalogue}: this catalogue was made from transcripts, so it holds no sounds")
    if settings.phrase_type not in types:
        known = ", ".join(list(types)[:50]) or "none"
        raise UsageError(f"{settings.catalogue}: has no phrase type {settings.phrase_type!r}. Its types: {known}")
    examples, faults = list[Example](), []
    for each in types[settings.phrase_type].examples:
        try:
            examples.append(read_example(each.recording, each.begin_s or 0, each.end_s or 0, each.channel))
        except RorqualError as error:
            faults.append(error)
        if len(examples) == _FROM_CATALOGUE:
            break
    if not examples:
        raise RorqualError(f"{settings.catalogue}: no example of {settings.phrase_type!r} can be used. {faults[0]}")
    for fault in faults:
        log.warning("An example in the catalogue is passed over. %s", fault)
    return examples
