import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rorqual.dsp.audio import Audio
from rorqual.fin.noise import noise_levels


def white(duration_s, sd=0.01):
    return np.random.default_rng(0).normal(0, sd, round(200 * duration_s)).astype(np.float32)


def test_white_noise_has_its_true_level_and_no_chorus():
    levels = noise_levels(Audio(white(600), 200, 2000))
    assert levels["noise_db"] == pytest.approx(10 * np.log10(0.01**2 * 8 / 100), abs=0.4)
    assert levels["psd_20hz_db"] == pytest.approx(-60, abs=1)
    assert levels["chorus_db"] == pytest.approx(0, abs=0.7)


def test_a_chorus_raises_the_index_and_one_loud_whale_does_not():
    noise, time = white(300), np.arange(60000) / 200
    spectrum = np.fft.rfft(noise)
    spectrum[300 * 16 : 300 * 26] *= 2
    chorus = noise_levels(Audio(np.fft.irfft(spectrum).astype(np.float32), 200, 200))
    whale = noise_levels(Audio(noise + np.float32(np.sin(2 * np.pi * 20 * time) * (time % 15 < 1)), 200, 200))
    assert chorus["chorus_db"] == pytest.approx(6, abs=0.8)
    assert abs(whale["chorus_db"][0]) < 1


def test_frequencies_that_a_slow_recorder_lacks_are_unknown():
    levels = noise_levels(Audio(white(60), 200, 50))
    assert np.isfinite(levels["noise_db"]).all()
    assert np.isnan(levels["chorus_db"]).all() and np.isnan(levels["psd_30hz_db"]).all()


@given(st.floats(0, 700), st.integers(0, 4000))
def test_blocks_cover_the_audio_once_and_never_straddle_the_grid(duration_s, begin_s):
    audio = Audio(white(duration_s), 200, 200, begin_s)
    levels = noise_levels(audio)
    assert levels["duration_s"].sum() == int(audio.duration_s)
    first, last = (begin_s + levels["time_s"] + side * (levels["duration_s"] / 2 - 0.1) for side in (-1, 1))
    assert (first // 300 == last // 300).all()
