from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from rorqual.fin.statistics.analysis import analyze_songs
from rorqual.fin.statistics.modes import INTERVAL, paper_mode, smooth_mode
from rorqual.fin.statistics.regression import fit_slope, indicators
from rorqual.fin.statistics.resampling import median_interval
from rorqual.fin.statistics.settings import StatisticsSettings
from rorqual.fin.statistics.simulation import Decade, simulate_decade
from rorqual.report.fin.findings import over_time

SMALL = Decade(years=8, months=5, days_per_month=3)


def analyze(pulses, **settings):
    return analyze_songs(pulses, StatisticsSettings(**settings))


def slope(findings, measure, per):
    return findings.history.headline(measure, per).iloc[0]


def songs_of(*spellings, intervals=None):
    """Undated songs, such as "ABAB", with their types given."""
    rows = [(song, note) for song, notes in enumerate(spellings) for note in notes]
    pulses = pd.DataFrame(rows, columns=["song", "type"]).assign(site="", recorder="", ipi_s=intervals or 15.0)
    return pulses.assign(bout=pulses["song"], time=pd.Series(pd.NaT, pulses.index, "datetime64[us, UTC]"))


def after(pulses, year):
    return pulses["time"] > pd.Timestamp(f"{year}-07-01", tz="UTC")


@pytest.mark.parametrize(("first_month", "months"), [(10, 5), (5, 5), (8, 12)], ids=["north", "south", "all year"])
def test_planted_trends_are_recovered_in_any_season(first_month, months):
    planted = {"ipi_s_per_year": 0.1, "ipi_s_per_month": 0.15, "hz_per_year": -0.04, "hz_per_month": -0.09}
    decade = replace(SMALL, first_month=first_month, months=months, missed=0.2, **planted)
    found = analyze(simulate_decade(decade, 1)).overall
    fits = [slope(found, measure, per)["slope"] for measure in ("interval", "frequency") for per in ("year", "month")]
    assert fits == pytest.approx(list(planted.values()), rel=0.35)
    assert found.history.changes.empty


def test_a_song_that_moves_only_between_seasons_is_not_said_to_change_within_them():
    pulses = simulate_decade(SMALL, 1)
    pulses["ipi_s"] += 0.6 * (pulses["time"] - pd.Timedelta(days=200)).dt.year.rank(method="dense")
    history = analyze(pulses).overall.history
    within = history.headline("interval", "month", "within seasons").iloc[0]
    assert within["low"] < 0 < within["high"]
    assert history.headline("interval", "month").iloc[0]["slope"] == pytest.approx(within["slope"] - 0.05, abs=0.005)
    told = " ".join(over_time(history))
    assert "No clear seasonal trend in interval" in told and "Net of a steady drift" in told


def test_a_recording_season_that_slips_each_year_makes_no_yearly_trend():
    pulses = simulate_decade(replace(SMALL, months=9, ipi_s_per_month=0.4, days_per_month=5), 2)
    season, month = np.divmod(pulses["time"].dt.year * 12 + pulses["time"].dt.month - 9 - 2005 * 12, 12)
    pulses = pulses[(month - 0.7 * season).between(0, 3.5)]
    assert np.polyfit(season[pulses.index], pulses["ipi_s"].bfill().ffill(), 1)[0] > 0.2
    assert slope(analyze(pulses).overall, "interval", "year")["slope"] == pytest.approx(0, abs=0.08)


@pytest.mark.parametrize(("seasons", "season_sd"), [(8, 0), (8, 1), (3, 1)])
def test_intervals_of_slopes_cover_the_truth_95_times_in_100(seasons, season_sd):
    rng, (season, month) = np.random.default_rng(0), np.divmod(np.arange(5 * seasons), 5)
    known = {"weights": np.ones(len(month)), "errors": np.zeros(len(month)), "clusters": season}
    covered = []
    for _ in range(1200):
        values = rng.normal(0, season_sd, seasons)[season] + 0.3 * month + rng.normal(0, 0.5, len(month))
        fit = fit_slope(season + (month + rng.random(len(month))) / 12, values, [indicators(month)], **known)
        covered.append(fit.low < 0 < fit.high)
    assert 0.925 < np.mean(covered) < 0.975


def test_intervals_of_medians_allow_for_bouts():
    rng, bout = np.random.default_rng(0), np.repeat(np.arange(20), 30)
    samples = (rng.normal(0, 1, 20)[bout] + rng.normal(0, 0.5, 600) for _ in range(100))
    assert 0.9 < np.mean([low < 0 < high for low, high in (median_interval(each, bout, rng) for each in samples)]) < 1


def test_two_seasons_give_no_yearly_trend_and_two_months_no_seasonal_one():
    found = analyze(simulate_decade(Decade(years=2, months=1.5, ipi_s_per_year=1, days_per_month=10), 0)).overall
    assert found.history.trends["slope"].isna().all()
    assert "3 seasons" in slope(found, "interval", "year")["why_not"]


def test_a_move_between_sites_is_no_trend_and_is_named():
    pulses = simulate_decade(SMALL, 3)
    moved = after(pulses, 2009)
    found = analyze(pulses.assign(site=np.where(moved, "east", "west"), ipi_s=pulses["ipi_s"] + 3 * moved))
    assert slope(found.overall, "interval", "year")["slope"] == pytest.approx(0, abs=0.06)
    (change,) = found.overall.history.changes.itertuples()
    assert (change.coincides_with, change.seen_at) == ("a change of site (from west to east)", "")
    assert found.groups["east"].history.changes.empty


def test_an_abrupt_change_is_dated_and_kept_out_of_the_slope():
    pulses = simulate_decade(replace(SMALL, ipi_s_per_year=0.2), 4)
    found = analyze(pulses.assign(ipi_s=pulses["ipi_s"] - 5 * after(pulses, 2008))).overall
    (change,) = found.history.changes.itertuples()
    assert change.last_before < "2008-07" < change.first_after and not change.coincides_with
    assert change.after - change.before == pytest.approx(-4.8, abs=0.4)
    assert slope(found, "interval", "year")["slope"] == pytest.approx(0.2, abs=0.06)


def test_a_small_shift_at_a_new_recorder_is_no_trend():
    pulses = simulate_decade(SMALL, 5)
    swapped = after(pulses, 2009)
    pulses = pulses.assign(recorder=np.where(swapped, "new", "old"), center_hz=pulses["center_hz"] + 0.3 * swapped)
    found = analyze(pulses).overall
    assert list(found.history.changes["coincides_with"]) == ["a change of recorder (old to new)"]
    assert slope(found, "frequency", "year")["slope"] == pytest.approx(0, abs=0.025)


def test_the_mode_resists_a_stray_bin_and_missed_pulses():
    rng = np.random.default_rng(0)
    stray = np.concatenate([rng.normal(15, 0.6, 60), np.full(9, 19.0)])
    assert paper_mode(stray, INTERVAL) == 19
    assert smooth_mode(stray, INTERVAL) == pytest.approx(15, abs=0.25)
    missed = np.concatenate([rng.normal(15, 0.3, 100), rng.normal(30, 0.3, 130)])
    assert smooth_mode(missed, INTERVAL) == pytest.approx(15, abs=0.1)


def test_two_types_give_pairs_and_doublets():
    found = analyze(simulate_decade(Decade(years=1, doublet=True), 0)).overall
    assert found.types.boundary_hz == pytest.approx(20.25, abs=0.1)
    assert found.intervals.set_index("series")["median"].to_dict() == pytest.approx({"AB": 18, "BA": 15}, abs=0.15)
    assert set(found.songs["pattern"]) == {"doublet"}
    assert found.components["r"].abs().max() < 0.3


@pytest.mark.parametrize(
    "frequencies",
    [
        lambda rng, song: rng.normal(21, 0.4, len(song)),
        lambda rng, song: 20 + rng.gamma(4, 0.25, len(song)),
        lambda rng, song: rng.normal(20 + 2 * (song % 2), 0.2),
        lambda rng, song: rng.normal(21.3, 0.9, len(song)).round(),
        lambda rng, song: np.full(len(song), 20.0),
    ],
    ids=["normal", "skewed", "two singers", "coarse bins", "constant"],
)
def test_one_type_is_not_split(frequencies):
    pulses = simulate_decade(Decade(years=1, months=2, days_per_month=20), 0)
    found = analyze(pulses.assign(center_hz=frequencies(np.random.default_rng(0), pulses["song"].to_numpy())))
    assert found.overall.types.boundary_hz is None
    assert set(found.notes["type"]) == {"A"}


def test_the_boundary_falls_in_the_gap_when_singers_spread_note_a_widely():
    pulses, rng = simulate_decade(Decade(years=1, days_per_month=10), 0), np.random.default_rng(0)
    is_b = pulses.index % 12 == 5
    pulses["center_hz"] = np.where(is_b, rng.normal(18.2, 0.3, len(is_b)), 19.4 + rng.gamma(2.5, 1, len(is_b)))
    assert 18.9 < analyze(pulses).overall.types.boundary_hz < 19.5


def test_notes_that_drift_get_a_boundary_for_each_period():
    pulses = simulate_decade(Decade(years=6, months=3, first_month=10, doublet=True, hz_per_year=-0.3), 0)
    planted = np.tile(["A", "B"], len(pulses) // 2)
    assert (analyze(pulses).notes["type"] == planted).mean() > 0.99
    assert (analyze(pulses, type_period="all").notes["type"] == planted).mean() < 0.9


def test_runs_are_counted_as_in_the_paper():
    runs = analyze(songs_of("AAAAA", "ABABABAB", "BAABBAAABABA")).overall.runs.set_index("run")
    assert runs["count"].to_dict() == {1: 6, 0: 1, 2: 1, 3: 1, 5: 1}
    assert runs["count_between_bs"].to_dict() == {1: 4, 0: 1, 2: 1, 3: 1, 5: 0}


def test_the_zipf_coefficient_of_a_power_law():
    spellings = ["B" + "A" * run + "B" for run in range(1, 6) for _ in range(round(600 / run))]
    assert analyze(songs_of(*spellings)).overall.zipf == pytest.approx(1, abs=0.01)


def test_song_patterns():
    patterns = analyze(songs_of("AAAAA", "ABABAB", "AAABAABBAA", "AB")).overall.songs["pattern"]
    assert list(patterns) == ["singlet", "doublet", "mixed", "too short"]
    by_interval = analyze(songs_of("A" * 8, intervals=[12.0, 19.0] * 4)).overall.songs["pattern"]
    assert list(by_interval) == ["doublet"]
