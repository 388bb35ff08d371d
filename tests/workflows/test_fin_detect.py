"""`fin detect` on archives as they really come, against the same audio in one clean file."""

import shutil
from datetime import datetime, timedelta
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import soundfile

import rorqual
from rorqual.annotations import read_annotations
from rorqual.dsp.resample import resample
from rorqual.fin.simulation import simulate

RATE = 500
START = datetime(2021, 12, 31, 23, 30)


@pytest.fixture(scope="module")
def song():
    """Long enough to span two of the runner's pieces."""
    simulation = simulate("atlantic", 3900, 22, seed=3)
    samples = resample(simulation.audio.samples, simulation.audio.rate, RATE)
    return np.round(samples * 2**15).astype(np.int16), simulation.truth["time_s"].to_numpy()


def write(folder, samples, begin_s=0.0, *, name="buoy", suffix=".wav", subtype="PCM_16"):
    folder.mkdir(exist_ok=True)
    path = folder / f"{name}_{START + timedelta(seconds=round(begin_s)):%Y%m%d_%H%M%S}{suffix}"
    soundfile.write(path, samples, RATE, subtype)
    return path


def seconds(table):
    return (table["time"] - pd.Timestamp(START, tz="UTC")).dt.total_seconds().to_numpy()


def distance_s(times_s, others_s):
    return np.abs(times_s[:, None] - others_s).min(axis=1)


@pytest.fixture(scope="module")
def clean(song, tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean")
    return rorqual.fin_detect(write(folder / "audio", song[0]), folder / "study", jobs=1)


def test_each_pulse_is_found_once_at_its_time(song, clean):
    pulses = clean.table("pulses.csv")
    assert len(pulses) == len(song[1])
    np.testing.assert_allclose(pulses["offset_s"], song[1], atol=0.2)
    np.testing.assert_allclose(seconds(pulses), pulses["offset_s"], atol=0.001)
    assert clean.table("effort.csv")["duration_s"].sum() == 3900
    assert len(clean.manifest["model_sha256"]) == 64


def test_the_raven_table_reads_back_as_the_pulses(clean):
    (table,) = clean.path.glob("raven/*.pulses.selections.txt")
    boxes, pulses = read_annotations(table), clean.table("pulses.csv")
    assert boxes["recording"].tolist() == pulses["recording"].tolist()
    assert pulses["offset_s"].between(boxes["begin_s"].to_numpy(), boxes["end_s"].to_numpy()).all()


def test_cuts_through_pulses_and_names_a_second_off_change_nothing(song, clean, tmp_path):
    cuts = [0, *np.round(song[1][[3, 4, 40, 41, 90, -5]] * RATE).astype(int), len(song[0])]
    for number, (first, last) in enumerate(pairwise(cuts)):
        suffix = ".flac" if number % 2 else ".wav"
        write(tmp_path / "audio", song[0][first:last], first / RATE + (number == 3), suffix=suffix)

    pieces = rorqual.fin_detect(tmp_path / "audio", tmp_path / "study", jobs=1).table("song_pulses.csv")

    whole = clean.table("song_pulses.csv")
    same = ["stretch_s", "score", "center_hz", "snr_db", "song", "ipi_s"]
    pd.testing.assert_frame_equal(pieces[same], whole[same])
    np.testing.assert_allclose(seconds(pieces), seconds(whole), atol=1)


def test_faults_lose_only_their_own_audio(song, clean, tmp_path, cli):
    audio, files = tmp_path / "audio", song[0][: 3600 * RATE].reshape(12, -1).copy()
    floats = files[5] / 2**15
    floats[100 * RATE] = np.nan
    files[1, 100 * RATE : 130 * RATE] = 0
    files[3, 200 * RATE : 220 * RATE] = 32767
    paths = [write(audio, samples, 300 * n, suffix=".flac" if n == 9 else ".wav") for n, samples in enumerate(files)]
    write(audio, floats, 1500, subtype="FLOAT")
    paths[2].write_bytes(paths[2].read_bytes()[:40] + bytes(4) + paths[2].read_bytes()[44:])  # a dead battery
    paths[7].write_bytes(b"")
    paths[9].write_bytes(paths[9].read_bytes()[: paths[9].stat().st_size // 2])
    paths[11].write_bytes(paths[11].read_bytes()[: 44 + 2 * 150 * RATE])
    (audio / "copy").mkdir()
    shutil.copy(paths[4], audio / "copy")
    lost = np.array([[400, 430], [1100, 1120], [1600, 1600], [2100, 2400], [2825, 3000], [3450, 3900]])

    outcome = cli("fin", "detect", audio, "-o", tmp_path / "study", "--jobs", 1)

    assert outcome.status == 3
    study = rorqual.Study(tmp_path / "study")
    found_s, clean_s = seconds(study.table("pulses.csv")), seconds(clean.table("pulses.csv"))
    remaining_s = clean_s[~((clean_s > lost[:, :1] - 2) & (clean_s < lost[:, 1:] + 2)).any(axis=0)]
    assert distance_s(remaining_s, found_s).max() < 0.05
    assert distance_s(found_s, clean_s).max() < 0.3
    assert np.diff(np.sort(found_s)).min() > 5
    assert study.table("effort.csv")["duration_s"].sum() == pytest.approx(3900 - np.diff(lost).sum(), abs=26)
    listed = {name.rpartition("buoy")[2] for name in study.table("problems.csv")["recording"]}
    assert listed >= {paths[n].name.removeprefix("buoy") for n in (1, 2, 3, 4, 5, 7, 9, 11)}
    intervals = study.table("song_pulses.csv").dropna(subset="ipi_s")
    begins_s = seconds(intervals)
    assert not ((begins_s < lost[:, :1]) & (begins_s + intervals["ipi_s"].to_numpy() > lost[:, 1:])).any()


def test_recorders_and_channels_are_never_joined(song, tmp_path):
    samples = song[0][: 600 * RATE]
    write(tmp_path / "audio", np.stack([samples, np.roll(samples, 6 * RATE)], axis=1), name="north")
    write(tmp_path / "audio", np.roll(samples, 3 * RATE), name="south")
    study = rorqual.fin_detect(tmp_path / "audio", tmp_path / "study", channel="all", jobs=1)
    songs = study.table("song_pulses.csv")
    assert (songs.groupby("song")[["recording", "channel"]].nunique() == 1).all(axis=None)
    assert songs.groupby(["recording", "channel"]).ngroups == 3
    assert study.table("effort.csv")["duration_s"].sum() == 1800


def test_digital_silence_gives_no_pulses_and_no_effort(tmp_path):
    study = rorqual.fin_detect(write(tmp_path / "audio", np.zeros(60 * RATE)), tmp_path / "study", jobs=1)
    assert study.summary["pulses"] == 0
    assert study.table("effort.csv").empty
