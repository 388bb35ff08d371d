"""Echoes: arrivals that keep the same delay from note after note.

In deep water the first arrival is often not the loudest, so an echo may also come before the pulse that a song follows.
"""

import numpy as np

from rorqual.fin.songs.chains import NONE, Chains, follow
from rorqual.fin.songs.likelihood import ECHO_S, LEVEL, TIME, around, kernel

SAME_DELAY_S = 0.27
SAME_LOSS_DB = 5.5
CONTEXT_S = 120.0
FIRST_ARRIVAL_DB = 1.5  # how much louder a later arrival must be for the first to count as its echo
EARLIEST_S, LATEST_S = -7.0, 10.0
NOTES = 7  # on each side


@kernel
def echo_chance(pulses: np.ndarray) -> np.ndarray:
    """Before any song is known: the chance that each pulse is an echo, from how often its delay recurs nearby."""
    count = 0
    for pulse in range(len(pulses)):
        count += around(pulses, pulse, ECHO_S)[1] - pulse - 1
    early, late = np.empty(count, np.int64), np.empty(count, np.int64)
    time, level, delay, loss = np.empty(count), np.empty(count), np.empty(count), np.empty(count)
    pair = 0
    for pulse in range(len(pulses)):
        for other in range(pulse + 1, around(pulses, pulse, ECHO_S)[1]):
            early[pair], late[pair] = pulse, other
            time[pair], level[pair] = pulses[pulse, TIME], pulses[pulse, LEVEL]
            delay[pair], loss[pair] = pulses[other, TIME] - time[pair], level[pair] - pulses[other, LEVEL]
            pair += 1

    chance = np.zeros(len(pulses))
    first = 0
    for pair in range(count):
        while time[first] < time[pair] - CONTEXT_S:
            first += 1
        repeats, near_misses, total_loss = 0, 0, loss[pair]
        for other in range(first, count):
            if time[other] > time[pair] + CONTEXT_S:
                break
            off = abs(delay[other] - delay[pair])
            if off > 4 * SAME_DELAY_S or abs(time[other] - time[pair]) <= ECHO_S:
                continue
            if abs(loss[other] - loss[pair]) > SAME_LOSS_DB or abs(level[other] - level[pair]) > 8:
                continue
            if off <= SAME_DELAY_S:
                repeats, total_loss = repeats + 1, total_loss + loss[other]
            else:
                near_misses += 1
        if repeats:
            lead_db = total_loss / (repeats + 1) + FIRST_ARRIVAL_DB
            echo = early[pair] if lead_db < 0 else late[pair]
            which = 0.5 + abs(lead_db) / 6 if abs(lead_db) < 3 else 1.0  # of two equal arrivals, either will do
            # Delays that nearly match show how many would match by accident.
            no_accident = 1 - (0.6 + near_misses / 2) / repeats
            # An echo goes with most notes; a beat between two singers' tempos, with few.
            share = (repeats + 1) / _as_loud(pulses, early[pair] + late[pair] - echo)
            chance[echo] = max(chance[echo], which * no_accident * min(share / 0.33, 1.0) ** 2)
    return chance


@kernel
def _as_loud(pulses: np.ndarray, pulse: int) -> int:
    """How many pulses nearby are about as loud as this one, itself included."""
    first, last = around(pulses, pulse, CONTEXT_S)
    count = 0
    for other in range(first, last):
        count += not abs(pulses[other, LEVEL] - pulses[pulse, LEVEL]) > 4
    return count


@kernel
def mark_echoes(pulses: np.ndarray, sung: np.ndarray, chains: Chains, echo: np.ndarray) -> None:
    """Mark as `echo` each pulse outside the songs whose delay from a note recurs along that note's song."""
    past, future = np.empty(NOTES + 1, np.int64), np.empty(NOTES + 1, np.int64)
    for note in range(len(pulses)):
        if not sung[note]:
            continue
        first, last = around(pulses, note, LATEST_S)
        for pulse in range(first, last):
            delay, loss = pulses[pulse, TIME] - pulses[note, TIME], pulses[note, LEVEL] - pulses[pulse, LEVEL]
            if sung[pulse] or echo[pulse] or delay < EARLIEST_S or loss < -5:
                continue
            repeats = notes = 0
            soon = False  # two singers' tempos can beat against each other, but then a delay is slow to return
            for links, others in ((chains.before, past), (chains.after, future)):
                for at in range(1, follow(links, note, others)):
                    arrives = _arrives(pulses, sung, others[at], delay, loss)
                    repeats, notes, soon = repeats + arrives, notes + 1, soon or (arrives and at <= 2)
            echo[pulse] = soon and repeats >= max(0.27 * notes, min(3, notes - 1))


@kernel
def _arrives(pulses: np.ndarray, sung: np.ndarray, note: int, delay: float, loss: float) -> bool:
    """Whether a note has an arrival with this delay and loss."""
    step = 1 if delay >= 0 else -1
    for pulse in range(note + step, len(pulses) if step > 0 else NONE, step):
        beyond = step * (pulses[pulse, TIME] - pulses[note, TIME] - delay)
        if beyond > SAME_DELAY_S:
            break
        as_loud = not abs(pulses[note, LEVEL] - pulses[pulse, LEVEL] - loss) > SAME_LOSS_DB
        if beyond >= -SAME_DELAY_S and as_loud and not sung[pulse]:
            return True
    return False
