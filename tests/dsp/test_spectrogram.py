import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rorqual.dsp.mel import mel_filters, mel_spectrogram
from rorqual.dsp.spectrogram import spectrogram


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
    result = mel_spectrogram(np.ones(length), 2000, window=64, bands=8, low_hz=50, high_hz=1000)
    assert result.values.shape == (frames, 8)
    assert len(result.times_s) == frames


def test_mel_spectra_equal_librosas():
    librosa = pytest.importorskip("librosa")
    samples = np.random.default_rng(0).standard_normal(100_000, np.float32)
    filters = librosa.filters.mel(sr=16000, n_fft=512, n_mels=64, fmin=50, fmax=8000)
    expected = filters @ np.abs(librosa.stft(samples, n_fft=512, hop_length=256, center=False))
    result = mel_spectrogram(samples, 16000, window=512, bands=64, low_hz=50, high_hz=8000)
    np.testing.assert_allclose(result.values, expected.T, rtol=1e-3)


@settings(deadline=None, max_examples=40)
@given(st.sampled_from([4, 32, 64, 512, 4096]), st.integers(0, 40), st.integers(0, 3), st.sampled_from([8, 256]))
def test_mel_spectra_are_the_filtered_spectrogram(window, hops, extra, bands):
    samples = np.random.default_rng(hops).standard_normal(hops * window // 2 + extra, np.float32)
    band = {"bands": bands, "low_hz": 0, "high_hz": 1500}  # some filters hold no bin, and some lie past the last
    expected = spectrogram(samples, 2000, window=window, hop=window // 2, power=1)
    result = mel_spectrogram(samples, 2000, window=window, **band)
    np.testing.assert_allclose(result.values, expected.values @ mel_filters(2000, window, **band), 1e-4, 1e-5)
    assert np.array_equal(result.times_s, expected.times_s)


def test_mel_spectra_refuse_a_window_that_they_cannot_transform():
    with pytest.raises(ValueError, match="power of two"):
        mel_spectrogram(np.ones(1000), 2000, window=96, bands=8, low_hz=50, high_hz=1000)
