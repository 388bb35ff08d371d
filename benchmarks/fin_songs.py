"""How many intervals come out right on simulated song, from audio to songs, under both profiles.

    python benchmarks/fin_songs.py

Stricter than scoring against boxes: every `ipi_s` is judged, and one that spans a missed pulse is wrong.
"""

import numpy as np
import pandas as pd
from harness import print_table

from rorqual.dsp.audio import Audio
from rorqual.fin import RATE
from rorqual.fin.detection import DetectionSettings, detect_pulses
from rorqual.fin.measurement import measure_pulses
from rorqual.fin.settings import Profile
from rorqual.fin.simulation import simulate
from rorqual.fin.songs import link_songs

DURATION_S = 3 * 3600
TOLERANCE_S = 1.0
# Population, SNR, singers, echo delays, and the length of a file.
CASES = {
    "Mediterranean, 14 dB": ("mediterranean", 14, 1, (), DURATION_S),
    "The same in one-minute files": ("mediterranean", 14, 1, (), 60),
    "Mediterranean, two echoes": ("mediterranean", 22, 1, (2.5, 5.0), DURATION_S),
    "Mediterranean, two singers": ("mediterranean", 22, 2, (), DURATION_S),
    "Pacific doublets, one echo": ("pacific", 22, 1, (3.0,), DURATION_S),
    "Pacific doublets, two singers": ("pacific", 22, 2, (), DURATION_S),
    "Atlantic, two singers with echoes": ("atlantic", 22, 2, (3.0,), DURATION_S),
    "Atlantic, three singers": ("atlantic", 24, 3, (), DURATION_S),
}


def find_intervals(audio: Audio, file_s: int, profile: Profile) -> pd.DataFrame:
    settings, tables = DetectionSettings(profile=profile), []
    for stretch, samples in enumerate(audio.samples.reshape(-1, file_s * RATE)):
        piece = Audio(samples, RATE, RATE)
        found = detect_pulses(piece, settings)
        pulses = pd.DataFrame(found | measure_pulses(piece, found["time_s"], profile))
        tables.append(pulses.assign(stretch=stretch, stretch_s=pulses["time_s"] + stretch * file_s))
    return link_songs(pd.concat(tables, ignore_index=True), profile).dropna(subset="ipi_s")


def recall_and_precision(found: pd.DataFrame, truth: pd.DataFrame, file_s: int) -> str:
    notes = truth[~truth["echo"]]
    notes = notes.assign(ipi_s=-notes.groupby(["song", notes["time_s"] // file_s])["time_s"].diff(-1)).dropna()
    # A song may follow an echo throughout, so the time may be late, but the interval must be right.
    near = np.abs(found["stretch_s"].to_numpy() - notes[["time_s"]].to_numpy()) <= 5.5
    same = np.abs(found["ipi_s"].to_numpy() - notes[["ipi_s"]].to_numpy()) <= TOLERANCE_S
    right = (near & same).any(axis=1).sum()
    return f"{right / len(notes):.2f} / {min(right / len(found), 1):.2f}" if len(found) else "none found"


if __name__ == "__main__":
    rows: list[dict[str, object]] = []
    for name, (population, snr_db, singers, delays_s, file_s) in CASES.items():
        simulation = simulate(population, DURATION_S, snr_db, singers=singers, echo_delays_s=delays_s)
        scores = {
            profile: recall_and_precision(find_intervals(simulation.audio, file_s, profile), simulation.truth, file_s)
            for profile in ("global", "mediterranean")
        }
        rows.append({"Song": name, **scores})
    print_table("Recall / precision of intervals", rows)
