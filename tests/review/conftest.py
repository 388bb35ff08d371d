import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile

import rorqual
from rorqual.fin.simulation import simulate
from rorqual.humpback.simulation import simulate_song
from rorqual.review.app import make_app
from rorqual.review.command import open_desk


@dataclass
class Made:
    """A test's own copy of a study, and the recordings that it was made from."""

    path: Path
    audio: Path

    def table(self, name):
        return rorqual.Study(self.path).table(name)


def write_files(folder, samples, rate, minutes):
    """Files that abut, so that song runs across their ends."""
    folder.mkdir()
    for number, part in enumerate(np.split(samples, len(samples) // (60 * minutes * rate))):
        soundfile.write(folder / f"20240105T00{number * minutes:02}00.wav", part, rate, "FLOAT")
    return folder


def copy_of(folder, name, tmp_path):
    return Made(shutil.copytree(folder / name, tmp_path / name), folder / "audio")


@pytest.fixture(scope="session")
def fin_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fin")
    samples = simulate("atlantic", 900, 22, seed=3).audio.samples
    rorqual.fin_detect(write_files(folder / "audio", samples, 200, 5), folder / "pulses", jobs=1)
    return folder


@pytest.fixture(scope="session")
def humpback_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("humpback")
    samples = simulate_song(240, 2000, song_seed=3, themes=3, phrases_per_theme=3).samples
    audio = write_files(folder / "audio", samples, 2000, 2)
    phrase = rorqual.humpback_segment(audio, folder / "song", jobs=1).table("phrases.csv").iloc[1]
    example = {"example": phrase["recording"], "begin": phrase["begin_s"], "end": phrase["end_s"]}
    rorqual.humpback_find(audio, folder / "search", jobs=1, **example)
    return folder


@pytest.fixture
def pulses(fin_folder, tmp_path):
    return copy_of(fin_folder, "pulses", tmp_path)


@pytest.fixture
def song(humpback_folder, tmp_path):
    return copy_of(humpback_folder, "song", tmp_path)


@pytest.fixture
def search(humpback_folder, tmp_path):
    return copy_of(humpback_folder, "search", tmp_path)


class Person:
    """Does what the page does, without a browser."""

    def __init__(self, study):
        self.desk = open_desk(study.path)
        self.client, self.api = make_app(self.desk).test_client(), f"/api/{self.desk.token}"

    def get(self, route, **query):
        response = self.client.get(f"{self.api}/{route}", query_string=query)
        assert response.status_code == 200, response.text
        return response.json

    def post(self, route, **content):
        response = self.client.post(f"{self.api}/{route}", json=content)
        assert response.status_code == 200, response.text
        return response.json

    def do(self, action, **order):
        return self.post("decide", action=action, **order)

    def judge(self, sample, verdicts):
        items = self.get("items", sample=sample, count=len(verdicts))
        for item, verdict in zip(items, verdicts, strict=True):
            self.do("judge", at=item["at"], to=item["to"], value=verdict, sample=sample)
        return items

    def positions(self, rows):
        return self.desk.timeline.of_rows(rows).tolist()


@pytest.fixture
def person():
    return Person


@pytest.fixture
def edit_in_raven():
    """Change a selection table in place, by a function of its rows."""

    def edit(path, change):
        change(pd.read_csv(path, sep="\t", keep_default_na=False)).to_csv(path, sep="\t", index=False)
        return path

    return edit
