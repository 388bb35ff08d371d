"""Cut an archive's frames into passages that workers can search alone, and search them."""

import hashlib
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rorqual.dsp.audio import Columns
from rorqual.humpback.search.examples import Example
from rorqual.humpback.search.features import FRAME_S, bands_at
from rorqual.humpback.search.matching import Matcher

_PASSAGE = round(1800 / FRAME_S)
_MARGIN = round(150 / FRAME_S)  # holds the longest match, and the neighbours that bear on its score
_TASK = round(5 * 3600 / FRAME_S)


@dataclass(frozen=True, eq=False)
class Passage:
    """Consecutive frames of one stretch. It reports the matches whose middle frame is one of its `own`."""

    stretch: int
    time_s: np.ndarray
    levels: np.ndarray
    own: range


def cut_passages(chunks: Iterable[tuple[int, Columns]], source_rates: Sequence[float]) -> Iterator[Passage]:
    """Overlapping passages, from each stretch's number and frames in order. Few frames are held at a time."""
    for stretch, group in itertools.groupby(chunks, key=lambda chunk: chunk[0]):
        bands = bands_at(source_rates[stretch])
        time_s, levels, first = np.empty(0), np.empty((0, bands), np.uint8), 0
        for _, frames in group:
            time_s = np.concatenate([time_s, frames["time_s"]])
            levels = np.concatenate([levels, frames["levels"][:, :bands]])
            while len(time_s) >= (stop := first + _PASSAGE + _MARGIN):
                yield Passage(stretch, time_s[:stop].copy(), levels[:stop].copy(), range(first, first + _PASSAGE))
                time_s, levels, first = time_s[stop - 2 * _MARGIN :], levels[stop - 2 * _MARGIN :], _MARGIN
        if len(time_s):
            yield Passage(stretch, time_s, levels, range(first, len(time_s)))


def group_tasks(passages: Iterable[Passage]) -> Iterator[list[Passage]]:
    """Passages in groups that are worth sending to a worker."""
    task, frames = list[Passage](), 0
    for passage in passages:
        task.append(passage)
        if (frames := frames + len(passage.own)) >= _TASK:
            yield task
            task, frames = [], 0
    if task:
        yield task


def task_key(examples: Sequence[Example], task: Sequence[Passage]) -> str:
    """A digest of all the sound that a task's matches depend on."""
    digest = hashlib.sha256()
    for example in examples:
        digest.update(ascii((example.span, example.levels.shape)).encode() + example.levels.tobytes())
    for passage in task:
        digest.update(ascii((passage.stretch, passage.own, passage.levels.shape)).encode())
        digest.update(passage.time_s.tobytes() + passage.levels.tobytes())
    return digest.hexdigest()


def search_passages(examples: Sequence[Example], semitones: float, least: float, task: Sequence[Passage]) -> Columns:
    """The matches that score `least` or more: `stretch, stretch_s, duration_s, score, similarity, example`."""
    matcher, tables = Matcher(examples, semitones), []
    for passage in task:
        found = matcher.find(passage.levels)
        first, last = found.pop("first"), found.pop("last")
        middle, begin_s = (first + last) // 2, passage.time_s[first] - FRAME_S / 2
        keep = (middle >= passage.own.start) & (middle < passage.own.stop) & (found["score"] >= least)
        where = {
            "stretch": np.full(len(first), passage.stretch),
            "stretch_s": begin_s.clip(min=0),
            "duration_s": passage.time_s[last] + FRAME_S / 2 - begin_s,
        }
        tables.append({name: values[keep] for name, values in (where | found).items()})
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
