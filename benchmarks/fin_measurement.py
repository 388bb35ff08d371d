"""Bias and spread of the two pulse estimators by signal-to-noise ratio, on simulated song.

    python benchmarks/fin_measurement.py

Each estimator is held against its own reading of the same pulses without noise. It is given the true times with a
detector's error added, so pulses too faint to detect are measured too.
"""

import numpy as np
import pandas as pd
from harness import print_table

from rorqual.fin.measurement import measure_pulses
from rorqual.fin.simulation import simulate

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
