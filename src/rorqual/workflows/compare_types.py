"""Give the inputs of `humpback compare` one set of phrase types."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from pydantic import Field

from rorqual.errors import RorqualError, UsageError
from rorqual.humpback.comparison.phrase_types import (
    distances_by_sound,
    distances_by_units,
    match_types,
    pool_distances,
)
from rorqual.settings import Settings
from rorqual.workflows.compare_sources import Source

MOST_TYPES = 2000


class MatchSettings(Settings):
    """When types of separate studies are one."""

    same_within: float = Field(
        default=0.36, ge=0, lt=1, description="Types of separate studies never match beyond this distance, of 0 to 1."
    )


@dataclass(frozen=True)
class CommonTypes:
    """The inputs' phrases under common names."""

    phrases: pd.DataFrame
    types: pd.DataFrame
    """Each `study`'s `own_type` and its `phrase_type` here. People's tables share their names, and have no study."""
    costs: pd.DataFrame | None
    """How unlike the common types are, if `basis` is not None."""
    basis: str | None
    """`sound` from audio, or `units` from transcripts."""


def common_types(sources: list[Source], settings: MatchSettings) -> CommonTypes:
    """Match the types of separate studies, whose names mean nothing outside each."""
    phrases = pd.concat([_with_study(source.phrases, source) for source in sources], ignore_index=True)
    keys = pd.MultiIndex.from_frame(phrases[["study", "phrase_type"]])
    own = keys.unique()
    if len(own) > MOST_TYPES:
        raise RorqualError(f"{len(own)} phrase types is over the limit of {MOST_TYPES}; see --label-pattern")
    basis, distances, reach = _distances(sources, own)
    studies, names = (own.get_level_values(level).to_numpy() for level in (0, 1))
    types = pd.DataFrame({"study": studies, "own_type": names, "phrase_type": names})
    if len(set(studies)) > 1:
        if distances is None:
            by_kind = sorted(sources, key=lambda source: source.study.command if source.study else "")
            first, second = by_kind[0], by_kind[-1]
            raise UsageError(
                f"the phrase types of {first.path} and {second.path} cannot be matched. Give either studies of "
                "'humpback segment', or tables and 'humpback parse' studies that all have units, or only tables"
            )
        sets = match_types(distances, studies, np.fmin(reach.reindex(studies).to_numpy(), settings.same_within))
        types["phrase_type"] = [f"T{number + 1}" for number in sets]
        distances = pool_distances(distances, sets)
    common = types["phrase_type"].unique()
    phrases["phrase_type"] = types["phrase_type"].to_numpy()[own.get_indexer(keys)]
    return CommonTypes(phrases, types, None if distances is None else pd.DataFrame(distances, common, common), basis)


def _with_study(rows: pd.DataFrame, source: Source) -> pd.DataFrame:
    return rows.assign(study=str(source.path) if source.study else "")


def _distances(sources: list[Source], own: pd.MultiIndex) -> tuple[str | None, np.ndarray | None, pd.Series]:
    reach = pd.Series(dtype=float)
    if all(source.study and source.study.command == "humpback segment" for source in sources):
        basis, (known, reach) = "sound", distances_by_sound([str(source.path) for source in sources])
    elif all(source.units is not None and len(source.units) for source in sources):
        units = pd.concat([_with_study(source.units, source).assign(source=str(source.path)) for source in sources])
        basis, known = "units", distances_by_units(units)
    else:
        return None, None, reach
    # A type that a person added by hand has no description, and is like no other.
    distances = known.reindex(index=own, columns=own).fillna(1).to_numpy(float, copy=True)
    np.fill_diagonal(distances, 0)
    return basis, distances, reach
