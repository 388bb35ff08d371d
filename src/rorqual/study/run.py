"""One pass of an analysis over an archive, and its results joined up again."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rorqual.dsp.audio import Audio, Columns
from rorqual.errors import Problem, RorqualError
from rorqual.recordings import Stretch, locate
from rorqual.settings import ComputeSettings
from rorqual.study.pieces import Analysis, Piece, analyze_pieces, cut_pieces, join, lost_piece, part_of, select
from rorqual.study.progress import progress
from rorqual.study.store import Store, make_key
from rorqual.study.workers import run_tasks

_WORKER_DIED = "the worker died each time it analysed this part: the file may be corrupt, or memory short"


@dataclass(frozen=True)
class _Placed:
    """A piece's result, and where its audio begins in its stretch."""

    key: str
    begin: int


class Run:
    """What an analysis found. Dead time splits a stretch, so `stretches` holds only live audio."""

    def __init__(self, stretches: Sequence[Stretch], analysis: Analysis, rates: Sequence[float], store: Store) -> None:
        self._sources, self._analysis, self._rates, self._store = stretches, analysis, rates, store
        self._placed: list[list[_Placed]] = []
        self._live: list[np.ndarray] = []  # for each source, the frames at which its live stretches begin
        self.stretches: list[Stretch] = []
        self.problems: list[Problem] = []

    def complete(self, key: str, piece_s: float, margin_s: float, compute: ComputeSettings, label: str) -> None:
        """Analyse the pieces that the store lacks."""
        finished, todo = self._store.finished(), dict[str, Piece]()
        for stretch in self._sources:
            self._placed.append([])
            for begin, piece in cut_pieces(stretch, piece_s, margin_s):
                name = make_key(key, piece.audio.fingerprint(), piece.audio.channel, piece.first, piece.last)
                self._placed[-1].append(_Placed(name, begin))
                if name not in finished:
                    todo[name] = piece
        batches = list(_batches(todo, piece_s))
        tasks = [list(batch.values()) for batch in batches]
        hours = sum(stretch.duration_s for stretch in self._sources) / 3600
        done = hours - sum(piece.duration_s for piece in todo.values()) / 3600
        with progress(label, hours, done if done > 1e-6 else 0, "hours", decimals=2) as advance:
            for index, results in run_tasks(partial(analyze_pieces, self._analysis, self._rates), tasks, compute):
                results = results or [lost_piece(piece, _WORKER_DIED) for piece in tasks[index]]
                self._store.put(zip(batches[index], results, strict=True))
                advance(sum(piece.duration_s for piece in tasks[index]) / 3600)
        self._split_at_dead_time()
        if not self.stretches and (first := next((each for each in self.problems if each.unread), None)):
            raise RorqualError(f"{first.recording}: {first.cause}; no other audio could be analysed either")

    def _split_at_dead_time(self) -> None:
        problems, dead_s = dict[Problem, None](), dict[tuple[str, int], list[tuple[float, float]]]()
        for source, placed in zip(self._sources, self._placed, strict=True):
            edges: list[int] = []  # begin, end, begin, end... of live audio
            for piece in placed:
                notes = self._store.notes(piece.key)
                problems.update(dict.fromkeys(Problem(**problem) for problem in notes["problems"]))
                for first, last in notes["live"]:
                    if edges and edges[-1] == piece.begin + first:
                        edges[-1] = piece.begin + last
                    else:
                        edges += [piece.begin + first, piece.begin + last]
            self._live.append(np.array(edges[::2]))
            self.stretches += [
                part_of(source, first, last) for first, last in zip(edges[::2], edges[1::2], strict=True)
            ]
            for first, last in zip([0, *edges[1::2]], [*edges[::2], source.frames], strict=True):
                for part in source.cut(first, last).parts if first < last else ():
                    span = part.first_frame / source.rate, part.frames / source.rate
                    dead_s.setdefault((part.recording, source.channel), []).append(span)
        self.problems = [*problems, *(_dead_time(*where, spans) for where, spans in dead_s.items())]

    def chunks(self, table: str) -> Iterator[tuple[int, Columns]]:
        """Rows in order, no more than a piece at a time, with their live stretch's number and `time_s` in it."""
        before = 0
        for source, placed, live in zip(self._sources, self._placed, self._live, strict=True):
            for piece in placed:
                if not (columns := self._store.columns(piece.key, table)) or not len(columns["time_s"]):
                    continue
                time_s = columns["time_s"] + piece.begin / source.rate
                which = np.maximum(np.searchsorted(live, time_s * source.rate + 0.5) - 1, 0)
                columns["time_s"] = np.maximum(time_s - live[which] / source.rate, 0)
                numbers = np.unique(which).tolist()
                for number in numbers:
                    yield before + number, columns if len(numbers) == 1 else select(columns, which == number)
            before += len(live)

    def columns(self, table: str) -> Columns:
        """All rows, with the number of their live `stretch`. Columns of more than one dimension are left out."""
        chunks = (
            {"stretch": np.full(len(columns["time_s"]), number)} | {k: v for k, v in columns.items() if v.ndim == 1}
            for number, columns in self.chunks(table)
        )
        # Joined as they come: the arrays of 100,000 short recordings cost far more than the numbers in them.
        joined = [join(some) for some in iter(lambda: list(itertools.islice(chunks, 1000)), [])]
        return join(joined or [self._no_rows(table)])

    def table(self, table: str) -> pd.DataFrame:
        """The `columns`, with each row's place in a recording."""
        rows = pd.DataFrame(self.columns(table)).rename(columns={"time_s": "stretch_s"})
        place = self.locate(rows["stretch"], rows["stretch_s"])
        return pd.concat([place, rows.drop(columns=["stretch", "stretch_s"]), rows[["stretch", "stretch_s"]]], axis=1)

    def _no_rows(self, table: str) -> Columns:
        """An empty table with the right columns, which only the analysis knows."""
        rate = self._rates[-1]
        noise = np.random.default_rng(0).normal(0, 0.01, round(rate)).astype(np.float32)
        columns = select(self._analysis(Audio(noise, rate, rate))[table], slice(0))
        return {"stretch": np.empty(0, int)} | {name: values for name, values in columns.items() if values.ndim == 1}

    def locate(self, stretch: ArrayLike, stretch_s: ArrayLike) -> pd.DataFrame:
        """The recording, channel, site, recorder, offset and time of moments in the live stretches."""
        return locate(self.stretches, np.asarray(stretch, int), np.asarray(stretch_s, float))

    def effort(self) -> pd.DataFrame:
        """One row for each part of a file that was analysed."""
        return self._effort.copy(deep=False)

    @cached_property
    def _effort(self) -> pd.DataFrame:
        rows = []
        for number, stretch in enumerate(self.stretches):
            before, rate = 0, stretch.rate
            for part in stretch.parts:
                spans = part.first_frame / rate, part.frames / rate, number, before / rate
                rows.append((part.recording, stretch.channel, *spans, stretch.sensitivity_db))
                before += part.frames
        names = ["recording", "channel", "offset_s", "duration_s", "stretch", "stretch_s", "sensitivity_db"]
        effort = pd.DataFrame(rows, columns=names).astype({"sensitivity_db": float})
        place = self.locate(effort["stretch"], effort["stretch_s"]).rename(columns={"time": "start"})
        return pd.concat([effort.iloc[:, :2], place[["site", "recorder", "start"]], effort.iloc[:, 2:]], axis=1)


def _batches(pieces: dict[str, Piece], piece_s: float) -> Iterator[dict[str, Piece]]:
    """Short recordings travel together, so that a task is worth sending."""
    batch, duration_s = dict[str, Piece](), 0.0
    for key, piece in pieces.items():
        if batch and duration_s + piece.duration_s > piece_s * 1.01:
            yield batch
            batch, duration_s = {}, 0.0
        batch[key] = piece
        duration_s += piece.duration_s
    if batch:
        yield batch


def _dead_time(recording: str, channel: int, spans: list[tuple[float, float]]) -> Problem:
    total_s = sum(duration_s for _, duration_s in spans)
    places = "one place" if len(spans) == 1 else f"{len(spans)} places"
    cause = f"{total_s:.1f} s of channel {channel} hold no sound, in {places} from {spans[0][0]:.1f} s"
    return Problem(recording, "dead time", f"{cause} (silent, stuck, not a number or unreadable), and are not effort")
