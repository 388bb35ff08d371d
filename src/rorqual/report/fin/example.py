"""The paper's figure 1: a song as a spectrogram, with its notes and intervals."""

import logging
from dataclasses import replace
from pathlib import PureWindowsPath
from typing import Any

import numpy as np
import pandas as pd

from rorqual.dsp.audio import Audio, load
from rorqual.errors import RorqualError
from rorqual.fin import RATE
from rorqual.recordings import clip
from rorqual.report import media, style
from rorqual.report.page import Report, data_uri

log = logging.getLogger(__name__)

_NOTES = 12
_PAD_S = 6
_WIDTH, _HEIGHT = 470, 130
_VIEW = replace(media.FIN, low_hz=10, high_hz=35)


def choose_example(pulses: pd.DataFrame, effort: pd.DataFrame) -> pd.DataFrame:
    """The first notes of a long, clear song in one file, from pulses in sung order. `at_s` is each one's time."""
    song, file = pulses["song"].to_numpy(np.int64), pd.factorize(pulses["recording"])[0]
    firsts = np.flatnonzero(np.diff(song, prepend=-1) | np.diff(file, prepend=-1))
    if not len(firsts) or "center_hz" not in pulses:
        return pulses.iloc[:0]
    sizes = np.diff(firsts, append=len(song))
    clarity = pulses.reindex(columns=["snr_db"])["snr_db"].fillna(10).clip(1, 25).to_numpy(np.float32)
    typical = np.add.reduceat(clarity * pulses["ipi_s"].between(5, 25).to_numpy(), firsts) / sizes
    has_b = np.maximum.reduceat((pulses["type"] == "B").to_numpy(), firsts)
    best = np.argmax((1 + typical) * np.minimum(sizes, _NOTES) * (1 + has_b / 4))
    notes = pulses.iloc[firsts[best] : firsts[best] + min(sizes[best], _NOTES)].copy()
    if (effort["recording"] == notes["recording"].iloc[0]).any():
        return notes.assign(at_s=notes["offset_s"], audible=True) if notes["center_hz"].count() else notes.iloc[:0]
    since = (notes["time"] - notes["time"].min()).dt.total_seconds().fillna(notes["offset_s"])
    if not since.is_unique or since.isna().any():
        since = notes["ipi_s"].cumsum().shift(fill_value=0)
    return notes.assign(at_s=since, audible=False).dropna(subset=["at_s", "center_hz"])


def _sound(notes: pd.DataFrame, begin_s: float, end_s: float) -> Audio | None:
    first = notes.iloc[0]
    if not first["audible"]:
        return None
    try:
        audio = load(clip(first["recording"], begin_s, end_s, int(first["channel"])), RATE)
    except (RorqualError, OSError) as error:
        log.info("The example song is drawn without its audio: %s", error)
        return None
    return audio if audio.duration_s > end_s - begin_s - _PAD_S - 1 else None


def add_example(report: Report, notes: pd.DataFrame, boundary_hz: float | None) -> None:
    first = notes.iloc[0]
    begin_s, end_s = notes["at_s"].min() - _PAD_S, notes["at_s"].max() + _PAD_S
    band = notes["center_hz"].min() - 1.5, notes["center_hz"].max() + 2
    if audio := _sound(notes, max(0, begin_s), end_s):
        view = _VIEW.of(audio)
        begin_s, end_s, band = max(0, begin_s), max(0, begin_s) + audio.duration_s, (view.low_hz, view.high_hz)

    def across(time_s: Any) -> np.ndarray:
        return np.interp(time_s, (begin_s, end_s), (0, _WIDTH)).round(1)

    def down(hz: Any) -> np.ndarray:
        return np.interp(hz, band, (_HEIGHT, 0)).round(1)

    spanned, measured = notes.iloc[:-1].dropna(subset="ipi_s"), notes.dropna(subset="center_hz")
    divided = boundary_hz is not None and band[0] < boundary_hz < band[1]
    origin = f" in {PureWindowsPath(first['recording']).name}" if first["recording"] else ""
    origin += f", {first['time']:%Y-%m-%d %H:%M} UTC" if pd.notna(first["time"]) else ""
    caption = f"Song {first['song']}{origin}, chosen for its clarity, with its centre frequencies and intervals."
    caption += " The dashed line divides the note types." if divided else ""
    caption += "" if audio else " Its audio is not at hand, so there is no spectrogram."
    report.drawing(
        "example_song",
        "fin_song.svg",
        caption,
        notes[["recording", "offset_s", "time", "center_hz", "type", "ipi_s"]],
        width=_WIDTH,
        height=_HEIGHT,
        colors=style.COLORS,
        picture=audio and data_uri(media.picture(audio, _VIEW), media.PICTURE_TYPE),
        x_label="Time in the recording (s)" if first["audible"] else "Time (s)",
        x_ticks=[(across(tick), label) for tick, label in style.round_ticks(begin_s, end_s, 10)],
        y_ticks=[(down(tick), label) for tick, label in style.round_ticks(*band, 6)],
        boundary=divided and down(boundary_hz),
        notes=[(note.type, across(note.at_s), down(note.center_hz)) for note in measured.itertuples()],
        types=sorted(measured["type"].dropna().unique()),
        intervals=[(*across([row.at_s, row.at_s + row.ipi_s]), f"{row.ipi_s:.1f} s") for row in spanned.itertuples()],
    )
