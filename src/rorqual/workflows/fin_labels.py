"""Gather labelled fin whale audio from reviewed studies, annotation tables and recordings known to be empty."""

import logging
from collections.abc import Iterator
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
from rorqual.recordings import clip, open_archive
from rorqual.settings import Inputs, Paths, Settings, as_paths
from rorqual.study import Study
from rorqual.study.decisions import Decisions
from rorqual.study.outputs import read_manifest

log = logging.getLogger(__name__)

MAX_HOURS = 1000
BACKGROUND = "background"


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
    tables = [marks for path in as_paths(inputs) for marks in _marks(path, settings, problems)]
    if settings.background:
        archive = open_archive(settings.background, min_rate=fin.MIN_RATE)
        problems += archive.problems
        tables += [_whole(each.path, each.duration_s, [1]).assign(source=BACKGROUND) for each in archive.recordings]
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


def _marks(path: str, settings: LabelSettings, problems: list[Problem]) -> Iterator[pd.DataFrame]:
    manifest = read_manifest(Path(path)) if Path(path).is_dir() else None
    if manifest and manifest["command"].startswith("fin "):
        yield from _reviewed(Study(path))
        return
    audio, tables = [path], settings.annotations
    if Path(path).suffix.lower() in SUFFIXES:
        named = read_annotations(path, label_column=settings.label_column)["recording"].unique().tolist()
        # A table made on another computer names files that are, if anywhere, beside it.
        audio = named if named and all(Path(each).is_file() for each in named) else [str(Path(path).parent)]
        tables = (Path(path),)
    archive = open_archive(audio, min_rate=fin.MIN_RATE)
    durations = {part.recording: 0.0 for stretch in archive.stretches for part in stretch.parts}
    durations |= {each.path: each.duration_s for each in archive.recordings if each.path in durations}
    found = annotations_for(durations, tables, kind="pulses", label_column=settings.label_column)
    if audio == [path]:
        problems += archive.problems
        problems += [
            Problem(each, "no labels", "no table names it, so it is not used") for each in durations.keys() - found
        ]
    for recording, boxes in found.items():
        marks = marks_of_boxes(boxes, settings.pulse_label)[["recording", "channel", "begin_s", "end_s", "verdict"]]
        yield marks.assign(source=path)
        if settings.complete or boxes.empty:  # an empty table says "reviewed, no calls"
            yield _whole(recording, durations[recording], boxes["channel"].unique().tolist() or [1]).assign(source=path)


def _whole(recording: str, duration_s: float, channels: list[int]) -> pd.DataFrame:
    rows = {"recording": recording, "channel": channels, "begin_s": 0.0, "end_s": duration_s, "verdict": "complete"}
    return pd.DataFrame(rows)


def _reviewed(study: Study) -> Iterator[pd.DataFrame]:
    decisions = Decisions(study.path)
    pulses = decisions.pulses()
    pulses = pulses[["recording", "channel", "verdict"]].assign(begin_s=pulses["offset_s"], end_s=pulses["offset_s"])
    sites = dict(study.table("effort.csv")[["recording", "site"]].to_numpy())
    for marks in pulses, decisions.complete_spans().assign(verdict="complete"):
        if len(marks):
            yield marks.assign(source=[sites.get(each) or str(study.path) for each in marks["recording"]])


def _listen(recording: str, channel: int, problems: list[Problem], begin_s: float, end_s: float) -> list[Audio]:
    return listen(clip(recording, begin_s, end_s, channel), fin.RATE, problems)
