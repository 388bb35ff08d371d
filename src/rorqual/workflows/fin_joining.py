"""Fin whale studies and tables, joined so that nothing counts twice."""

from pathlib import Path

import numpy as np
import pandas as pd

from rorqual.errors import Problem
from rorqual.fin.pulse_table import join_tables
from rorqual.study.timeline import Timeline, covered
from rorqual.workflows.fin_repeats import INPUT, compare_inputs, remainder
from rorqual.workflows.fin_sources import Source

_ROUNDING_S = 0.01


def join_sources(sources: list[Source]) -> Source:
    """All the sources as one, which uses them up. What several hold is taken from the first, reviewed ones first."""
    if len(sources) == 1:
        return sources[0]
    sources, stretches = sorted(sources, key=lambda source: not source.reviews), 0
    for number, source in enumerate(sources):
        tables = source.pulses, source.effort, source.noise
        numbered = [table for table in tables if "stretch" in table and len(table)]
        for table in numbered:
            table["stretch"] += stretches
        stretches = int(np.nanmax([stretches, *(table["stretch"].max() + 1 for table in numbered)]))
        for table in tables:
            table[INPUT] = np.int32(number)
    detections = {str(each): each for source in sources for each in source.detections}
    joined = Source(
        ", ".join(source.name for source in sources),
        join_tables(source.pulses for source in sources).reset_index(drop=True),
        join_tables(source.effort for source in sources).reset_index(drop=True),
        join_tables(source.noise for source in sources).reset_index(drop=True),
        pd.concat([source.recordings for source in sources]).drop_duplicates("recording"),
        [problem for source in sources for problem in source.problems],
        list(detections.values()),
        [review for source in sources for review in source.reviews],
    )
    inputs = [source.name for source in sources]
    if joined.effort[INPUT].nunique() > 1:
        _drop_repeated_audio(joined, inputs, stretches)
    _drop_repeated_pulses(joined, inputs)
    _name_recorders(joined, inputs)
    return joined


def _drop_repeated_audio(source: Source, inputs: list[str], stretches: int) -> None:
    """What follows a hole becomes a stretch of its own, numbered from `stretches`, so that no interval spans it."""
    timeline, pulses = Timeline(source.effort), source.pulses
    places = pulses.reindex(columns=["stretch", "stretch_s"])
    positions = np.where(places["stretch"].isin(source.effort["stretch"]), timeline.of_rows(places), np.nan)
    shared = compare_inputs(timeline, pulses.reindex(columns=["snr_db"]).assign(position=positions), source.noise)
    repeated = shared.loc[shared["same"], ["begin", "end"]].to_numpy()
    rivals = shared.loc[shared["rivals"], ["begin", "end"]].mean(axis=1).to_numpy()
    for number in timeline.effort[INPUT].iloc[timeline.part(rivals[~covered(rivals, repeated)])].unique():
        cause = "it shares a time with another input and is not found to be the same audio, so both count"
        source.problems.append(Problem(inputs[number], "recorders", f"{cause}; if they are two sites, name them"))
    if not len(repeated):
        return
    left = remainder(timeline, repeated)
    parts = timeline.part(left.mean(axis=1))
    effort = timeline.effort.iloc[parts].reset_index(drop=True)
    cut_s = (left[:, 0] - timeline.part_spans(parts)[:, 0]).round(6)
    effort["start"] += np.rint(cut_s * 1e6).astype("timedelta64[us]")
    effort[["offset_s", "stretch_s"]] += cut_s[:, None]
    effort["duration_s"] = np.diff(left)[:, 0].round(6)
    after_hole = (effort["stretch"].diff() == 0) & np.append(False, left[1:, 0] > left[:-1, 1] + _ROUNDING_S)
    new = (stretches + after_hole.cumsum() - 1).where(after_hole).groupby(effort["stretch"]).ffill()
    effort["stretch"] = new.fillna(effort["stretch"]).astype(int)

    def keep(table: pd.DataFrame, at: np.ndarray) -> pd.DataFrame:
        within = covered(at, left + np.array([-_ROUNDING_S, _ROUNDING_S]))
        part = np.searchsorted(left[:, 0], at[within] + _ROUNDING_S, "right") - 1
        if within.any():
            table.loc[within, "stretch"] = effort["stretch"].to_numpy()[part]
        return table[within | np.isnan(at)].reset_index(drop=True)

    file = [INPUT, "recording", "channel"]
    before_s, after_s = (each.groupby(file, observed=True)["duration_s"].sum() for each in (source.effort, effort))
    lost = before_s.sub(after_s, fill_value=0)
    for (number, path, channel), lost_s in lost[lost > _ROUNDING_S].items():
        cause = f"{lost_s:,.0f} s of channel {channel} are in another input too, and are left out of {inputs[number]}"
        source.problems.append(Problem(path, "repeated", cause))
    source.noise = keep(source.noise, timeline.of_rows(source.noise))
    source.pulses, source.effort = keep(pulses, positions), effort


def _drop_repeated_pulses(source: Source, inputs: list[str]) -> None:
    """Tables have no effort, so their pulses are matched one by one."""
    pulses = source.pulses
    dated = pulses["time"].notna()
    measured = pulses.reindex(columns=["center_hz", "ipi_s"]).astype(float)
    identity = pulses[["channel"]].assign(
        time=pulses["time"].dt.round("ms").dt.as_unit("ms"),
        recording=pulses["recording"].mask(dated),
        offset_s=pulses["offset_s"].mask(dated).round(3),
        value=measured["center_hz"].fillna(measured["ipi_s"]).round(2),
    )
    number, key, blank = pulses[INPUT], pd.util.hash_pandas_object(identity, index=False), pulses["site"] == ""
    # A pulse with no site may be any site's.
    key = key.where(
        blank.groupby(key, sort=False).transform("any"), key ^ pd.util.hash_pandas_object(pulses["site"], index=False)
    )
    first = number.groupby(key, sort=False).transform("min")
    placed = dated | (pulses["offset_s"].notna() & (pulses["recording"] != ""))
    if (repeated := placed & (number > first)).any():
        source.pulses = pulses[~repeated].reset_index(drop=True)
    for name, count in zip(inputs, np.bincount(number[repeated]), strict=False):
        if count:
            cause = f"{count:,} of its pulses are in another input too, and are counted once"
            source.problems.append(Problem(name, "repeated", cause))


def _name_recorders(source: Source, inputs: list[str]) -> None:
    """A recorder with no name takes its input's. Otherwise a second input might hide a change of recorder."""
    short = [Path(name).name for name in inputs]
    labels = [own if short.count(own) == 1 else name for own, name in zip(short, inputs, strict=True)]
    for table in (source.pulses, source.effort, source.noise):
        recorder = table["recorder"].astype("category")
        recorder = recorder.cat.add_categories(sorted(set(labels) - set(recorder.cat.categories)))
        stand_in = pd.Categorical(labels, recorder.cat.categories).take(table.pop(INPUT))
        table["recorder"] = recorder.mask(recorder == "", stand_in).cat.remove_unused_categories()
