"""What each population sings: its two notes, their order and their intervals."""

from dataclasses import dataclass, replace

import numpy as np

from rorqual.fin.simulation.notes import Note
from rorqual.fin.simulation.signals import amplitude, log_uniform


@dataclass(frozen=True)
class Population:
    """A song style. Type 0 is note A, the higher one, and type 1 is note B."""

    notes: tuple[Note, Note]
    chance_of_b: tuple[float, float]
    """After an A, and after a B."""
    intervals_s: tuple[tuple[float, float], tuple[float, float]]
    """By the type of the first note, then of the second."""
    jitter_s: float = 0.15
    jitter_hz: float = 0.1
    song_s: tuple[float, float] = (400, 900)
    rest_s: tuple[float, float] = (70, 180)

    def sing(self, rng: np.random.Generator, duration_s: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The time, type and song number of each note of one singer, who is in mid-song at time 0."""
        rows = []
        time_s, kind, song = rng.uniform(0, self.intervals_s[0][0]), 0, 0
        song_end_s = time_s + rng.uniform(*self.song_s)
        while time_s < duration_s:
            rows.append((time_s, kind, song))
            following = int(rng.random() < self.chance_of_b[kind])
            time_s += self.intervals_s[kind][following] + rng.normal(0, self.jitter_s)
            kind = following
            if time_s > song_end_s:
                time_s += rng.uniform(*self.rest_s)
                song, song_end_s = song + 1, time_s + rng.uniform(*self.song_s)
        times_s, kinds, songs = np.array(rows).reshape(-1, 3).T
        return times_s, kinds.astype(int), songs.astype(int)


POPULATIONS = {
    # The frequencies and median intervals of Best et al. (2022).
    "mediterranean": Population(
        notes=(Note(25.0, 17.0, 1.2), Note(21.7, 16.7, 1.2)),
        chance_of_b=(0.17, 0.1),
        intervals_s=((16.85, 18.08), (15.87, 27.58)),
    ),
    # Singlets, with a low back-beat now and then.
    "atlantic": Population(
        notes=(Note(31.0, 17.5, 1.0, bend=1.2, peak=0.45), Note(19.2, 17.2, 1.2)),
        chance_of_b=(0.1, 0.0),
        intervals_s=((13.5, 16.0), (13.0, 16.0)),
    ),
    # Doublets, as in the north-east Pacific.
    "pacific": Population(
        notes=(Note(32.0, 16.0, 1.2, bend=1.0), Note(22.5, 14.0, 1.2, bend=1.0)),
        chance_of_b=(1.0, 0.0),
        intervals_s=((25.0, 24.0), (29.0, 25.0)),
    ),
}


def variant(rng: np.random.Generator, population: Population) -> Population:
    """A population's song as it might be in another year: a little higher or lower, and faster or slower."""
    shift_hz, tempo = rng.normal(0, 0.5), log_uniform(rng, 0.8, 1.2)
    high, low = (
        replace(
            note,
            start_hz=note.start_hz + shift_hz + rng.normal(0, 0.5),
            end_hz=note.end_hz + shift_hz,
            duration_s=note.duration_s * rng.uniform(0.85, 1.15),
        )
        for note in population.notes
    )
    (aa, ab), (ba, bb) = np.multiply(population.intervals_s, tempo)
    jitter_s = log_uniform(rng, 0.1, 0.7)
    return replace(population, notes=(high, low), intervals_s=((aa, ab), (ba, bb)), jitter_s=jitter_s)


def random_note(rng: np.random.Generator, peak_hz: float, span_hz: float) -> Note:
    """A note that falls by `span_hz` and is loudest at `peak_hz`, with any plausible length and shape."""
    sharpness = rng.uniform(0.7, 2.4)
    duration_s = rng.uniform(0.58, 1.15) * (0.75 + 0.2 * sharpness) * (1.25 if span_hz < 6 else 1)
    bend, peak = max(0.0, rng.uniform(-0.6, 2.4)), rng.uniform(0.35, 0.6)
    end_hz = max(12.0, peak_hz - Note(span_hz, 0, duration_s, bend, peak).peak_hz)
    harmonic = amplitude(rng.uniform(-55, -15))
    overtone = amplitude(rng.uniform(-32, -8)) if rng.random() < 0.15 else 0.0
    return Note(end_hz + span_hz, end_hz, duration_s, bend, peak, sharpness, harmonic, overtone, rng.uniform(82, 99))


def random_population(rng: np.random.Generator) -> Population:
    """A song style from a range wider than all those described, to train a detector for any ocean."""
    high_hz = float(np.clip(rng.normal(22, 2), 18.5, 28))
    high = random_note(rng, high_hz, rng.uniform(4, 19) if high_hz < 24 else rng.uniform(9, 20))
    low_hz = rng.uniform(15.5, min(20.0, high_hz - 1))
    low = random_note(rng, low_hz, rng.uniform(1, 4) if rng.random() < 0.5 else rng.uniform(3, 12))
    base_s = log_uniform(rng, 7, 42) if rng.random() < 0.5 else rng.uniform(11, 20)
    aa, ab, ba, bb = np.clip(base_s * np.array([1, *rng.uniform(0.75, 1.4, 3)]), 6.5, 45)
    chance_of_b = [(0.0, 0.0), (0.15, 0.1), (0.25, 0.0), (0.95, 0.03), (0.8, 0.7)][
        rng.choice(5, p=[0.25, 0.28, 0.2, 0.23, 0.04])
    ]
    return Population(
        notes=(high, low),
        chance_of_b=chance_of_b,
        intervals_s=((aa, ab), (ba, bb)),
        jitter_s=log_uniform(rng, 0.08, 0.7) if rng.random() < 0.88 else base_s / 5,
        jitter_hz=log_uniform(rng, 0.05, 0.5),
        song_s=(1, 500),
        rest_s=(15, 200),
    )
