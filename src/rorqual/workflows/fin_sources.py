"""The pulses, effort and noise of fin whale studies and tables, joined so that nothing counts twice."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rorqual.errors import Problem, UsageError
from rorqual.fin.noise import SPECTRUM_COLUMNS
from rorqual.fin.pulse_table import join_tables, read_pulses
from rorqual.study import Study

NOISE_FILE = "noise.parquet"

_PLACE = {"recording": "str", "channel": "int64", "site": "str", "recorder": "str", "stretch": "int64"}
_CLOCK = "datetime64[us, UTC]"
_EFFORT = (
    _PLACE | {"start": _CLOCK} | dict.fromkeys(["offset_s", "duration_s", "stretch_s", "sensitivity_db"], "float64")
)
_NOISE = _PLACE | {"time": _CLOCK, "stretch_s": "float64"} | dict.fromkeys(SPECTRUM_COLUMNS, "float16")
_NOISE |= dict.fromkeys(["duration_s", "noise_db", "chorus_db"], "float32")
_RECORDINGS = {"recording": "str", "duration_s": "float64", "sample_rate": "float64", "channels": "int64"}
_FILE = ["recording", "channel"]


def _empty(types: dict[str, str]) -> pd.DataFrame:
    return pd.DataFrame({name: pd.Series(dtype=dtype) for name, dtype in types.items()})


@dataclass(eq=False)
class Source:
    """One input, or several joined. A table has only pulses."""

    name: str
    pulses: pd.DataFrame
    effort: pd.DataFrame = field(default_factory=lambda: _empty(_EFFORT))
    noise: pd.DataFrame = field(default_factory=lambda: _empty(_NOISE))
    recordings: pd.DataFrame = field(default_factory=lambda: _empty(_RECORDINGS))
    problems: list[Problem] = field(default_factory=list)
    detections: list[dict[str, Any]] = field(default_factory=list)
    """How the pulses were detected and measured."""
    reviews: list[dict[str, Any]] = field(default_factory=list)
    """An account of each review that has corrected them."""

    def sites(self) -> set[str]:
        return {*self.pulses["site"].unique(), *self.effort["site"].unique()}

    def rename(self, column: str, new: Mapping[str, str]) -> None:
        """Give some sites or recorders new names. Those that have none are called ""."""
        for table in (self.pulses, self.effort, self.noise):
            table[column] = table[column].astype("category").map(lambda name: new.get(name, name)).astype("category")


def load_study(path: Path, group_by: str) -> Source:
    """What a `fin detect` or `fin analyze` study holds."""
    study = Study(path)
    if study.command not in ("fin detect", "fin analyze"):
        raise UsageError(f"{path}: a '{study.command}' study holds no fin whale pulses")
    return Source(
        str(path),
        read_pulses(study.file("pulses.csv"), [], extra=group_by, ours=True),
        study.table("effort.csv").astype(_EFFORT),
        pd.read_parquet(
            study.file(NOISE_FILE), columns=list(_NOISE), read_dictionary=["recording", "site", "recorder"]
        ),
        study.table("recordings.csv").astype(_RECORDINGS),
        [problem for problem in study.saved_problems() if problem.kind != "review"],
        study.manifest["detections"],
        study.manifest.get("input_reviews", []),
    )


def join_sources(sources: list[Source]) -> Source:
    """All the sources as one, which uses them up. A recording or a pulse that an earlier source holds is left out."""
    if len(sources) == 1:
        return sources[0]
    stretches, files, rows = 0, set[tuple[Any, ...]](), np.empty(0, np.uint64)
    names = [Path(source.name).name for source in sources]
    for source in sources:
        _drop_repeated_recordings(source, files)
        rows = _drop_repeated_pulses(source, rows)
        # Without a name of its own, a second input might hide a change of recorder.
        short = Path(source.name).name
        source.rename("recorder", {"": short if names.count(short) == 1 else source.name})
        numbered = [
            table for table in (source.pulses, source.effort, source.noise) if "stretch" in table and len(table)
        ]
        for table in numbered:
            table["stretch"] += stretches
        stretches = int(np.nanmax([stretches, *(table["stretch"].max() + 1 for table in numbered)]))
    detections = {str(each): each for source in sources for each in source.detections}
    return Source(
        ", ".join(source.name for source in sources),
        join_tables(source.pulses for source in sources).reset_index(drop=True),
        join_tables(source.effort for source in sources).reset_index(drop=True),
        join_tables(source.noise for source in sources).reset_index(drop=True),
        pd.concat([source.recordings for source in sources]).drop_duplicates("recording"),
        [problem for source in sources for problem in source.problems],
        list(detections.values()),
        [review for source in sources for review in source.reviews],
    )


def _drop_repeated_recordings(source: Source, seen: set[tuple[Any, ...]]) -> None:
    """A recording is the same if its path is, or its name, start and length are, with its site or its pulses."""
    files = source.effort.groupby(_FILE, observed=True).agg(
        site=("site", "first"), recorder=("recorder", "first"), start=("start", "min"), duration_s=("duration_s", "sum")
    )
    files = files.join(source.pulses.groupby(_FILE, observed=True)["offset_s"].sum().round(1).rename("pulses"))
    repeated, own = [], set[tuple[Any, ...]]()
    for (path, channel), site, recorder, start, duration_s, pulses in files.fillna({"pulses": 0}).itertuples():
        alike = path.replace("\\", "/").rpartition("/")[2], channel, start, round(duration_s, 1)
        keys = {(path, channel), (*alike, pulses or site)} | ({(*alike, site, recorder)} if site else set())
        if keys & seen:
            repeated.append((path, channel))
            cause = f"channel {channel} is in an earlier input too, so its results in {source.name} are left out"
            source.problems.append(Problem(path, "repeated", cause))
        own |= keys
    seen |= own
    for name in ("pulses", "effort", "noise") if repeated else ():
        table = getattr(source, name)
        setattr(source, name, table[~pd.MultiIndex.from_frame(table[_FILE]).isin(repeated)])


def _drop_repeated_pulses(source: Source, seen: np.ndarray) -> np.ndarray:
    """Tables have no effort, so their pulses are matched one by one. Returns `seen` with this source's."""
    pulses = source.pulses
    dated = pulses["time"].notna()
    measured = pulses.reindex(columns=["center_hz", "ipi_s"]).astype(float)
    identity = pulses[["site", "channel"]].assign(
        time=pulses["time"].dt.round("ms").dt.as_unit("ms"),
        recording=pulses["recording"].mask(dated),
        offset_s=pulses["offset_s"].mask(dated).round(3),
        value=measured["center_hz"].fillna(measured["ipi_s"]).round(2),
    )
    keys = pd.util.hash_pandas_object(identity, index=False).to_numpy()
    placed = (dated | (pulses["offset_s"].notna() & (pulses["recording"] != ""))).to_numpy()
    if (repeated := placed & np.isin(keys, seen)).any():
        source.pulses = pulses[~repeated]
        cause = f"{repeated.sum():,} of its pulses are in an earlier input too, and are counted once"
        source.problems.append(Problem(source.name, "repeated", cause))
    return np.concatenate([seen, keys])
