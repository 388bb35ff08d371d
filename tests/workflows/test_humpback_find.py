import importlib
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile

import rorqual
from rorqual.annotations import read_annotations
from rorqual.humpback.search import scanning
from rorqual.humpback.simulation import ocean_noise, simulate_song

RATE = 4000
SEA = "<i>sea</i>"


def song(song_seed, singer_seed, rate=RATE):
    return simulate_song(130, rate, song_seed=song_seed, singer_seed=singer_seed, themes=3, phrases_per_theme=3)


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """One song at two sites, from three singers, and another song and plain noise at a third."""
    folder = tmp_path_factory.mktemp("archive")
    songs = {
        "north/20240105T000000": song(3, 0),
        "north/20240220T120000": song(3, 1),
        "south/undated": song(3, 2, 2000),
    }
    sounds = {name: (each.samples, each.rate) for name, each in songs.items()} | {
        "north/20231201T000000": (ocean_noise(60, RATE), RATE),
        "west/20240110T000000": (song(4, 0).samples, RATE),
    }
    for name, sound in sounds.items():
        (folder / name).parent.mkdir(exist_ok=True)
        soundfile.write(folder / f"{name}.wav", *sound)
    (folder / "sites.csv").write_text(f"path,site\n*north*,North\n*south*,South\n*west*,{SEA}\n")
    return folder, {str(folder / f"{name}.wav"): each.phrases for name, each in songs.items()}


def example(archive, *types):
    recording, phrases = next(iter(archive[1].items()))
    boxes = phrases.drop_duplicates("phrase_type").set_index("phrase_type").loc[list(types)]
    return {"example": recording, "begin": boxes["begin_s"].tolist(), "end": boxes["end_s"].tolist()}


def find(archive, out, **options):
    return rorqual.humpback_find(archive[0], out, deployments=archive[0] / "sites.csv", **{"jobs": 1} | options)


def true_types(archive, matches):
    def at(row):
        phrases, middle_s = archive[1][row.recording], (row.begin_s + row.end_s) / 2
        return phrases.loc[(phrases["begin_s"] < middle_s) & (middle_s < phrases["end_s"]), "phrase_type"].item()

    return [at(row) for row in matches.itertuples()]


@pytest.fixture(scope="module")
def study(archive, tmp_path_factory):
    return find(archive, tmp_path_factory.mktemp("study"), **example(archive, "B"))


def test_every_singer_of_the_phrase_ranks_before_all_else(archive, study):
    matches = pd.read_csv(study.file("matches.csv"), parse_dates=["time"])
    sung = sum((phrases["phrase_type"] == "B").sum() for phrases in archive[1].values())
    assert true_types(archive, matches.head(sung)) == ["B"] * sung
    assert matches["score"].is_monotonic_decreasing
    assert matches["is_example"].tolist() == [True] + [False] * (len(matches) - 1)
    assert matches["begin_s"][0] == pytest.approx(example(archive, "B")["begin"][0], abs=0.3)
    assert matches["time"][0] == pd.Timestamp("2024-01-05", tz="UTC") + pd.Timedelta(seconds=matches["begin_s"][0])


def test_only_a_site_with_the_phrase_and_a_clock_has_dates(study):
    groups = study.summary["groups"]
    assert [groups["North"][name][:10] for name in ("searched_from", "first_heard", "last_heard")] == [
        "2023-12-01",
        "2024-01-05",
        "2024-02-20",
    ]
    assert groups["South"]["first_heard"] is None
    assert groups["South"]["heard_without_time"] == groups["South"]["heard"] > 0
    assert (groups[SEA]["first_heard"], groups[SEA]["last_heard"], groups[SEA]["heard"]) == (None, None, 0)
    assert study.table("sites.csv")["days_heard"].tolist() == [0, 2, 0]


def test_raven_tables_hold_the_matches(study):
    boxes = pd.concat(map(read_annotations, (study.path / "raven").iterdir()))
    assert sorted(boxes["begin_s"]) == pytest.approx(sorted(study.table("matches.csv")["begin_s"]))


def test_a_second_search_reuses_the_features_and_keeps_the_first(archive, study, tmp_path, monkeypatch):
    shutil.copytree(study.path, out := tmp_path / "study")
    monkeypatch.setattr("rorqual.study.pieces.listen", lambda *_: pytest.fail("listened again"))
    for _ in range(2):
        matches = pd.read_csv(find(archive, out, **example(archive, "A", "C")).file("matches.csv"))
    best = matches.head(sum((phrases["phrase_type"] != "B").sum() for phrases in archive[1].values()))
    assert set(zip(best["example"], true_types(archive, best), strict=True)) == {(1, "A"), (2, "C")}
    assert [each.name for each in (out / "earlier").iterdir()] == ["1"]
    earlier = rorqual.Study(out / "earlier" / "1")
    assert earlier.settings == study.settings
    assert earlier.file("matches.csv").read_bytes() == study.file("matches.csv").read_bytes()


def test_workers_find_the_same(archive, study, tmp_path, monkeypatch):
    shutil.copytree(study.path, out := tmp_path / "study")
    monkeypatch.setattr(scanning, "_TASK", 1)
    pd.testing.assert_frame_equal(
        find(archive, out, jobs=2, **example(archive, "B")).table("matches.csv"), study.table("matches.csv")
    )


def test_a_phrase_is_found_across_two_files(archive, tmp_path):
    options = example(archive, "B")
    samples, cut_s = soundfile.read(options["example"])[0], round(options["begin"][0]) + 4
    soundfile.write(first := tmp_path / "a_20240105T000000.wav", samples[: cut_s * RATE], RATE)
    later = pd.Timestamp("2024-01-05") + pd.Timedelta(seconds=cut_s)
    soundfile.write(second := tmp_path / f"a_{later:%Y%m%dT%H%M%S}.wav", samples[cut_s * RATE :], RATE)
    best = rorqual.humpback_find([first, second], tmp_path / "out", jobs=1, **options).table("matches.csv").iloc[0]
    assert best["recording"] == str(first)
    assert best[["begin_s", "end_s"]].tolist() == pytest.approx([*options["begin"], *options["end"]], abs=0.3)


def test_a_catalogue_type_is_found(archive, tmp_path):
    segmented = rorqual.humpback_segment(next(iter(archive[1])), tmp_path / "segmented", jobs=1)
    phrases = segmented.table("phrases.csv")
    name = phrases.loc[np.array(true_types(archive, phrases)) == "B", "phrase_type"].mode()[0]
    matches = find(archive, tmp_path / "out", catalogue=segmented.path, phrase_type=name).table("matches.csv")
    assert true_types(archive, matches.head(6)) == ["B"] * 6
    with pytest.raises(rorqual.UsageError, match=f"no phrase type 'Olive'. Its types: .*{name}"):
        find(archive, tmp_path / "other", catalogue=segmented.path, phrase_type="Olive")


@pytest.mark.parametrize("samples", [np.zeros(20 * RATE), ocean_noise(0.1, RATE)], ids=["silence", "a scrap"])
def test_an_archive_with_nothing_in_it_gives_empty_results(archive, tmp_path, samples):
    soundfile.write(path := tmp_path / "20240101T000000.wav", samples, RATE)
    study = rorqual.humpback_find(path, tmp_path / "out", jobs=1, **example(archive, "A"))
    assert study.table("matches.csv").empty
    assert study.summary["first_heard"] is None
    assert "was not heard" in study.file("report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("", 2, "say what to find"),
        ("--example SONG", 2, "must last 1 to 60 s"),
        ("--example SONG --begin 5", 2, "one --begin and one --end"),
        ("--example SONG --begin 9 --end 5", 2, "and then end"),
        ("--example SONG --begin 125 --end 140", 2, "lasts 130.0 s"),
        ("--example SONG --begin 5 --end 15 --example-channel 2", 2, "no channel 2"),
        ("--example missing.wav --begin 5 --end 15", 2, "missing.wav: no such file"),
        ("--example HISS", 1, "hiss.wav: the example from 0 to 20 s holds no sound"),
        ("--phrase-type A", 2, "go together"),
    ],
)
def test_a_bad_example_is_refused_before_any_work(archive, cli, tmp_path, options, status, message):
    soundfile.write(tmp_path / "hiss.wav", np.random.default_rng(0).normal(0, 0.01, 20 * RATE), RATE)
    files = {"SONG": next(iter(archive[1])), "HISS": tmp_path / "hiss.wav"}
    outcome = cli("humpback", "find", archive[0], "-o", tmp_path / "out", *(files.get(o, o) for o in options.split()))
    assert outcome.status == status
    assert message in outcome.err
    assert not (tmp_path / "out").exists()


def test_the_gallery_shows_and_plays_in_a_browser(study, page):
    page.goto(study.file("report.html").as_uri())
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")
    assert page.get_by_role("heading", name=f"{SEA}: what the dates rest on").count() == 1
    first, second = (page.locator(".player", has_text=text) for text in ("First heard:", "Last heard:"))
    assert "2024-01-05" in first.inner_text()
    first.get_by_role("button").click()
    page.wait_for_function("audio => audio.currentTime > 0", arg=first.locator("audio").element_handle())
    second.get_by_role("button").click()
    first.get_by_role("button", name="Play").wait_for()
    assert first.locator("audio").evaluate("audio => audio.paused")


def test_mean_average_precision_on_real_song(data, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    benchmark = importlib.import_module("humpback_find")
    trials = benchmark.labelled_trials(data, benchmark.rorqual_search, every=4)
    assert trials["precision"].mean() >= 0.85
    assert trials[["other winters", "songless"]].max(axis=None) < benchmark.DEFAULTS.threshold


@pytest.mark.parametrize("name", ["20240105T000000.wav", "undated.wav"])
def test_a_rendition_on_two_channels_counts_once(archive, tmp_path, monkeypatch, name):
    monkeypatch.setattr("rorqual.workflows.humpback_find.write_matches_report", lambda *_: None)
    options = example(archive, "B") | {"jobs": 1}
    first = soundfile.read(options["example"])[0]
    second = np.roll(first, RATE // 10) + np.random.default_rng(0).normal(0, first.std() / 4, len(first))
    second[: 5 * RATE] = 0  # a dropout on one channel takes nothing from the time searched
    soundfile.write(path := tmp_path / name, np.column_stack([first, second]), RATE)
    one = rorqual.humpback_find(path, tmp_path / "out", **options).summary
    both = rorqual.humpback_find(path, tmp_path / "out", channel="all", **options)
    assert both.table("matches.csv")["heard"].sum() == 2 * one["heard"] > 0
    assert (both.summary["heard"], both.summary["effort_s"]) == (one["heard"], 130)
