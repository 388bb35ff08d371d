"""Recall against SNR on simulated Mediterranean song cut into one-minute files: `python benchmarks/fin_recall.py`."""

import numpy as np
from harness import print_table
from scipy import stats

from rorqual.dsp.audio import Audio
from rorqual.fin import RATE
from rorqual.fin.detection import DetectionSettings, detect_pulses
from rorqual.fin.model import SHIPPED
from rorqual.fin.simulation import POPULATIONS, simulate

HOURS = 8
NOISE_HOURS = 5
SNRS_DB = (8, 10, 12, 14, 15, 16, 19, 25)
FALSE_ALARMS_AN_HOUR = 2
DETECTORS = {model: DetectionSettings(model=model) for model in SHIPPED}
DETECTORS |= {f"default at {threshold}": DetectionSettings(threshold=threshold) for threshold in (0.5, 0.1)}
NOTE = POPULATIONS["mediterranean"].notes[0]


def detect_by_minute(audio: Audio, settings: DetectionSettings) -> np.ndarray:
    """Each minute is judged alone, as if the recorder slept between files."""
    minutes = audio.samples.reshape(-1, 60 * RATE)
    found = [detect_pulses(Audio(samples, RATE, RATE), settings)["time_s"] for samples in minutes]
    return np.concatenate([times_s + 60 * minute for minute, times_s in enumerate(found)])


def energy_ratio(snr_db: float) -> float:
    """Note A's energy over the noise's spectral density."""
    energy = np.sum(NOTE.waveforms(np.zeros(1), np.zeros(1)) ** 2)
    return 10 ** (snr_db / 10) * np.log(2) / NOTE.peak_power() * energy / 2


def matched_filter_recall(snr_db: float) -> float:
    """The best that a judge of single pulses can do: it knows the note exactly, and looks only once a second."""
    threshold = stats.chi2.isf(FALSE_ALARMS_AN_HOUR / 3600, 2)
    return stats.ncx2.sf(threshold, 2, 2 * energy_ratio(snr_db))


def main() -> None:
    rows: list[dict[str, object]] = []
    for snr_db in SNRS_DB:
        song = simulate("mediterranean", HOURS * 3600, snr_db, seed=100 + snr_db)
        truth_s = song.truth[["time_s"]].to_numpy()
        found = {name: detect_by_minute(song.audio, settings) for name, settings in DETECTORS.items()}
        recalls = {name: (np.abs(truth_s - times_s) < 1).any(axis=1).mean() for name, times_s in found.items()}
        in_band_db = 10 * np.log10(energy_ratio(snr_db) / (10 * NOTE.duration_s))
        rows.append({"SNR, dB": snr_db, "in band, dB": in_band_db, **recalls, "ideal": matched_filter_recall(snr_db)})
    print_table("Recall", rows)
    noise = simulate(duration_s=NOISE_HOURS * 3600, singers=0, seed=99).audio
    alarms = {name: len(detect_by_minute(noise, settings)) / NOISE_HOURS for name, settings in DETECTORS.items()}
    print_table("False alarms an hour in noise alone", [{**alarms, "ideal": FALSE_ALARMS_AN_HOUR}])


if __name__ == "__main__":
    main()
