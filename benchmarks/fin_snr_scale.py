"""What the fin paper's 8 dB is worth on Rorqual's scale. Needs the development data in $RORQUAL_DATA.

The fainter a song, the more the measured centre of a note scatters from pulse to pulse. That scatter, in the authors'
own table and in simulated song under the same estimator and filters, ties the two scales together.
"""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from harness import print_table

from rorqual.fin.measurement import measure_pulses
from rorqual.fin.simulation import simulate
from rorqual.fin.songs.paper import CENTER_HZ, MAX_BANDWIDTH_HZ

TYPE_BOUNDARY_HZ = 20


def scatter(pulses: pd.DataFrame) -> dict[str, object]:
    """The median error of a centre, from the steps between neighbouring A notes of one song."""
    steps_hz = pulses["center_hz"].where(pulses["center_hz"] > TYPE_BOUNDARY_HZ).groupby(pulses["song"]).diff()
    return {
        "Pulses": len(pulses),
        "Mean SNR as read (dB)": pulses["snr_db"].mean(),
        "Scatter (Hz)": steps_hz.abs().median() / np.sqrt(2),
    }


def simulated(snr_db: float) -> dict[str, object]:
    song = simulate("mediterranean", 4 * 3600, snr_db)
    pulses = pd.DataFrame(measure_pulses(song.audio, song.truth["time_s"], "mediterranean"))
    kept = (pulses["bandwidth_hz"] <= MAX_BANDWIDTH_HZ) & pulses["center_hz"].between(*CENTER_HZ)
    return {"Song": f"simulated, {snr_db} dB", **scatter(pulses.assign(song=song.truth["song"])[kept])}


if __name__ == "__main__":
    table = pd.read_csv(Path(os.environ["RORQUAL_DATA"], "fin", "tables", "mediterranean-best2022.csv"))
    table = table.rename(columns={"songid": "song", "center_Freq": "center_hz", "SNR": "snr_db"})
    bands = pd.cut(table.groupby("song")["snr_db"].transform("mean"), [8, 8.5, 9, 10, 11, 13])
    rows = [{"Song": f"published, {band} dB", **scatter(songs)} for band, songs in table.groupby(bands)]
    print_table("Scatter against SNR", rows + [simulated(snr_db) for snr_db in (8, 10, 12, 14, 15, 16, 18, 20)])
