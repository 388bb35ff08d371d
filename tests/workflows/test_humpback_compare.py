import numpy as np
import pandas as pd
import pytest
import soundfile

import rorqual
from rorqual.annotations import read_table
from rorqual.humpback.simulation import ocean_noise, simulate_song
from rorqual.workflows import humpback_compare

HEADER = "Selection\tBegin Time (s)\tEnd Time (s)\tCategory\n"


@pytest.fixture
def compare(tmp_path, monkeypatch):
    """Compare without drawing the report, which takes most of the time."""
    monkeypatch.setattr(humpback_compare, "write_comparison_report", lambda *_: None)
    return lambda inputs=tmp_path, **options: rorqual.humpback_compare(
        inputs, tmp_path / "out", bootstraps=20, **options
    )


def sing(path, themes):
    """A Raven table with two phrases of 10 s for each theme. A bar is a pause of ten minutes."""
    rows, at = [], 0
    for theme in themes.split():
        if theme == "|":
            at += 600
            continue
        for _ in range(2):
            rows.append(f"{len(rows) + 1}\t{at}\t{at + 9}\t{theme}\n")
            at += 10
    path.parent.mkdir(exist_ok=True)
    path.write_text(HEADER + "".join(rows), encoding="utf-8")
    return path


def square(study, name):
    return study.table(name).set_index(name.split("s_")[0]).astype(float)


def test_tables_from_end_to_end(cli, tmp_path):
    songs = {
        "HS120627-1107": "Aa11 Bb2 Cc Dd Aa1 Bb Cc Dd Aa",
        "HS120802-0959": "Cc Dd Aa Bb ? Bb Cc Dd Aa Bb Cc",
        "HS130730-1342": "Aa Ee Ff Gg Hh Aa Ee Ff Gg Hh",
        "HS130805-1710": "Ee Ff Gg Hh Aa Ee Ff Gg",
    }
    for name, themes in songs.items():
        sing(tmp_path / "in" / f"{name}.txt", themes)
    (tmp_path / "in" / "published.csv").write_text("recording,year,songs\nHS120627-1107,2012,3\n")
    options = ["--label-pattern", "[A-Z][a-z]", "--site", "<b>=Sea", "--bootstraps", 50]
    assert cli("humpback", "compare", tmp_path / "in", "-o", tmp_path / "out", *options).status == 0

    study = rorqual.Study(tmp_path / "out")
    assert study.table("singers.csv")["median"].tolist() == ["Aa Bb Cc Dd"] * 2 + ["Aa Ee Ff Gg Hh"] * 2
    assert square(study, "singers_lsi.csv").iloc[0].tolist() == [1, 1, 0.2, 0.2]
    assert square(study, "singers_dice.csv").iloc[0, 2] == pytest.approx(2 / 9, abs=1e-4)
    assert [group["own_branch"] for group in study.summary["groups"].values()] == [True, True]
    (change,) = study.summary["changes"]
    assert [change[key] for key in ("from", "to", "kept", "lost", "gained", "replaced")] == [
        "2012",
        "2013",
        1,
        3,
        4,
        True,
    ]
    assert study.summary["weighted_by"] is None
    assert study.table("problems.csv")["kind"].tolist() == ["unlabelled", "skipped"]
    page = study.file("report.html").read_text(encoding="utf-8")
    assert "The song was replaced at &lt;b&gt;=Sea from 2012 to 2013." in page


def test_only_complete_cycles_stand_for_a_singer(compare, tmp_path):
    study = compare(sing(tmp_path / "a.txt", "C D A B C D A B | A B C D A B"), start_theme=["A"])
    cycles = study.table("cycles.csv")
    assert cycles["sequence"].tolist() == ["C D", "A B C D", "A B", "A B C D", "A B"]
    assert cycles["complete"].tolist() == [False, True, False, True, False]
    assert study.table("singers.csv")["median"].tolist() == ["A B C D"]


@pytest.mark.parametrize(("keep_returns", "median"), [(False, "A B C D"), (True, "A B C B C D")])
def test_going_back_within_a_cycle(compare, tmp_path, keep_returns, median):
    study = compare(sing(tmp_path / "a.txt", "A B C B C D " * 3), keep_returns=keep_returns)
    assert study.table("singers.csv")["median"].tolist() == [median]


def test_a_season_runs_across_the_new_year_and_a_gap_is_no_replacement(compare, tmp_path):
    for day, themes in {"20151207": "A B", "20160110": "A B", "20161220": "C D", "20190105": "E F"}.items():
        sing(tmp_path / f"M_{day}T070000.txt", themes)
    summary = compare().summary
    assert {name: group["singers"] for name, group in summary["groups"].items()} == {
        "2015/16": 2,
        "2016/17": 1,
        "2018/19": 1,
    }
    assert [change["replaced"] for change in summary["changes"]] == [True, None]
    assert list(compare(season_start=1).summary["groups"]) == ["2015", "2016", "2019"]


def test_site_and_year_from_columns_names_or_metadata(compare, tmp_path):
    table = tmp_path / "all.csv"
    table.write_text(
        "Recording;Location;Year;Type\nTO03;Tonga;2001;NA\nTO03;TONGA;2001;1\nNC99;Nouméa;2002;1e3\n", "utf-8"
    )
    study = compare(table)
    assert {name: group["median"] for name, group in study.summary["groups"].items()} == {
        "Tonga 2001": "NA 1",
        "Nouméa 2002": "1e3",
    }
    assert list(compare(table, name_pattern=r"(?P<site>\D+)(?P<year>\d\d)").summary["groups"]) == ["NC 1999", "TO 2003"]
    (tmp_path / "about.csv").write_text("file,year\nto03.WAV,2010\n")
    assert list(compare(metadata=tmp_path / "about.csv").summary["groups"]) == ["Nouméa 2002", "Tonga 2010"]


def test_files_that_follow_on_are_one_singer(compare, tmp_path):
    rows = [("070000", 580, "A"), ("070000", 590, "B"), ("071000", 1, "C"), ("090000", 1, "A")]
    lines = (f"M_20200801_{clock}.wav,{at},{at + 9},{theme}\n" for clock, at, theme in rows)
    (tmp_path / "day.csv").write_text("recording,begin_s,end_s,label\n" + "".join(lines))
    assert compare().table("singers.csv")["median"].tolist() == ["A B C", "A"]


def test_units_that_measure_alike_raise_the_weighted_index(compare, tmp_path):
    hz = {"moan": 200, "groan": 210, "cry": 2000, "whup": 60}
    rows = [
        {"recording": singer, "phrase": number, "phrase_type": unit.upper(), "unit": unit, "low_hz": hz[unit]}
        for singer, song in {"a": "whup moan", "b": "whup groan", "c": "whup cry"}.items()
        for number, unit in enumerate(song.split())
        for _ in range(3)
    ]
    pd.DataFrame(rows).to_csv(tmp_path / "transcript.csv", index=False)
    study = compare()
    assert study.summary["phrases"] == 6
    assert square(study, "singers_lsi.csv").loc["a"].tolist() == [1, 0.5, 0.5]
    weighted = square(study, "singers_weighted_lsi.csv").loc["a"]
    assert weighted["b"] > 0.95 and 0.5 < weighted["c"] < 0.65


def test_studies_are_matched_by_sound_and_never_by_name(compare, tmp_path):
    for name, (song, singer) in {"a": (1, 0), "b": (1, 1), "other": (4, 0)}.items():
        sung = simulate_song(240, 4000, song_seed=song, singer_seed=singer, themes=3, phrases_per_theme=3)
        soundfile.write(tmp_path / f"{name}.wav", sung.samples, 4000)
        rorqual.humpback_segment(tmp_path / f"{name}.wav", tmp_path / name, jobs=1)
    study = compare(str(tmp_path / "*" / "phrases.csv"))
    plain, weighted = (square(study, f"singers_{index}.csv").loc["a"] for index in ("lsi", "weighted_lsi"))
    assert plain["b"] >= 2 / 3 - 1e-3 and plain["other"] == 0
    assert weighted["b"] > weighted["other"] > 0
    with pytest.raises(rorqual.UsageError, match="cannot be matched"):
        compare([tmp_path / "a", sing(tmp_path / "mine.txt", "A B C")])


def test_a_broken_table_is_listed_and_the_rest_compared(compare, tmp_path):
    sing(tmp_path / "good.txt", "A B C")
    (tmp_path / "bad.txt").write_text(HEADER + "1\tten\t20\tA\n")
    (problem,) = compare().problems
    assert problem.unread and "line 2" in problem.cause


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label_pattern": "("}, "not a regular expression"),
        ({"label_pattern": r"\d"}, "no phrase type"),
        ({"name_pattern": "(?P<site>x{3})"}, "does not match"),
        ({"start_theme": ["Z"]}, "no phrase has this type"),
        ({"time_format": "%Q"}, "unknown"),
    ],
)
def test_wrong_settings_leave_no_folder(compare, tmp_path, options, message):
    with pytest.raises(rorqual.RorqualError, match=message):
        compare(sing(tmp_path / "a.txt", "A B C"), **options)
    assert not (tmp_path / "out").exists()


def test_ecuador(compare, data):
    study = compare(data / "humpback/ecuador", label_pattern="[A-Z][a-z]")
    groups = study.summary["groups"]
    assert list(groups) == [str(year) for year in range(2012, 2020)]
    assert all(groups[str(year)]["own_branch"] for year in range(2012, 2018))
    assert study.summary["changes"][0]["replaced"]
    published = read_table(data / "humpback/ecuador/published.csv").set_index("recording")["median_theme_sequence"]
    ours = study.table("singers.csv").set_index("singer")["median"]
    assert (
        sum(len(song) == len(published[name]) and song in f"{published[name]} " * 2 for name, song in ours.items())
        >= 16
    )


def test_a_named_singer_is_one_across_tables_and_two_across_seasons(compare, tmp_path):
    (tmp_path / "a.csv").write_text("singer,date,type\nBob,2012-08-01,A\nBob,,B\nBob,2013-08-01,C\nBob,,D\n")
    (tmp_path / "b.csv").write_text("singer,date,type\nBob,2013-09-01,C\nBob,,D\n")
    singers = compare().table("singers.csv")
    assert singers[["year", "phrases", "median"]].to_numpy().tolist() == [[2012, 2, "A B"], [2013, 4, "C D"]]


def test_tables_of_one_recorder_s_files_follow_on(compare, tmp_path):
    for name, themes in {"M_20200801_070000": "A B", "N_20200801_070001": "E F", "M_20200801_070040": "C D"}.items():
        sing(tmp_path / f"{name}.txt", themes)
    assert compare().table("singers.csv")["median"].tolist() == ["A B C D", "E F"]


def test_a_study_s_singers_do_not_depend_on_where_its_files_end(compare, tmp_path):
    sung = simulate_song(100, 2000, song_seed=2, themes=3, phrases_per_theme=3).samples
    for seed, recorder in enumerate("MN"):
        pause = ocean_noise(160, 2000, seed=seed) * sung[:2000].std() / ocean_noise(160, 2000, seed=seed).std()
        for clock, samples in {"070000": np.r_[sung, pause], "070420": sung}.items():
            soundfile.write(tmp_path / f"{recorder}_20200801_{clock}.wav", samples * (1 - seed / 2), 2000)
    found = rorqual.humpback_segment(tmp_path, tmp_path / "found", jobs=1)
    assert found.table("phrases.csv")["recording"].nunique() == 4
    assert compare(found.path).summary["singers"] == 2


@pytest.mark.parametrize(("second", "medians"), [("ABCD", ["A B C D E"]), ("CDAB", ["A B C D E", "A B C D"])])
def test_one_whale_on_two_channels_is_one_singer(compare, tmp_path, second, medians):
    rows = [(1, 10 * k + 0.4, theme) for k, theme in enumerate(second)]
    rows += [(2, 10 * k, theme) for k, theme in enumerate("ABCDE")]
    lines = (f"M_20200801_070000.wav,{channel},{at},{at + 9},{theme}\n" for channel, at, theme in rows)
    (tmp_path / "day.csv").write_text("recording,channel,begin_s,end_s,label\n" + "".join(lines))
    study = compare()
    assert sorted(map(set, study.table("singers.csv")["median"]), key=len, reverse=True) == list(map(set, medians))
    assert study.table("problems.csv")["kind"].tolist() == ["repeated"] * (len(medians) == 1)


@pytest.mark.parametrize(
    ("second", "themes", "listed"),
    [
        ("HS120627-1107 - Copy.txt", "A B C A B C", ["repeated"]),
        ("backup/HS120627-1107.txt", "A B C A B", ["repeated"]),
        ("other_whale/HS120627-1107.txt", "B C A B C A", ["singers"]),
        ("HS120628-1107.txt", "A B C A B C", []),
    ],
)
def test_a_recording_in_two_tables_is_one_singer(compare, tmp_path, second, themes, listed):
    sing(tmp_path / "HS120627-1107.txt", "A B C A B C")
    sing(tmp_path / second, themes)
    sing(tmp_path / "HS130730-1342.txt", "A D E A D E")
    study = compare()
    assert study.table("singers.csv")["phrases"].tolist() == [12] * (3 - listed.count("repeated"))
    assert [problem.kind for problem in study.problems] == listed


def test_tables_that_overlap_in_one_recording_make_one_whole_song(compare, tmp_path):
    rows = read_table(sing(tmp_path / "HS120627-1107.txt", "A B C A B C A B C"))
    (tmp_path / "later").mkdir()
    rows[:12].to_csv(tmp_path / "HS120627-1107.txt", sep="\t", index=False)
    rows[8:].to_csv(tmp_path / "later" / "HS120627-1107.txt", sep="\t", index=False)
    sing(tmp_path / "HS130730-1342.txt", "A D E A D E")
    assert compare().table("singers.csv")["phrases"].tolist() == [18, 12]
