import hashlib
import shutil

import pandas as pd
import pytest
import soundfile

import rorqual
from rorqual.humpback.structure.catalogue import load_catalogue
from rorqual.study.decisions import Decision, Decisions


def middles(me, phrases):
    return me.desk.timeline.of_boxes(phrases).mean(axis=1).tolist()


def first_of(me, phrases, name):
    return middles(me, phrases[phrases["phrase_type"] == name])[0]


def test_a_merge_reaches_every_table_and_the_comparison_and_can_be_undone(song, person, tmp_path):
    me, before, tables = person(song), song.table("phrases.csv"), (song.path / "units.csv").read_bytes()
    me.do("rename", at=first_of(me, before, "A"), value="B")
    me.do("rename", at=first_of(me, before, "C"), value="=long moan")
    compared = rorqual.humpback_compare(song.path, tmp_path / "compared")  # though nobody refreshed the study
    assert set(compared.table("types.csv")["own_type"]) == {"B", "=long moan"}
    expected = before["phrase_type"].replace({"A": "B", "C": "=long moan"})
    assert song.table("phrases.csv")["phrase_type"].tolist() == expected.tolist()
    assert set(song.table("units.csv")["phrase_type"]) == set(song.table("themes.csv")["phrase_type"]) == set(expected)
    assert len(song.table("themes.csv")) < before["theme"].nunique()
    assert [each.name for each in load_catalogue(song.path).phrase_types] == ["B", "=long moan"]
    assert "All labels are automatic" not in (song.path / "report.html").read_text()

    me.post("undo")
    me.post("undo")
    me.post("refresh")
    pd.testing.assert_frame_equal(song.table("phrases.csv"), before)
    assert (song.path / "units.csv").read_bytes() == tables


def test_names_follow_their_phrases_when_a_rerun_letters_the_types_anew(song, person):
    me, before = person(song), song.table("phrases.csv")
    me.do("rename", at=first_of(me, before, "A"), value="moan")
    stray = before[before["phrase_type"] == "C"].head(1)
    me.do("retype", at=middles(me, stray)[0], value="B")

    # A recording that comes first and opens with the third theme, which therefore becomes A.
    samples, rate = soundfile.read(stray["recording"].iloc[0])
    earlier = song.audio.with_name("a") / "20240101T000000.wav"
    earlier.parent.mkdir(exist_ok=True)
    soundfile.write(earlier, samples[round((stray["begin_s"].iloc[0] - 1) * rate) :], rate)
    after = rorqual.humpback_segment([earlier, song.audio], song.path, jobs=1).table("phrases.csv")
    letters = pd.read_parquet(song.path / "automatic" / "phrases.parquet")["phrase_type"]
    old = after["recording"] != str(earlier)
    was = dict(zip(letters[old], before["phrase_type"], strict=True))
    assert was == {"A": "C", "B": "A", "C": "B"}

    expected = letters.map(was).map({"A": "moan", "B": "B", "C": "A"})
    expected[after.index[old][stray.index]] = "B"
    assert after["phrase_type"].tolist() == expected.tolist()


def test_a_name_is_not_shared_with_a_letter_that_a_rerun_brings(song, person):
    me, before = person(song), song.table("phrases.csv")
    named = before[before["phrase_type"] == "A"].itertuples()
    Decisions(song.path).add(
        Decision("type", row.recording, 1, row.begin_s, row.end_s, "C", about="A") for row in named
    )
    assert [each["name"] for each in me.get("status")["types"]] == ["C", "B", "D"]


def test_a_moved_boundary_hands_units_over_and_survives_a_rerun(song, person):
    me, before, units = person(song), song.table("phrases.csv"), song.table("units.csv")
    second_unit = units[units["phrase"] == 2].iloc[[1]]
    me.do("begin", at=middles(me, before)[1], to=me.positions(second_unit)[0] - 0.1)
    me.do("join", at=middles(me, before)[4])
    me.do("remove", at=middles(me, before)[-1])
    me.do("retype", at=middles(me, before)[6], value="odd")
    after = rorqual.humpback_segment(song.audio, song.path, jobs=1).table("phrases.csv")
    sizes = before["units"].tolist()
    assert after["units"].tolist() == [sizes[0] + 1, sizes[1] - 1, sizes[2], sizes[3] + sizes[4], *sizes[5:-1]]
    assert after["begin_s"][1] == pytest.approx(second_unit["begin_s"].iloc[0] - 0.1)
    assert after["end_s"][0] == pytest.approx(units[units["phrase"] == 2]["end_s"].iloc[0])
    assert song.table("units.csv").groupby("phrase").size().tolist() == after["units"].tolist()
    odd = {each.name: each for each in load_catalogue(song.path).phrase_types}["odd"]
    assert odd.examples[0].begin_s == pytest.approx(before["begin_s"][6])


def test_phrases_corrected_in_raven(song, edit_in_raven):
    before, table = song.table("phrases.csv"), min((song.path / "raven").glob("*.phrases.*"))
    rorqual.review_study(song.path, from_raven=song.path / "raven")
    assert not Decisions(song.path).revision()

    def change(rows):
        rows.loc[0, "End Time (s)"] += 0.25
        rows.loc[3, "phrase_type"] = "whup"
        return rows.drop(1)

    after = rorqual.review_study(song.path, from_raven=edit_in_raven(table, change)).table("phrases.csv")
    before.loc[0, "end_s"] += 0.25
    before.loc[3, "phrase_type"] = "whup"
    columns = ["begin_s", "end_s", "phrase_type", "time"]
    pd.testing.assert_frame_equal(after[columns], before.drop(1).reset_index()[columns])


def test_judged_matches_set_the_dates_of_their_own_search_only(search, person):
    me, before, settings = person(search), search.table("matches.csv"), rorqual.Study(search.path).settings
    heard = before[before["score"] >= settings["threshold"]]
    me.judge("earliest", ["no"])
    (weakest,) = me.desk.timeline.of_boxes(before.tail(1)).tolist()
    me.do("judge", at=weakest[0], to=weakest[1], value="yes", sample="doubtful")
    example = {name: settings[name] for name in ("example", "begin", "end")}
    for update in (
        (lambda: me.post("refresh")),
        lambda: rorqual.humpback_find(search.audio, search.path, jobs=1, **example),
    ):
        update()
        summary = rorqual.Study(search.path).summary
        times = pd.concat([heard["time"].sort_values()[1:], before["time"].tail(1)])
        assert (pd.Timestamp(summary["first_heard"]), summary["heard"]) == (times.min(), len(times))
        assert search.table("rejected_matches.csv")["time"].tolist() == [heard["time"].min()]

    other = rorqual.humpback_find(search.audio, search.path, jobs=1, example=settings["example"], begin=50, end=60)
    assert "verdict" not in other.table("matches.csv")
    assert "other examples are kept, but not used: 2" in other.table("problems.csv")["cause"].item()


def test_verdicts_are_listed_when_the_archive_moves_and_count_again_once_they_follow_it(search, person, tmp_path):
    person(search).judge("best", ["no"])
    settings, moved = rorqual.Study(search.path).settings, shutil.copytree(search.audio, tmp_path / "moved")
    example = settings["example"][0].replace(str(search.audio), str(moved))
    options = {"example": example, "begin": settings["begin"], "end": settings["end"], "jobs": 1}
    study = rorqual.humpback_find(moved, search.path, **options)
    assert "under this path are kept, but not used: 1" in study.file("report.html").read_text("utf-8")

    study = rorqual.review_study(search.path, moved={str(search.audio): str(moved)})
    assert (len(study.table("rejected_matches.csv")), study.saved_problems()) == (1, [])


def test_verdicts_that_name_their_example_by_its_whole_path_still_count(search, person):
    (example,), best = rorqual.Study(search.path).summary["examples"], search.table("matches.csv").iloc[0]
    place = "{recording}|{channel}|{begin_s:.0f}|{end_s:.0f}".format(**example)
    about = hashlib.sha256(place.encode()).hexdigest()[:12]
    span = best[["recording", "channel", "begin_s", "end_s"]]
    Decisions(search.path).add([Decision("match", *span, "no", "best", about)])
    assert person(search).get("status")["progress"].startswith("1 of")


def test_matches_go_to_raven_and_back(search, person, tmp_path, edit_in_raven):
    person(search).judge("best", ["unsure"])
    rorqual.review_study(search.path, to_raven=tmp_path / "out")
    table, count = min((tmp_path / "out").iterdir()), len(search.table("matches.csv"))
    edit_in_raven(table, lambda rows: rows.replace({"verdict": {"unsure": "yes"}}).drop(rows["score"].idxmin()))
    after = rorqual.review_study(search.path, from_raven=table).table("matches.csv")
    assert (len(after), after["verdict"][0], after["verdict"].eq("yes").sum()) == (count - 1, "yes", 1)
