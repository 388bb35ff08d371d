"""Bias and spread of the two pulse estimators by signal-to-noise ratio, on simulated song.

    python benchmarks/fin_measurement.py

Each estimator is held against its own reading of the same pulses without noise. It is given the true times with a
detector's error added, so pulses too faint to detect are measured too. With $RORQUAL_DATA set, loud real song is
also measured with noise added.
"""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from harness import print_table

from rorqual.dsp.audio import Audio, load
from rorqual.fin import RATE
from rorqual.fin.detection import DetectionSettings, detect_pulses
from rorqual.fin.measurement import measure_pulses
from rorqual.fin.simulation import simulate
from rorqual.fin.simulation.notes import PAPER_WINDOW
from rorqual.recordings import clip

DURATION_S = 4 * 3600
TIME_ERROR_S = 0.2
ESTIMATORS = {"paper": "mediterranean", "default": "global"}


def errors(population: str, snr_db: float) -> dict[str, pd.DataFrame]:
    """For each estimator, the error of every measurement of every pulse."""
    simulation = simulate(population, DURATION_S, snr_db)
    truth = simulation.truth
    given_s = truth["time_s"] + np.random.default_rng(0).normal(0, TIME_ERROR_S, len(truth))
    found = {}
    for name, profile in ESTIMATORS.items():
        noisy = pd.DataFrame(measure_pulses(simulation.audio, given_s, profile))
        clean = pd.DataFrame(measure_pulses(simulation.clean, truth["time_s"], profile))
        names = ["time_s", "center_hz", "own_center_hz", "bandwidth_hz"]
        boundary_hz = clean["center_hz"].groupby(truth["type"]).median().mean()
        found[name] = (noisy[names] - clean[names]).assign(
            snr_db=noisy["snr_db"] - snr_db,
            type=truth["type"],
            mistyped=(noisy["center_hz"] > boundary_hz) != (truth["type"] == "A"),
        )
    return found


def real_errors(path: Path, snr_db: float = 10) -> pd.DataFrame:
    """Each estimator's error in the centre of the real pulses that white noise brings to within 2 dB of `snr_db`."""
    audio, rng = load(clip(str(path), 0, np.inf), RATE), np.random.default_rng(0)
    pulses = pd.DataFrame(measure_pulses(audio, detect_pulses(audio, DetectionSettings())["time_s"]))
    if pulses["snr_db"].quantile(0.75) < snr_db + 9:  # too faint to stand for the truth
        return pd.DataFrame()
    wanted_db = pulses["level_db"].quantile(0.75) - snr_db
    added = 10 ** (wanted_db / 10) - 10 ** ((pulses["level_db"] - pulses["snr_db"]).median() / 10)
    unit_level = 2 * np.log(2) * np.sum(PAPER_WINDOW**2) / np.sum(PAPER_WINDOW) ** 2
    noise = rng.normal(0, np.sqrt(added / unit_level), len(audio.samples)).astype(np.float32)
    noisy = Audio(audio.samples + noise, RATE, audio.source_rate)
    pulses = pulses[pulses["level_db"] > wanted_db + snr_db - 3]
    given_s = pulses["time_s"] + rng.normal(0, TIME_ERROR_S, len(pulses))
    found = {
        name: measure_pulses(noisy, given_s, profile)["center_hz"]
        - measure_pulses(audio, pulses["time_s"], profile)["own_center_hz"]
        for name, profile in ESTIMATORS.items()
    }
    return pd.DataFrame(found)[(pulses["level_db"] - wanted_db - snr_db).abs().to_numpy() < 2]


def describe(error: pd.DataFrame) -> dict[str, str]:
    center = error["center_hz"]
    return {
        "Time, median error (s)": f"{error['time_s'].abs().median():.3f}",
        "Centre, median error (Hz)": f"{center.abs().median():.2f}",
        "From the pulse alone (Hz)": f"{error['own_center_hz'].abs().median():.2f}",
        "Centre, bias (Hz)": f"{center.median():+.2f}",
        "Centre, RMS error (Hz)": f"{np.sqrt((center**2).mean()):.2f}",
        "Bandwidth, bias (Hz)": f"{error['bandwidth_hz'].median():+.2f}",
        "SNR, bias (dB)": f"{error['snr_db'].median():+.1f}",
        "A, B mistyped": ", ".join(f"{share:.0%}" for share in error.groupby("type")["mistyped"].mean()),
    }


if __name__ == "__main__":
    cases = [("mediterranean", snr_db) for snr_db in (8, 10, 13, 16, 20, 25)]
    cases += [(population, snr_db) for population in ("atlantic", "pacific") for snr_db in (10, 25)]
    rows: list[dict[str, object]] = [
        {"Song": population.title(), "SNR (dB)": snr_db, "Estimator": name, **describe(error)}
        for population, snr_db in cases
        for name, error in errors(population, snr_db).items()
    ]
    print_table("Errors of measurement", rows)
    if data := os.environ.get("RORQUAL_DATA"):
        real = pd.concat(map(real_errors, sorted(Path(data, "fin", "song").glob("*.wav")))).abs()
        print_table("Real song at 10 dB: median error of the centre (Hz)", [{"Pulses": len(real), **real.median()}])
