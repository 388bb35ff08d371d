"""Put playable spectrograms of an archive's audio in a report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

import pandas as pd

from rorqual.dsp.audio import Audio
from rorqual.report.media import HUMPBACK, Excerpt, Mark, View, excerpt
from rorqual.report.page import Report


@dataclass(frozen=True)
class Clip:
    """One player. Its time axis starts at `first_s`."""

    excerpt: Excerpt
    caption: str
    lanes: Mapping[str, Sequence[Mark]]
    first_s: float

    @classmethod
    def of(
        cls, audio: Audio, caption: str, lanes: Mapping[str, Sequence[Mark]], first_s: float, view: View = HUMPBACK
    ) -> "Clip":
        return cls(excerpt(audio, view), caption, lanes, first_s)


class PlayableReport(Report):
    _has_players = False

    def players(self, clips: Sequence[Clip], *, wide: bool = False) -> None:
        self.fragment("players.html", clips=clips, wide=wide, first=not self._has_players)
        self._has_players = True


def file_name(recording: str) -> str:
    return PurePosixPath(recording.replace("\\", "/")).name


def place(row: Any) -> str:
    """A table row's file, offset, channel, site and time, as far as they are known."""
    parts = [
        file_name(row.recording) + ("" if pd.isna(row.begin_s) else f" at {row.begin_s:.0f} s"),
        f"channel {row.channel}" if row.channel != 1 else "",
        "" if pd.isna(row.site) else row.site,
        "" if pd.isna(row.time) else f"{row.time:%Y-%m-%d %H:%M:%S} UTC",
    ]
    return ", ".join(filter(None, parts))
