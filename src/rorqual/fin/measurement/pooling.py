"""Steadies the centre frequency of a weak pulse with the repeats of the same note around it.

One pulse at 10 dB cannot give its centre much better than the paper does: the noise sets that limit. But a singer
repeats a few notes, each after its own interval. So a pulse's peers are chosen by rhythm, never by frequency, which
would draw a rare note into a common one. Empirical Bayes then finds the notes among those peers, and moves the
measurement towards its own by no more than its error allows. A loud pulse keeps its value.
"""

import numba
import numpy as np

CONTEXT_S = 87.0  # with a peer's own interval and window, this stays inside the margin of a piece
LEAD_S = (6.0, 31.0)  # how long before a pulse the last one may lie and still tell its place in the rhythm
SAME_LEAD_S = 0.8
MIN_PEERS, MAX_PEERS = 3, 24  # the pulse itself is one
NOTE_SPREAD_HZ = 0.15  # how much one note really varies from pulse to pulse
BAND_HZ = 17.0
SELF_SUPPORT = 0.4  # a pulse always fits a note at its own frequency, so that fit counts for less
ROUNDS = 10


def pool_centers(time_s: np.ndarray, center_hz: np.ndarray, bandwidth_hz: np.ndarray, snr_db: np.ndarray) -> np.ndarray:
    """The best estimate of each centre frequency, for pulses in order of time. NaN stays NaN."""
    before = np.searchsorted(time_s, time_s - LEAD_S[0]) - 1
    lead_s = np.where(before >= 0, time_s - time_s[before], np.inf)
    known = np.isfinite(center_hz + snr_db) & (lead_s <= LEAD_S[1])
    snr = 10 ** (snr_db[known].clip(5, 100) / 10)
    # Both laws were fitted to simulated sweeps. A stray is a measurement of a noise peak instead of the pulse.
    error_hz = (0.8 + 0.35 * bandwidth_hz[known].clip(3.5)) / np.sqrt(snr)
    stray = np.minimum(5 * np.exp(-snr / 3), 0.4)
    pooled = center_hz.copy()
    pooled[known] = _pool(time_s[known], lead_s[known], center_hz[known], error_hz**2, stray)
    return pooled


@numba.njit(cache=True, fastmath=True)
def _pool(
    time_s: np.ndarray, lead_s: np.ndarray, hz: np.ndarray, variance: np.ndarray, stray: np.ndarray
) -> np.ndarray:
    """Fit a mixture with one candidate note at each peer's frequency, and take the pulse's posterior mean."""
    pooled = hz.copy()
    peers = np.empty(MAX_PEERS, np.int64)
    for pulse in range(len(hz)):
        peers[0], count = pulse, 1
        first, last = (
            np.searchsorted(time_s, time_s[pulse] - CONTEXT_S),
            np.searchsorted(time_s, time_s[pulse] + CONTEXT_S),
        )
        for other in range(first, last):
            if other != pulse and count < MAX_PEERS and abs(lead_s[other] - lead_s[pulse]) <= SAME_LEAD_S:
                peers[count] = other
                count += 1
        if count < MIN_PEERS:
            continue

        likelihood = np.empty((count, count))
        for row, peer in enumerate(peers[:count]):
            spread = variance[peer] + NOTE_SPREAD_HZ**2
            height = (1 - stray[peer]) / np.sqrt(2 * np.pi * spread)
            for column, note in enumerate(peers[:count]):
                fit = height * np.exp(-min((hz[peer] - hz[note]) ** 2 / (2 * spread), 50))
                likelihood[row, column] = fit * (SELF_SUPPORT if peer == note else 1) + stray[peer] / BAND_HZ
        share = _shares(likelihood)

        own = NOTE_SPREAD_HZ**2 / (NOTE_SPREAD_HZ**2 + variance[pulse])
        shift = total = 0.0
        for column, note in enumerate(peers[:count]):
            genuine = likelihood[0, column] - stray[pulse] / BAND_HZ
            shift += share[column] * (likelihood[0, column] - own * genuine) * (hz[note] - hz[pulse])
            total += share[column] * likelihood[0, column]
        pooled[pulse] += shift / total
    return pooled


@numba.njit(cache=True, fastmath=True)
def _shares(likelihood: np.ndarray) -> np.ndarray:
    """Mixture weights by expectation-maximisation. Stopping early keeps a few pulses from forming false notes."""
    count = len(likelihood)
    share, gain = np.ones(count), np.empty(count)
    for _ in range(ROUNDS):
        gain[:] = 0
        for row in range(count):
            total = 0.0
            for column in range(count):
                total += likelihood[row, column] * share[column]
            for column in range(count):
                gain[column] += likelihood[row, column] / total
        for column in range(count):
            share[column] *= gain[column]
    return share
