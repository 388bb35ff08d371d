"""From one singer's phrases to themes, song cycles, and the songs that stand for the singer."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from rorqual.humpback.structure.themes import number_themes


def find_themes(phrases: pd.DataFrame) -> pd.DataFrame:
    """Runs of one phrase type. `phrases` is in the order sung, with `run` numbering its unbroken stretches."""
    keys = phrases[["run", "symbol", "given_cycle"]]
    theme = (keys != keys.shift()).any(axis=1).cumsum().rename("theme")
    runs = phrases.groupby(theme)
    first = runs[["singer", "run", "given_cycle", "symbol", "phrase_type", "recording", "begin_s"]].first()
    return first.assign(phrases=runs.size()).reset_index()


def number_cycles(themes: pd.DataFrame, start_symbols: Sequence[int]) -> pd.DataFrame:
    """Add each theme's `cycle`, and whether that cycle is `complete`.

    Cycles open at the first of `start_symbols` that a singer sings. Else those given with the input are kept,
    and else they are found as `humpback segment` finds them.
    """
    symbols, given = themes["symbol"].to_numpy(), themes["given_cycle"].to_numpy()
    opens_run, opens = _changes(themes["run"].to_numpy()), np.zeros(len(themes), bool)
    sung = themes[["phrase_type"]].assign(stretch=themes["run"])
    for rows in themes.groupby("singer", sort=False).indices.values():
        if start := [symbol for symbol in start_symbols if symbol in symbols[rows]]:
            opens[rows] = symbols[rows] == start[0]
        elif (given[rows] != "").any():
            opens[rows] = _changes(given[rows])
        else:
            # One singer at a time, so that a median does not depend on what it is compared with.
            opens[rows] = _changes(number_themes(sung.iloc[rows])["cycle"].to_numpy())
    themes = themes.assign(cycle=np.cumsum(opens | opens_run))

    firsts = np.flatnonzero(opens | opens_run)
    followed = np.r_[~opens_run[firsts[1:]], False]
    bounded = followed & (~opens_run[firsts] | (symbols[firsts] == np.roll(symbols[firsts], -1)))
    cycles = themes.groupby("cycle").agg(singer=("singer", "first"), variety=("symbol", "nunique"))
    # A cycle at the edge of a recording has lost nothing if it holds as many themes as those inside.
    usual = cycles["variety"].where(bounded).groupby(cycles["singer"]).transform("median")
    return themes.assign(complete=themes["cycle"].map(bounded | (cycles["variety"] >= usual)))


def _changes(values: np.ndarray) -> np.ndarray:
    return np.r_[True, values[1:] != values[:-1]]


def spell(symbols: Sequence[int], keep_returns: bool) -> str:
    """Themes as a song: each once, in order of first appearance, unless returns to a theme are kept."""
    song = "".join(map(chr, symbols))
    if keep_returns:
        return song[:1] + "".join(symbol for before, symbol in pairwise(song) if symbol != before)
    return "".join(dict.fromkeys(song))
