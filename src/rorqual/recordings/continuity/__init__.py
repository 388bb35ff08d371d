"""From recordings to stretches: sort them by recorder, drop what repeats, and join what abuts."""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from rorqual.errors import Problem
from rorqual.recordings.continuity.joining import join
from rorqual.recordings.continuity.overlaps import without_repeats, without_untimed_copies
from rorqual.recordings.continuity.recorders import split_by_recorder
from rorqual.recordings.continuity.span import Span
from rorqual.recordings.recording import Recording
from rorqual.recordings.stretch import Part, Stretch


def build_stretches(chosen: list[tuple[Recording, int]], problems: list[Problem]) -> list[Stretch]:
    """The stretches of these channels of these recordings: by site, recorder, channel and time, untimed last."""
    places = defaultdict[tuple[str, int], list[Span]](list)
    for recording, channel in chosen:
        places[recording.site, channel] += _spans(recording, channel)
    timed, untimed = [], []
    for spans in places.values():
        for name, own in split_by_recorder([span for span in spans if span.part.start], problems):
            timed += [_stretch(first, parts, name) for first, parts in join(without_repeats(own, problems), problems)]
        loose = without_untimed_copies([span for span in spans if not span.part.start], problems)
        untimed += [_stretch(span, (span.part,), "") for span in loose]
    timed.sort(key=lambda stretch: (stretch.site, stretch.recorder, stretch.channel))
    untimed.sort(key=lambda stretch: (stretch.parts[0].recording, stretch.channel))
    _note_inner_gaps(timed, problems)
    return timed + untimed


def _spans(recording: Recording, channel: int) -> Iterator[Span]:
    track = recording.tracks[channel - 1]
    for segment in track.segments:
        start = segment.start if recording.keeps_time else recording.start
        part = Part(recording.file, track.decoder, segment.first_frame, segment.frames, start)
        yield Span(recording, part, channel, track.rate, start.timestamp() if start else math.nan)


def _stretch(first: Span, parts: tuple[Part, ...], recorder: str) -> Stretch:
    return Stretch(parts, first.rate, first.channel, first.recording.site, recorder, first.recording.sensitivity_db)


def gaps_before(stretches: list[Stretch]) -> Iterator[tuple[Stretch, Stretch, float]]:
    """Each stretch that follows another of its recorder, that other, and the seconds between them."""
    for earlier, later in pairwise(stretches):
        is_same = (earlier.site, earlier.recorder, earlier.channel) == (later.site, later.recorder, later.channel)
        if is_same and later.start and earlier.end:
            yield later, earlier, (later.start - earlier.end).total_seconds()


def _note_inner_gaps(stretches: list[Stretch], problems: list[Problem]) -> None:
    """Gaps between files are plain to see. Those inside one are not, so they are listed."""
    inner = defaultdict(list)
    for later, earlier, gap_s in gaps_before(stretches):
        if later.parts[0].file is earlier.parts[-1].file and round(gap_s * later.rate) > 0:
            inner[later.parts[0].recording, later.channel].append(gap_s)
    for (path, _), gaps_s in inner.items():
        cause = f"gaps inside the file: {len(gaps_s)}, of {sum(gaps_s):g} s in all; nothing is measured across them"
        problems.append(Problem(path, "gaps", cause))
