"""What goes into a linker and what comes out: plain arrays, in order of stretch and time."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

MAX_INTERVAL_S = 45.0
MIN_PULSES = 3


class Drop(IntEnum):
    """Why a pulse is in no song. The `dropped` column holds these names in lower case."""

    KEPT = 0
    ECHO = 1
    TANGLED = 2
    FEW_PULSES = 3
    BANDWIDTH = 4
    FREQUENCY = 5
    SNR = 6
    SHORT_INTERVAL = 7
    LONG_INTERVAL = 8


class Train(NamedTuple):
    """Pulses in order of stretch and time. A measurement that is not known is NaN."""

    stretch: np.ndarray
    time_s: np.ndarray
    center_hz: np.ndarray
    bandwidth_hz: np.ndarray
    snr_db: np.ndarray
    level_db: np.ndarray
    own_center_hz: np.ndarray
    score: np.ndarray

    def gaps_s(self) -> np.ndarray:
        """The time since the pulse before; NaN for the first of a stretch."""
        return np.where(np.diff(self.stretch, prepend=-1) == 0, np.diff(self.time_s, prepend=np.nan), np.nan)


class Links(NamedTuple):
    """For each pulse of a train: its song (if kept), its `Drop`, and whether the interval after it is in doubt."""

    song: np.ndarray
    dropped: np.ndarray
    doubtful: np.ndarray
