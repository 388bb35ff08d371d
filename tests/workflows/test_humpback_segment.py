from unittest import mock

import numpy as np
import pandas as pd
import pytest
import soundfile

import rorqual
from rorqual.humpback.scores import adjusted_rand, paint
from rorqual.humpback.simulation import ocean_noise, simulate_song
from rorqual.humpback.structure.catalogue import load_catalogue, type_distances

SONG = {"duration_s": 260, "song_seed": 2, "themes": 3, "phrases_per_theme": 3}


def segment(inputs, out, **settings):
    with mock.patch("rorqual.workflows.phrase_refresh.write_structure_report"):  # slow, and tested apart
        return rorqual.humpback_segment(inputs, out, jobs=1, **settings)


def true_types(found, song):
    """The simulated type at the middle of each found phrase."""
    rows = np.searchsorted(song.phrases["begin_s"], found["stretch_s"] + (found["end_s"] - found["begin_s"]) / 2) - 1
    return song.phrases["phrase_type"].to_numpy()[rows]


@pytest.fixture(scope="module")
def singers(tmp_path_factory):
    """Two singers of one song at different sample rates, and their study."""
    folder = tmp_path_factory.mktemp("singers")
    songs = [simulate_song(rate=rate, singer_seed=seed, **SONG) for seed, rate in enumerate([8000, 2000])]
    for number, song in enumerate(songs):
        soundfile.write(folder / f"singer{number}.wav", song.samples, song.rate)
    return folder, songs, segment(folder, tmp_path_factory.mktemp("study"))


def test_one_catalogue_holds_for_two_singers_and_sample_rates(singers):
    _, songs, study = singers
    for song, (_, found) in zip(songs, study.table("phrases.csv").groupby("recording"), strict=True):
        assert found["begin_s"].to_numpy() == pytest.approx(song.phrases["begin_s"].to_numpy(), abs=0.3)
        assert found["phrase_type"].tolist() == song.phrases["phrase_type"].tolist()
        assert (found["cycle"] - found["cycle"].min() + 1).tolist() == song.phrases["cycle"].tolist()
        assert found["confidence"].median() > 0.7
    assert len(list(study.path.glob("raven/*"))) == 2 * 4
    catalogue = load_catalogue(study.path)
    assert type_distances(catalogue, catalogue).idxmin().tolist() == ["A", "B", "C"]


def test_unit_types_follow_the_simulated_ones(singers):
    _, (song, _), study = singers
    units = study.table("units.csv").query("stretch == 0")
    truth = paint((units["begin_s"] + units["duration_s"] / 2).to_numpy(), song.units, "unit")
    assert adjusted_rand(truth, pd.factorize(units["unit"])[0]) > 0.7


def test_a_catalogue_names_what_it_knows_and_flags_the_rest(singers, tmp_path):
    known, other = simulate_song(rate=4000, singer_seed=5, **SONG), simulate_song(rate=4000, **SONG | {"song_seed": 8})
    soundfile.write(tmp_path / "known.wav", known.samples[45 * 4000 :], 4000)
    soundfile.write(tmp_path / "other.wav", other.samples, 4000)
    study = segment(tmp_path, tmp_path / "out", catalogue=singers[2].path)
    phrases = study.table("phrases.csv")
    old = phrases[phrases["stretch"] == 0].assign(stretch_s=lambda rows: rows["stretch_s"] + 45)[1:]
    assert old["phrase_type"].tolist() == true_types(old, known).tolist()
    new = phrases[phrases["phrase_type"].isin(study.summary["unheard_types"])]
    assert set(new["stretch"]) == {1}
    assert len(new) == study.summary["unheard_phrases"] > len(other.phrases) / 2


def test_a_catalogue_recognises_a_lone_phrase(singers, tmp_path):
    song = singers[1][0]
    begin, end = (song.phrases.query("phrase_type == 'B'")["begin_s"][:2] * song.rate).astype(int)
    sea = ocean_noise(140, song.rate)
    sea[60 * song.rate :][: end - begin] += song.samples[begin - 2000 : end - 2000]
    soundfile.write(tmp_path / "lone.wav", sea, song.rate)
    found = segment(tmp_path, tmp_path / "out", catalogue=singers[2].path).table("phrases.csv")
    assert found["phrase_type"].tolist() == ["B"]


def test_one_label_names_a_type_in_every_recording(singers, tmp_path):
    folder, songs, before = singers
    box = songs[0].phrases.query("phrase_type == 'B'")[:1].assign(recording="singer0.wav", label="Olive")
    box[["recording", "begin_s", "end_s", "label"]].to_csv(tmp_path / "labels.csv", index=False)
    after = segment(folder, tmp_path / "out", labels=tmp_path / "labels.csv").table("phrases.csv")
    assert (after["phrase_type"] == "Olive").tolist() == (before.table("phrases.csv")["phrase_type"] == "B").tolist()


def test_song_runs_on_across_files_and_the_louder_of_two_singers_is_followed(singers, tmp_path):
    song = singers[1][0]
    far = simulate_song(300, 8000, song_seed=2, singer_seed=9, themes=3, snr_db=30).samples[-len(song.samples) :]
    for name, samples in zip(["000000", "000210"], np.split(song.samples + far / 20, 2), strict=True):
        soundfile.write(tmp_path / f"20200101T{name}.wav", samples, 8000)
    found = segment(tmp_path, tmp_path / "out").table("phrases.csv")[: len(song.phrases)]
    assert found["phrase_type"].tolist() == song.phrases["phrase_type"].tolist()
    assert found["recording"].nunique() == 2
    assert found["begin_s"].max() < 130


def test_noise_and_machines_are_not_song(tmp_path):
    rate, rng = 2000, np.random.default_rng(0)
    t = np.arange(200 * rate) / rate
    airgun = 0.2 * rng.normal(size=len(t)) * np.exp(-(t % 10) / 0.3)
    sounds = {
        "sea": 0,
        "airgun": airgun,
        "clicks": 0.2 * rng.normal(size=len(t)) * np.repeat(rng.random(len(t) // 20) < 0.01, 20),
        "sonar": 0.1 * np.sin(5000 * t) * (t % 9 < 1) + 0.1 * np.sin(1500 * t) * ((t - 4) % 9 < 1),
        "airgun_and_sonar": airgun + 0.1 * np.sin(3000 * t) * (t % 13.7 < 1),
    }
    for name, sound in sounds.items():
        soundfile.write(tmp_path / f"{name}.wav", ocean_noise(200, rate) + sound, rate)
    study = segment(tmp_path, tmp_path / "out")
    assert study.table("phrases.csv").empty
    assert (study.summary["song_share"], study.summary["effort_s"]) == (0, 1000)


def test_audio_with_no_sound_at_all_gives_empty_tables(tmp_path):
    soundfile.write(tmp_path / "hiss.wav", np.random.default_rng(0).normal(0, 0.01, 8000), 8000)
    assert "phrase_type" in rorqual.humpback_segment(tmp_path, tmp_path / "out", jobs=1).table("units.csv")


@pytest.mark.parametrize(
    ("option", "text", "message"),
    [
        ("--catalogue", None, "no such catalogue"),
        ("--catalogue", "{}", "not a catalogue"),
        ("--catalogue", '{"source": "transcript"}', "holds no sounds"),
        ("--labels", "recording,begin_s,end_s,label\nelse.wav,1,9,A\n", "no named box"),
    ],
)
def test_unusable_guidance_is_refused(cli, singers, tmp_path, option, text, message):
    if text:
        (tmp_path / "given.txt").write_text(text)
    outcome = cli("humpback", "segment", singers[0], "-o", tmp_path / "out", option, tmp_path / "given.txt")
    assert outcome.status in (1, 2)
    assert message in outcome.err
    assert not (tmp_path / "out").exists()


def test_real_song_and_real_noise(data, score, tmp_path):
    songs = data / "humpback" / "song"
    quiet = [data / "fin" / "no-fin" / f"{name}.wav" for name in ("Samana_PU194_20090111_003000", "50h_0", "2min")]
    study = segment([songs, *quiet], tmp_path / "out")
    scores = score("phrases", songs, study.file("phrases.csv"))
    assert min(scores["ari"], scores["start_f1"]) > 0.85
    assert scores["coverage"] > 0.9
    assert not study.table("phrases.csv")["recording"].str.contains("no-fin").any()
