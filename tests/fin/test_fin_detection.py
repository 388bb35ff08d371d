import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import soundfile

from rorqual.dsp.audio import Audio
from rorqual.dsp.resample import resample
from rorqual.errors import UsageError
from rorqual.fin import MARGIN_S
from rorqual.fin.detection import DetectionSettings, detect_pulses, detection_threshold, model_hash
from rorqual.fin.model import SHIPPED
from rorqual.fin.simulation import POPULATIONS, simulate


def detect(audio, **settings):
    return detect_pulses(audio, DetectionSettings(**settings))["time_s"]


def share_near(times_s, others_s, tolerance_s=0.6):
    apart = np.abs(np.asarray(times_s)[:, None] - np.asarray(others_s))
    return np.mean(apart.min(axis=1, initial=np.inf) <= tolerance_s)


def recorded(samples, rate):
    return Audio(resample(samples, rate, 200), 200, rate)


def read(path):
    return recorded(*soundfile.read(path, dtype="float32"))


@pytest.mark.parametrize("population", POPULATIONS)
@pytest.mark.parametrize("rate", [50, 100, 200])
def test_finds_each_population_at_any_sample_rate(population, rate):
    simulation = simulate(population, 900, snr_db=20, seed=rate)
    found = detect(recorded(resample(simulation.audio.samples, 200, rate), rate))
    assert share_near(simulation.truth["time_s"], found) > 0.95
    assert share_near(found, simulation.truth["time_s"]) > 0.95


@pytest.mark.parametrize("model", ["paper", "template"])
def test_the_papers_detectors_score_clear_song_highest(model):
    simulation = simulate("mediterranean", 900, snr_db=28)
    found = detect_pulses(simulation.audio, DetectionSettings(model=model, profile="mediterranean"))
    best_s = found["time_s"][np.argsort(-found["score"])[: len(simulation.truth)]]
    assert share_near(simulation.truth["time_s"], best_s) > 0.95


@pytest.mark.parametrize("snr_db", [15, 18.8], ids=["8 dB as published", "8 dB in band"])
def test_finds_faint_song_in_one_minute_files(snr_db):
    simulation = simulate("mediterranean", 6 * 3600, snr_db)
    minutes = simulation.audio.samples.reshape(360, -1)
    found = [detect(Audio(samples, 200, 200)) + 60 * minute for minute, samples in enumerate(minutes)]
    assert share_near(simulation.truth["time_s"], np.concatenate(found)) > 0.95


def test_a_groaning_mooring_is_not_a_back_beat():
    rng = np.random.default_rng(0)
    samples, time_s = rng.normal(0, 1, 600 * 200), np.arange(180) / 200
    for first in rng.integers(len(samples) - len(time_s), size=30):
        pitch_hz, strengths = rng.normal(18, 0.4), 2.5 * np.array([1, *rng.uniform(0.1, 0.4, 3)])
        groan = strengths @ np.sin(2 * np.pi * pitch_hz * np.outer([1, 2, 3, 4], time_s))
        samples[first : first + len(time_s)] += groan * np.hanning(len(time_s))
    assert len(detect(Audio(samples.astype(np.float32), 200, 200))) == 0


def test_other_sounds_seldom_pass_for_song():
    assert len(detect(simulate(duration_s=3 * 3600, singers=0, interferers=2).audio)) <= 6


@pytest.mark.parametrize("fault", ["offset", "swell", "clipped swell", "clipped noise", "tone", "silence"])
def test_edges_and_recorder_faults_are_not_pulses(fault):
    time_s = np.arange(6_000) / 200
    for seed, noise in enumerate(simulate(duration_s=300, singers=0).audio.samples.reshape(10, -1)):
        swell = np.sin(2 * np.pi * (0.08 + 0.02 * seed) * time_s + seed)
        samples = {
            "offset": noise + 0.9,
            "swell": noise + swell,
            "clipped swell": np.clip(noise + swell, -0.9, 0.9),
            "clipped noise": np.clip(noise * 1_000, -1, 1),
            "tone": noise + np.sin(2 * np.pi * (16 + seed) * time_s),
            "silence": noise * 0,
        }[fault]
        assert len(detect(Audio(samples.astype(np.float32), 200, 200))) == 0


@pytest.mark.parametrize(("gain", "limit"), [(1e-5, 1), (1e5, 1e9), (1, 0.03)])
def test_loud_song_is_found_once_at_any_gain_and_when_clipped(gain, limit):
    simulation = simulate("atlantic", 400, snr_db=50)
    found = detect(replace(simulation.audio, samples=np.clip(simulation.audio.samples * gain, -limit, limit)))
    assert found == pytest.approx(simulation.truth["time_s"], abs=0.5)


@pytest.mark.parametrize("model", SHIPPED)
@pytest.mark.parametrize("begin_s", [120, 133.335])
def test_a_piece_gives_the_same_pulses_as_the_whole(model, begin_s):
    audio = simulate("atlantic", 900, snr_db=17, singers=2, interferers=2).audio
    settings = DetectionSettings(model=model, threshold=0.3)
    whole = detect_pulses(audio, settings)
    piece = detect_pulses(Audio(audio.samples[round(begin_s * 200) : 800 * 200], 200, 200, begin_s), settings)
    piece["time_s"] += begin_s
    kept, wanted = ((t > begin_s + MARGIN_S) & (t < 800 - MARGIN_S) for t in (piece["time_s"], whole["time_s"]))
    assert wanted.sum() > 10
    for column in whole:
        assert piece[column][kept] == pytest.approx(whole[column][wanted], abs=1e-3)


def test_the_papers_peak_picking_keeps_one_pulse_in_four_seconds():
    audio = simulate("mediterranean", 300, snr_db=26, echo_delays_s=[1.8]).audio
    assert np.diff(detect(audio)).min() < 2
    assert np.diff(detect(audio, profile="mediterranean")).min() > 2


@pytest.mark.parametrize("model", SHIPPED)
@pytest.mark.parametrize("length", [0, 1, 599, 600, 777])
def test_very_short_audio_is_no_error(model, length):
    assert len(detect(Audio(np.zeros(length, np.float32), 200, 200), model=model)) == 0


def test_the_threshold_is_the_models_own_unless_given():
    audio = simulate("mediterranean", 900, snr_db=11).audio
    scores = detect_pulses(audio, DetectionSettings(threshold=0.2))["score"]
    assert 0 < np.sum(scores >= detection_threshold(DetectionSettings())) == len(detect(audio)) < len(scores)


def test_each_model_has_its_own_hash():
    assert len({model_hash(DetectionSettings(model=model)) for model in SHIPPED}) == len(SHIPPED)


def test_a_missing_or_foreign_model_is_named(tmp_path):
    with pytest.raises(UsageError, match="defualt: no such model"):
        model_hash(DetectionSettings(model="defualt"))
    (tmp_path / "notes.onnx").write_text("not a model")
    with pytest.raises(UsageError, match=r"notes\.onnx: cannot be read as a model"):
        model_hash(DetectionSettings(model=str(tmp_path / "notes.onnx")))


def test_detection_imports_neither_torch_nor_scipy_signal():
    script = """if True:
        import sys, numpy
        from rorqual.dsp.audio import Audio
        from rorqual.fin.detection import DetectionSettings, detect_pulses
        detect_pulses(Audio(numpy.zeros(2000, "f"), 200, 200), DetectionSettings())
        sys.exit("torch" in sys.modules or "scipy.signal" in sys.modules)"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_real_pulses_and_false_alarms(data, score, cli, tmp_path):
    fin = data / "fin"
    assert cli("fin", "detect", fin / "song", fin / "no-fin", "-o", tmp_path / "out", "--jobs", 1).status == 0
    scores = score("pulses", fin, tmp_path / "out" / "pulses.csv")
    assert scores["recall"] >= 0.9
    assert scores["false_alarms_per_hour"] <= 2
    assert scores["precision_at_least"] >= 0.6


def test_real_false_alarms_without_the_upper_band(data):
    alarms = hours = 0
    for path in (data / "fin" / "no-fin").iterdir():
        samples, rate = soundfile.read(path, dtype="float32")
        alarms += len(detect(recorded(resample(samples, rate, 100), 100)))
        hours += len(samples) / rate / 3600
    assert alarms / hours <= 4


def test_real_song_from_other_recorders(data):
    folder = data / "fin" / "unlabelled"
    assert detect(read(next(folder.glob("SanctSound*")))) == pytest.approx([10.7, 33.1, 52.8], abs=0.7)
    stellwagen = detect(read(next(folder.glob("NOPP6*"))))
    assert share_near([11.5, 26.7, 42, 57.2, 72.3, 87.4, 102.7], stellwagen, 1) == 1
    assert len(stellwagen) > 60
