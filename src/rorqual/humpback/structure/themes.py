"""Themes and song cycles, from nothing but a table of typed phrases."""

import itertools
from collections import Counter

import numpy as np
import pandas as pd

from rorqual.humpback.structure.stream import runs

UNCLEAR = "unclear"
"""The type of a phrase in song that is like no other. It is not a type of the catalogue."""

_BREAK_S = 120  # after this long with no phrase, the song or the singer may be another
_SHORTEST_CYCLE = 3  # themes: going back and forth between two is not a cycle
_LONGEST_CYCLE = 50


def number_themes(phrases: pd.DataFrame) -> pd.DataFrame:
    """The table with `theme` and `cycle`, each counted from 1 through the whole table.

    It needs `phrase_type` and `stretch`, in the order sung, and uses `stretch_s`, `begin_s` and `end_s` if they
    are there. A theme is a run of one type. An unclear phrase belongs to the theme around it or before it.
    """
    times = phrases.reindex(columns=["stretch_s", "begin_s", "end_s"]).astype(float)
    pause_s = times["stretch_s"] - (times["stretch_s"] + times["end_s"] - times["begin_s"]).shift()
    song = ((phrases["stretch"] != phrases["stretch"].shift()) | (pause_s > _BREAK_S)).to_numpy(bool).cumsum()
    clear = phrases["phrase_type"].where(phrases["phrase_type"] != UNCLEAR)
    types = pd.factorize(clear.groupby(song).ffill().groupby(song).bfill())[0]
    opens_theme = (np.diff(song, prepend=0) != 0) | (np.diff(types, prepend=-2) != 0)
    theme, orders = opens_theme.cumsum(), [types[rows][opens_theme[rows]].tolist() for rows in runs(song)]
    opens_cycle = np.array([opens for order in orders for opens in _cycle_starts(order)], bool)
    return phrases.assign(theme=theme, cycle=opens_cycle.cumsum()[theme - 1])


def _cycle_starts(order: list[int]) -> list[bool]:
    """Whether each theme of one song opens a cycle.

    A song has no true first theme. The first heard of those that return regularly is taken.
    Where the whale skips it, a cycle opens when three themes in a row have been sung already.
    """
    returning = _returning(order)
    returns = Counter(itertools.compress(order, returning))
    most = max(returns.values(), default=0)
    opening = next(each for each in order if 3 * returns[each] >= 2 * most)
    starts, sung = [], set[int]()
    for place, each in enumerate(order):
        coming = set(order[place : place + _SHORTEST_CYCLE])
        again = len(coming) == _SHORTEST_CYCLE and coming <= sung and opening not in coming
        opens = each == opening and (returning[place] or (returns[each] > 0 and each not in sung))
        starts.append(not place or again or (opens and len(sung) >= _SHORTEST_CYCLE))
        sung = {each} if starts[-1] else sung | {each}
    return starts


def _returning(order: list[int]) -> list[bool]:
    """Whether each theme is back after enough others to make a cycle, and is followed by some of the same."""
    last, returning = dict[int, int](), []
    for place, each in enumerate(order):
        between = set(order[max(last.get(each, place), place - _LONGEST_CYCLE) : place]) - {each}
        coming = order[place + 1 : place + _SHORTEST_CYCLE]
        returning.append(len(between) >= _SHORTEST_CYCLE - 1 and (not coming or not between.isdisjoint(coming)))
        last[each] = place
    return returning
