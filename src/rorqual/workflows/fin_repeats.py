"""Audio that several fin whale studies hold. Names and clocks say where to look, and the results say if it is the same.

Neither is enough alone: copies are renamed, converted and cut anew, while recorders share names, schedules and drives.
"""

import numpy as np
import pandas as pd

from rorqual.annotations.names import stem_of
from rorqual.fin.noise import SPECTRUM_COLUMNS
from rorqual.fin.statistics.notes import UNNAMED, names, seconds
from rorqual.study.timeline import Timeline, nearest

INPUT = "\0input"
"""The column that numbers the inputs while they are joined, with a name that no user's table has."""

_LEAST_S = 3.0  # clocks in names are not good to less
_SAME_MOMENT_S = 0.05
_SAME_SECOND_S = 1.0  # audio that was cut anew has names in whole seconds
_SAME_SPECTRUM_DB = 0.15  # two samples of one noise differ by over twice this, and stored levels by half
_BAND = SPECTRUM_COLUMNS[7:15]  # 15 to 22 Hz, which every usable recording has
_SAME_SNR_DB = 0.1
_FEWEST_PULSES = 5
_YEAR_S = 2.0**25  # longer than any file


def compare_inputs(timeline: Timeline, pulses: pd.DataFrame, noise: pd.DataFrame) -> pd.DataFrame:
    """Spans (`begin`, `end`) that an earlier input may hold too, with whether they are the `same` audio.

    Those that are not may still be `rivals`: at one site and time. The timeline's effort has a column `INPUT`, and
    `pulses` have a `position` and `snr_db`.
    """
    overlaps = _overlaps(timeline)
    if overlaps.empty:
        return overlaps.assign(same=False)
    difference_db = _spectrum_differences(overlaps, timeline.of_rows(noise), noise)
    matched, fewer, more = _matched_pulses(overlaps, pulses.dropna(subset="position").sort_values("position"))
    alike = difference_db < _SAME_SPECTRUM_DB
    same = np.select(
        [alike, difference_db.notna() & ~overlaps["lossy"], more >= _FEWEST_PULSES],
        [True, False, matched > np.maximum(fewer / 2, 1)],
        overlaps["presumed"],
    )
    return overlaps.assign(same=same.astype(bool))


def remainder(timeline: Timeline, spans: np.ndarray) -> np.ndarray:
    """Rows of (begin, end) for what is left of each part of the effort without `spans`. Slivers go too."""
    parts = timeline.part_spans(np.arange(len(timeline.effort)))
    begins, ends = np.sort(spans, axis=0).T
    free = np.column_stack([np.append(-np.inf, ends), np.append(begins, np.inf)])
    free = free[free[:, 1] > free[:, 0]]
    part, gap = _crossing(parts, free)
    left = np.column_stack([np.maximum(parts[part, 0], free[gap, 0]), np.minimum(parts[part, 1], free[gap, 1])])
    left = left[np.diff(left)[:, 0] >= np.minimum(_LEAST_S, np.diff(parts[part])[:, 0] - 1e-3)]
    return left[np.argsort(left[:, 0])]


def _overlaps(timeline: Timeline) -> pd.DataFrame:
    """Spans that may repeat an earlier input's, which lie `shift` further on. Those of one `pair` stand or fall as one.

    Where no results can tell, a named recorder and time, or name and length, is `presumed` to be the same audio.
    """
    effort = timeline.effort
    path, start = effort["recording"].astype("str"), seconds(effort["start"])
    stem = path.map(stem_of)
    # A name that recurs in every day's folder would pair each day with all the others.
    stem = stem.where(np.isnan(start) | (path.groupby([effort[INPUT], stem]).transform("nunique") == 1))
    in_file = [
        name.groupby(name).ngroup().to_numpy() * _YEAR_S + effort["offset_s"].to_numpy() for name in (path, stem)
    ]
    found = [_meetings(effort, begins) for begins in (start, *in_file)]
    rows, lag_s = (np.concatenate(each, axis=-1) for each in zip(*found, strict=True))
    by_clock = np.arange(len(lag_s)) < len(found[0][1])

    sensors = effort[[INPUT, "channel"]].assign(
        site=names(effort["site"]), recorder=names(effort["recorder"]), file=path.where(np.isnan(start), "")
    )
    sensor, site, recorder, lossy = (
        np.asarray(column)[rows]
        for column in (
            sensors.groupby(list(sensors), observed=True).ngroup(),
            sensors["site"],
            sensors["recorder"],
            path.str.contains(r"\.(?:mp3|ogg|opus)$", case=False),
        )
    )
    sited, namesake = (site != UNNAMED).all(axis=0), recorder[0] == recorder[1]
    elsewhere, known = sited & (site[0] != site[1]), sited | (recorder[0] != UNNAMED)
    later, earlier = timeline.part_spans(rows)
    shift, lengths_s = earlier[:, 0] - later[:, 0] + lag_s, effort["duration_s"].to_numpy()[rows]
    overlaps = pd.DataFrame(
        {
            "begin": np.maximum(later[:, 0], earlier[:, 0] - shift),
            "end": np.minimum(later[:, 1], earlier[:, 1] - shift),
            "shift": shift,
            "pair": 2 * (sensor[0] * len(effort) + sensor[1]) + by_clock,
            "rivals": by_clock & ~elsewhere,
            "lossy": lossy.any(axis=0),
            "presumed": ~elsewhere & np.where(by_clock, namesake & known, np.ptp(lengths_s, axis=0) < _LEAST_S),
        }
    )
    long_enough = overlaps["end"] - overlaps["begin"] >= np.minimum(_LEAST_S, lengths_s.min(axis=0) - 0.1)
    return overlaps[long_enough & ~(by_clock & elsewhere & ~namesake)].reset_index(drop=True)


def _meetings(effort: pd.DataFrame, begins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows of effort that overlap on some axis, the later input's and the earlier's, and the lag between them."""
    known = np.flatnonzero(np.isfinite(begins))
    spans = np.column_stack([begins, begins + effort["duration_s"].to_numpy()])[known]
    rows = known[np.array(_crossing(spans, spans))]
    number, channel = (effort[name].to_numpy()[rows] for name in (INPUT, "channel"))
    rows = rows[:, (number[0] > number[1]) & (channel[0] == channel[1])]
    return rows, begins[rows[0]] - begins[rows[1]]


def _spectrum_differences(overlaps: pd.DataFrame, positions: np.ndarray, noise: pd.DataFrame) -> pd.Series:
    """How far the noise differs, but for a gain, in blocks that cover the same seconds. NaN where there are none."""
    order = np.argsort(positions)
    row, own, other = _counterparts(overlaps, positions[order], _SAME_MOMENT_S)
    row, own, other = row[other >= 0], order[own[other >= 0]], order[other[other >= 0]]
    spectra, duration_s = noise[_BAND].to_numpy(np.float32), noise["duration_s"].to_numpy()
    steps = spectra[own] - spectra[other]
    spread = pd.Series(np.median(np.abs(steps - steps.mean(axis=1, keepdims=True)), axis=1))
    pairs = overlaps["pair"]
    return pairs.map(spread.where(duration_s[own] == duration_s[other]).groupby(pairs.to_numpy()[row]).median())


def _matched_pulses(overlaps: pd.DataFrame, pulses: pd.DataFrame) -> tuple[pd.Series, pd.Series, pd.Series]:
    """The pulses that both sides found, and those of the side with fewer and with more: thresholds may differ.

    Two recorders may hear a pulse in the same second, but not as far over the same noise.
    """
    positions, snr_db = pulses["position"].to_numpy(), pulses["snr_db"].to_numpy(float)
    row, own, other = _counterparts(overlaps, positions, _SAME_SECOND_S)
    on_time = np.abs(positions[own] + overlaps["shift"].to_numpy()[row] - positions[other]) < _SAME_MOMENT_S
    alike = np.where(overlaps["lossy"].to_numpy()[row], on_time, np.abs(snr_db[own] - snr_db[other]) < _SAME_SNR_DB)
    edges = overlaps[["begin", "end"]].to_numpy()
    counts = pd.DataFrame(
        {
            "matched": np.bincount(row[(other >= 0) & alike], minlength=len(edges)),
            "own": np.bincount(row, minlength=len(edges)),
            "other": np.diff(np.searchsorted(positions, edges + overlaps[["shift"]].to_numpy()))[:, 0],
        }
    )
    totals = counts.groupby(overlaps["pair"]).transform("sum")
    return totals.pop("matched"), totals.min(axis=1), totals.max(axis=1)


def _counterparts(overlaps: pd.DataFrame, positions: np.ndarray, within_s: float) -> tuple[np.ndarray, ...]:
    """For each sorted position in each overlap: the overlap, itself, and its like in the earlier input or -1."""
    row, own = _holding(overlaps[["begin", "end"]].to_numpy(), positions)
    return row, own, nearest(positions[own] + overlaps["shift"].to_numpy()[row], positions, within_s)


def _crossing(some: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The row numbers of every two spans that overlap. One of any such two begins within the other."""
    one, other = _holding(some, others[:, 0])
    around, inside = _holding(others, some[:, 0])
    new = some[inside, 0] > others[around, 0]
    return np.append(one, inside[new]), np.append(other, around[new])


def _holding(spans: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The row numbers of every span and point such that the span holds the point."""
    order = np.argsort(points, kind="stable")
    first, last = np.searchsorted(points[order], spans).T
    count = np.maximum(last - first, 0)
    span = np.repeat(np.arange(len(spans)), count)
    return span, order[np.arange(len(span)) + (first - np.cumsum(count) + count)[span]]
