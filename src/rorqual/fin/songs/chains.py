"""Songs as chains of pulses, and the search for the best one through a crowd."""

from typing import NamedTuple

import numpy as np

from rorqual.fin.songs.likelihood import (
    LONGEST_S,
    MEMORY,
    SHORTEST_S,
    SONG_COST,
    TIME,
    continuation,
    kernel,
    step_score,
)
from rorqual.fin.songs.train import MIN_PULSES

NONE = -1
HISTORIES = 3  # kept at each pulse, each through a different note before it; one more slot opens a song there
SLOTS = HISTORIES + 1
BEAM = 9.0  # a history further behind the best at its pulse is dropped; learning a doublet can cost nearly this
WORST_LINK = -6.0
CROWD_COST = 0.6  # a crowd holds so many chains that the best of them gains about this much a link by luck


class Chains(NamedTuple):
    """For each pulse, the notes `before` and `after` it in its song (or NONE), and the `gain` of its link onwards."""

    before: np.ndarray
    after: np.ndarray
    gain: np.ndarray


@kernel
def follow(links: np.ndarray, pulse: int, notes: np.ndarray) -> int:
    """Fill `notes` with a pulse and those that `links` leads to from it, and return how many there are."""
    count = 0
    while pulse != NONE and count < len(notes):
        notes[count] = pulse
        pulse = links[pulse]
        count += 1
    return count


@kernel
def link_best(pulses: np.ndarray, free: np.ndarray, worth: np.ndarray, chains: Chains) -> None:
    """Link the best succession of songs among the `free` pulses, one singer at a time, by dynamic programming.

    `worth` is what each pulse adds to a song that predicts it with a density of 1. A state is a row of `free` and a
    slot, and leads back to the state before it.
    """
    score = np.full(len(free) * SLOTS, -np.inf)
    back = np.full(len(score), NONE)
    best_score, best_state = np.zeros(len(free) + 1), np.full(len(free) + 1, NONE)  # among songs ending before a row
    notes = np.empty(MEMORY, np.int64)
    clear = 0  # the first row too close to this one to come before it
    for row in range(len(free)):
        pulse, first = free[row], row * SLOTS
        while pulses[pulse, TIME] - pulses[free[clear], TIME] >= SHORTEST_S:
            clear += 1
        score[first + HISTORIES], back[first + HISTORIES] = best_score[clear] - SONG_COST, best_state[clear]

        for earlier in range(clear - 1, -1, -1):
            if pulses[pulse, TIME] - pulses[free[earlier], TIME] > LONGEST_S:
                break
            step = step_score(pulses, free[earlier], pulse) + worth[pulse]
            worth_following = max(score[earlier * SLOTS], score[earlier * SLOTS + HISTORIES]) - BEAM
            top, top_state = -np.inf, NONE
            for state in range(earlier * SLOTS, (earlier + 1) * SLOTS):
                if score[state] >= worth_following:
                    gain = step + continuation(pulses, notes, _history(free, back, state, notes), pulse)
                    if gain > WORST_LINK and score[state] + gain > top:
                        top, top_state = score[state] + gain, state
            for state in range(first, first + HISTORIES):  # best first
                if top > score[state]:
                    top, score[state] = score[state], top
                    top_state, back[state] = back[state], top_state

        ends_here = score[first] > best_score[row]
        best_score[row + 1] = score[first] if ends_here else best_score[row]
        best_state[row + 1] = first if ends_here else best_state[row]

    state = best_state[-1]
    while state != NONE:
        if state % SLOTS != HISTORIES:
            note, following = free[back[state] // SLOTS], free[state // SLOTS]
            chains.after[note], chains.before[following] = following, note
            chains.gain[note] = score[state] - score[back[state]]
        state = back[state]


@kernel
def _history(free: np.ndarray, back: np.ndarray, state: int, notes: np.ndarray) -> int:
    for count in range(len(notes)):
        notes[count] = free[state // SLOTS]
        if state % SLOTS == HISTORIES:
            return count + 1
        state = back[state]
    return len(notes)


@kernel
def settle(chains: Chains, crowded: np.ndarray) -> np.ndarray:
    """Undo the chains too short or too weak to be songs, and name each pulse's song by its first note (or NONE)."""
    song, notes = np.full(len(chains.after), NONE), np.empty(len(chains.after), np.int64)
    for first in range(len(song)):
        if chains.before[first] != NONE or chains.after[first] == NONE:
            continue
        count = follow(chains.after, first, notes)
        evidence = 0.0
        for at in range(count - 1):
            evidence += chains.gain[notes[at]] - CROWD_COST * crowded[notes[at]]
        for note in notes[:count]:
            if count >= MIN_PULSES and evidence >= SONG_COST - 0.5:
                song[note] = first
            else:
                chains.before[note] = chains.after[note] = NONE
    return song
