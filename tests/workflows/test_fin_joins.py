"""Studies of the same audio count once however it was stored, and those of different audio all count."""

import shutil
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import soundfile

import rorqual

RATE, START = 200, pd.Timestamp("2021-01-10 03:00")


def sea(seed, sing=True, delay_s=0.0):
    time = np.arange(600 * RATE) / RATE
    phase = (time - delay_s) % 15 - 5
    note = np.sin(2 * np.pi * (21 * phase - 2.5 * phase**2)) * np.exp(-((phase / 0.3) ** 2))
    return np.random.default_rng(seed).normal(0, 0.003, len(time)) + 0.02 * sing * note


def detect(folder, samples, cuts_s=(0, 300, 600), name="buoy_{:%Y%m%d_%H%M%S}.wav", study=None, **settings):
    folder.mkdir()
    for begin, end in pairwise(cuts_s):
        path = folder / name.format(START + pd.Timedelta(seconds=begin))
        soundfile.write(path, samples[begin * RATE : end * RATE], RATE)
    return rorqual.fin_detect(folder, study or f"{folder}-study", model="template", jobs=1, **settings).path


def totals(*studies):
    joined = rorqual.fin_analyze(studies, studies[0].parent / "joined")
    return round(joined.table("effort.csv")["duration_s"].sum()), joined.summary["pulses"]


@pytest.mark.parametrize(
    ("sing", "copy"),
    [
        (False, {"name": "{:%Y%m%d_%H%M%S}.flac", "site": "Reef"}),
        (True, {"name": "renamed_{:%Y%m%dT%H%M%S}.wav"}),
        (True, {"cuts_s": (100, 230, 600)}),
        (False, {"cuts_s": (100, 230, 600), "name": "buoy_{:%Y%m%d_%H%M%S}.flac"}),
        (True, {"timezone": "UTC-8"}),
    ],
)
def test_the_same_audio_counts_once(tmp_path, sing, copy):
    first, second = detect(tmp_path / "a", sea(0, sing)), detect(tmp_path / "b", sea(0, sing), **copy)
    assert totals(first, second) == (600, 40 * sing)


@pytest.mark.parametrize(("sing", "late_s", "pulses"), [((0, 0), 0, 0), ((1, 1), 90, 74), ((0, 1), 90, 34)])
def test_two_recorders_with_one_name_and_one_drive_both_count(tmp_path, sing, late_s, pulses):
    first = detect(tmp_path / "drive", sea(0, sing[0]), (0, 600), study=tmp_path / "a")
    shutil.rmtree(tmp_path / "drive")
    second = detect(tmp_path / "drive", sea(1, sing[1], 0.02), (late_s, 600), study=tmp_path / "b")
    assert totals(first, second) == (1200 - late_s, pulses)
    assert rorqual.Study(tmp_path / "joined").table("problems.csv")["kind"].tolist() == ["recorders"]


def test_a_study_s_own_pulses_count_once_under_another_site_or_none(tmp_path):
    study = detect(tmp_path / "a", sea(0))
    assert totals(rorqual.fin_analyze(study, tmp_path / "named", site="Reef").path, study / "pulses.csv") == (600, 40)


@pytest.mark.parametrize(("seed", "end_s", "expected"), [(0, 450, (600, 40)), (1, 600, (1200, 80))])
def test_undated_namesakes_count_once_only_if_they_sound_the_same(tmp_path, seed, end_s, expected):
    first = detect(tmp_path / "a", sea(0), (0, end_s), "tape.wav")
    assert totals(first, detect(tmp_path / "b", sea(seed), (0, 600), "tape.flac")) == expected


def test_no_interval_spans_a_clip_that_an_earlier_input_holds(tmp_path):
    clip, whole = detect(tmp_path / "a", sea(0), (102, 117)), detect(tmp_path / "b", sea(0))
    assert totals(clip, whole) == (600, 40)
    joined = rorqual.fin_analyze(tmp_path / "joined", tmp_path / "again")
    assert joined.table("song_pulses.csv")["ipi_s"].max() == pytest.approx(15, abs=0.1)
    assert joined.table("problems.csv")["cause"].str.startswith("15 s of channel 1").tolist() == [True]
