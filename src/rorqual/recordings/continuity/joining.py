"""Which of one recorder's spans follow on without a break, and what the clock read along them.

All of it goes by each span's lag: its stated start, less the start that the samples before it imply.
Names that are a second off make the lag scatter. A gap makes it step. A small gap after every file
makes it climb fast, and a sample clock that drifts makes it climb slowly.
"""

from dataclasses import replace
from datetime import timedelta
from itertools import pairwise

import numpy as np

from rorqual.errors import Problem
from rorqual.recordings.continuity.overlaps import after_step_back
from rorqual.recordings.continuity.span import LASTING, SURE, Span
from rorqual.recordings.stretch import Part

MAX_DRIFT = 150e-6  # Crystals stay within this. A second lost every hour is 278e-6.
_DRIFT_WINDOW_S = 6 * 3600  # Over this long, names a second off change the pace by less than a crystal does.
_MAX_STRETCHING = 5e-4  # Whatever the names say, an interval of 20 s is never more than 0.01 s off by the clock.
_WITNESSES = 6  # Files on each side that must agree on a step.
_FRACTION_S = 0.2


def join(spans: list[Span], problems: list[Problem]) -> list[tuple[Span, tuple[Part, ...]]]:
    """From spans in order of time to runs of continuous audio: each one's first span, and its parts."""
    runs = [spans]
    for find_breaks in (_plain_breaks, _lasting_steps):
        runs = [piece for run in runs for piece in _split(run, find_breaks(run) if len(run) > 1 else [])]
    runs = [piece for run in runs for piece in _split(run, _recurring_gaps(run, problems) if len(run) > 2 else [])]
    runs = [piece for run in runs for piece in _split(run, _strays(run) if len(run) > 2 else [])]
    for earlier, later in pairwise(runs):
        later[0] = after_step_back(later[0], earlier[-1], problems)
    return [(run[0], _on_one_clock(run, problems)) for run in runs]


def _split(run: list[Span], breaks: list[int]) -> list[list[Span]]:
    return [run[first:last] for first, last in pairwise([0, *breaks, len(run)])]


def _lags(run: list[Span]) -> tuple[np.ndarray, np.ndarray]:
    """Seconds of samples before each span, and its lag."""
    elapsed_s = np.cumsum([0] + [span.part.frames for span in run[:-1]]) / run[0].rate
    return elapsed_s, np.round(np.array([span.begin_s - run[0].begin_s for span in run]) - elapsed_s, 5)


def _plain_breaks(run: list[Span]) -> list[int]:
    return [index for index, (earlier, later) in enumerate(pairwise(run), 1) if not _may_abut(earlier, later)]


def _may_abut(earlier: Span, later: Span) -> bool:
    ours, theirs = earlier.recording, later.recording
    if (earlier.rate, ours.sensitivity_db, ours.keeps_time) != (later.rate, theirs.sensitivity_db, theirs.keeps_time):
        return False
    gap_s = round(later.begin_s - earlier.end_s, 5)
    # Names with milliseconds may still be off by a whole second, but any other mismatch in them is real.
    if ours.has_fraction and theirs.has_fraction and abs(gap_s - round(gap_s)) > _FRACTION_S:
        return False
    return abs(gap_s) < SURE * later.slack_s


def _lasting_steps(run: list[Span]) -> list[int]:
    lags_s, least_s = _lags(run)[1], LASTING * run[0].slack_s
    breaks = [0]
    for index in (np.flatnonzero(np.abs(np.diff(lags_s)) >= least_s) + 1).tolist():
        before, after = lags_s[max(index - _WITNESSES, breaks[-1]) : index], lags_s[index : index + _WITNESSES]
        if max(after.min() - before.max(), before.min() - after.max()) >= least_s:
            breaks.append(index)
    return breaks[1:]


def _trend(elapsed_s: np.ndarray, lags_s: np.ndarray, slack_s: float) -> float:
    """The lag's slope, or 0 if names that are a second off could account for it."""
    if len(lags_s) < 3:
        return 0.0
    centred_s = elapsed_s - elapsed_s.mean()
    slope = centred_s @ lags_s / (centred_s @ centred_s)
    scatter_s = np.std(lags_s - slope * centred_s, ddof=2)
    least = 1.01 * slack_s / np.ptp(elapsed_s) + 3 * scatter_s / np.linalg.norm(centred_s)
    return float(slope) if abs(slope) > least or np.ptp(lags_s) >= SURE * slack_s else 0.0


def _recurring_gaps(run: list[Span], problems: list[Problem]) -> list[int]:
    """Break at every file, wherever the lag climbs or falls faster than a clock can drift."""
    (elapsed_s, lags_s), slack_s = _lags(run), run[0].slack_s
    # Judge each section in which the lag moves further than names can be off, so that a long calm hides nothing.
    edges, low, high = [0], 0.0, 0.0
    for index, lag_s in enumerate(lags_s.tolist()):
        low, high = min(low, lag_s), max(high, lag_s)
        if high - low >= SURE * slack_s or (index == len(run) - 1 and index > edges[-1]):
            edges.append(index)
            low = high = lag_s
    breaks: list[int] = []
    previous = 0
    for first, last in pairwise(edges):
        section = slice(first, last + 1)
        is_tail = last == len(run) - 1 and last - first <= previous
        fastest_drift = MAX_DRIFT + slack_s / (elapsed_s[last] - elapsed_s[first])
        recurs = is_tail or abs(_trend(elapsed_s[section], lags_s[section], slack_s)) > fastest_drift
        previous = last - first if recurs else 0
        breaks += range(first + 1, last + 1) if recurs else ()
    if breaks:
        mean_s = np.diff(lags_s)[np.array(breaks) - 1].mean()
        cause = (
            f"from here, {len(breaks)} files each start about {abs(mean_s):.2g} s {'after' if mean_s > 0 else 'before'}"
        )
        problems.append(run[breaks[0]].problem("gaps", f"{cause} the last one ends, so they are not joined"))
    return breaks


def _strays(run: list[Span]) -> list[int]:
    """Start afresh wherever a file's stated time has moved too far from the run's clock for a name to be off."""
    elapsed_s, lags_s = _lags(run)
    errors_s = lags_s - _drift(elapsed_s, lags_s, run)[:-1]
    breaks, origin_s = [], 0.0
    for index, error_s in enumerate(errors_s.tolist()):
        if abs(error_s - origin_s) >= SURE * run[0].slack_s:
            breaks.append(index)
            origin_s = error_s
    return breaks


def _drift(elapsed_s: np.ndarray, lags_s: np.ndarray, run: list[Span]) -> np.ndarray:
    """How far the clock is ahead of the samples at the start of each span, and at the end of the last."""
    edges_s = np.append(elapsed_s, elapsed_s[-1] + run[-1].duration_s)
    if not _trend(elapsed_s, lags_s, run[0].slack_s):
        return np.zeros_like(edges_s)
    most_s = _MAX_STRETCHING * np.diff(edges_s)
    return np.cumsum([0, *np.clip(np.diff(_smooth(elapsed_s, lags_s, edges_s)), -most_s, most_s)])


def _on_one_clock(run: list[Span], problems: list[Problem]) -> tuple[Part, ...]:
    """Time runs by the samples from the first start. Where they drift, it follows the stated times smoothly."""
    start = run[0].part.start
    if len(run) == 1 or start is None:
        return (run[0].part,)
    elapsed_s, lags_s = _lags(run)
    drift_s = _drift(elapsed_s, lags_s, run)
    if drift_s.any():
        cause = f"over {len(run)} files from here, the stated times drift {lags_s[-1]:+.3g} s against the samples"
        problems.append(run[0].problem("drift", f"{cause}; times follow the stated ones, and intervals the samples"))
    paces = (1 + np.diff(drift_s) / [span.duration_s for span in run]).tolist()
    return tuple(
        replace(span.part, start=start + timedelta(seconds=seconds), pace=pace)
        for span, seconds, pace in zip(run, (elapsed_s + drift_s[:-1]).tolist(), paces, strict=True)
    )


def _smooth(elapsed_s: np.ndarray, lags_s: np.ndarray, at_s: np.ndarray) -> np.ndarray:
    """A line through the mean lag of each window, from zero at the start and carried on to the end."""
    windows = int(np.clip(elapsed_s[-1] // _DRIFT_WINDOW_S, 1, len(lags_s) - 1))
    knots_s, means_s = (
        np.array([0, *(window.mean() for window in np.array_split(values[1:], windows))])
        for values in (elapsed_s, lags_s)
    )
    slope = (means_s[-1] - means_s[-2]) / (knots_s[-1] - knots_s[-2])
    return np.interp(at_s, knots_s, means_s) + slope * np.maximum(at_s - knots_s[-1], 0)
