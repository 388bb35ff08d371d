import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from rorqual.dsp.audio import Audio
from rorqual.fin.features import FEATURES, standardize, whiten


def noise(duration_s, seed=0):
    return np.random.default_rng(seed).standard_normal(round(duration_s * 200)).astype(np.float32)


def spectrum_db(samples):
    hz, power = signal.welch(samples, 200, nperseg=200)
    return hz, 10 * np.log10(power * 100 + 1e-20)


def test_whitening_flattens_any_response_and_removes_tones():
    coloured = signal.lfilter([1], [1, -0.95], noise(300)) + 30 * np.sin(2 * np.pi * 20.3 * np.arange(60_000) / 200)
    hz, level_db = spectrum_db(whiten(Audio(coloured.astype(np.float32), 200, 200)))
    assert level_db[(hz > 10) & (hz < 90)].max() < 3
    assert level_db[(hz > 25) & (hz < 90)].min() > -2


def test_whitening_leaves_the_band_above_the_source_rate_empty():
    hz, level_db = spectrum_db(whiten(Audio(noise(120), 200, source_rate=50)))
    assert level_db[hz > 27].max() < -40


def test_whitening_does_not_move_a_sound():
    samples = noise(100)
    samples[7_777] += 100
    assert np.abs(whiten(Audio(samples, 200, 200, begin_s=13.37))).argmax() == 7_777


def test_one_loud_event_does_not_deafen_the_standardized_audio():
    samples = noise(120)
    samples[:2_000] *= 1_000
    assert standardize(Audio(samples, 200, 200))[3_000:].std() == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("features", FEATURES.values())
@given(length=st.integers(1, 5_000), begin=st.integers(0, 9_999), gain=st.sampled_from([0, 1e-9, 1, 1e9]))
def test_features_are_finite_and_as_long_as_any_audio(features, length, begin, gain):
    waveform = features(Audio(noise(length / 200) * gain, 200, 200, begin / 200))
    assert (waveform.shape, waveform.dtype) == ((length,), np.float32)
    assert np.isfinite(waveform).all()
