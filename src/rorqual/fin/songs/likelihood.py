"""How well a pulse continues a song, judged from the song's own last few notes.

No population's rhythm is built in. The next interval and note are expected to repeat recent ones, so singlets,
doublets and irregular mixtures of two notes are all learned as the song goes. Scores are natural logarithms.
"""

import numba
import numpy as np

# The columns of `pulses`, a matrix with one pulse on each row, in order of time. A measurement may be NaN.
TIME, HZ, LEVEL, WIDTH, ECHO_CHANCE = range(5)

SHORTEST_S, LONGEST_S = 6.5, 45.5  # intervals from 7 to 45 s, and their jitter
ECHO_S = 6.0  # the arrivals of one note follow each other more closely than this
MEMORY = 8  # notes
FADE = 0.85  # the weight of each older note

# How far the frequency (Hz), level (dB) and bandwidth (Hz) may differ between two pulses.
SAME_NOTE = (1.4, 2.3, 3.0)
OTHER_NOTE = (6.0, 6.0, 5.0)
RIVAL = (2.0, 3.2, 4.2)
UNKNOWN = (0.15, 0.08, 0.15)  # densities that stand in for a measurement that is missing

STRAYS_PER_S = 1 / 2000  # pulses that belong to no song, where nothing suggests more
RIVALS_S = 250.0
RIVAL_SHARE = 0.55  # how many of the crowded pulses count as chance; the rest are taken to be song
SONG_COST = 5.5  # the evidence that it takes to believe in one more song

# Not `fastmath=True`, which would compile the tests for NaN away.
kernel = numba.njit(cache=True, error_model="numpy", fastmath={"contract", "reassoc", "arcp", "nsz"})


@kernel
def bump(difference: float, scale: float) -> float:
    """A density like the normal, with heavier tails (Student's t with three degrees of freedom)."""
    spread = 1 + (difference / scale) ** 2
    return 2 / np.pi / (scale * spread * spread)


@kernel
def likeness(pulses: np.ndarray, one: int, other: int, scales: tuple[float, float, float]) -> float:
    """The density of one pulse's measurements around another's: a product of bumps, with a single division."""
    height = spread = 1.0
    for feature in range(3):
        difference = (pulses[one, HZ + feature] - pulses[other, HZ + feature]) / scales[feature]
        if np.isnan(difference):
            height *= UNKNOWN[feature]
        else:
            height *= 2 / np.pi / scales[feature]
            spread *= 1 + difference * difference
    return height / (spread * spread)


@kernel
def continuation(pulses: np.ndarray, notes: np.ndarray, count: int, pulse: int) -> float:
    """The log density of `pulse` as the next note after `notes[:count]`, nearest first, forwards or backwards."""
    last = notes[0]
    interval = abs(pulses[pulse, TIME] - pulses[last, TIME])
    jitter = 0.45 + 0.012 * interval

    # Each sum starts from the chance of something new, which counts for about one note.
    rhythm_weight, voice_weight, phrase_weight = 0.7, 1.2, 0.5
    rhythm = rhythm_weight * 0.6 / max(interval, 14.0)
    voice = voice_weight * likeness(pulses, pulse, last, OTHER_NOTE)
    phrase, weight, later = 0.0, 1.0, np.nan
    for back in range(count):
        alike = likeness(pulses, pulse, notes[back], SAME_NOTE)
        voice += weight * alike
        voice_weight += weight
        if back + 1 == count:
            break
        sung = abs(pulses[notes[back], TIME] - pulses[notes[back + 1], TIME])
        repeats = 0.75 * bump(interval - sung, jitter) + 0.25 * bump(interval - sung, 5 * jitter)
        missed_now = bump(interval - sung - (later if back else sung), 3 * jitter)
        missed_then = bump(interval - sung / 2, 3 * jitter)
        rhythm += weight * (repeats + 0.15 * missed_now + 0.05 * missed_then)
        rhythm_weight += weight * 1.2

        # What followed a note like the last one is likely to follow again, interval and note together.
        pitch = pulses[last, HZ] - pulses[notes[back + 1], HZ]
        context = weight * (1.0 if np.isnan(pitch) else bump(pitch, 2.8) / bump(0.0, 2.8))
        phrase += context * repeats * alike
        phrase_weight += context
        weight, later = weight * FADE, sung

    apart = rhythm / rhythm_weight * voice / voice_weight
    return np.log(0.15 * apart + 0.85 * (phrase + 0.5 * apart) / phrase_weight)


@kernel
def step_score(pulses: np.ndarray, earlier: int, later: int) -> float:
    """What two pulses say without a song's history: by their interval, their levels and their echoes."""
    interval = pulses[later, TIME] - pulses[earlier, TIME]
    score = -0.25 * max(11 - interval, 0.0) - 0.012 * max(interval - 18, 0.0)

    # One singer's notes differ much in level only if they differ in pitch. Two singers in step need not.
    pitch = abs(pulses[later, HZ] - pulses[earlier, HZ])
    jump = abs(pulses[later, LEVEL] - pulses[earlier, LEVEL]) - 5 - (2.5 * min(pitch, 4.0) if pitch >= 0 else 5.0)
    if jump > 0:
        score -= min(1.2 * jump, 6.0)

    first, last = around(pulses, earlier, ECHO_S)
    if last - first == 1:
        return score
    first_again, last_again = around(pulses, later, ECHO_S + 0.5)
    odds = 1.0
    for arrival in range(first, last):
        lag = pulses[arrival, TIME] - pulses[earlier, TIME]
        if abs(lag) <= 1:
            continue
        returns = 0.0
        for again in range(first_again, last_again):
            louder = pulses[again, LEVEL] - pulses[later, LEVEL] - pulses[arrival, LEVEL] + pulses[earlier, LEVEL]
            as_loud = 1.0 if np.isnan(louder) else bump(louder, 4.0) / UNKNOWN[1]
            returns += bump(pulses[again, TIME] - pulses[later, TIME] - lag, 0.25) * as_loud
        odds *= 0.7 + 1.2 * returns
    return score + 0.5 * np.log(odds) - 2.5 * changes_path(pulses, earlier, later)


@kernel
def changes_path(pulses: np.ndarray, earlier: int, later: int) -> bool:
    """Whether a step goes from a note's first arrival to the next note's second, or the other way round."""
    for side in (-1, 1):
        twin, mirror = earlier + side, later - side
        if twin < 0 or mirror >= len(pulses):
            continue
        lag = pulses[twin, TIME] - pulses[earlier, TIME]
        mirrored = 1 < abs(lag) < 5 and abs(pulses[later, TIME] - pulses[mirror, TIME] - lag) < 0.4
        losses = pulses[earlier, LEVEL] - pulses[twin, LEVEL], pulses[later, LEVEL] - pulses[mirror, LEVEL]
        as_loud = not (abs(losses[0]) > 5 or abs(losses[1]) > 5)
        # A third arrival, evenly spaced, makes a mirror image without any change of path.
        third = 0 <= later + side < len(pulses) and abs(pulses[later + side, TIME] - pulses[later, TIME] - lag) < 0.4
        recurs = max(pulses[earlier, ECHO_CHANCE], pulses[twin, ECHO_CHANCE]) > 0.3
        if mirrored and as_loud and recurs and not third:
            return True
    return False


@kernel
def around(pulses: np.ndarray, pulse: int, reach_s: float) -> tuple[int, int]:
    """The range of rows less than `reach_s` from a pulse, itself included."""
    first, last = pulse, pulse + 1
    while first > 0 and pulses[pulse, TIME] - pulses[first - 1, TIME] < reach_s:
        first -= 1
    while last < len(pulses) and pulses[last, TIME] - pulses[pulse, TIME] < reach_s:
        last += 1
    return first, last


@kernel
def crowding(pulses: np.ndarray) -> np.ndarray:
    """From 0 to 1: whether each pulse lies too near another, about as loud or louder, for one whale to sing both."""
    crowded = np.zeros(len(pulses))
    for pulse in range(len(pulses)):
        first, last = around(pulses, pulse, SHORTEST_S)
        for other in range(first, last):
            if other != pulse:
                louder = pulses[pulse, LEVEL] - pulses[other, LEVEL]
                rivals = bump(louder, 3.0) / bump(0.0, 3.0) if louder > 0 else 1.0
                direct = (1 - 0.85 * pulses[other, ECHO_CHANCE]) * (1 - 0.85 * pulses[pulse, ECHO_CHANCE])
                crowded[pulse] = max(crowded[pulse], rivals * direct)
    return crowded


@kernel
def rarity(pulses: np.ndarray, free: np.ndarray, rivals: np.ndarray, crowded: np.ndarray) -> np.ndarray:
    """For each of the `free` pulses, minus the log density of finding one like it there by chance.

    Chance is estimated from the crowded pulses nearby. A lone whale has no rivals, so almost any rhythm links its
    notes; in a chorus, only a strict one does.
    """
    rare = np.empty(len(free))
    first = 0
    for row in range(len(free)):
        pulse = free[row]
        while first < len(rivals) and pulses[rivals[first], TIME] < pulses[pulse, TIME] - RIVALS_S:
            first += 1
        density = 0.0
        for at in range(first, len(rivals)):
            if pulses[rivals[at], TIME] > pulses[pulse, TIME] + RIVALS_S:
                break
            if rivals[at] != pulse:
                density += crowded[rivals[at]] * likeness(pulses, pulse, rivals[at], RIVAL)
        rare[row] = -np.log(
            RIVAL_SHARE * density / (2 * RIVALS_S) + STRAYS_PER_S * UNKNOWN[0] * UNKNOWN[1] * UNKNOWN[2]
        )
    return rare
