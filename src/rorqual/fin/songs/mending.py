"""Mends what a search for one singer at a time gets wrong: a song that takes another's note, or crosses over to it.

Every link much weaker than its neighbours is cut. Then all loose ends, of all singers, bid for each other at once.
"""

import numpy as np

from rorqual.fin.songs.chains import NONE, Chains, follow
from rorqual.fin.songs.likelihood import LONGEST_S, MEMORY, SHORTEST_S, TIME, continuation, kernel, step_score

WEAKER = 2.0
NEIGHBOURS = 4
LOOSE_END = 1.5  # the gain in tying up one end of a song
MIN_BID = 0.05


@kernel
def mend(pulses: np.ndarray, worth: np.ndarray, sung: np.ndarray, echo: np.ndarray, chains: Chains) -> None:
    """Cut weak links and tie the ends anew. A pulse that is not `sung` may join a song, unless it is an `echo`."""
    _cut_weak_links(chains)
    ends: np.ndarray = np.flatnonzero((chains.after == NONE) & ~echo)
    reach = 1
    for end in ends:
        while end + reach < len(pulses) and pulses[end + reach, TIME] - pulses[end, TIME] <= LONGEST_S:
            reach += 1

    # Column k is the value to an end of the pulse k rows after it.
    value = np.zeros((len(ends), reach))
    notes = np.empty(MEMORY, np.int64)
    for row, end in enumerate(ends):
        for start in range(end + 1, min(end + reach, len(pulses))):
            loose = chains.before[start] == NONE and not echo[start] and (sung[end] or sung[start])
            if loose and SHORTEST_S <= pulses[start, TIME] - pulses[end, TIME] <= LONGEST_S:
                songs = int(chains.before[end] != NONE) + int(chains.after[start] != NONE)
                value[row, start - end] = _gain(pulses, worth, chains, end, start, notes) + LOOSE_END * songs

    winner = _auction(ends, value, len(pulses))
    for start in range(len(pulses)):
        if winner[start] != NONE:
            chains.before[start], chains.after[ends[winner[start]]] = ends[winner[start]], start
    for end in ends:
        if chains.after[end] != NONE:
            chains.gain[end] = _gain(pulses, worth, chains, end, chains.after[end], notes)


@kernel
def _cut_weak_links(chains: Chains) -> None:
    weak = np.zeros(len(chains.after), np.bool_)
    notes = np.empty(NEIGHBOURS + 1, np.int64)
    for note in range(len(weak)):
        if chains.after[note] == NONE:
            continue
        total, links = 0.0, 0
        for at in range(follow(chains.before, note, notes)):
            total, links = total + chains.gain[notes[at]], links + 1
        for at in range(follow(chains.after, chains.after[note], notes) - 1):
            total, links = total + chains.gain[notes[at]], links + 1
        weak[note] = chains.gain[note] < total / links - WEAKER
    for note in range(len(weak)):
        if weak[note]:
            chains.before[chains.after[note]] = NONE
            chains.after[note] = NONE


@kernel
def _gain(pulses: np.ndarray, worth: np.ndarray, chains: Chains, end: int, start: int, notes: np.ndarray) -> float:
    """A link judged from both sides, each trusted by how many notes it has."""
    past = follow(chains.before, end, notes)
    forwards = continuation(pulses, notes, past, start)
    future = follow(chains.after, start, notes)
    backwards = continuation(pulses, notes, future, end)
    trust_past, trust_future = min(past, 4) - 0.9, min(future, 4) - 0.9
    both = (trust_past * forwards + trust_future * backwards) / (trust_past + trust_future)
    return both + min(worth[end], worth[start]) + step_score(pulses, end, start)


@kernel
def _auction(ends: np.ndarray, value: np.ndarray, count: int) -> np.ndarray:
    """The row of `ends` that wins each pulse (or NONE) in the matching of greatest value: Bertsekas's auction."""
    price, winner = np.zeros(count), np.full(count, NONE)
    for newcomer in range(len(ends)):
        bidder = newcomer
        while bidder != NONE:
            wanted, best, second = NONE, 0.0, 0.0
            for start in range(ends[bidder], min(ends[bidder] + value.shape[1], count)):
                profit = value[bidder, start - ends[bidder]] - price[start]
                if profit > best:
                    wanted, best, second = start, profit, best
                elif profit > second:
                    second = profit
            if wanted == NONE:
                break
            price[wanted] += best - second + MIN_BID
            bidder, winner[wanted] = winner[wanted], bidder
    return winner
