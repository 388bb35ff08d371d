"""Steadies the centre frequency of a weak pulse with the repeats of the same note around it.

One pulse at 10 dB cannot give its centre much better than the paper does: the noise sets that limit. But a singer
repeats a few notes, each after its own interval. So the spectra of the pulses that are likely to be the same note are
averaged, and the measurement moves towards the centre of that average as far as its own error allows. Likeness in
frequency alone would draw a rare note into a common one, so rhythm and level count too. A loud pulse keeps its value.
"""

import functools
from collections.abc import Iterator

import numpy as np

from rorqual.dsp.audio import Columns
from rorqual.fin.measurement.wideband import HZ, note_edges
from rorqual.fin.measurement.windows import bell

CONTEXT_S = 240.0
LEAD_S = (6.0, 45.0)  # how long before a pulse the last one may lie and still tell its place in the rhythm
SAME_LEAD_S = 0.8
OTHER_LEAD = 0.02  # how much a pulse counts if it follows another interval
SAME_LEVEL_DB = 3.0
NOTE_SPREAD_HZ = 0.15  # how much one note really varies from pulse to pulse
EVIDENCE = 0.12  # log likelihood for each unit of the noise by which a spectrum matches a shape
NEW_NOTE = 0.02  # the chance, against one neighbour's, that a pulse is like none of them
BATCH = 128


def pool_centers(pulses: Columns, spectra: np.ndarray) -> np.ndarray:
    """The best estimate of each centre frequency, for pulses in order of time. NaN stays NaN.

    `spectra` holds each pulse's power above the noise, at `HZ`, in units of the noise.
    """
    time_s = pulses["time_s"]
    before = np.searchsorted(time_s, time_s - LEAD_S[0]) - 1
    lead_s = np.where(before >= 0, time_s - time_s[before], np.nan)
    lead_s[lead_s > LEAD_S[1]] = np.nan
    known = np.isfinite(pulses["center_hz"] + pulses["snr_db"])
    own_hz, spectra = pulses["center_hz"][known], spectra[known]
    neighbours = list(_neighbours(time_s[known], lead_s[known], pulses["level_db"][known]))

    shapes, likeness = _shapes()
    alone = _softmax(EVIDENCE * spectra @ shapes.T)
    belief = np.empty_like(alone)
    for rows, around, kinship in neighbours:
        belief[rows] = alone[rows] * (kinship @ alone[around] + NEW_NOTE / len(shapes))
    belief /= belief.sum(axis=1, keepdims=True)

    fits = belief @ likeness
    own_weight = np.sum(fits * belief, axis=1)
    stacks, note_hz = spectra * own_weight[:, None], own_hz.copy()
    for rows, around, kinship in neighbours:
        weights = kinship * (fits[rows] @ belief[around].T)
        stacks[rows] += weights @ spectra[around]
        note_hz[rows] += (weights * (own_hz[around] - own_hz[rows, None])).sum(1) / (weights.sum(1) + own_weight[rows])
    _, low_hz, high_hz = note_edges(stacks, note_hz)

    # This law of the error was fitted to simulated sweeps.
    snr = 10 ** (pulses["snr_db"][known].clip(5, 100) / 10)
    variance = (0.8 + 0.35 * pulses["bandwidth_hz"][known].clip(3.5)) ** 2 / snr
    pooled = pulses["center_hz"].copy()
    pooled[known] += ((low_hz + high_hz) / 2 - own_hz) * variance / (variance + NOTE_SPREAD_HZ**2)
    return pooled


def _neighbours(
    time_s: np.ndarray, lead_s: np.ndarray, level_db: np.ndarray
) -> Iterator[tuple[slice, slice, np.ndarray]]:
    """Batches of pulses, the pulses around each batch, and how alike each pair is in rhythm and level."""
    for first in range(0, len(time_s), BATCH):
        rows = slice(first, first + BATCH)
        around = slice(*np.searchsorted(time_s, [time_s[first] - CONTEXT_S, time_s[rows][-1] + CONTEXT_S]))
        apart_s, other_lead_s, louder_db = (np.abs(cue[rows, None] - cue[around]) for cue in (time_s, lead_s, level_db))
        rhythm = (other_lead_s < SAME_LEAD_S) + OTHER_LEAD
        yield rows, around, ((apart_s > 0) & (apart_s < CONTEXT_S)) * rhythm * bell(louder_db, SAME_LEVEL_DB)


@functools.cache
def _shapes() -> tuple[np.ndarray, np.ndarray]:
    """Narrow and broad spectra of unit length at every pitch, and the chance that each pair is one note."""
    shapes = np.concatenate([bell(HZ - np.arange(14, 31, 0.5)[:, None], width_hz) for width_hz in (1.1, 2.5)])
    shapes /= np.linalg.norm(shapes, axis=1, keepdims=True)
    return shapes, (shapes @ shapes.T) ** 10


def _softmax(scores: np.ndarray) -> np.ndarray:
    odds = np.exp((scores - scores.max(axis=1, keepdims=True)).clip(-50))
    return odds / odds.sum(axis=1, keepdims=True)
