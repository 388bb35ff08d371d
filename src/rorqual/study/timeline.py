"""A finished study's audio on one axis, rebuilt from its effort table."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rorqual.errors import RorqualError
from rorqual.recordings import Stretch, clip

_GAP_S = 10_000.0  # between stretches, so that nothing near the end of one is near the start of the next
_SLACK_S = 0.01  # tables round their offsets


class Timeline:
    """Gives every analysed moment one number, its position: seconds along the stretches laid end to end.

    Moments that are close in sound are then close in position, even with the end of a file between them.
    """

    def __init__(self, effort: pd.DataFrame) -> None:
        self.effort = effort.sort_values(["stretch", "stretch_s"], ignore_index=True)
        self._stretch = self.effort["stretch"].to_numpy(int)
        self._offset_s, self._duration_s = (self.effort[name].to_numpy(float) for name in ("offset_s", "duration_s"))
        stretch_s = self.effort["stretch_s"].to_numpy(float)
        self._lengths_s = np.zeros(self._stretch.max(initial=-1) + 1)
        np.maximum.at(self._lengths_s, self._stretch, stretch_s + self._duration_s)
        self._origins = np.cumsum(self._lengths_s + _GAP_S) - self._lengths_s
        self._begins = self._origins[self._stretch] + stretch_s
        self._files = self.effort.groupby(["recording", "channel"], observed=True).indices

    def of_rows(self, table: pd.DataFrame) -> np.ndarray:
        """The positions of the study's own rows, which have `stretch` and `stretch_s`."""
        return self._origins[table["stretch"].to_numpy(int)] + table["stretch_s"].to_numpy(float)

    def of_places(self, table: pd.DataFrame, column: str = "offset_s") -> np.ndarray:
        """The positions of rows with `recording`, `channel` and an offset. NaN where that was not analysed."""
        positions, offsets_s = np.full(len(table), np.nan), table[column].to_numpy(float)
        for file, rows in table.groupby(["recording", "channel"], observed=True).indices.items():
            for part in self._files.get(file, ()):
                into_s = offsets_s[rows] - self._offset_s[part]
                inside = (into_s >= -_SLACK_S) & (into_s <= self._duration_s[part] + _SLACK_S)
                positions[rows[inside]] = self._begins[part] + np.maximum(into_s[inside], 0)
        return positions

    def of_spans(self, spans: pd.DataFrame) -> np.ndarray:
        """Rows of (begin, end) positions for the analysed parts of spans that each lie in one file."""
        found = [np.empty((0, 2))]
        for file, rows in spans.groupby(["recording", "channel"], observed=True).indices.items():
            edges_s = spans[["begin_s", "end_s"]].to_numpy(float)[rows]
            for part in self._files.get(file, ()):
                edges = self._begins[part] + (edges_s - self._offset_s[part]).clip(0, self._duration_s[part])
                found.append(edges[edges[:, 1] > edges[:, 0]])
        return np.concatenate(found)

    def locate(self, positions: ArrayLike) -> pd.DataFrame:
        """`recording, channel, site, recorder, offset_s, time, stretch, stretch_s` of each position."""
        positions = np.asarray(positions, float)
        parts = self._part(positions)
        rows, into_s = self.effort.iloc[parts].reset_index(drop=True), positions - self._begins[parts]
        return rows[["recording", "channel", "site", "recorder"]].assign(
            offset_s=(rows["offset_s"] + into_s).round(4),
            time=rows["start"] + np.rint(into_s * 1e6).astype("timedelta64[us]"),
            stretch=rows["stretch"],
            stretch_s=(rows["stretch_s"] + into_s).round(4),
        )

    def lots(self, positions: np.ndarray, salt: str) -> np.ndarray:
        """A random number for each position, which depends only on `salt`, the file's name and the second in it."""
        names = self.effort["recording"].astype("str").str.replace(r".*[/\\]", salt, regex=True)
        files = pd.util.hash_pandas_object(self.effort[["channel"]].astype(int).assign(name=names), index=False)
        parts = self._part(positions)
        second = (positions - self._begins[parts] + self._offset_s[parts] + _SLACK_S / np.pi).astype(np.uint64)
        return pd.util.hash_array(files.to_numpy()[parts] + second)

    def bounds(self, position: float) -> tuple[float, float]:
        """Where the stretch that holds a position begins and ends."""
        number = self._stretch[self._part(position)]
        return float(self._origins[number]), float(self._origins[number] + self._lengths_s[number])

    def spans(self, begin: float, end: float) -> list[tuple[str, int, float, float]]:
        """The recording, channel, `begin_s` and `end_s` of each file's share of the audio between two positions."""
        found = []
        for part in range(self._part(begin), self._part(end) + 1):
            first_s, last_s = self._offset_s[part] + np.clip(
                [begin - self._begins[part], end - self._begins[part]], 0, self._duration_s[part]
            )
            if last_s > first_s:
                file = self.effort["recording"].iat[part], int(self.effort["channel"].iat[part])
                found.append((*file, float(first_s), float(last_s)))
        return found

    def audio(self, begin: float, end: float) -> Stretch:
        """The audio between two positions of one stretch. Only the study's own recordings are ever opened."""
        clips = [clip(path, first_s, last_s, channel) for path, channel, first_s, last_s in self.spans(begin, end)]
        if not clips:
            raise RorqualError("the study has no audio there")
        return replace(clips[0], parts=tuple(part for each in clips for part in each.parts))

    def _part(self, positions: ArrayLike) -> np.ndarray:
        return np.maximum(np.searchsorted(self._begins, np.asarray(positions) + 1e-6, "right") - 1, 0)


def nearest(positions: np.ndarray, among: np.ndarray, within: float) -> np.ndarray:
    """For each position, the index of the nearest in `among` (which is sorted), or -1 if none is `within` reach."""
    if not len(among):
        return np.full(len(positions), -1)
    after = np.searchsorted(among, positions).clip(max=len(among) - 1)
    before = np.maximum(after - 1, 0)
    index = np.where(np.abs(among[before] - positions) <= np.abs(among[after] - positions), before, after)
    return np.where(np.abs(among[index] - positions) <= within, index, -1)


def covered(positions: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """Whether each position lies in one of the rows of (begin, end)."""
    begins, ends = np.sort(spans, axis=0).T
    return np.searchsorted(begins, positions, "right") > np.searchsorted(ends, positions, "left")
