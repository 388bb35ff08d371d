"""When whales sang, when none could have been heard, and when nothing was recording."""

import numpy as np
import pandas as pd

from rorqual.fin.statistics.notes import names, seconds
from rorqual.fin.statistics.settings import StatisticsSettings

SONG, PULSES_ONLY, NO_SONG, MASKED = "song", "pulses only", "no song", "masked"
NOT_RECORDING, UNKNOWN = "not recording", "effort unknown"

QUIET_QUANTILE = 0.2
SHORT_S, LONG_S = 15, 40
"""The two intervals whose chances of being seen whole are compared."""

_HOUR_S = 3600
_STRETCH_S = 2.0**30  # longer than any
_PLACE = ["site", "channel"]
_COUNTS = ["pulses", "song_pulses", "songs"]
_LEVELS = ["noise_db", "excess_db", "chorus_db"]


def noise_blocks(
    noise: pd.DataFrame, effort: pd.DataFrame, pulses: pd.DataFrame, settings: StatisticsSettings
) -> pd.DataFrame:
    """Each block's level, in dB re 1 uPa where it is `calibrated`, with its pulses and whether it is too `loud`.

    `gain_db` is what has been added to `noise_db`, and is still to be added to the spectrum.
    """
    sensitivity = noise["stretch"].map(effort.groupby("stretch")["sensitivity_db"].first()).astype(np.float32)
    noise = noise.assign(gain_db=sensitivity.fillna(0), calibrated=sensitivity.notna(), site=names(noise["site"]))
    noise["noise_db"] = noise["noise_db"] + noise["gain_db"]
    alike = noise.groupby([*_PLACE, "recorder", "calibrated"], observed=True, dropna=False)["noise_db"]
    noise["excess_db"] = noise["noise_db"] - alike.transform("quantile", QUIET_QUANTILE)
    noise["loud"] = noise["excess_db"] >= settings.mask_db
    if settings.mask_level_db is not None:
        noise["loud"] |= noise["calibrated"] & (noise["noise_db"] > settings.mask_level_db)
    if len(noise):
        blocks = _blocks_of(pulses, noise)
        for name, heard in (("pulses", blocks), ("song_pulses", blocks[pulses["song"].notna()])):
            noise[name] = np.bincount(heard[heard >= 0], minlength=len(noise))
    return noise


def _blocks_of(pulses: pd.DataFrame, noise: pd.DataFrame) -> np.ndarray:
    """For each pulse, the row of `noise` that began last before it in its stretch, or -1."""
    stretches = noise["stretch"].to_numpy(float), pulses["stretch"].to_numpy(float)
    begins = stretches[0] * _STRETCH_S + (noise["stretch_s"] - noise["duration_s"] / 2).to_numpy(float)
    order = np.argsort(begins)
    at = stretches[1] * _STRETCH_S + pulses["stretch_s"].to_numpy(float)
    rows = order[np.maximum(np.searchsorted(begins[order], at, "right") - 1, 0)]
    return np.where(stretches[0][rows] == stretches[1], rows, -1)


def hourly_presence(pulses: pd.DataFrame, effort: pd.DataFrame, noise: pd.DataFrame) -> pd.DataFrame:
    """One row for each site, channel and hour of the days that hold data. An hour is masked if half of it is loud."""
    heard = _by_hour(pulses)
    opening = pulses["song"].where(heard["hour"] == heard["hour"].groupby(pulses["song"]).transform("min"))
    heard = heard.assign(
        pulses=True,
        song_pulses=pulses["song"].notna(),
        songs=opening.notna() & ~opening.duplicated(),
        tangled=pulses["dropped"] == "tangled",
    )
    hours = pd.concat([_total(_recorded(effort)), _total(heard)], axis=1).reset_index()
    levels = (
        _by_hour(noise)
        .join(noise[[*_LEVELS, "calibrated", "loud"]].astype(float))
        .groupby([*_PLACE, "hour"], observed=True)
    )
    hours = pd.merge_asof(
        hours.astype({"site": str, "channel": int, "hour": int}).sort_values("hour"),
        levels.median().reset_index().astype({"site": str, "channel": int, "hour": int}).sort_values("hour"),
        on="hour",
        by=_PLACE,
        direction="nearest",
        tolerance=1,  # the last minutes of a recording may belong to a block that is centred in the hour before
    )
    days = hours[_PLACE].assign(day=hours["hour"] // 24).drop_duplicates()
    grid = days.merge(pd.DataFrame({"hour": range(24)}), how="cross")
    grid["hour"] += 24 * grid.pop("day")
    hours = grid.merge(hours, how="left").sort_values([*_PLACE, "hour"], ignore_index=True)
    hours[[*_COUNTS, "tangled"]] = hours[[*_COUNTS, "tangled"]].fillna(0).astype(int)

    known = hours.groupby([*_PLACE, hours["hour"] // 24])["recorded_s"].transform("count") > 0
    rules = {
        SONG: hours["song_pulses"] + hours["tangled"] > 0,
        MASKED: hours["loud"] >= 0.5,
        PULSES_ONLY: hours["pulses"] > 0,
        NO_SONG: hours["recorded_s"] > 0,
        NOT_RECORDING: known,
    }
    return hours[_PLACE].assign(
        start=pd.to_datetime(hours["hour"] * _HOUR_S, unit="s", utc=True),
        status=np.select(list(rules.values()), list(rules), UNKNOWN),
        recorded_s=hours["recorded_s"].fillna(0).where(known).round(3),
        **hours[_COUNTS],
        **hours[_LEVELS].round(2),
        noise_unit=hours["calibrated"].map({1.0: "dB re 1 uPa", 0.0: "dB re full scale"}),
    )


def _by_hour(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[["channel"]].assign(site=names(rows["site"]), hour=seconds(rows["time"]) // _HOUR_S)


def _total(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.groupby([*_PLACE, "hour"], observed=True).sum()


def _recorded(effort: pd.DataFrame) -> pd.DataFrame:
    """Each dated row of effort, cut at the full hours."""
    effort = effort[effort["start"].notna()]
    begin = seconds(effort["start"])
    end = begin + effort["duration_s"].to_numpy(float)
    spanned = np.maximum(np.ceil(end / _HOUR_S - 1e-6) - begin // _HOUR_S, 1).astype(int)
    row = np.repeat(np.arange(len(effort)), spanned)
    hour = begin[row] // _HOUR_S + np.arange(len(row)) - np.repeat(np.cumsum(spanned) - spanned, spanned)
    recorded_s = np.minimum(end[row], (hour + 1) * _HOUR_S) - np.maximum(begin[row], hour * _HOUR_S)
    return effort[["channel"]].assign(site=names(effort["site"])).iloc[row].assign(hour=hour, recorded_s=recorded_s)


def daily_presence(hours: pd.DataFrame) -> pd.DataFrame:
    """One row for each site, channel and day from its first to its last. A day is masked if half its recording is."""
    recorded_h = hours["recorded_s"] / _HOUR_S
    rows = hours[[*_PLACE, *_COUNTS, "noise_db", "chorus_db"]].assign(
        day=seconds(hours["start"]).astype(int) // (24 * _HOUR_S),
        recorded_h=recorded_h,
        masked_h=recorded_h.where(hours["status"] == MASKED, 0),
        hours_with_song=hours["status"] == SONG,
    )
    sums = ["recorded_h", "masked_h", "hours_with_song", *_COUNTS]
    days = rows.groupby([*_PLACE, "day"]).agg(
        dict.fromkeys(sums, "sum") | {"noise_db": "median", "chorus_db": "median"}
    )
    spans = rows.groupby(_PLACE)["day"].agg(["min", "max"])
    every = [(*place, day) for place, first, last in spans.itertuples() for day in range(first, last + 1)]
    days = days.reindex(every).fillna(dict.fromkeys(sums, 0)).reset_index()
    # Where a table adds days that no study recorded, its recorder may have been on during any of the others.
    tabled = days[_PLACE].assign(tabled=(days["pulses"] > 0) & (days["recorded_h"] == 0))
    known = (days["recorded_h"] > 0) | ~tabled.groupby(_PLACE)["tabled"].transform("any")
    rules = {
        SONG: days["hours_with_song"] > 0,
        MASKED: (days["masked_h"] > 0) & (days["masked_h"] >= days["recorded_h"] / 2),
        PULSES_ONLY: days["pulses"] > 0,
        NO_SONG: days["recorded_h"] > 0,
        NOT_RECORDING: known,
    }
    audible_h = days["recorded_h"] - days["masked_h"]
    return days[_PLACE].assign(
        date=days["day"].to_numpy(int).astype("datetime64[D]").astype(str),
        status=np.select(list(rules.values()), list(rules), UNKNOWN),
        **days[["recorded_h", "masked_h"]].where(known, axis=0).round(4),
        **days[sums[2:]].astype(int),
        songs_per_hour=(days["songs"] / days["recorded_h"].where(days["recorded_h"] > 0)).round(4),
        songs_per_unmasked_hour=(days["songs"] / audible_h.where(audible_h > 1e-9)).round(4),
        **days[["noise_db", "chorus_db"]].round(2),
    )


def duty_cycle(effort: pd.DataFrame) -> pd.DataFrame:
    """For each site, its median stretch and the chance of seeing a long interval whole, as a share of a short one's."""
    stretches = (
        effort.assign(site=names(effort["site"])).groupby(["site", "stretch"], observed=True)["duration_s"].sum()
    )
    short, long = ((stretches - interval_s).clip(lower=0).groupby("site").sum() for interval_s in (SHORT_S, LONG_S))
    return pd.DataFrame({"stretch_s": stretches.groupby("site").median(), "long_seen": (long / short).fillna(0)})
