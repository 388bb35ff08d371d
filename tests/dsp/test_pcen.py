import numpy as np
import pytest

from rorqual.dsp.pcen import pcen


@pytest.mark.parametrize("scale", [1e-3, 1, 2**31])
def test_equals_librosas(scale):
    librosa = pytest.importorskip("librosa")
    values = np.random.default_rng(0).standard_exponential((500, 16), np.float32)
    expected = librosa.pcen(scale * values.T.astype(float), sr=16000, hop_length=256, gain=0.5).T
    pcen(values, 62.5, np.full(16, 1 / scale), scale)
    np.testing.assert_allclose(values, expected, rtol=2e-5)


def test_a_steady_level_is_steady_from_the_first_frame():
    levels = np.array([1.0, 1e3, 1e6], np.float32)
    pcen(values := np.tile(levels, (50, 1)), 62.5, levels)
    np.testing.assert_allclose(values, np.tile(np.sqrt(np.sqrt(levels) + 2) - np.sqrt(2), (50, 1)), rtol=1e-4)


def test_silence_stays_zero():
    pcen(values := np.zeros((20, 4), np.float32), 62.5, np.zeros(4))
    assert not values.any()
