"""From what people marked in a recording to labelled audio."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from rorqual.dsp.audio import Audio
from rorqual.fin.detection import SHORTEST_S
from rorqual.fin.labels import LabelledAudio
from rorqual.fin.measurement import measure_pulses

CONTEXT_S = 60
"""Audio kept on either side of a mark, for the network's sense of rhythm and background."""
CLIP_S = 1800
_REJECTED_S = 1.0  # on either side of a rejected detection
_LONGEST_PULSE_S = 10
_SONG_BAND_HZ = (12, 35)
_ALL = ("yes", "no", "unsure", "complete")
_VERDICTS = dict.fromkeys(["no", "noise", "negative", "false"], "no") | dict.fromkeys(["unsure", "?"], "unsure")


@dataclass(frozen=True, eq=False)
class Clip:
    """Labelled audio, and where it is from. `source` names the set of recordings that a fold leaves out."""

    labelled: LabelledAudio
    recording: str
    source: str


def digest(clips: list[Clip]) -> str:
    """Changes whenever the audio or its labels do."""
    state = hashlib.sha256()
    for labelled in (clip.labelled for clip in clips):
        for values in labelled.audio.samples, labelled.pulses_s, labelled.spans_s, labelled.unsure_s:
            state.update(values.tobytes())
    return state.hexdigest()


def marks_of_boxes(boxes: pd.DataFrame, pulse_labels: tuple[str, ...]) -> pd.DataFrame:
    """`channel, begin_s, end_s, verdict` for annotations. A box that cannot be one pulse is never taught as one."""
    labels = boxes["label"].str.strip().str.casefold()
    verdicts = labels.map(_VERDICTS).fillna("no" if pulse_labels else "yes")
    verdicts = verdicts.mask(labels.isin([label.casefold() for label in pulse_labels]), "yes")
    boxed_band = boxes["high_hz"] > boxes["low_hz"]
    elsewhere = boxed_band & ((boxes["high_hz"] < _SONG_BAND_HZ[0]) | (boxes["low_hz"] > _SONG_BAND_HZ[1]))
    long = boxes["end_s"] - boxes["begin_s"] > _LONGEST_PULSE_S
    return boxes.assign(verdict=verdicts.mask(long & (verdicts == "yes"), "unsure"))[~elsewhere]


def label_audio(marks: pd.DataFrame, listen: Callable[[float, float], list[Audio]]) -> Iterator[LabelledAudio]:
    """The marked parts of one channel of one recording.

    `marks` has `begin_s`, `end_s` and a `verdict`: yes, no, unsure, or complete for a span whose every pulse is
    marked. `listen` reads the live audio between two offsets.
    """
    spans_s = {
        verdict: marks.loc[marks["verdict"] == verdict, ["begin_s", "end_s"]].to_numpy(float) for verdict in _ALL
    }
    rejected_s = spans_s["no"] + np.outer(np.diff(spans_s["no"]) < 2 * _REJECTED_S, [-_REJECTED_S, _REJECTED_S])
    empty_s = _merged(np.concatenate([spans_s["complete"], rejected_s]))
    unsure_s = np.concatenate([np.empty(0), *(np.arange(begin, end + 0.01) for begin, end in spans_s["unsure"])])
    pulses_s = np.sort(spans_s["yes"].mean(axis=1))
    for first_s, last_s in _clips(np.concatenate([empty_s, spans_s["yes"]])):
        read_from_s = max(0, first_s - CONTEXT_S)
        for audio in listen(read_from_s, last_s + CONTEXT_S):
            origin_s = read_from_s + audio.begin_s
            own_s = max(first_s, origin_s), min(last_s, origin_s + audio.duration_s)
            own = (pulses_s >= own_s[0]) & (pulses_s < own_s[1])
            complete_s = empty_s.clip(*own_s)
            complete_s = complete_s[complete_s[:, 1] > complete_s[:, 0]]
            if own_s[1] > own_s[0] and audio.duration_s >= SHORTEST_S and (own.any() or len(complete_s)):
                peaks_s = measure_pulses(audio, pulses_s[own] - origin_s)["time_s"]
                others_s = np.concatenate([unsure_s, pulses_s[~own]]) - origin_s
                yield LabelledAudio(audio, np.unique(peaks_s), complete_s - origin_s, others_s)


def _merged(spans_s: np.ndarray, gap_s: float = 0) -> np.ndarray:
    if not len(spans_s):
        return spans_s
    begins_s, ends_s = np.sort(spans_s, axis=0).T
    apart = begins_s[1:] > ends_s[:-1] + gap_s
    return np.stack([begins_s[np.r_[True, apart]], ends_s[np.r_[apart, True]]], axis=1)


def _clips(spans_s: np.ndarray) -> Iterator[tuple[float, float]]:
    for begin_s, end_s in _merged(spans_s, gap_s=2 * CONTEXT_S):
        yield from pairwise(np.linspace(begin_s, end_s + 0.01, int((end_s - begin_s) // CLIP_S) + 2).tolist())
