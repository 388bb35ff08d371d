"""Steps of a song that must not be reported as intervals."""

import numpy as np

from rorqual.fin.songs.chains import NONE, Chains, follow
from rorqual.fin.songs.likelihood import HZ, TIME, changes_path, kernel

NEIGHBOURS = 12  # steps on each side
DOUBLED = (1.87, 2.4)  # the Mediterranean's real BB interval is up to 1.8 times its shortest
SAME_STEP_S = 0.7


@kernel
def doubtful_steps(pulses: np.ndarray, chains: Chains, contested: np.ndarray) -> np.ndarray:
    """Whether the step from each note to the next is in doubt.

    It is if it could hold two of the song's usual short steps, since a note was missed or the singer paused; if it
    crosses from one path of the sound to another; or if the song never repeats it and an end is `contested`.
    """
    doubtful = np.zeros(len(pulses), np.bool_)
    notes = np.empty(NEIGHBOURS + 1, np.int64)
    for note in range(len(pulses)):
        following = chains.after[note]
        if following == NONE:
            continue
        step = pulses[following, TIME] - pulses[note, TIME]
        others = halves = repeats = in_turn = 0
        half = 0.0
        for links, nearest in ((chains.before, note), (chains.after, following)):
            for away in range(1, follow(links, nearest, notes)):
                other = abs(pulses[notes[away], TIME] - pulses[notes[away - 1], TIME])
                is_half = step >= DOUBLED[0] * other
                others += 1
                halves += is_half
                half += other * is_half
                repeats += abs(other - step) <= SAME_STEP_S
                in_turn += is_half if away % 2 else abs(other - step) <= 0.1 * step

        doubled = halves >= max(1, 0.1 * others)
        if doubled and others >= 6 and in_turn >= 0.85 * others:
            # A doublet may really alternate a short and a long interval. With one pitch and a ratio near two,
            # it is more likely a singlet of which every third note is too faint.
            doubled = step <= DOUBLED[1] * half / halves and abs(pulses[following, HZ] - pulses[note, HZ]) < 1
        odd = not repeats and (contested[note] or contested[following])
        doubtful[note] = doubled or odd or changes_path(pulses, note, following)
    return doubtful
