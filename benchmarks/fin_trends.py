"""How often the 95% intervals of fin whale trends cover the truth, on simulated years of song.

python benchmarks/fin_trends.py [RUNS]
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd

from rorqual.fin.statistics.analysis import analyze_songs
from rorqual.fin.statistics.settings import StatisticsSettings
from rorqual.fin.statistics.simulation import Decade, simulate_decade

TRENDS = Decade(ipi_s_per_year=0.1, ipi_s_per_month=0.1, hz_per_year=-0.03, hz_per_month=-0.09)
ALIKE = {"day_sd": 0.3, "season_sd": 0.3, "season_slope_sd": 0.03}
CASES = {
    "no trend": Decade(),
    "trends": TRENDS,
    "no trend, days and seasons alike": Decade(**ALIKE),
    "trends, alike, patchy, missed pulses": replace(TRENDS, **ALIKE, patchy=True, missed=0.2),
    "trends, alike, song all year from March": replace(TRENDS, **ALIKE, first_month=3, months=12, days_per_month=3),
    "no trend, alike, four years": Decade(**ALIKE, years=4),
}


def check(decade: Decade, seed: int) -> dict[str, float]:
    history = analyze_songs(simulate_decade(decade, seed), StatisticsSettings()).overall.history
    planted = {
        ("interval", "year"): decade.ipi_s_per_year,
        ("interval", "month"): decade.ipi_s_per_month,
        ("frequency", "year"): decade.hz_per_year,
        ("frequency", "month"): decade.hz_per_month,
    }
    result = {"false changes": float(len(history.changes) > 0)}
    for (measure, per), truth in planted.items():
        fit = history.headline(measure, per).iloc[0]
        result[f"{measure} by {per}"] = np.nan if fit["why_not"] else float(fit["low"] <= truth <= fit["high"])
        result[f"bias of {measure} by {per}"] = fit["slope"] - truth
    return result


if __name__ == "__main__":
    runs = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    for number, (name, case) in enumerate(CASES.items()):
        means = pd.DataFrame(check(case, 1000 * number + run) for run in range(runs)).mean()
        print(f"{name}: " + ", ".join(f"{what} {value:.3f}" for what, value in means.items()), flush=True)
