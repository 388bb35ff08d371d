"""Simulated years of fin whale song with known trends, as a table of pulses, to check the statistics against."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

_YEAR_S = 365.2425 * 86400
_FIRST_YEAR = 2005


@dataclass(frozen=True)
class Decade:
    """The planted song. Spreads are standard deviations in seconds; those of frequency are a third as many hertz."""

    years: int = 10
    first_month: int = 9
    months: int = 7
    """The length of each song season."""
    days_per_month: float = 4
    pulses_per_bout: int = 24
    ipi_s: float = 15
    ipi_s_per_year: float = 0
    ipi_s_per_month: float = 0
    center_hz: float = 21
    hz_per_year: float = 0
    hz_per_month: float = 0
    doublet: bool = False
    """Every second note is a B, 1.5 Hz lower and 3 s late."""
    season_sd: float = 0
    season_slope_sd: float = 0
    day_sd: float = 0
    bout_sd: float = 0.3
    pulse_sd: float = 0.4
    missed: float = 0
    """The share of intervals that are doubled."""
    patchy: bool = False
    """Each season is recorded for a different part, with its own effort."""


def simulate_decade(decade: Decade, seed: int, site: str = "") -> pd.DataFrame:
    """Pulses in sung order. Each day with song has two bouts of one song each."""
    rng = np.random.default_rng(seed)
    effort, begin, end = np.ones(decade.years), np.zeros(decade.years), np.full(decade.years, float(decade.months))
    if decade.patchy:
        effort = rng.lognormal(0, 0.7, decade.years)
        begin, end = rng.uniform(0, 0.4, (2, decade.years)) * decade.months
        end = decade.months - end
    season = np.repeat(np.arange(decade.years), rng.poisson(decade.days_per_month * effort * (end - begin)))
    month = rng.uniform(begin[season], end[season])
    years = season + (decade.first_month - 1 + month) / 12
    shape = len(season), 2, decade.pulses_per_bout

    def course(level: float, per_year: float, per_month: float, scale: float) -> np.ndarray:
        offset, tilt = rng.normal(0, [[decade.season_sd], [decade.season_slope_sd]], (2, decade.years))[:, season]
        day = offset + tilt * (month - decade.months / 2) + rng.normal(0, decade.day_sd, len(season))
        noise = (
            day[:, None, None] + rng.normal(0, decade.bout_sd, (*shape[:2], 1)) + rng.normal(0, decade.pulse_sd, shape)
        )
        return (level + per_year * years + per_month * month)[:, None, None] + scale * noise

    is_b = np.arange(decade.pulses_per_bout) % 2 * decade.doublet
    center_hz = course(decade.center_hz, decade.hz_per_year, decade.hz_per_month, 1 / 3) - 1.5 * is_b
    ipi_s = course(decade.ipi_s, decade.ipi_s_per_year, decade.ipi_s_per_month, 1) + 3 * np.roll(is_b, -1)
    ipi_s *= 1 + (rng.random(shape) < decade.missed)
    midnight = (_FIRST_YEAR - 1970 + years) * _YEAR_S // 86400 * 86400
    clock = (
        (midnight[:, None] + rng.uniform([0, 43200], [30000, 73200], shape[:2]))[..., None] + ipi_s.cumsum(2) - ipi_s
    )
    ipi_s[..., -1] = np.nan
    song = np.repeat(np.arange(2 * len(season)) + 1, decade.pulses_per_bout)
    time = pd.DatetimeIndex((clock.ravel() * 1000).astype("datetime64[ms]"), tz="UTC")
    measured = {"center_hz": center_hz.ravel().round(3), "ipi_s": ipi_s.ravel().round(3)}
    return pd.DataFrame({"site": site, "recorder": "", "song": song, "bout": song, "time": time} | measured)
