"""What an archive holds, before a long run."""

from collections import defaultdict
from itertools import groupby
from typing import Any

import pandas as pd

from rorqual.recordings import ReadSettings, Stretch
from rorqual.recordings.archive import survey
from rorqual.recordings.continuity import gaps_before
from rorqual.settings import Inputs, takes

_COLUMNS = {
    "recording": "str",
    "start": "datetime64[us, UTC]",
    "duration_s": "float64",
    "sample_rate": "float64",
    "channels": "Int64",
    "time_source": "str",
    "site": "str",
    "recorder": "str",
    "stretch": "Int64",
    "gaps_s": "object",
    "problems": "object",
    "unread": "bool",
}


@takes(ReadSettings)
def inspect(inputs: Inputs, settings: ReadSettings) -> pd.DataFrame:
    """List each recording with its start, length, gaps and problems, without analysing it.

    `duration_s` is the audio present. `stretch` numbers, from 0, the first stretch that uses the
    file. `gaps_s` lists the gaps before and inside it, and `unread` says whether some of it cannot
    be used. `attrs` holds the totals: `hours`, `stretches` and `duty_cycle`.
    """
    archive = survey(inputs, settings)
    rows: dict[str, dict[str, Any]] = defaultdict(_blank_row)
    for recording in archive.recordings:
        rows[recording.path].update(
            start=recording.start,
            duration_s=recording.duration_s,
            sample_rate=recording.rate,
            channels=recording.channels,
            time_source=recording.time_source,
            site=recording.site,
        )
    channels: dict[str, int] = {}
    for number, stretch in enumerate(archive.stretches):
        for part in stretch.parts:
            if part.recording not in channels:
                channels[part.recording] = stretch.channel
                rows[part.recording].update(stretch=number, recorder=stretch.recorder)
    for stretch, _, gap_s in gaps_before(archive.stretches):
        path = stretch.parts[0].recording
        if channels[path] == stretch.channel and round(gap_s, 3):
            rows[path]["gaps_s"].append(round(gap_s, 3))
    for problem in archive.problems:
        rows[problem.recording]["problems"].append(problem.cause)
        rows[problem.recording]["unread"] |= problem.unread

    ordered = [rows[path] | {"recording": path} for path in sorted(rows)]
    frame = pd.DataFrame(ordered, columns=list(_COLUMNS)).astype(_COLUMNS)
    frame.attrs.update(
        hours=sum(stretch.duration_s for stretch in archive.stretches) / 3600,
        stretches=len(archive.stretches),
        duty_cycle=_duty_cycle(archive.stretches),
    )
    return frame


def _blank_row() -> dict[str, Any]:
    blanks = dict.fromkeys(_COLUMNS) | dict.fromkeys(("time_source", "site", "recorder"), "")
    return blanks | {"duration_s": 0.0, "gaps_s": [], "problems": [], "unread": False}


def _duty_cycle(stretches: list[Stretch]) -> float | None:
    """The share of the time, from each recorder's first sample to its last, that has audio."""
    recorded_s = elapsed_s = 0.0
    for _, own in groupby(stretches, key=lambda stretch: (stretch.site, stretch.recorder, stretch.channel)):
        spans = [(stretch.start, end) for stretch in own if stretch.start and (end := stretch.end)]
        if spans:
            recorded_s += sum((end - start).total_seconds() for start, end in spans)
            elapsed_s += (spans[-1][1] - spans[0][0]).total_seconds()
    return min(recorded_s / elapsed_s, 1.0) if elapsed_s else None
