"""Whether two files hold the same audio. Only a few seconds are read, and only where headers cannot tell."""

import hashlib

import numpy as np

from rorqual.recordings.continuity.span import SURE, Span
from rorqual.recordings.stretch import Stretch, as_float

_PROBE_FRAMES = 4096
_SEAM_FRAMES = 32
_ROUNDING = 2.0**-14  # Two steps of 16 bits, for a copy at another width.
_MIN_COHERENCE = 0.6


def _samples(span: Span, first: int, last: int) -> np.ndarray:
    blocks = Stretch((span.part,), span.rate, span.channel).cut(first, last).blocks([])
    return np.nan_to_num(np.concatenate([np.empty(0, np.float32), *map(as_float, blocks)]), posinf=0, neginf=0)


def digest(span: Span) -> bytes | None:
    """A key that lossless copies share. None for audio too flat to be told from another's."""
    starts = np.linspace(0, max(span.part.frames - _PROBE_FRAMES, 0), 5).astype(int).tolist()
    samples = np.concatenate([_samples(span, start, start + _PROBE_FRAMES) for start in starts])
    return hashlib.sha256(samples.tobytes()).digest() if np.ptp(samples) else None


def same_audio(one: Span, other: Span) -> bool | None:
    """Whether two spans sound the same where they overlap. None if one is silent or unreadable there."""
    # A copy may have lost the sidecar that moved its original's start by a second.
    lag_s = 0.0 if abs(other.begin_s - one.begin_s) <= 2 * one.slack_s else other.begin_s - one.begin_s
    offsets_s = (max(lag_s, 0), max(-lag_s, 0))
    shared_s = min(one.duration_s - offsets_s[0], other.duration_s - offsets_s[1])
    length_s = min(shared_s, np.ceil(_PROBE_FRAMES / min(one.rate, other.rate)))
    for into_s in np.unique(np.floor(np.array([0, 0.3, 0.7]) * (shared_s - length_s))):
        ours, theirs = (
            _samples(span, round((at_s + into_s) * span.rate), round((at_s + into_s + length_s) * span.rate))
            for span, at_s in zip((one, other), offsets_s, strict=True)
        )
        if min(len(ours), len(theirs)) > 1 and np.ptp(ours) and np.ptp(theirs):
            converted = one.recording.file.name != other.recording.file.name
            first = round((offsets_s[1] + into_s) * other.rate)
            return _alike(ours, theirs, converted) or _find(other, first, one) is not None
    return None


def _alike(ours: np.ndarray, theirs: np.ndarray, converted: bool) -> bool:
    if len(ours) == len(theirs):
        if np.abs(ours - theirs).max() <= min(_ROUNDING, 0.1 * np.ptp(ours)):
            return True
        if not converted:
            return False
    # A resampled or lossy copy keeps the phase of the noise at every low frequency. Another hydrophone does not.
    bins = slice(1, min(len(ours), len(theirs)) // 4 + 2)
    first, second = (np.fft.rfft(samples * np.hanning(len(samples)))[bins] for samples in (ours, theirs))
    return bool(np.cos(np.angle(first * second.conj())).mean() > _MIN_COHERENCE)


def repeated_frames(earlier: Span, later: Span) -> int:
    """How many of a span's first frames repeat the last of the one before. 0 unless they match exactly, once."""
    first = max(earlier.part.frames - _SEAM_FRAMES, 0)
    place = _find(earlier, first, later)
    return 0 if place is None else place + earlier.part.frames - first


def lies_in(clip: Span, whole: Span) -> bool:
    """Whether the very samples at the middle of `clip` are in `whole`, at about the same time."""
    return _find(clip, clip.part.frames // 2, whole) is not None


def _find(source: Span, first: int, target: Span) -> int | None:
    """The one frame of `target`, near where the stated times put it, at which these samples of `source` recur."""
    if source.rate != target.rate:
        return None
    seam = _samples(source, first, first + _SEAM_FRAMES)
    expected = first + round((source.begin_s - target.begin_s) * target.rate)
    reach = round(SURE * target.slack_s * target.rate)
    low = max(expected - reach, 0)
    window = _samples(target, low, expected + reach + len(seam)).tobytes()
    place = window.find(seam.tobytes())
    if place < 0 or place != window.rfind(seam.tobytes()) or not np.ptp(seam):
        return None
    return low + place // seam.itemsize
