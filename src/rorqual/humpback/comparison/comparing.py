"""Compare singers, and the groups that they form by site and season."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from rorqual.errors import RorqualError, UsageError
from rorqual.humpback.comparison.cycles import find_themes, number_cycles, spell
from rorqual.humpback.comparison.settings import ComparisonSettings
from rorqual.humpback.comparison.similarity import Pool, dice, lsi
from rorqual.humpback.comparison.trees import Tree, grow_tree

MOST_IN_MATRIX = 2000
MOST_IN_TREE = 120
MOST_THEMES = 200


@dataclass(frozen=True)
class Level:
    """Singers, or groups of them, side by side."""

    rows: pd.DataFrame
    """One for each, named in the first column, with its `median` theme sequence."""
    indices: dict[str, pd.DataFrame]
    """Square tables of `lsi`, `dice` and, where the phrases' sound is known, `weighted_lsi`. Empty if too many."""
    tree: Tree | None


@dataclass(frozen=True)
class Comparison:
    """All that a comparison finds."""

    themes: pd.DataFrame
    cycles: pd.DataFrame
    singers: Level
    groups: Level
    changes: pd.DataFrame
    """From each season to the next that was recorded at the same site."""
    heard: pd.DataFrame
    """Each phrase type in each group that sang it."""

    def summary(self) -> dict[str, Any]:
        """The headline results, with each group's under `groups`."""
        return {
            "singers": len(self.singers.rows),
            "phrases": self.themes["phrases"].sum(),
            "phrase_types": self.themes["phrase_type"].nunique(),
            "complete_cycles": self.cycles["complete"].sum(),
            "cophenetic_r": self.singers.tree.cophenetic_r if self.singers.tree else None,
            "groups": self.groups.rows.set_index("group").to_dict("index"),
            "changes": self.changes.to_dict("records"),
        }


def compare_songs(phrases: pd.DataFrame, costs: pd.DataFrame | None, settings: ComparisonSettings) -> Comparison:
    """Compare the songs in a table of phrases.

    Args:
        phrases: In the order sung, singer by singer, with `singer, run, recording, begin_s, date, phrase_type,
            given_cycle, group, site, year, season`. `run` numbers the stretches that hold no long pause.
        costs: How unlike each pair of phrase types sounds, from 0 to 1, if that is known.
        settings: How to divide and compare them.
    """
    symbols, types = pd.factorize(phrases["phrase_type"])
    if unknown := [theme for theme in settings.start_theme if theme not in types]:
        raise UsageError(f"start_theme = {unknown[0]!r}: no phrase has this type")
    phrases = phrases.assign(symbol=symbols)
    themes = number_cycles(find_themes(phrases), [types.get_loc(theme) for theme in settings.start_theme])
    cycles = _cycles(themes, settings)
    side_by_side = _SideBySide(phrases, types, None if costs is None else costs.loc[types, types].to_numpy(), settings)

    singers = _singers(phrases, cycles)
    pools = _singer_pools(themes, cycles, settings)
    singer_pools = [pools[singer] for singer in singers["singer"]]
    songs = pd.Series([pool.median() for pool in singer_pools])
    groups = _groups(singers)
    group_pools = [Pool(songs[singers["group"] == group].tolist()) for group in groups["group"]]
    # A song has no true start, so those of one group are shown from a theme that they share.
    starts = dict(zip(groups["group"], (pool.median() for pool in group_pools), strict=True))
    shown = [_turn(song, starts[group]) for song, group in zip(songs, singers["group"], strict=True)]

    singer_level = side_by_side.level(singers.assign(median=side_by_side.written(shown)), singer_pools)
    groups = groups.assign(median=side_by_side.written(list(starts.values())), **_cohesion(groups, singer_level))
    group_level = side_by_side.level(groups, group_pools)
    heard = _heard(phrases, groups)
    return Comparison(
        themes[["singer", "recording", "begin_s", "theme", "phrase_type", "phrases", "cycle"]],
        cycles.drop(columns="song").assign(sequence=side_by_side.written(cycles["song"].tolist())),
        singer_level,
        group_level,
        _changes(group_level, heard, settings),
        heard,
    )


@dataclass(frozen=True)
class _SideBySide:
    phrases: pd.DataFrame
    types: pd.Index
    costs: np.ndarray | None
    settings: ComparisonSettings

    def written(self, songs: list[str]) -> list[str]:
        names = self.types.tolist()
        separator = ", " if any(" " in name for name in names) else " "
        return [separator.join(names[ord(symbol)] for symbol in song) for song in songs]

    def level(self, rows: pd.DataFrame, pools: list[Pool]) -> Level:
        if len(rows) > MOST_IN_MATRIX:
            return Level(rows, {}, None)
        names, songs = pd.Index(rows.iloc[:, 0]), [pool.median() for pool in pools]
        heard = np.zeros((len(names), len(self.types)), bool)
        heard[names.get_indexer(self.phrases[names.name]), self.phrases["symbol"]] = True
        indices = {"lsi": lsi(songs), "dice": dice(heard)}
        if self.costs is not None:
            from rorqual.humpback.comparison.weighted import weighted_lsi

            indices["weighted_lsi"] = weighted_lsi(songs, self.costs)
        tree = None
        if 3 <= len(rows) <= MOST_IN_TREE:
            tree = grow_tree(names.tolist(), pools, self.settings.bootstraps, self.settings.seed)
        return Level(rows, {name: pd.DataFrame(each.round(4), names, names) for name, each in indices.items()}, tree)


def _cycles(themes: pd.DataFrame, settings: ComparisonSettings) -> pd.DataFrame:
    by_cycle = themes.groupby("cycle")
    symbols = themes["symbol"].to_numpy()
    cycles = by_cycle[["singer", "recording", "begin_s", "complete"]].first().assign(phrases=by_cycle["phrases"].sum())
    songs = [spell(symbols[rows], settings.keep_returns) for rows in by_cycle.indices.values()]
    return cycles.assign(song=pd.Series(songs, cycles.index, object)).reset_index()


def _singer_pools(themes: pd.DataFrame, cycles: pd.DataFrame, settings: ComparisonSettings) -> dict[str, Pool]:
    """Each singer's complete cycles or, with none, all that the singer was heard to sing."""
    complete = cycles[cycles["complete"]].groupby("singer")["song"].agg(list)
    pools = {}
    for singer, symbols in themes.groupby("singer")["symbol"]:
        songs = complete.get(singer) or [spell(symbols.tolist(), settings.keep_returns)]
        if max(map(len, songs)) > MOST_THEMES:
            raise RorqualError(f"{singer}: one song cycle has over {MOST_THEMES} themes; are its labels phrase types?")
        pools[singer] = Pool(songs)
    return pools


def _turn(song: str, like: str) -> str:
    at = next((song.index(symbol) for symbol in like if symbol in song), 0)
    return song[at:] + song[:at]


def _singers(phrases: pd.DataFrame, cycles: pd.DataFrame) -> pd.DataFrame:
    by_singer = phrases.groupby("singer", sort=False)
    singers = by_singer[["group", "site", "year", "season", "recording", "date"]].first()
    singers = singers.assign(
        date=singers["date"].dt.date,
        phrases=by_singer.size(),
        phrase_types=by_singer["symbol"].nunique(),
        complete_cycles=cycles.groupby("singer")["complete"].sum(),
    )
    return singers.sort_values(["season", "group"], kind="stable").reset_index()


def _groups(singers: pd.DataFrame) -> pd.DataFrame:
    by_group = singers.groupby("group", sort=False)
    groups = by_group[["site", "season"]].first().assign(singers=by_group.size())
    return groups.join(by_group[["phrases", "complete_cycles"]].sum()).reset_index()


def _cohesion(groups: pd.DataFrame, singers: Level) -> dict[str, Any]:
    """For each group, the mean LSI between its singers, and whether they alone form a branch, with its support."""
    branches = singers.tree.branches() if singers.tree else {}
    within, own_branch, support = [], [], []
    for group in groups["group"]:
        members = singers.rows.loc[singers.rows["group"] == group, "singer"]
        pairs = np.triu_indices(len(members), 1)
        known = len(members) > 1 and singers.indices
        within.append(singers.indices["lsi"].loc[members, members].to_numpy()[pairs].mean() if known else np.nan)
        own_branch.append(frozenset(members) in branches if singers.tree and len(groups) > 1 and known else None)
        support.append(branches.get(frozenset(members), np.nan))
    return {"lsi_within": np.round(within, 4), "own_branch": pd.array(own_branch, "boolean"), "support": support}


def _heard(phrases: pd.DataFrame, groups: pd.DataFrame) -> pd.DataFrame:
    heard = phrases.groupby(["group", "phrase_type"], sort=False, as_index=False).agg(
        phrases=("singer", "size"), singers=("singer", "nunique"), first=("date", "min"), last=("date", "max")
    )
    heard["share"] = (heard["phrases"] / heard.groupby("group")["phrases"].transform("sum")).round(4)
    heard = heard.assign(first=heard["first"].dt.date, last=heard["last"].dt.date)
    return groups[["group", "site", "season"]].merge(heard, on="group")


def _changes(groups: Level, heard: pd.DataFrame, settings: ComparisonSettings) -> pd.DataFrame:
    types = heard.groupby("group")["phrase_type"].agg(set)
    rows = []
    for site, dated in groups.rows[groups.rows["season"] != ""].groupby("site"):
        for before, after in pairwise(dated.itertuples()) if groups.indices else ():
            old, new = types[before.group], types[after.group]
            indices = {name: table.loc[before.group, after.group] for name, table in groups.indices.items()}
            rows.append(
                {"site": site, "from": before.season, "to": after.season}
                | indices
                | {"kept": len(old & new), "lost": len(old - new), "gained": len(new - old)}
                | {
                    "replaced": indices["dice"] < settings.replaced_below
                    if _follows(before.season, after.season)
                    else None
                }
            )
    changes = pd.DataFrame(rows, columns=["site", "from", "to", *groups.indices, "kept", "lost", "gained", "replaced"])
    return changes.astype({"replaced": "boolean"})


def _follows(before: str, after: str) -> bool:
    """Over seasons that were not recorded, a song may change as much by small steps as by being replaced."""
    return before[:4].isdecimal() and after[:4].isdecimal() and int(after[:4]) - int(before[:4]) <= 1
