"""Boxes round pulses and songs, for Raven."""

import pandas as pd

_HALF_LENGTH_S = 0.75
_MARGIN_HZ = 1.0
_BAND_HZ = (12.0, 32.0)


def pulse_boxes(pulses: pd.DataFrame, *labels: str) -> pd.DataFrame:
    """A box round each measured pulse, with the columns in `labels`."""
    half_hz = pulses["bandwidth_hz"] / 2 + _MARGIN_HZ
    return pulses[["recording", "channel", *labels]].assign(
        begin_s=(pulses["offset_s"] - _HALF_LENGTH_S).clip(lower=0),
        end_s=pulses["offset_s"] + _HALF_LENGTH_S,
        low_hz=(pulses["center_hz"] - half_hz).astype(float).fillna(_BAND_HZ[0]).round(2),
        high_hz=(pulses["center_hz"] + half_hz).astype(float).fillna(_BAND_HZ[1]).round(2),
    )


def song_boxes(pulses: pd.DataFrame, songs: pd.DataFrame) -> pd.DataFrame:
    """A box round the part of each song that lies in each recording, with the song's pattern."""
    located = pulses[["recording", "channel", "song", "bout", "offset_s"]]
    located = located[(located["recording"] != "") & located["offset_s"].notna()]
    boxes = located.groupby(["recording", "channel", "song"], observed=True, as_index=False).agg(
        begin_s=("offset_s", "min"), end_s=("offset_s", "max"), bout=("bout", "first"), pulses=("bout", "size")
    )
    return boxes.assign(
        begin_s=(boxes["begin_s"] - _HALF_LENGTH_S).clip(lower=0),
        end_s=boxes["end_s"] + _HALF_LENGTH_S,
        low_hz=_BAND_HZ[0],
        high_hz=_BAND_HZ[1],
        pattern=boxes["song"].map(songs.set_index("song")["pattern"]),
    )
