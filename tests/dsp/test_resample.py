import numpy as np
import pytest
import soxr
from hypothesis import given
from hypothesis import strategies as st

from rorqual.dsp.resample import BAND, resample, resample_blocks

RATES = [(50, 200), (249, 200), (249.99998, 200), (2000, 200), (4000, 200), (8000, 200), (44100, 200), (50000, 200)]
RATES += [(3600, 200), (11520, 200), (96000, 200), (384000, 200), (2000, 16000), (44100, 16000), (384000, 16000)]


def tone(hz, rate, seconds):
    return np.sin(2 * np.pi * hz * np.arange(round(seconds * rate)) / rate).astype(np.float32)


def middle(samples):
    return samples[len(samples) // 3 : -len(samples) // 3]


@pytest.mark.parametrize(("source", "rate"), RATES)
def test_the_band_is_flat_and_in_phase(source, rate):
    lower = min(source, rate)
    for hz in np.linspace(0.02, BAND, 8) * lower:
        error = middle(resample(tone(hz, source, 600 / lower), source, rate))
        error -= middle(tone(hz, rate, 600 / lower))
        assert np.abs(error).max() < 10 ** (0.1 / 20) - 1


@pytest.mark.parametrize(("source", "rate"), [pair for pair in RATES if pair[0] > 1.5 * pair[1]])
def test_aliases_are_80_db_down(source, rate):
    # The first stage folds the bands around each multiple of its rate, which is 3.6 to 7 times the final one.
    rng = np.random.default_rng(0)
    for hz in np.r_[np.linspace(0.55, 6, 45) * rate, (3.6 - BAND) * rate, rng.uniform(rate, source / 2, 5)]:
        if hz < source / 2:
            kept = middle(resample(tone(hz, source, 450 / rate), source, rate))
            assert np.abs(kept).max() < 1e-4, hz


@pytest.mark.parametrize("source", [3600, 4320, 8000, 11520, 34560, 46080])
def test_every_range_that_the_first_stage_folds_is_80_db_down(source):
    for centre_hz in {source / factor for factor in range(5, 400) if 720 <= source / factor < 1440}:
        time_s = np.arange(6 * source) / source
        sweep = np.sin(2 * np.pi * ((centre_hz - 120) * time_s + 20 * time_s**2)).astype(np.float32)
        assert np.abs(resample(sweep, source, 200)[150:-150]).max() < 1e-4, centre_hz


@given(st.lists(st.tuples(st.integers(0, 30000), st.booleans()), max_size=8))
def test_files_of_16_and_24_bits_join_without_a_click(cuts):
    samples = np.random.default_rng(4).normal(500, 3000, 30000).astype(np.int16)
    blocks = np.split(samples, sorted(at for at, _ in cuts))
    mixed = [
        block / np.float32(32768) if wide else block
        for block, (_, wide) in zip(blocks, [*cuts, (0, False)], strict=True)
    ]
    np.testing.assert_allclose(resample_blocks(mixed, 50000, 200), resample(samples, 50000, 200), atol=2e-5)


@pytest.mark.parametrize("source", [249.99998, 8000, 44100])
def test_noise_equals_the_reference_to_the_end_of_a_long_recording(source):
    noise = np.random.default_rng(1).normal(size=200 * 300).astype(np.float32)
    in_band = soxr.resample(soxr.resample(noise, 200, 160, "VHQ"), 160, source, "VHQ")
    ours, reference = resample(in_band, source, 200), soxr.resample(in_band, source, 200, "VHQ")
    assert len(ours) == len(reference)
    np.testing.assert_allclose(ours[-5000:-200], reference[-5000:-200], atol=0.01)


@given(st.sampled_from(RATES), st.lists(st.integers(0, 30000), max_size=8), st.booleans())
def test_block_sizes_do_not_matter(rates, cuts, integers):
    samples = np.random.default_rng(2).normal(500, 3000, 30000).astype(np.int16 if integers else np.float32)

    def reusing_one_buffer():
        buffer = np.empty_like(samples)
        for block in np.split(samples, sorted(cuts)):
            buffer[: len(block)] = block
            yield buffer[: len(block)]

    np.testing.assert_array_equal(resample_blocks(reusing_one_buffer(), *rates), resample(samples, *rates))


@given(st.sampled_from(RATES), st.integers(0, 9000), st.integers(2, 3), st.sampled_from([np.int16, np.float32]))
def test_a_channel_among_others_gives_the_same_as_alone(rates, frames, channels, dtype):
    last = np.random.default_rng(3).normal(0, 3000, (frames, channels)).astype(dtype)[:, -1]
    np.testing.assert_allclose(resample(last, *rates), resample(last.copy(), *rates), atol=0.01)


@given(st.sampled_from(RATES), st.integers(0, 3000))
def test_a_dc_offset_does_not_ring_at_the_ends(rates, frames):
    samples = resample(np.full(frames, 8192, np.int16), *rates)
    assert len(samples) == round(frames * rates[1] / rates[0])
    np.testing.assert_allclose(samples, 0.25, atol=1e-5)
