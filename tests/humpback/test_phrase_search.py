import itertools

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from rorqual.dsp.audio import Audio
from rorqual.dsp.resample import resample
from rorqual.humpback.search.examples import read_example
from rorqual.humpback.search.features import FRAME_S, RATE, measure_levels
from rorqual.humpback.search.scanning import cut_passages, search_passages
from rorqual.humpback.search.settings import SearchSettings
from rorqual.humpback.search.warping import warp

THRESHOLD = SearchSettings().threshold
MOAN, WHUP, CRY, SHRIEK = (200, 210, 2.0), (150, 420, 0.5), (700, 450, 1.5), (2400, 2900, 1.5)
PHRASE = [MOAN, *[WHUP] * 4, CRY]
LEAD_S = 8


def sing(units, rate=RATE, pitch=1.0, tempo=1.0, level=0.05, seed=0):
    """Units of (first Hz, last Hz, seconds), from LEAD_S on, in noise. Also the time at which they end."""
    sounds = []
    for first_hz, last_hz, duration_s in units:
        hz = pitch * np.geomspace(first_hz, last_hz, round(duration_s * tempo * rate))
        sound = sum(np.sin(2 * np.pi * k * hz.cumsum() / rate) / k * (k * hz < 0.48 * rate) for k in (1, 2, 3))
        sounds += [level * sound * np.hanning(len(hz)) ** 0.3, np.zeros(round(tempo * rate))]
    samples = np.pad(np.concatenate(sounds[:-1]), LEAD_S * rate)
    noise = np.random.default_rng(seed).normal(0, 0.01 * np.sqrt(rate / RATE), len(samples))
    return (samples + noise).astype(np.float32), len(samples) / rate - LEAD_S


def example_of(units, folder):
    samples, end_s = sing(units, seed=1)
    soundfile.write(folder / "example.wav", samples, RATE)
    return read_example(str(folder / "example.wav"), LEAD_S, end_s)


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    return example_of(PHRASE, tmp_path_factory.mktemp("example"))


def frames_of(samples, rate=RATE):
    return measure_levels(Audio(resample(samples, rate, RATE), RATE, rate))["frames"]


def search(example, samples, rate=RATE):
    return search_passages([example], 4, 0.1, list(cut_passages([(0, frames_of(samples, rate))], [rate])))


@pytest.mark.parametrize(
    ("whups", "change"),
    [
        (4, {"pitch": 2 ** (3.5 / 12)}),
        (4, {"pitch": 2 ** (-3.5 / 12)}),
        (4, {"tempo": 0.8}),
        (4, {"tempo": 1.25}),
        (4, {"rate": 2000}),
        (4, {"rate": 44100}),
        (4, {"level": 0.008}),
        (2, {}),
        (9, {}),
        (6, {"pitch": 1.12, "tempo": 1.1, "rate": 4000, "level": 0.02}),
    ],
)
def test_a_changed_phrase_is_heard_once_from_its_start_to_its_end(example, whups, change):
    samples, end_s = sing([MOAN, *[WHUP] * whups, CRY], **change)
    found = search(example, samples, change.get("rate", RATE))
    (heard,) = np.flatnonzero(found["score"] >= THRESHOLD)
    assert found["stretch_s"][heard] == pytest.approx(LEAD_S, abs=0.6)
    assert found["stretch_s"][heard] + found["duration_s"][heard] == pytest.approx(end_s, abs=0.6)


@pytest.mark.parametrize("units", [[CRY, *[WHUP] * 4, MOAN], [MOAN] * 5, [WHUP] * 9, [CRY, MOAN, CRY, MOAN]])
def test_the_same_units_in_another_phrase_are_not_heard(example, units):
    assert search(example, sing(units)[0])["score"].max() < THRESHOLD


def test_a_recorder_with_another_gain_response_and_hum_changes_little(example):
    samples, _ = sing(PHRASE)
    hum = 0.02 * np.sin(2 * np.pi * 300 * np.arange(len(samples) - 1) / RATE)
    recorded = (0.01 * (np.diff(samples) + hum)).astype(np.float32)
    assert search(example, recorded)["score"].max() > search(example, samples)["score"].max() - 0.1


def test_one_low_unit_is_not_the_phrase_when_the_rest_is_too_high_to_be_recorded(tmp_path):
    mostly_high = example_of([MOAN, SHRIEK, SHRIEK, SHRIEK, SHRIEK], tmp_path)
    assert 0.2 < search(mostly_high, sing([MOAN], rate=2000)[0], 2000)["score"].max() < THRESHOLD


def test_each_rendition_of_a_long_stretch_is_reported_once_whatever_the_seams(example):
    one, count = frames_of(sing(PHRASE)[0])["levels"][6 * 4 : 22 * 4], 260
    levels = np.tile(one, (count, 1))
    chunks = [
        (0, {"time_s": (rows + 0.5) * FRAME_S, "levels": levels[rows]})
        for rows in np.array_split(np.arange(len(levels)), 7)
    ]
    passages = list(cut_passages(chunks, [RATE]))
    assert len(passages) > 2
    found = search_passages([example], 4, THRESHOLD, passages)
    np.testing.assert_allclose(found["stretch_s"], 2 + 16 * np.arange(count), atol=0.3)


@given(length=st.integers(1, 3 * RATE), level=st.sampled_from([0, 1e-8, 1]))
def test_scraps_of_noise_or_silence_are_never_heard(example, length, level):
    samples = np.random.default_rng(length).normal(0, level, length).astype(np.float32)
    for passage in cut_passages([(0, frames_of(samples))], [RATE]):
        assert not len(search_passages([example], 4, THRESHOLD, [passage])["score"])


@pytest.mark.parametrize("seed", range(5))
def test_warping_finds_the_best_of_all_alignments(seed):
    rng = np.random.default_rng(seed)
    phrase, heard = rng.uniform(0.3, 1, 4).astype(np.float32), rng.uniform(0.3, 1, 7).astype(np.float32)
    likeness = (np.sqrt(np.outer(phrase, heard)) * rng.uniform(0.3, 1, (4, 7))).astype(np.float32)
    best = {}
    # Each frame of the phrase takes no frame, the next, or the one after that.
    for first, moves in itertools.product(range(7), itertools.product(range(3), repeat=4)):
        if first < (stop := first + sum(moves)) <= 7:
            paired = first + np.cumsum(moves) - 1
            energy = phrase.sum() + heard[first:stop].sum()
            shared = sum(2 * likeness[row, paired[row]] if move else 0 for row, move in enumerate(moves))
            shared -= 0.25 * (4 - moves.count(1))
            best[stop - 1] = max(best.get(stop - 1, (-np.inf,)), (shared - energy / 2, shared / energy, first))
    similarity, first = warp(likeness, phrase, heard, np.arange(4), np.empty((0, 2), np.int64))
    assert similarity == pytest.approx([max(best[last][1], 0) for last in range(7)], abs=2e-3)
    assert first.tolist() == [best[last][2] for last in range(7)]
