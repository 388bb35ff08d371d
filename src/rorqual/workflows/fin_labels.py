"""Gather labelled fin whale audio from reviewed studies, annotation tables and recordings known to be empty."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import Field

from rorqual import fin
from rorqual.annotations import annotations_for, read_annotations
from rorqual.annotations.pairing import SUFFIXES
from rorqual.dsp.audio import Audio, listen
from rorqual.errors import Problem, RorqualError, UsageError
from rorqual.fin.marks import Clip, label_audio, marks_of_boxes
from rorqual.recordings import Archive, ReadSettings, open_archive, unbroken_clips
from rorqual.recordings.finding import find_files
from rorqual.settings import Inputs, Paths, Settings, as_paths
from rorqual.study import Study
from rorqual.study.decisions import Decisions
from rorqual.study.outputs import read_manifest

log = logging.getLogger(__name__)

MAX_HOURS = 1000
BACKGROUND = "background"
_EVERY_CHANNEL = ReadSettings(channel="all")  # each box names its own
_Boxed = tuple[str, float, pd.DataFrame, str]
"""A recording, its duration, its annotations and its source."""


class LabelSettings(Settings):
    annotations: Paths = Field(
        default=(), description="Tables of the recordings' pulses, or folders of them. By default, those beside them."
    )
    label_column: str | None = Field(default=None, description="The tables' column of labels. Else the likeliest.")
    pulse_label: tuple[str, ...] = Field(
        default=(), description="The label of a pulse, where the tables box other sounds too. Repeat it for several."
    )
    complete: bool = Field(
        default=False, description="The tables box every pulse, so all other time in their recordings has none."
    )
    background: Paths = Field(default=(), description="Recordings known to hold no fin whale.")


def load_clips(inputs: Inputs, settings: LabelSettings, problems: list[Problem]) -> list[Clip]:
    """All the labelled audio. Its source is its site or, failing that, the input that it came from."""
    tables = list(_marks(as_paths(inputs), settings, problems))
    if settings.background:
        archive = open_archive(settings.background, min_rate=fin.MIN_RATE)
        problems += archive.problems
        tables += [_whole(*each, [1]).assign(source=BACKGROUND) for each in _durations(archive).items()]
    if not tables or (
        not (marks := pd.concat(tables, ignore_index=True))["verdict"].eq("yes").any() and not settings.background
    ):
        raise UsageError(f"{', '.join(as_paths(inputs))}: no labelled pulses; review the study, or give --annotations")
    marks = marks.drop_duplicates(["recording", "channel", "begin_s", "end_s", "verdict"])
    if (hours := (marks["end_s"] - marks["begin_s"]).sum() / 3600) > MAX_HOURS:
        raise UsageError(
            f"the labels cover {hours:,.0f} hours, and the limit is {MAX_HOURS:,}: choose fewer recordings"
        )
    clips = [
        Clip(labelled, recording, own["source"].iloc[0])
        for (recording, channel), own in marks.groupby(["recording", "channel"])
        for labelled in label_audio(own, partial(_listen, recording, int(channel), problems))
    ]
    if not clips:
        raise RorqualError(f"{marks['recording'].iloc[0]}: none of the labels lies in readable audio")
    pulses, empty = np.sum([(len(c.labelled.pulses_s), len(c.labelled.empty_windows_s())) for c in clips], axis=0)
    log.info("Labels: %d pulses, and %d windows of 5 s without one.", pulses, empty)
    return clips


def _marks(paths: list[str], settings: LabelSettings, problems: list[Problem]) -> Iterator[pd.DataFrame]:
    tables, audio = list[str](), list[str]()
    for path in paths:
        if Path(path).is_dir() and (read_manifest(Path(path)) or {}).get("command", "").startswith("fin "):
            yield from _reviewed(Study(path), problems)
        else:
            (tables if Path(path).suffix.lower() in SUFFIXES else audio).append(path)
    # All are paired at once. One by one, a table could be taken for that of a recording that has none.
    boxed = [
        *(_boxed_audio(audio, settings, problems) if audio else ()),
        *(_boxed_by_tables(tables, settings) if tables else ()),
    ]
    _check_pulse_labels([boxes for _, _, boxes, _ in boxed], settings.pulse_label)
    for recording, duration_s, boxes, source in boxed:
        marks = marks_of_boxes(boxes, settings.pulse_label)[["recording", "channel", "begin_s", "end_s", "verdict"]]
        yield marks.assign(source=source)
        if settings.complete or boxes.empty:  # an empty table says "reviewed, no calls"
            yield _whole(recording, duration_s, boxes["channel"].unique().tolist() or [1]).assign(source=source)


def _boxed_audio(paths: list[str], settings: LabelSettings, problems: list[Problem]) -> Iterator[_Boxed]:
    archive = open_archive(paths, _EVERY_CHANNEL, min_rate=fin.MIN_RATE)
    durations = _durations(archive)
    sources = {file.path: path for path in reversed(paths) for file in find_files([path], [])}
    found = annotations_for(durations, settings.annotations, kind="pulses", label_column=settings.label_column)
    problems += archive.problems
    for recording, duration_s in durations.items():
        if recording in found:
            yield recording, duration_s, found[recording], sources[recording]
        else:
            problems.append(Problem(recording, "no labels", "no table names it, so it is not used"))


def _boxed_by_tables(tables: list[str], settings: LabelSettings) -> Iterator[_Boxed]:
    audio = set[str]()
    for table in tables:
        named = read_annotations(table, label_column=settings.label_column)["recording"].unique().tolist()
        # A table made on another computer names files that are, if anywhere, beside it.
        is_here = named and all(Path(each).name != each and Path(each).is_file() for each in named)
        audio.update(named if is_here else [str(Path(table).parent)])
    durations = _durations(open_archive(sorted(audio), _EVERY_CHANNEL, min_rate=fin.MIN_RATE))
    for recording, boxes in annotations_for(durations, tables, label_column=settings.label_column).items():
        yield recording, durations[recording], boxes, boxes.attrs["path"]


def _durations(archive: Archive) -> dict[str, float]:
    """The recordings in use: not copies, nor those that are empty or sampled too slowly."""
    used = {part.recording for stretch in archive.stretches for part in stretch.parts}
    return {each.path: each.duration_s for each in archive.recordings if each.path in used}


def _check_pulse_labels(tables: list[pd.DataFrame], wanted: tuple[str, ...]) -> None:
    """Other labels are taught as not being pulses, so a misspelt one would teach the opposite of what is meant."""
    labels = {label.casefold() for boxes in tables for label in boxes["label"].unique()}
    if labels and (absent := [label for label in wanted if label.casefold() not in labels]):
        raise UsageError(f"pulse_label = {absent[0]!r}: no box has that label; the tables have {sorted(labels)[:20]}")


def _whole(recording: str, duration_s: float, channels: list[int]) -> pd.DataFrame:
    rows = {"recording": recording, "channel": channels, "begin_s": 0.0, "end_s": duration_s, "verdict": "complete"}
    return pd.DataFrame(rows)


def _reviewed(study: Study, problems: list[Problem]) -> Iterator[pd.DataFrame]:
    decisions = Decisions(study.path)
    if not decisions.revision():
        problems.append(Problem(str(study.path), "no labels", "it has not been reviewed, so it is not used"))
    pulses = decisions.pulses()
    pulses = pulses[["recording", "channel", "verdict"]].assign(begin_s=pulses["offset_s"], end_s=pulses["offset_s"])
    sites = dict(study.table("effort.csv")[["recording", "site"]].to_numpy())
    for marks in pulses, decisions.complete_spans().assign(verdict="complete"):
        if len(marks):
            yield marks.assign(source=[sites.get(each) or str(study.path) for each in marks["recording"]])


def _listen(recording: str, channel: int, problems: list[Problem], begin_s: float, end_s: float) -> list[Audio]:
    """The runs of live audio between two offsets, each with its `begin_s` counted from the first offset."""
    return [
        replace(audio, begin_s=audio.begin_s + piece.parts[0].first_frame / piece.rate - begin_s)
        for piece in unbroken_clips(recording, begin_s, end_s, channel)
        for audio in listen(piece, fin.RATE, problems)
    ]
