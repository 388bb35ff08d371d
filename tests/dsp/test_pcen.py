import numpy as np
import pytest

from rorqual.dsp.pcen import pcen


@pytest.mark.parametrize("scale", [1e-3, 1, 2**31])
@pytest.mark.parametrize("options", [{}, {"gain": 0.5}, {"power": 0}, {"bias": 0}])
def test_equals_librosas(scale, options):
    librosa = pytest.importorskip("librosa")
    values = scale * np.random.default_rng(0).exponential(size=(500, 16))
    expected = librosa.pcen(values.T, sr=16000, hop_length=256, **options).T
    np.testing.assert_allclose(pcen(values, 62.5, **options), expected, rtol=2e-5)


def test_full_gain_removes_each_bands_level_from_the_first_frame():
    levels = np.array([1.0, 1e3, 1e6])
    result = pcen(np.tile(levels, (50, 1)), 62.5, gain=1, initial=levels)
    np.testing.assert_allclose(result, np.sqrt(3) - np.sqrt(2), rtol=1e-4)


def test_silence_stays_zero():
    assert not pcen(np.zeros((20, 4)), 62.5, initial=0).any()
