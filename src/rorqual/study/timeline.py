"""A finished study's audio on one axis, rebuilt from its effort table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rorqual.errors import RorqualError
from rorqual.recordings import Stretch, clip

_GAP_S = 10_000.0  # between stretches, so that nothing near the end of one is near the start of the next
_CENTURIES_S = 1e10
_SLACK_S = 0.01  # tables round their offsets


class Timeline:
    """Gives every analysed moment one number, its position: seconds along the stretches laid end to end.

    Moments that are close in sound are then close in position, even with the end of a file between them.
    """

    def __init__(self, effort: pd.DataFrame) -> None:
        effort = effort.astype({"start": "datetime64[us, UTC]"})
        self.effort = effort.sort_values(["stretch", "stretch_s"], ignore_index=True)
        self._stretch = self.effort["stretch"].to_numpy(int)
        self._offset_s, self._duration_s = (self.effort[name].to_numpy(float) for name in ("offset_s", "duration_s"))
        stretch_s = self.effort["stretch_s"].to_numpy(float)
        self._lengths_s = np.zeros(self._stretch.max(initial=-1) + 1)
        np.maximum.at(self._lengths_s, self._stretch, stretch_s + self._duration_s)
        self._lengths_s = self._lengths_s.round(6)
        self._origins = np.cumsum(np.ceil(self._lengths_s) + _GAP_S) - np.ceil(self._lengths_s)
        self._begins = self._origins[self._stretch] + stretch_s
        self._files = self.effort.groupby(["recording", "channel"], observed=True).indices

    def of_rows(self, table: pd.DataFrame) -> np.ndarray:
        """The positions of the study's own rows, which have `stretch` and `stretch_s`. NaN for a table's rows."""
        stretch = table["stretch"].fillna(len(self._origins)).to_numpy(int).clip(max=len(self._origins))
        return np.append(self._origins, np.nan)[stretch] + table["stretch_s"].to_numpy(float)

    def of_places(self, table: pd.DataFrame, column: str = "offset_s") -> np.ndarray:
        """The positions of rows with `recording`, `channel` and an offset. NaN where that was not analysed."""
        positions, offsets_s = np.full(len(table), np.nan), table[column].to_numpy(float)
        for file, rows in table.groupby(["recording", "channel"], observed=True).indices.items():
            for part in self._files.get(file, ()):
                into_s = offsets_s[rows] - self._offset_s[part]
                inside = (into_s >= -_SLACK_S) & (into_s <= self._duration_s[part] + _SLACK_S)
                positions[rows[inside]] = self._begins[part] + np.maximum(into_s[inside], 0)
        return positions

    def of_boxes(self, boxes: pd.DataFrame) -> np.ndarray:
        """A row of (begin, end) for each box, whose `end_s` may run on past its file. NaN if it was not analysed."""
        length_s = (boxes["end_s"] - boxes["begin_s"]).to_numpy(float)
        begins = self.of_rows(boxes) if "stretch" in boxes else self.of_places(boxes, "begin_s")
        return np.column_stack([begins, begins + length_s])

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
        parts = self.part(positions)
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
        parts = self.part(positions)
        second = (positions - self._begins[parts] + self._offset_s[parts] + _SLACK_S / np.pi).astype(np.uint64)
        return pd.util.hash_array(files.to_numpy()[parts] + second)

    def bounds(self, position: float) -> tuple[float, float]:
        """Where the stretch that holds a position begins and ends."""
        first, last = self.stretch_edges(position)
        return float(first), float(last)

    def stretch_edges(self, positions: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """The `bounds` of many positions."""
        number = self._stretch[self.part(positions)]
        return self._origins[number], self._origins[number] + self._lengths_s[number]

    def part_spans(self, parts: np.ndarray) -> np.ndarray:
        """A row of (begin, end) for some rows of `effort`."""
        return np.column_stack([self._begins, self._begins + self._duration_s])[parts]

    def window(self, begin: float, end: float, margin_s: float) -> tuple[float, float]:
        """A span widened by a margin, as far as its stretch reaches."""
        first, last = self.bounds(begin)
        return max(first, float(begin) - margin_s), min(last, float(end) + margin_s)

    def clock(self, positions: np.ndarray) -> np.ndarray:
        """Like positions, but the dated stretches of one hydrophone lie as far apart as they really did."""
        effort, parts = self.effort, self.part(positions)
        start_s = (effort["start"] - effort["start"].min()).dt.total_seconds().to_numpy()
        hydrophone = effort.groupby(["site", "recorder", "channel"], observed=True).ngroup().to_numpy()
        begins = np.where(np.isnan(start_s), self._begins, start_s + (hydrophone + 1) * _CENTURIES_S)
        return positions + (begins - self._begins)[parts]

    def spans(self, begin: float, end: float) -> list[tuple[str, int, float, float]]:
        """The recording, channel, `begin_s` and `end_s` of each file's share of the audio between two positions."""
        found = []
        for part in range(self.part(begin), self.part(end) + 1):
            first_s, last_s = self._offset_s[part] + np.clip(
                [begin - self._begins[part], end - self._begins[part]], 0, self._duration_s[part]
            )
            if last_s > first_s + 1e-4:
                file = self.effort["recording"].iat[part], int(self.effort["channel"].iat[part])
                found.append((*file, float(first_s), float(last_s)))
        return found

    def audio(self, begin: float, end: float) -> Stretch:
        """The audio between two positions of one stretch. Only the study's own recordings are ever opened."""
        clips = [clip(path, first_s, last_s, channel) for path, channel, first_s, last_s in self.spans(begin, end)]
        if not clips:
            raise RorqualError("the study has no audio there")
        return replace(clips[0], parts=tuple(part for each in clips for part in each.parts))

    def part(self, positions: ArrayLike) -> np.ndarray:
        """The row of `effort` that holds each position."""
        return np.maximum(np.searchsorted(self._begins, np.asarray(positions) + 1e-6, "right") - 1, 0)


class Stretches(Sequence[Stretch]):
    """A finished study's live stretches by number, as a run had them. Each is opened when first asked for."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline, self._opened = timeline, dict[int, Stretch]()

    def __len__(self) -> int:
        return self._timeline.effort["stretch"].nunique()

    def __getitem__(self, number: Any) -> Any:
        if number not in self._opened:
            (begin,) = self._timeline.of_rows(pd.DataFrame({"stretch": [range(len(self))[number]], "stretch_s": 0}))
            self._opened[number] = self._timeline.audio(*self._timeline.bounds(begin))
        return self._opened[number]


def nearest(positions: np.ndarray, among: np.ndarray, within: float | np.ndarray) -> np.ndarray:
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
