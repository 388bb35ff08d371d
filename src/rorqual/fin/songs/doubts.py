"""Steps of a song that must not be reported as intervals."""

import numpy as np

from rorqual.fin.songs.likelihood import kernel

NEIGHBOURS = 12  # steps on each side
DOUBLED = (1.87, 2.4)  # the Mediterranean's real BB interval is up to 1.8 times its shortest
SAME_STEP_S = 0.7


@kernel
def doubtful_steps(song: np.ndarray, time_s: np.ndarray, hz: np.ndarray, contested: np.ndarray) -> np.ndarray:
    """Whether the step from each note to the next is in doubt, for notes in order of song and time.

    A step is in doubt if it is long enough to hold two of the song's usual short ones: a note was missed, or the
    singer paused. So is one that ends on a `contested` note, or starts from one, and that the song never repeats.
    """
    doubtful = np.zeros(len(song), np.bool_)
    for note in range(len(song) - 1):
        if song[note + 1] != song[note]:
            continue
        step = time_s[note + 1] - time_s[note]
        others = halves = repeats = in_turn = 0
        for other in range(max(note - NEIGHBOURS, 0), min(note + NEIGHBOURS + 1, len(song) - 1)):
            if other == note or song[other] != song[note] or song[other + 1] != song[note]:
                continue
            other_step = time_s[other + 1] - time_s[other]
            is_half = step >= DOUBLED[0] * other_step
            others += 1
            halves += is_half
            repeats += abs(other_step - step) <= SAME_STEP_S
            in_turn += is_half == ((other - note) % 2 == 1)
        if halves and halves >= 0.1 * others:
            # A doublet may really alternate a short and a long interval. With one pitch and a ratio near two,
            # it is more likely a singlet of which every third note is too faint.
            short = time_s[note] - time_s[note - 1] if note and song[note - 1] == song[note] else step / 2
            like_singlet = step <= DOUBLED[1] * short and abs(hz[note + 1] - hz[note]) < 1
            doubtful[note] = others < 6 or in_turn < 0.85 * others or like_singlet
        if not repeats and (contested[note] or contested[note + 1]):
            doubtful[note] = True
    return doubtful
