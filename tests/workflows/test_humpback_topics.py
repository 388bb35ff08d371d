import json
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import soundfile

import rorqual
from rorqual.humpback.simulation import ocean_noise, simulate_song

QUICK = {"jobs": 1, "vocabulary": 40, "topics": 8, "pictures": 0}


@pytest.fixture(scope="module")
def songs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("songs")
    for singer, name in enumerate(["one", "two", "three"]):
        song = simulate_song(100, 4000, singer_seed=singer, themes=3, phrases_per_theme=2)
        soundfile.write(folder / f"{name}.wav", song.samples, 4000)
        song.phrases[["begin_s", "end_s", "phrase_type"]].to_csv(folder / f"{name}.phrases.csv", index=False)
        song.units[["begin_s", "end_s", "unit"]].to_csv(folder / f"{name}.units.csv", index=False)
    return folder


@pytest.fixture(scope="module")
def study(songs, tmp_path_factory):
    return rorqual.humpback_topics(songs, tmp_path_factory.mktemp("topics"), **QUICK | {"pictures": 1})


@pytest.fixture(scope="module")
def sweep_options():
    vary = ["alpha", "document_s=0.5,4", "clustering=minibatch,random"]
    return {"jobs": 1, "vocabulary": 30, "topics": 6, "iterations": 10, "vary": vary, "candidates": 6, "trials": 2}


@pytest.fixture(scope="module")
def sweep(songs, tmp_path_factory, sweep_options):
    return rorqual.humpback_sweep(songs, tmp_path_factory.mktemp("sweep"), **sweep_options)


def with_tone(duration_s, rate, begin_s, end_s):
    times_s = np.arange(round(duration_s * rate)) / rate
    return ocean_noise(duration_s, rate) + 0.1 * np.sin(2 * np.pi * 400 * times_s) * (times_s > begin_s) * (
        times_s < end_s
    )


def test_topics_follow_simulated_song(study):
    assert study.summary["ari"] > 0.2
    assert len(list((study.path / "raven").iterdir())) == 3


@pytest.mark.parametrize(("rate", "filter"), [(2000, "pcen"), (11025, "gaussian"), (48000, "pcen")])
def test_times_are_right_at_any_rate(tmp_path, rate, filter):
    soundfile.write(tmp_path / "tone.wav", with_tone(30, rate, 20, 23), rate)
    study = rorqual.humpback_topics(tmp_path / "tone.wav", tmp_path / "out", **QUICK, filter=filter, document_s=0.128)
    phrases = study.table("phrases.csv")
    assert (phrases["begin_s"].min(), phrases["end_s"].max()) == pytest.approx((20, 23), abs=0.3)


def test_times_are_offsets_in_each_file_past_a_seam_and_dead_time(tmp_path):
    samples = with_tone(60, 2000, 28, 33)
    samples[10_000:20_000] = 0
    for name, half in zip(["20200101T000000", "20200101T000030"], np.split(samples, 2), strict=True):
        soundfile.write(tmp_path / f"{name}.wav", half, 2000)
    study = rorqual.humpback_topics(str(tmp_path / "*.wav"), tmp_path / "out", **QUICK)
    spans = study.table("phrases.csv").groupby("recording").agg({"begin_s": "min", "end_s": "max"})
    assert spans.to_numpy().ravel() == pytest.approx([28, 30, 0, 3], abs=0.6)
    documents = study.table("documents.csv")
    assert documents["end_s"].max() <= 30
    assert (documents["end_s"] - documents["begin_s"]).sum() == pytest.approx(55, abs=0.3)
    assert documents["time"].iloc[-1] - documents["time"].iloc[0] > pd.Timedelta(59, "s")


def test_noise_has_no_phrases(tmp_path):
    soundfile.write(tmp_path / "noise.wav", ocean_noise(60, 4000), 4000)
    study = rorqual.humpback_topics(tmp_path / "noise.wav", tmp_path / "out", jobs=1)
    assert study.table("phrases.csv").empty
    assert study.summary["ari"] is None


def test_rosts_word_file_gives_the_same_topics_as_the_audio(study, tmp_path):
    again = rorqual.humpback_topics(study.path / "rost" / "words.csv", tmp_path, **QUICK | {"pictures": 1})
    for name in ("words", "topics", "topics.maxlikelihood", "topicmodel", "perplexity"):
        assert again.file(f"rost/{name}.csv").read_text() == study.file(f"rost/{name}.csv").read_text()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["topics", "--alpha", 0], "alpha"),
        (["topics", "--embedding", "absent.onnx"], "absent.onnx"),
        (["topics", "--low-hz", 7990], "high_hz"),
        (["sweep", "--vary", "colour"], "no such setting"),
        (["sweep", "--vary", "alpha=1:0.1"], "low end"),
        (["sweep", "--vary", "vocabulary=1,50"], "vocabulary=1"),
        (["sweep", "--vary", "iterations"], "give its values"),
    ],
)
def test_a_bad_setting_is_one_line_and_leaves_no_folder(cli, songs, tmp_path, options, cause):
    outcome = cli("humpback", *options, songs, "-o", tmp_path / "out")
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert cause in outcome.err
    assert not (tmp_path / "out").exists()


def test_audio_shorter_than_a_frame_is_explained(cli, tmp_path):
    soundfile.write(tmp_path / "short.wav", ocean_noise(0.02, 4000), 4000)
    outcome = cli("humpback", "topics", tmp_path / "short.wav", "-o", tmp_path / "out")
    assert outcome.status == 1
    assert "enough sound" in outcome.err


def test_a_band_that_was_not_recorded_is_refused(songs, tmp_path):
    with pytest.raises(rorqual.RorqualError, match="sample rate of 4000 Hz"):
        rorqual.humpback_topics(songs / "one.wav", tmp_path, low_hz=3000)


def test_score_prints_the_studys_own_figures_and_draws_them(cli, study, tmp_path):
    result = json.loads(cli("humpback", "score", study.path, "-o", tmp_path).out)
    assert (result["ari"], result["perplexity"]) == (study.summary["ari"], study.summary["perplexity"])
    assert (tmp_path / "figures/picture-1.csv").read_text() == study.file("figures/picture-1.csv").read_text()


def test_the_picture_puts_a_label_at_its_time_and_keeps_it_text(study, tmp_path):
    (table := tmp_path / "one.phrases.csv").write_text("begin_s,end_s,label\n30,50,<a&b>\n")
    rorqual.humpback_score(study, tmp_path / "out", annotations=table)
    texts = ElementTree.parse(tmp_path / "out" / "figures" / "picture-1.svg").findall(".//{*}text")
    across = {text.text: text.get("x") for text in texts}
    assert across["<a&b>"] == across["40"]


def test_score_takes_named_annotations_and_units(study, songs):
    assert len(rorqual.humpback_score(study, annotations=songs / "two.phrases.csv")["recordings"]) == 1
    units = rorqual.humpback_score(study, level="units")
    assert units["ari"] > 0.2
    assert units["recordings"][0]["true_types"] > 3


def test_score_without_annotations_is_refused(cli, study, tmp_path):
    outcome = cli("humpback", "score", study.path, "--annotations", tmp_path)
    assert outcome.status == 2
    assert "no table of phrases" in outcome.err


def test_a_sweep_scores_every_trial_and_never_a_held_out_recording(sweep):
    trials, candidates = sweep.table("trials.csv"), sweep.table("candidates.csv")
    assert len(trials) == 6 * 2 * 2
    assert len(sweep.summary["held_out_recordings"]) == 1
    assert not trials["recording"].isin(sweep.summary["held_out_recordings"]).any()
    assert trials[["phrase_ari", "unit_ari", "perplexity", "coherence"]].notna().all(axis=None)
    assert candidates["score"].tolist() == pytest.approx(
        0.8 * candidates["phrase_ari"] + 0.2 * candidates["perplexity_gain"]
    )
    assert sweep.summary["winner"] == candidates["candidate"][candidates["score"].idxmax()]
    test = sweep.table("tests.csv").query("outcome == 'phrase_ari' and setting == 'alpha'").iloc[0]
    assert test["rho"] == pytest.approx(candidates["alpha"].corr(candidates["phrase_ari"], "spearman"))
    assert len(list((sweep.path / "figures").glob("*.svg"))) == 5


def test_the_winners_file_gives_its_score_on_the_searched_recordings_alone(sweep, tmp_path):
    first = sweep.table("trials.csv").query(f"candidate == {sweep.summary['winner']} and trial == 1")
    again = rorqual.humpback_topics(
        first["recording"].tolist(), tmp_path, config=sweep.path / "best.toml", jobs=1, pictures=0
    )
    assert again.summary["ari"] == pytest.approx(first["phrase_ari"].mean(), abs=1e-4)


def test_a_longer_guided_sweep_resumes_a_shorter_one(songs, tmp_path, sweep_options, caplog):
    options = sweep_options | {"search": "guided", "trials": 1, "held_out": 0, "vary": ["report"]}
    before = rorqual.humpback_sweep(songs / "one.wav", tmp_path, **options).table("trials.csv")
    with caplog.at_level("INFO", "rorqual"):
        after = rorqual.humpback_sweep(songs / "one.wav", tmp_path, **options | {"candidates": 12})
    assert "Sampling topics: 10 of 10 tasks (6 from an earlier run)" in caplog.text
    pd.testing.assert_frame_equal(after.table("trials.csv").head(6), before)
    assert after.summary["held_out"] is None


def test_real_song_reaches_the_reports_range(data, score, tmp_path):
    rorqual.humpback_topics(data / "humpback" / "song", tmp_path, jobs=1, pictures=0)
    assert score("phrases", data / "humpback" / "song", tmp_path / "phrases.csv")["ari"] > 0.15


def test_a_transcript_is_scored_against_tables_beside_its_audio(songs, tmp_path):
    (tmp_path / "one.units.csv").write_bytes((songs / "one.units.csv").read_bytes())
    parsed = rorqual.humpback_parse(tmp_path / "one.units.csv", tmp_path / "out")
    assert rorqual.humpback_score(parsed, annotations=songs)["ari"] > 0.5


def test_word_files_are_scored_by_their_names_and_over_all_their_time(study, songs, tmp_path):
    lines = study.file("rost/words.csv").read_text().splitlines(keepends=True)
    for name in ("one", "two"):
        (tmp_path / f"{name}.csv").write_text("".join(lines[:190]))
    words = rorqual.humpback_topics([tmp_path / "one.csv", tmp_path / "two.csv"], tmp_path / "out", annotations=songs)
    assert len(words.summary["recordings"]) == 2
    assert rorqual.humpback_score(words, annotations=songs)["recordings"] == words.summary["recordings"]


def test_a_phrase_counts_in_both_its_files_and_an_unclear_one_in_none(tmp_path):
    song = simulate_song(150, 4000, song_seed=2, themes=3, phrases_per_theme=3)
    begin_s, end_s, name = song.phrases.iloc[4][["begin_s", "end_s", "phrase_type"]]
    cut_s = round(begin_s) + 2
    soundfile.write(tmp_path / "20200101T000000.wav", song.samples[: cut_s * 4000], 4000)
    second = tmp_path / f"20200101T00{cut_s // 60:02}{cut_s % 60:02}.wav"
    soundfile.write(second, song.samples[cut_s * 4000 :], 4000)
    second.with_suffix(".phrases.csv").write_text(f"begin_s,end_s,label\n0,{end_s - cut_s},{name}\n")
    found = rorqual.humpback_segment(tmp_path, tmp_path / "out", jobs=1)
    assert rorqual.humpback_score(found)["coverage"] > 0.9
    found.table("phrases.csv").assign(phrase_type="unclear").to_csv(found.file("phrases.csv"), index=False)
    assert rorqual.humpback_score(found)["coverage"] == 0


def test_a_sweep_of_units_reads_the_label_column(songs, tmp_path, sweep_options):
    units = pd.read_csv(songs / "one.units.csv").rename(columns={"unit": "sound"}).assign(label="same")
    units.to_csv(table := tmp_path / "one.units.csv", index=False)
    options = {"level": "units", "unit_annotations": table, "label_column": "sound", "candidates": 1, "held_out": 0}
    swept = rorqual.humpback_sweep(songs / "one.wav", tmp_path / "out", **sweep_options | options)
    assert swept.summary["searched"]["unit_ari"] > 0


def test_a_sweep_on_dask_gives_a_local_one_s_trials(songs, sweep, tmp_path, sweep_options, scheduler):
    remote = rorqual.humpback_sweep(songs, tmp_path, **sweep_options, scheduler=scheduler)
    assert remote.file("trials.csv").read_text() == sweep.file("trials.csv").read_text()
