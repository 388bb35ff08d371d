"""The sequences and filters of Best et al. (2022), sections 2.6 and 2.8."""

import numpy as np

from rorqual.fin.songs.train import MAX_INTERVAL_S, MIN_PULSES, Drop, Links, Train

MAX_BANDWIDTH_HZ = 6
CENTER_HZ = (18.5, 22.5)
MIN_MEAN_SNR_DB = 8
MIN_INTERVAL_S = 11


def link(train: Train) -> Links:
    """Form sequences from all pulses, withdraw the false ones, then keep or discard each sequence whole.

    A rule is not applied to a pulse, or sequence, that lacks the measurement.
    """
    sequence = np.cumsum(~(train.gaps_s() < MAX_INTERVAL_S)) - 1
    dropped = np.zeros(len(sequence), np.int8)
    dropped[(train.center_hz < CENTER_HZ[0]) | (train.center_hz > CENTER_HZ[1])] = Drop.FREQUENCY
    dropped[train.bandwidth_hz > MAX_BANDWIDTH_HZ] = Drop.BANDWIDTH

    kept = np.flatnonzero(dropped == Drop.KEPT)
    member, snr_db = sequence[kept], train.snr_db[kept]
    interval_s = np.where(np.diff(member, append=-1) == 0, np.diff(train.time_s[kept], append=np.nan), np.nan)
    rules = {
        Drop.SNR: np.bincount(member, np.nan_to_num(snr_db - MIN_MEAN_SNR_DB)) < 0,
        Drop.FEW_PULSES: np.bincount(member) < MIN_PULSES,
        Drop.SHORT_INTERVAL: np.bincount(member, interval_s < MIN_INTERVAL_S) > 0,
        Drop.LONG_INTERVAL: np.bincount(member, interval_s > MAX_INTERVAL_S) > 0,
    }
    dropped[kept] = np.select(list(rules.values()), list(rules), Drop.KEPT)[member]
    return Links(song=sequence, dropped=dropped, doubtful=np.zeros(len(sequence), bool))
