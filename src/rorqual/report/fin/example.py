"""The paper's figure 1: a song as a spectrogram, with its notes and intervals."""

import logging
from pathlib import PureWindowsPath

import numpy as np
import pandas as pd

from rorqual.dsp.audio import Audio, load
from rorqual.dsp.spectrogram import spectrogram
from rorqual.errors import RorqualError
from rorqual.fin import RATE
from rorqual.fin.statistics.note_types import TYPES
from rorqual.recordings import clip
from rorqual.report import style
from rorqual.report.page import Report

log = logging.getLogger(__name__)

_NOTES = 12
_PAD_S = 6
_BAND_HZ = (10, 35)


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
        return notes.assign(at_s=notes["offset_s"], audible=True)
    since = (notes["time"] - notes["time"].min()).dt.total_seconds().fillna(notes["offset_s"])
    if not since.is_unique or since.isna().any():
        since = notes["ipi_s"].cumsum().shift(fill_value=0)
    return notes.assign(at_s=since, audible=False).dropna(subset=["at_s", "center_hz"])


def _sound(notes: pd.DataFrame, begin_s: float, end_s: float) -> Audio | None:
    first = notes.iloc[0]
    try:
        return load(clip(first["recording"], begin_s, end_s, int(first["channel"])), RATE) if first["audible"] else None
    except (RorqualError, OSError) as error:
        log.info("The example song is drawn without its audio: %s", error)
        return None


@style.house_style()
def add_example(report: Report, notes: pd.DataFrame, boundary_hz: float | None) -> None:
    begin_s, end_s = max(0, notes["at_s"].min() - _PAD_S), notes["at_s"].max() + _PAD_S
    figure, axes = style.figure(height=2.5)
    audio = _sound(notes, begin_s, end_s)
    if audio is not None and audio.duration_s > 2:
        spectra = spectrogram(audio.samples, RATE, window=RATE, hop=RATE // 10, fft_size=4 * RATE)
        band = (spectra.frequencies_hz >= _BAND_HZ[0]) & (spectra.frequencies_hz <= _BAND_HZ[1])
        level = 10 * np.log10(spectra.values[:, band].T + 1e-20)
        extent = (*(begin_s + spectra.times_s[[0, -1]]), *_BAND_HZ)
        floor = np.median(level[: level.shape[0] // 2])
        axes.imshow(
            level,
            extent=extent,
            origin="lower",
            aspect="auto",
            cmap="Greys",
            vmin=floor,
            vmax=max(level.max(), floor + 1),
        )
        end_s = begin_s + audio.duration_s
    low, high = _BAND_HZ if audio else (notes["center_hz"].min() - 1.5, notes["center_hz"].max() + 2)
    for name, color, marker in zip(TYPES, style.COLORS, "os", strict=False):
        if len(own := notes[notes["type"] == name]):
            axes.plot(own["at_s"], own["center_hz"], marker, color=color, markeredgecolor="white", label=f"Note {name}")
    if boundary_hz:
        axes.axhline(boundary_hz, color=style.GREY, linestyle="--", linewidth=0.8, label="Boundary")
    height = high - 0.14 * (high - low)
    for note in notes.iloc[:-1].dropna(subset="ipi_s").itertuples():
        axes.plot([note.at_s, note.at_s + note.ipi_s], [height] * 2, "|-", color="black", linewidth=0.6)
        axes.text(
            note.at_s + note.ipi_s / 2, height + 0.03 * (high - low), f"{note.ipi_s:.1f} s", ha="center", fontsize=7
        )
    axes.set(
        xlim=(begin_s if audio else -_PAD_S + notes["at_s"].min(), end_s), ylim=(low, high), ylabel="Frequency (Hz)"
    )
    axes.set_xlabel("Time in the recording (s)" if notes["audible"].iloc[0] else "Time (s)")
    if notes["type"].notna().any():
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, borderaxespad=0)

    first = notes.iloc[0]
    origin = f" in {PureWindowsPath(first['recording']).name}" if first["recording"] else ""
    origin += f", {first['time']:%Y-%m-%d %H:%M} UTC" if pd.notna(first["time"]) else ""
    caption = (
        f"Song {first['song']}{origin}, chosen for its clarity, with each note's centre frequency and the intervals."
    )
    caption += "" if audio else " Its audio is not at hand, so there is no spectrogram."
    report.figure(
        "example_song", figure, caption, notes[["recording", "offset_s", "time", "center_hz", "type", "ipi_s"]]
    )
