import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rorqual.dsp.audio import Audio
from rorqual.humpback.simulation import simulate_song
from rorqual.humpback.structure.description import FEATURES, sound_distances
from rorqual.humpback.structure.detection import detect_units
from rorqual.humpback.structure.spectra import RATE


def with_tones(tones, duration_s=30):
    samples = np.random.default_rng(0).normal(0, 0.002, duration_s * RATE).astype(np.float32)
    for begin_s, length_s, hz, octaves in tones:
        glide = hz * 2 ** np.linspace(0, octaves, round(length_s * RATE))
        samples[round(begin_s * RATE) :][: len(glide)] += 0.05 * np.sin(2 * np.pi * glide.cumsum() / RATE)
    return samples


@given(st.floats(2, 20), st.floats(0.3, 3), st.floats(80, 3000))
def test_a_tone_is_one_unit_at_its_time_and_pitch(begin_s, length_s, hz):
    units = detect_units(Audio(with_tones([(begin_s, length_s, hz, 0)]), RATE, RATE))
    assert units["time_s"] == pytest.approx([begin_s], abs=0.2)
    assert units["time_s"] + units["duration_s"] == pytest.approx([begin_s + length_s], abs=0.2)
    assert units["peak_hz"] == pytest.approx([hz], rel=0.07)
    assert units["low_hz"] < hz < units["high_hz"]


@given(st.integers(0, 3 * RATE), st.sampled_from([0, 1e-9, 1]))
def test_short_or_silent_audio_gives_a_whole_table(length, level):
    samples = np.random.default_rng(length).normal(0, level, length).astype(np.float32)
    units = detect_units(Audio(samples, RATE, 2000))
    assert units["features"].shape == (len(units["time_s"]), FEATURES)
    assert all(np.isfinite(column).all() for column in units.values())


def test_simulated_units_are_found_whatever_the_gain():
    song = simulate_song(90, RATE, song_seed=4)
    units, faint = (detect_units(Audio(song.samples * gain, RATE, RATE)) for gain in (1, 2**-12))
    apart_s = np.abs(units["time_s"][:, None] - song.units["begin_s"].to_numpy())
    assert (apart_s.min(axis=0) < 0.25).mean() > 0.95
    assert (apart_s.min(axis=1) < 0.25).mean() > 0.95
    assert faint["time_s"] == pytest.approx(units["time_s"])


def test_an_engine_that_starts_is_no_unit_and_hides_none():
    t = np.arange(30 * RATE, dtype=np.float32) / RATE
    samples = with_tones([(15, 1, 600, 0.5)]) + 0.05 * np.sin(750 * t) * np.minimum(t - 10, 22 - t).clip(0, 1)
    assert detect_units(Audio(samples, RATE, RATE))["time_s"] == pytest.approx([15], abs=0.2)


def test_a_unit_is_nearest_its_like_across_a_glide_and_a_change_of_sample_rate():
    calls = [(3, 1, 300, 0), (9, 1, 300, 1), (15, 1, 300, -1), (21, 1, 700, 0)]
    overtones = [(begin_s, length_s, 2000, 0) for begin_s, length_s, _, _ in calls]
    wide = detect_units(Audio(with_tones(calls + overtones), RATE, RATE))["features"]
    narrow = detect_units(Audio(with_tones([(t, s, hz * 1.1, o) for t, s, hz, o in calls]), RATE, 2000))["features"]
    assert sound_distances(wide, narrow).argmin(axis=0).tolist() == [0, 1, 2, 3]
    assert sound_distances(narrow, wide) == pytest.approx(sound_distances(wide, narrow).T, abs=1e-4)
