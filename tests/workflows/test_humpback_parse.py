import shutil
from unittest import mock

import numpy as np
import pandas as pd
import pytest

import rorqual
from rorqual.humpback.structure import phrase_types

THEMES = {"A": ("moan", "cry"), "B": ("moan", "whup"), "C": ("growl", "chirp"), "D": ("arch", "tick")}


def transcript(order="ABCABC", singers=3):
    """Phrases of an opening unit and a series of varying length."""
    rng, rows = np.random.default_rng(0), []
    for singer in range(singers):
        for name in order:
            for _ in range(rng.integers(3, 6)):
                opening, series = THEMES[name]
                rows += [(f"singer{singer}", opening, name, True)]
                rows += [(f"singer{singer}", series, name, False)] * rng.integers(3, 7)
    return pd.DataFrame(rows, columns=["recording", "unit", "truth", "opens"])


def with_times(units):
    interval_s = np.where(units["opens"], 4, 1.8)
    begin_s = pd.Series(interval_s).groupby(units["recording"]).cumsum() - interval_s
    return units.assign(begin_s=begin_s, end_s=begin_s + interval_s / 2)


def parse(folder, units, name="out", **settings):
    units.drop(columns=["truth", "opens"]).to_csv(folder / f"{name}.csv", index=False)
    with mock.patch("rorqual.workflows.humpback_parse.write_structure_report"):  # slow, and tested apart
        return rorqual.humpback_parse(folder / f"{name}.csv", folder / name, **settings)


@pytest.mark.parametrize("timed", [False, True])
def test_phrases_themes_and_cycles(tmp_path, timed):
    truth = with_times(transcript()) if timed else transcript()
    study = parse(tmp_path, truth)
    units = study.table("units.csv")
    assert units["phrase"].tolist() == truth["opens"].cumsum().tolist()
    assert units["phrase_type"].tolist() == truth["truth"].tolist()
    assert study.table("cycles.csv")["theme_order"].tolist() == ["A B C"] * 6
    assert len(list(study.path.glob("raven/*"))) == 3 * 4 * timed
    assert (study.summary["song_s"] is not None) == timed


def test_rows_keep_their_order_when_shuffled_in_time(tmp_path):
    truth = with_times(transcript()).sample(frac=1, random_state=0)
    units = parse(tmp_path, truth).table("units.csv")
    assert units["begin_s"].to_numpy() == pytest.approx(truth["begin_s"].to_numpy())
    assert units["phrase_type"].tolist() == truth["truth"].tolist()


def test_types_hold_across_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(phrase_types, "_BATCH", 30)
    truth = transcript(singers=5)
    assert parse(tmp_path, truth).table("units.csv")["phrase_type"].tolist() == truth["truth"].tolist()


def test_a_catalogue_keeps_its_names_and_flags_what_is_new(tmp_path):
    first, truth = parse(tmp_path, transcript()), transcript("CDA", singers=1)
    second = parse(tmp_path, truth, "second", catalogue=first.path)
    assert second.table("units.csv")["phrase_type"].tolist() == truth["truth"].tolist()
    assert second.summary["unheard_types"] == ["D"]


def test_a_phrase_that_begins_as_one_theme_and_ends_as_the_next_is_transitional(tmp_path):
    phrases = ["growl a a b b"] * 4 + ["growl a a d d"] + ["growl c c d d"] * 4
    units = pd.DataFrame({"recording": "one", "unit": " ".join(phrases).split(), "truth": "", "opens": False})
    study = parse(tmp_path, units)
    assert np.flatnonzero(study.table("phrases.csv")["transitional"].astype(str).str.lower() == "true").tolist() == [4]
    assert study.summary["phrase_types"] == 2


def test_one_unit_is_one_unclear_phrase(tmp_path):
    assert parse(tmp_path, transcript()[:1]).table("phrases.csv")["phrase_type"].tolist() == ["unclear"]


@pytest.mark.parametrize(
    ("text", "status", "message"),
    [
        ("recording,unit\n", 1, "no units"),
        ("recording,begin_s,end_s\na,1,2\n", 1, "--column unit=NAME"),
        (None, 2, "no such"),
    ],
)
def test_bad_tables_are_refused(cli, tmp_path, text, status, message):
    if text:
        (tmp_path / "units.csv").write_text(text)
    outcome = cli("humpback", "parse", tmp_path / "units.csv", "-o", tmp_path / "out")
    assert (outcome.status, message in outcome.err, "units.csv" in outcome.err) == (status, True, True)
    assert not (tmp_path / "out").exists()


def test_people_s_transcripts(data, score, tmp_path):
    source = data / "humpback" / "transcripts" / "owen2019.csv"
    pd.read_csv(source)[["location", "recording", "unit"]].to_csv(tmp_path / "units.csv", index=False)
    study = rorqual.humpback_parse(tmp_path / "units.csv", tmp_path / "out")
    scores = score("transcript", source, study.file("units.csv"))
    assert scores["ari"] > 0.85
    assert scores["start_f1"] > 0.8


def test_units_that_never_repeat_give_no_types(tmp_path):
    names = ["".join(letters) for letters in np.random.default_rng(0).choice(list("abcdefgh"), (60, 6))]
    study = parse(tmp_path, pd.DataFrame({"recording": "one", "unit": names, "truth": "", "opens": False}))
    assert set(study.table("phrases.csv")["phrase_type"]) == {"unclear"}


def test_other_columns_are_kept_and_each_singer_is_apart(tmp_path):
    truth = transcript("ABC", singers=2)
    year = truth["recording"].map({"singer0": "2018", "singer1": "2019"})
    first_rows = ~year.duplicated()
    units = truth.assign(
        recording="tape", Singer=truth["recording"], Year=year.where(first_rows), Theme="x", note="007"
    )
    study = parse(tmp_path, units)
    kept = study.table("units.csv", text=["note"])
    assert kept[["their_Theme", "note"]].drop_duplicates().to_numpy().tolist() == [["x", "007"]]
    songs = study.table("phrases.csv")[["singer", "year", "cycle"]].drop_duplicates()
    assert songs.to_numpy().tolist() == [["singer0", 2018, 1], ["singer1", 2019, 2]]


@pytest.mark.parametrize("numbered", [False, True])
def test_a_column_of_the_transcript_names_the_types(tmp_path, numbered):
    truth = transcript("ABC", singers=2)
    number = truth["opens"].cumsum()
    units = truth.assign(mine=np.where(number <= 2, "Intro", ""), **{"phrase": number} if numbered else {})
    found = parse(tmp_path, units, label_column="mine").table("units.csv")
    assert found["phrase"].tolist() == number.tolist()
    assert (found["phrase_type"] == "Intro").tolist() == (truth["truth"] == "A").tolist()


def test_the_blanks_that_r_writes_are_neither_facts_nor_names(tmp_path):
    truth = transcript("ABC", singers=2)
    first, named = ~truth["recording"].duplicated(), truth["opens"].cumsum() <= 2
    sparse = {"year": np.where(first, "2005", "NA"), "singer": np.where(first, truth["recording"], "NA")}
    study = parse(tmp_path, truth.assign(mine=np.where(named, "Intro", "NA"), **sparse), label_column="mine")
    assert study.table("cycles.csv")["theme_order"].tolist() == ["Intro A B"] * 2
    phrases = study.table("phrases.csv")
    assert (phrases["year"] == 2005).all() and phrases["singer"].equals(phrases["recording"])


def test_a_name_on_a_phrases_first_row_alone_is_refused(tmp_path):
    truth = transcript("AB", singers=1)
    with pytest.raises(rorqual.RorqualError, match=r"line 2.*names one unit alone"):
        parse(tmp_path, truth.assign(mine=np.where(truth.index == 0, "Intro", "")), label_column="mine")


def test_numbered_and_named_phrases_are_cut_as_given(tmp_path):
    truth = transcript("AB", singers=1)
    named = truth["opens"].cumsum() <= 2
    found = parse(tmp_path, truth.assign(mine=np.where(named, "Long", ""), phrase=1), label_column="mine")
    assert (found.table("units.csv")["phrase"] == 1).tolist() == named.tolist()


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"labels": "boxes.txt"}, "has no times"), ({"label_column": "mine"}, "no phrase is named")],
)
def test_labels_that_cannot_be_used_are_refused(tmp_path, settings, message):
    with pytest.raises(rorqual.errors.UsageError, match=message):
        parse(tmp_path, transcript(), **settings)


@pytest.mark.parametrize(
    ("column", "values", "groups"),
    [
        ("date", ["25/12/2015", "13/01/2016", "20/12/2016"], {"2015/16": 2, "2016/17": 1}),
        ("year", ["2015", "2015", ""], {"2015": 2}),
    ],
)
def test_a_transcripts_dates_reach_compare(tmp_path, column, values, groups):
    truth = transcript()
    study = parse(tmp_path, truth.assign(**{column: [values[int(name[-1])] for name in truth["recording"]]}))
    with mock.patch("rorqual.workflows.humpback_compare.write_comparison_report"):
        found = rorqual.humpback_compare(study.path, tmp_path / "compared", bootstraps=20).summary["groups"]
    assert {name: group["singers"] for name, group in found.items() if name[0].isdigit()} == groups


@pytest.mark.parametrize("timed", [False, True])
def test_a_copied_transcript_counts_once(tmp_path, timed):
    truth = with_times(transcript()) if timed else transcript()
    once = parse(tmp_path, truth)
    (tmp_path / "backup").mkdir()
    copy = shutil.copy(tmp_path / "out.csv", tmp_path / "backup" / "other.csv")
    with mock.patch("rorqual.workflows.humpback_parse.write_structure_report"):
        twice = rorqual.humpback_parse([tmp_path / "out.csv", copy], tmp_path / "twice")
    assert twice.summary == once.summary
    assert [problem.kind for problem in twice.problems] == ["repeated"] * 3
    recut = parse(tmp_path, truth, "recut", lumping=1.5)
    compared = rorqual.humpback_compare([once.path, recut.path], tmp_path / "compared", bootstraps=20)
    assert len(compared.table("singers.csv")) == 3
