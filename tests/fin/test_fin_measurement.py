import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from rorqual.dsp.audio import Audio
from rorqual.dsp.resample import resample
from rorqual.fin import MARGIN_S, RATE
from rorqual.fin.measurement import measure_pulses
from rorqual.fin.simulation import simulate

PROFILES = ["global", "mediterranean"]


def sweeps(duration_s, *notes, noise=0.02, span_hz=5):
    """Audio with a one-second downsweep for each (time, centre frequency, amplitude)."""
    seconds = np.arange(round(duration_s * RATE)) / RATE
    samples = np.random.default_rng(0).normal(0, noise, len(seconds))
    for time_s, center_hz, amplitude in notes:
        lag = seconds - time_s
        envelope = amplitude * np.cos(np.pi * lag) ** 2 * (np.abs(lag) < 0.5)
        samples += envelope * np.cos(2 * np.pi * (center_hz * lag - span_hz * lag**2 / 2))
    return Audio(samples.astype(np.float32), RATE, RATE)


def measured(audio, times_s, profile="global"):
    return pd.DataFrame(measure_pulses(audio, times_s, profile))


def errors(simulation, profile):
    times_s = simulation.truth["time_s"]
    noisy, clean = (measured(audio, times_s, profile).astype(float) for audio in (simulation.audio, simulation.clean))
    return noisy - clean


def test_the_mediterranean_profile_follows_the_papers_equations():
    audio = sweeps(20, (10.7, 20.5, 1), noise=0.3)
    band_pass = signal.butter(3, [10, 30], "bandpass", fs=RATE, output="sos")
    window = signal.resample(signal.sosfiltfilt(band_pass, audio.samples[6 * RATE : 14 * RATE]), 2000)
    hz, seconds, power = signal.spectrogram(window, 250, np.hanning(256), 256, 248, 1024, False, scaling="spectrum")
    time_s = seconds[power[(hz >= 18) & (hz <= 22)].max(axis=0).argmax()]
    envelope = power[:, np.abs(seconds - time_s) <= 0.6].max(axis=1) - np.median(power, axis=1)
    _, _, low, high = signal.peak_widths(
        envelope, [envelope.argmax()], 0.75, (envelope.max(keepdims=True), np.array([0]), np.array([512]))
    )
    background = np.median(power[(hz >= 15) & (hz <= 25)][:, (seconds < time_s - 1) | (seconds > time_s + 3)])
    expected = {
        "time_s": 6 + time_s,
        "center_hz": (low[0] + high[0]) / 2 * hz[1],
        "peak_hz": hz[envelope.argmax()],
        "bandwidth_hz": (high[0] - low[0]) * hz[1],
        "snr_db": 10 * np.log10(envelope.max() / background),
        "level_db": 10 * np.log10(envelope.max()),
    }
    assert measured(audio, [10], "mediterranean").loc[0, list(expected)].to_dict() == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("profile", PROFILES)
def test_loud_pulses_are_right_to_a_tenth(profile):
    error = errors(simulate("mediterranean", 900, 25), profile).abs().median()
    assert error["time_s"] < 0.1 and error["center_hz"] < 0.1


@pytest.mark.parametrize("population", ["mediterranean", "atlantic", "pacific"])
def test_the_default_halves_the_papers_error_at_10_db_without_merging_the_note_types(population):
    simulation = simulate(population, 6000, 10)
    paper, default = (errors(simulation, profile)["center_hz"] for profile in ("mediterranean", "global"))
    assert default.abs().median() < 0.5 * paper.abs().median()
    assert default.groupby(simulation.truth["type"]).median().abs().max() < 0.3


def test_a_loud_pulse_keeps_its_own_pitch_among_repeats_of_another():
    pitches_hz = np.where(np.arange(20) == 9, 20.4, 21.0)
    times_s = 10 + 15 * np.arange(20)
    found = measured(sweeps(310, *zip(times_s, pitches_hz, np.ones(20), strict=True)), times_s)
    np.testing.assert_allclose(found["center_hz"], pitches_hz, atol=0.05)


def test_a_change_of_pitch_in_faint_song_is_not_smoothed_away():
    pitches_hz, times_s = np.repeat([21.5, 19.5], 30), 10 + 15 * np.arange(60)
    found = measured(sweeps(910, *zip(times_s, pitches_hz, np.ones(60), strict=True), noise=1), times_s)
    assert found["snr_db"].median() < 15
    assert found["center_hz"][25:30].median() - found["center_hz"][30:35].median() == pytest.approx(2, abs=0.4)


@pytest.mark.parametrize("center_hz", [15, 17.5, 21, 26, 30])
def test_the_default_covers_the_notes_of_every_ocean(center_hz):
    row = measured(sweeps(30, (15, center_hz, 1)), [15.6]).loc[0]
    assert row["time_s"] == pytest.approx(15, abs=0.03)
    assert row[["center_hz", "peak_hz"]].tolist() == pytest.approx([center_hz] * 2, abs=0.1)


def test_both_estimators_measure_the_same_quantities():
    audio = sweeps(30, (15, 20, 1), noise=0.1)
    default, paper = (measured(audio, [15], profile).loc[0] for profile in PROFILES)
    for name, tolerance in {"center_hz": 0.1, "bandwidth_hz": 0.2, "level_db": 0.3, "snr_db": 1.5}.items():
        assert default[name] == pytest.approx(paper[name], abs=tolerance)


@pytest.mark.parametrize("profile", PROFILES)
@pytest.mark.parametrize(("duration_s", "time_s"), [(60, 0.55), (60, 59.45), (6, 1)])
def test_pulses_at_the_edges_are_measured_like_any_other(duration_s, time_s, profile):
    audio = sweeps(duration_s, (time_s, 20, 1))
    row = measured(Audio(audio.samples + 30, RATE, RATE), [time_s], profile).loc[0]
    middle = measured(sweeps(60, (30, 20, 1)), [30], profile).loc[0]
    assert row["time_s"] == pytest.approx(time_s, abs=0.05)
    assert row["center_hz"] == pytest.approx(20, abs=0.1)
    assert row["snr_db"] == pytest.approx(middle["snr_db"], abs=4)


def test_a_pulse_cut_by_the_end_of_the_audio_has_no_centre():
    assert measured(sweeps(20, (0.1, 20, 1), (19.9, 20, 1)), [0.2, 19.8])["center_hz"].isna().all()


def test_at_50_hz_a_note_is_right_or_else_unknown():
    full = sweeps(60, (15, 17, 1), (30, 20.5, 1), (45, 24, 1), noise=0.1)
    slow = Audio(resample(resample(full.samples, RATE, 50), 50, RATE), RATE, 50)
    found, expected = (measured(audio, [15, 30, 45]) for audio in (slow, full))
    np.testing.assert_allclose(found["center_hz"], [17, 20.5, np.nan], atol=0.15)
    np.testing.assert_allclose(found["snr_db"][:2], expected["snr_db"][:2], atol=1)


@pytest.mark.parametrize("lag_s", [-2, 2])
@pytest.mark.parametrize(("profile", "both_given"), [("global", True), ("global", False), ("mediterranean", True)])
def test_a_louder_pulse_two_seconds_away_is_not_taken_instead(profile, both_given, lag_s):
    audio = sweeps(30, (15, 19, 1), (15 + lag_s, 22, 4))
    row = measured(audio, [15.1, 15 + lag_s][: 1 + both_given], profile).loc[0]
    assert row[["time_s", "center_hz"]].tolist() == pytest.approx([15, 19], abs=0.12)
    assert not row["overlapped"]


@pytest.mark.parametrize("profile", PROFILES)
@pytest.mark.parametrize("times_s", [[15, 15], [14.4, 15.7]])
def test_two_rows_on_one_pulse_are_marked(profile, times_s):
    found = measured(sweeps(40, (15, 20, 1), (30, 20, 1)), [*times_s, 30], profile)
    assert found["overlapped"].tolist() == [True, True, False]


def test_a_ship_below_the_note_is_not_taken_for_it():
    audio = sweeps(30, (15, 21, 1), noise=0.1)
    tone = 2 * np.sin(2 * np.pi * 14.5 * np.arange(len(audio.samples)) / RATE)
    assert measured(Audio(audio.samples + np.float32(tone), RATE, RATE), [15])["center_hz"][0] == pytest.approx(
        21, abs=0.2
    )


def test_sound_beyond_the_margin_only_adds_repeats_to_borrow_from():
    simulation = simulate("mediterranean", 900, 12)
    times_s = simulation.truth["time_s"].to_numpy()
    whole = measured(simulation.audio, times_s)
    piece = measured(Audio(simulation.audio.samples[300 * RATE :], RATE, RATE), times_s[times_s > 300] - 300)
    inside = (times_s > 300 + MARGIN_S).sum()
    np.testing.assert_allclose(piece["own_center_hz"][-inside:], whole["own_center_hz"][-inside:], atol=0.01)
    np.testing.assert_allclose(piece["center_hz"][-inside:], whole["center_hz"][-inside:], atol=0.1)


@pytest.mark.parametrize("profile", PROFILES)
@given(st.floats(0.01, 30), st.lists(st.floats(0, 1), max_size=4), st.sampled_from([0, 1e-6, 1]))
def test_any_audio_gives_one_row_for_each_time_in_its_order(profile, duration_s, shares, noise):
    audio, times_s = sweeps(duration_s, noise=noise), np.array(shares) * duration_s
    found = measured(audio, times_s, profile)
    assert len(found) == len(times_s)
    assert found["time_s"].between(0, audio.duration_s).all()
    assert (np.abs(found["time_s"] - times_s) <= (1.3 if profile == "global" else 4)).all()
    assert not np.isinf(found.astype(float)).any(axis=None)
    assert noise or found["center_hz"].isna().all()
