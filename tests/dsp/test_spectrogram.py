import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rorqual.dsp.spectrogram import mel_spectrogram, spectrogram


@settings(max_examples=30, deadline=None)
@given(rate=st.sampled_from([2000, 11025, 16000, 96000]), place=st.floats(0.2, 0.8), window=st.integers(32, 300))
def test_a_click_is_loudest_in_the_frame_at_its_time(rate, place, window):
    samples = np.zeros(4000, np.float32)
    click = round(place * len(samples))
    samples[click] = 1
    result = spectrogram(samples, rate, window=window, hop=window // 4)
    assert abs(result.times_s[result.values.sum(axis=1).argmax()] * rate - click) <= window // 4 / 2 + 1e-6


@pytest.mark.parametrize("fft_size", [None, 1024])
def test_a_tone_peaks_at_its_frequency(fft_size):
    result = spectrogram(np.sin(2 * np.pi * 250 * np.arange(2000) / 2000), 2000, window=128, hop=64, fft_size=fft_size)
    assert set(result.frequencies_hz[result.values.argmax(axis=1)]) == {250}
    assert result.values.dtype == np.float32


@pytest.mark.parametrize(("length", "frames"), [(0, 0), (63, 0), (64, 1), (95, 1), (96, 2)])
def test_only_whole_frames_count(length, frames):
    result = mel_spectrogram(np.ones(length), 2000, window=64, hop=32, bands=8, low_hz=50, high_hz=1000)
    assert result.values.shape == (frames, 8)
    assert len(result.times_s) == frames


@pytest.mark.parametrize("power", [1, 2])
def test_mel_spectra_equal_librosas(power):
    librosa = pytest.importorskip("librosa")
    samples = np.random.default_rng(0).standard_normal(100_000, np.float32)
    filters = librosa.filters.mel(sr=16000, n_fft=512, n_mels=64, fmin=50, fmax=8000)
    expected = filters @ np.abs(librosa.stft(samples, n_fft=512, hop_length=256, center=False)) ** power
    result = mel_spectrogram(samples, 16000, window=512, hop=256, bands=64, low_hz=50, high_hz=8000, power=power)
    np.testing.assert_allclose(result.values, expected.T, rtol=1e-3)
