"""The pulses, effort and noise of a fin whale study or table."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from rorqual.errors import Problem, UsageError
from rorqual.fin.noise import SPECTRUM_COLUMNS
from rorqual.fin.pulse_table import read_pulses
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
