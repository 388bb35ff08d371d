"""One song for each singer."""

import numpy as np

from rorqual.fin.songs.train import MIN_PULSES, Drop, Links, Train


def link(train: Train) -> Links:
    """Take a pulse within 6 s of the one before as its echo, and the rest of each sequence as one song."""
    opens = train.opens_sequence()
    song = np.cumsum(opens) - 1
    echo = ~opens & (np.diff(train.time_s, prepend=0) < 6)
    few = np.bincount(song, ~echo)[song] < MIN_PULSES
    dropped = np.select([echo, few], [Drop.ECHO, Drop.FEW_PULSES]).astype(np.int8)
    return Links(song=song, dropped=dropped, doubtful=np.zeros(len(song), bool))
