"""All statistics of a set of songs, over everything and for each group."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rorqual.errors import UsageError
from rorqual.fin.statistics import intervals, note_types, sequences
from rorqual.fin.statistics.history import History, joint_history, site_history, stack
from rorqual.fin.statistics.modes import FREQUENCY, INTERVAL
from rorqual.fin.statistics.note_types import TYPES, NoteTypes
from rorqual.fin.statistics.notes import ALL, UNNAMED, note_table
from rorqual.fin.statistics.settings import StatisticsSettings

MAX_GROUPS = 500
LITERATURE_COLUMNS = ["year", "pair", "ipi_s", "source"]


@dataclass(frozen=True, eq=False)
class Findings:
    """What the songs of one group, or of all, show."""

    types: NoteTypes | None
    songs: pd.DataFrame
    intervals: pd.DataFrame
    frequencies: pd.DataFrame
    bandwidth_hz: float
    separators: pd.DataFrame
    components: pd.DataFrame
    component_sample: pd.DataFrame
    runs: pd.DataFrame
    zipf: float | None
    zipf_between_bs: float | None
    history: History


@dataclass(frozen=True, eq=False)
class Analysis:
    notes: pd.DataFrame
    boundaries: pd.DataFrame
    """The boundary between the types in each group and period."""
    types_given: bool
    literature: pd.DataFrame
    overall: Findings
    groups: dict[str, Findings]


def analyze_songs(
    pulses: pd.DataFrame,
    settings: StatisticsSettings,
    literature: pd.DataFrame | None = None,
    groups: Iterable[str] = (),
) -> Analysis:
    """Analyse pulses that are sorted by song and time.

    They need `song`, `bout`, `site`, `recorder`, `time` and `ipi_s`. Types come from `center_hz`,
    except where a `type` column gives them. `groups` names any that have results even without a song.
    """
    literature = pd.DataFrame(columns=LITERATURE_COLUMNS) if literature is None else literature
    notes = note_table(pulses, settings.group_by)
    members = dict.fromkeys(sorted(groups), np.arange(0)) | notes.groupby("group", observed=True).indices
    if (count := max(len(members), len(notes["site"].cat.categories))) > MAX_GROUPS:
        raise UsageError(f"{count} values of {settings.group_by} or site, but at most {MAX_GROUPS} can be compared")

    overall_types = note_types.fit_types(notes, settings.profile)
    types, codes, boundaries = _type_groups(notes, members, overall_types, settings)
    notes["type"] = pd.Categorical.from_codes(codes, TYPES)
    if given := "type" in pulses:
        notes["type"] = pulses["type"].astype("category").cat.set_categories(TYPES).fillna(notes["type"])
    notes["pair"] = note_types.pair_types(notes)
    songs = sequences.song_table(notes)

    fitted: dict[str, History] = {}
    sizes = notes["site"].value_counts()

    def history(own: pd.DataFrame) -> History:
        sites = []
        for site, rows in (own.groupby("site", observed=True).indices or {UNNAMED: np.arange(0)}).items():
            whole = len(rows) == sizes.get(site, 0)
            sites.append((whole and fitted.get(site)) or site_history(_take(own, rows), site, literature, settings))
            fitted.setdefault(site, sites[-1])
        return joint_history(sites)

    overall = _findings(notes, songs, overall_types, history(notes), settings)
    by_group = dict.fromkeys(members, overall)
    for name, rows in members.items() if len(members) > 1 else ():
        own = _take(notes, rows)
        by_group[name] = _findings(own, songs[songs["group"] == name], types[name], history(own), settings)
    return Analysis(notes, boundaries, given, literature, overall, by_group)


def _take(notes: pd.DataFrame, rows: np.ndarray) -> pd.DataFrame:
    return notes if len(rows) == len(notes) else notes.iloc[rows]


def _type_groups(
    notes: pd.DataFrame, members: dict[str, np.ndarray], overall: NoteTypes | None, settings: StatisticsSettings
) -> tuple[dict[str, NoteTypes | None], np.ndarray, pd.DataFrame]:
    """Type each group by its own mixture. A small group, or any under the paper's profile, takes that of all."""
    types, tables, codes = {}, [], np.full(len(notes), -1, np.int8)
    for name, rows in (members or {ALL: np.arange(0)}).items():
        own = _take(notes[["center_hz", "song", "month"]], rows)
        alone = note_types.MIN_PERIOD_PULSES <= len(rows) < len(notes) and settings.profile == "global"
        types[name] = note_types.fit_types(own, settings.profile) if alone or not len(rows) else overall
        codes[rows], table = note_types.assign_types(own, types[name], settings)
        tables.append(table.assign(group=name))
    return types, codes, stack(tables)


def _findings(
    notes: pd.DataFrame, songs: pd.DataFrame, types: NoteTypes | None, history: History, settings: StatisticsSettings
) -> Findings:
    rng = np.random.default_rng(settings.seed)
    runs = sequences.count_runs(notes)
    return Findings(
        types,
        songs,
        intervals.describe_series(notes, INTERVAL, rng),
        intervals.describe_series(notes, FREQUENCY, rng),
        round(float(notes["bandwidth_hz"].median()), 4),
        note_types.compare_separators(notes),
        *intervals.correlate(notes, settings, rng),
        runs,
        sequences.zipf_coefficient(runs["count"]),
        sequences.zipf_coefficient(runs["count_between_bs"]),
        history,
    )
