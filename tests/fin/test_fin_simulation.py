import numpy as np
import pytest
from scipy import signal

from rorqual.errors import UsageError
from rorqual.fin.simulation import POPULATIONS, simulate
from rorqual.fin.simulation.interferers import INTERFERERS


def paper_spectrogram(samples):
    return signal.spectrogram(samples, 200, "hann", 205, 199, 1024, detrend=False)


def test_the_seed_decides_the_recording():
    first, again, other = (simulate("atlantic", 120, seed=seed, interferers=3) for seed in (1, 1, 2))
    assert np.array_equal(first.audio.samples, again.audio.samples)
    assert first.truth.equals(again.truth)
    assert not np.array_equal(first.audio.samples, other.audio.samples)


@pytest.mark.parametrize("population", POPULATIONS)
def test_truth_agrees_with_the_papers_spectrogram(population):
    simulation = simulate(population, 300, snr_db=14)
    hz, times_s, clean = paper_spectrogram(simulation.clean.samples)
    noise = paper_spectrogram(simulation.audio.samples - simulation.clean.samples)[2]
    background = np.median(noise[(hz >= 15) & (hz <= 25)])
    assert len(simulation.truth) >= 10
    for pulse in simulation.truth.itertuples():
        around = clean * (np.abs(times_s - pulse.time_s) < 2)
        row, column = np.unravel_index(around.argmax(), around.shape)
        assert 10 * np.log10(around.max() / background) == pytest.approx(14, abs=0.5)
        assert times_s[column] == pytest.approx(pulse.time_s, abs=0.1)
        assert hz[row] == pytest.approx(pulse.peak_hz, abs=0.8)


def test_singers_and_echoes_are_told_apart_in_the_truth():
    truth = simulate("atlantic", 300, singers=2, echo_delays_s=[2.5]).truth
    assert truth.groupby("song")["singer"].nunique().eq(1).all()
    for _, arrivals in truth.groupby("singer"):
        assert arrivals["time_s"].diff()[arrivals["echo"]].to_numpy() == pytest.approx(2.5, abs=0.01)
    assert set(truth["singer"]) == {1, 2}


def test_no_singer_gives_noise_alone():
    simulation = simulate(duration_s=30, singers=0)
    assert simulation.truth.empty
    assert simulation.audio.duration_s == 30
    assert not simulation.clean.samples.any()


@pytest.mark.parametrize("source", INTERFERERS)
def test_every_interferer_sounds(source):
    track = np.zeros(60_000, np.float32)
    for seed in range(5):
        source(np.random.default_rng(seed), track)
    assert np.isfinite(track).all()
    assert track.any()


def test_an_unknown_population_names_the_known_ones():
    with pytest.raises(UsageError, match="mediterranean"):
        simulate("baltic")
