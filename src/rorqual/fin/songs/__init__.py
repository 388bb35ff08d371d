"""Links pulses into songs and bouts."""

from rorqual.fin.songs.bouts import number_bouts
from rorqual.fin.songs.linking import link_songs

__all__ = ["link_songs", "number_bouts"]
