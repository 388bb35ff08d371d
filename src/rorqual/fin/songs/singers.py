"""One song for each singer: the default way to link pulses.

The clearest singer is followed first and its echoes are taken out, then the next among what is left. After that the
songs are mended where they got in each other's way.
"""

from itertools import pairwise

import numpy as np

from rorqual.fin.songs.chains import NONE, Chains, link_best, settle
from rorqual.fin.songs.doubts import doubtful_steps
from rorqual.fin.songs.echoes import echo_chance, mark_echoes
from rorqual.fin.songs.likelihood import ECHO_CHANCE, ECHO_S, LONGEST_S, TIME, crowding, rarity
from rorqual.fin.songs.mending import mend
from rorqual.fin.songs.train import MIN_PULSES, Drop, Links, Train

MAX_SINGERS = 6
MENDINGS = 2
BLOCK = 50_000  # pulses linked at a time, to bound memory
APART_S = 1000.0  # longer than any context
SMEAR_S = 1.8
HOPELESS = 40  # pulses within one longest interval; this also bounds the work for each pulse


def link(train: Train) -> Links:
    """Link a train, in blocks that end where no song can go on."""
    count = len(train.time_s)
    links = Links(np.zeros(count, np.int64), np.full(count, Drop.TANGLED, np.int8), np.zeros(count, bool))
    gap_s = np.fmin(train.gaps_s(), APART_S)
    has_levels = np.bincount(train.stretch, ~np.isnan(train.level_db)) > 0
    level_db = np.where(has_levels[train.stretch], train.level_db, train.snr_db)
    breaks = np.append(np.flatnonzero(gap_s > LONGEST_S), count)
    for first, last in pairwise(np.unique([*breaks[np.searchsorted(breaks, range(0, count, BLOCK))], count])):
        clock_s = np.cumsum(gap_s[first:last])  # one clock for all the block's stretches
        possible = ~_hopeless(clock_s)
        rows = first + np.flatnonzero(possible)
        hz = np.where(np.isnan(train.own_center_hz[rows]), train.center_hz[rows], train.own_center_hz[rows])
        pulses = np.column_stack([clock_s[possible], hz, level_db[rows], train.bandwidth_hz[rows], np.zeros(len(rows))])
        pulses[np.isinf(pulses)] = np.nan
        song, links.dropped[rows], links.doubtful[rows] = _untangle(pulses, _merit(train, rows, gap_s[rows]))
        links.song[rows] = first + song
    return links


def _hopeless(clock_s: np.ndarray) -> np.ndarray:
    reach = np.searchsorted(clock_s, clock_s + LONGEST_S / 2) - np.searchsorted(clock_s, clock_s - LONGEST_S / 2)
    return reach > HOPELESS


def _merit(train: Train, rows: np.ndarray, gap_s: np.ndarray) -> np.ndarray:
    """A slight preference for loud pulses, sure detections and first arrivals."""
    score = train.score[rows].clip(0.1, 0.95)
    sure = 0.15 * (np.log(score / (1 - score)) - 3)
    loud = 0.12 * (train.snr_db[rows].clip(8, 30) - 15)
    return np.nan_to_num(sure) + np.nan_to_num(loud) + 0.1 * (gap_s > ECHO_S)


def _untangle(pulses: np.ndarray, merit: np.ndarray) -> Links:
    count = len(pulses)
    chance = pulses[:, ECHO_CHANCE] = echo_chance(pulses)
    crowded = crowding(pulses)
    merit = merit + 1.5 * np.log1p(-chance)

    chains = Chains(np.full(count, NONE), np.full(count, NONE), np.zeros(count))
    song, echo, worth = np.full(count, NONE), np.zeros(count, bool), np.zeros(count)
    free = np.arange(count)
    for _ in range(MAX_SINGERS):
        worth[free] = merit[free] + rarity(pulses, free, free[crowded[free] > 0.01], crowded)
        link_best(pulses, free, worth, chains)
        song = settle(chains, crowded)
        if (song[free] == NONE).all():
            break
        mark_echoes(pulses, song != NONE, chains, echo)
        free = np.flatnonzero((song == NONE) & ~echo)

    for _ in range(MENDINGS):
        mend(pulses, worth, song != NONE, echo, chains)
        song = settle(chains, crowded)
        echo[:] = False
        mark_echoes(pulses, song != NONE, chains, echo)

    doubtful = doubtful_steps(pulses, chains, (crowded > 0.3) | (chance > 0.5))
    return Links(song, _reasons(pulses[:, TIME], song != NONE, echo | (chance > 0.5)), doubtful)


def _reasons(time_s: np.ndarray, sung: np.ndarray, echo: np.ndarray) -> np.ndarray:
    """Why each pulse is in no song. Enough pulses for a song, where none could be followed, are tangled."""
    dropped = np.where(sung, Drop.KEPT, Drop.ECHO)
    left = np.flatnonzero(~sung & ~echo)
    run = np.cumsum(np.diff(time_s[left], prepend=-np.inf) > LONGEST_S)
    dropped[left] = np.where(np.bincount(run)[run] >= MIN_PULSES, Drop.TANGLED, Drop.FEW_PULSES)
    # What is left just beside a note is the rest of its sound, smeared by paths too close to tell apart.
    beside = np.diff(time_s) < SMEAR_S
    dropped[1:][beside & sung[:-1] & ~sung[1:]] = dropped[:-1][beside & sung[1:] & ~sung[:-1]] = Drop.ECHO
    return dropped
