import re
import shutil

import numpy as np
import pandas as pd
import pytest
import soundfile

import rorqual
from rorqual.fin.statistics.simulation import Decade, simulate_decade
from rorqual.study import Study

START = pd.Timestamp("2021-01-10 03:00", tz="UTC")


def train(first_s=0, count=6, interval_s=15.0, **columns):
    times = START + pd.to_timedelta(first_s + interval_s * np.arange(count), "s")
    return pd.DataFrame({"time": times, "center_hz": 21.0, "bandwidth_hz": 4.0, "snr_db": 12.0} | columns)


def save(path, *tables):
    pd.concat(tables).to_csv(path, index=False)
    return path


def record(path, duration_s, *, noise=0.003, sing=False):
    time = np.arange(duration_s * 200) / 200
    phase = time % 15 - 5
    note = np.sin(2 * np.pi * (21 * phase - 2.5 * phase**2)) * np.exp(-((phase / 0.3) ** 2))
    soundfile.write(path, np.random.default_rng(duration_s).normal(0, noise, len(time)) + 0.02 * sing * note, 200)


@pytest.fixture(scope="module")
def detected(tmp_path_factory):
    """A song, a quiet hour, a loud hour, and two days later some more quiet, from a calibrated recorder."""
    folder = tmp_path_factory.mktemp("fin")
    (audio := folder / "audio").mkdir()
    record(audio / "20210110_030000.wav", 200, sing=True)
    record(audio / "20210110_040000.wav", 201)
    record(audio / "20210110_050000.wav", 202, noise=0.03)
    record(audio / "20210112_000000.wav", 203)
    record(audio / "20210113_000000.wav", 204, noise=0.03)
    (folder / "sites.csv").write_text("pattern,site,sensitivity_db\n*.wav,<b>$1$,-170\n")
    return rorqual.fin_detect(audio, folder / "study", deployments=folder / "sites.csv", model="template", jobs=1)


def test_noise_and_silence_differ_from_not_recording(detected):
    hours = detected.table("presence_hourly.csv").set_index("start")
    assert list(hours["status"][START:][:4]) == ["song", "no song", "masked", "not recording"]
    quiet = hours.loc[START + pd.Timedelta(hours=1)]
    assert quiet["noise_db"] == pytest.approx(170 + 10 * np.log10(0.003**2 * 0.08), abs=0.6)
    assert (quiet["noise_unit"], quiet["recorded_s"]) == ("dB re 1 uPa", 201)
    days = detected.table("presence_daily.csv")
    assert list(days["status"]) == ["song", "not recording", "no song", "masked"]
    assert days["songs_per_hour"][0] == pytest.approx(3600 / 603, abs=0.001)
    assert any("hide long intervals" in caution for caution in detected.summary["cautions"])


def test_the_report_opens_with_its_figures_and_keeps_names_as_text(detected, page):
    page.goto((detected.path / "report.html").as_uri())
    figures = page.locator("figure").evaluate_all("all => all.map(f => [f.id, f.firstElementChild.naturalWidth > 0])")
    assert figures == [["example_song", True], ["calendar", True], ["overview", True]]
    text = page.inner_text("body")
    assert "at <b>$1$" in text and "model 'template'" in text and "too little dated song for any trend" in text
    assert all((detected.path / f"figures/{name}.{kind}").exists() for name, _ in figures for kind in ("svg", "csv"))


def test_the_overview_counts_each_pulse_once_past_the_first_hour(tmp_path):
    record(audio := tmp_path / "20210110_030000.wav", 3800, sing=True)
    study = rorqual.fin_detect(audio, tmp_path / "study", model="template", jobs=1)
    rates = study.table("figures/overview.csv")["pulses_per_hour"].dropna()
    assert rates[:-2].tolist() == pytest.approx([240] * (len(rates) - 2), rel=0.1)
    assert rates.max() < 300


def test_analysing_in_place_keeps_the_detections_and_applies_new_settings(detected, tmp_path):
    copy = shutil.copytree(detected.path, tmp_path / "study")
    again = rorqual.fin_analyze(copy, copy, mask_db=40)
    assert again.command == "fin detect"
    assert {path.name for path in copy.rglob("*")} == {path.name for path in detected.path.rglob("*")}
    for name in ("pulses.csv", "effort.csv", "song_pulses.csv", "problems.csv"):
        assert again.file(name).read_bytes() == detected.file(name).read_bytes()
    assert again.summary["hours_by_status"] == {"no song": 4, "song": 1}


def test_settings_outlive_an_analysis_in_place(detected, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cited.csv").write_text("year,pair,ipi_s\n1995,AA,10\n")
    audio, study = detected.path.parent / "audio" / "20210110_030000.wav", tmp_path / "study"
    first = rorqual.fin_detect(
        audio, study, model="template", timezone="UTC-8", mask_db=7, literature="cited.csv", jobs=1
    ).settings
    monkeypatch.chdir(study)
    rorqual.fin_analyze(study, study, site="Reef")
    again = rorqual.fin_analyze(study, study, seed=3)
    assert {name: again.settings[name] for name in first} == first | {"site": "Reef", "seed": 3}
    copy = rorqual.fin_analyze(study, tmp_path / "copy")
    assert set(copy.table("pulses.csv")["site"]) == set(copy.summary["groups"]) == {"Reef"}
    assert rorqual.fin_analyze(copy.path, copy.path).manifest["inputs"] == [str(study.resolve())]
    with pytest.raises(rorqual.UsageError, match="cannot change a study"):
        rorqual.fin_analyze(study, study, timezone="Europe/Paris")


def test_a_mask_level_is_not_claimed_for_uncalibrated_audio(detected, tmp_path):
    audio = detected.path.parent / "audio" / "20210110_040000.wav"
    study = rorqual.fin_detect(audio, tmp_path / "study", model="template", mask_level_db=90, jobs=1)
    assert any("--mask-level-db was not applied" in caution for caution in study.summary["cautions"])
    assert "90 dB" not in study.file("report.html").read_text("utf-8")


def test_a_recording_in_several_inputs_counts_once(detected, tmp_path):
    moved = shutil.copytree(detected.path.parent / "audio", tmp_path / "moved")
    record(moved / "20210114_000000.wav", 100, sing=True)
    other = rorqual.fin_detect(moved, tmp_path / "other", site="<b>$1$", model="template", jobs=1)
    joined = rorqual.fin_analyze([detected.path, other.path, detected.file("pulses.csv")], tmp_path / "joined")
    for name in ("pulses", "songs", "recorded_hours"):
        assert joined.summary[name] == other.summary[name] > detected.summary[name]
    assert (joined.table("problems.csv")["kind"] == "repeated").sum() == 6
    assert rorqual.fin_analyze(joined.path, tmp_path / "again").summary == joined.summary


def test_a_table_beside_a_study_does_not_make_its_days_unrecorded(detected, tmp_path):
    joined = rorqual.fin_analyze(
        [detected.path, save(tmp_path / "t.csv", train(-2 * 86400))], tmp_path / "a", site="<b>$1$"
    )
    days = joined.table("presence_daily.csv")
    assert list(days["status"][:3]) == ["song", "effort unknown", "song"]
    assert list(days["recorded_h"].isna()[:3]) == [True, True, False]
    assert set(joined.table("presence_hourly.csv")["status"][:24]) == {"song", "effort unknown"}


def test_tables_are_joined_whole_and_their_songs_stay_apart(tmp_path):
    first, later = train(song=1), train(86400, count=4, song=1)
    tables = [save(tmp_path / "a.csv", first), save(tmp_path / "b.csv", later), save(tmp_path / "c.csv", train(9000))]
    summary = rorqual.fin_analyze([*tables, save(tmp_path / "d.csv", later)], tmp_path / "a").summary
    assert (summary["pulses"], summary["songs"], summary["intervals"]["AA"]) == (16, 3, 13)


def test_another_study_is_never_overwritten(detected, tmp_path, cli):
    outcome = cli("fin", "analyze", save(tmp_path / "t.csv", train()), "-o", detected.path)
    assert outcome.status == 2 and "fin detect" in outcome.err


def test_the_papers_filters_are_counted_and_named_songs_skip_them(tmp_path):
    trains = [
        train(0),
        train(1000, bandwidth_hz=7.0),
        train(2000, center_hz=23.0, count=5),
        train(3000, snr_db=6.0, count=4),
        train(4000, interval_s=9, count=3),
        train(5000, count=2),
    ]
    table = save(tmp_path / "t.csv", *(each.assign(id=f"s{number}") for number, each in enumerate(trains)))
    filtered = rorqual.fin_analyze(table, tmp_path / "a", profile="mediterranean").summary
    assert filtered["dropped"] == {"bandwidth": 6, "frequency": 5, "snr": 4, "short_interval": 3, "few_pulses": 2}
    assert (filtered["pulses"], filtered["song_pulses"], filtered["songs"]) == (26, 6, 1)
    named = rorqual.fin_analyze(table, tmp_path / "b", profile="mediterranean", column={"song": "id"})
    assert (named.summary["song_pulses"], named.summary["songs"], named.summary["dropped"]) == (26, 6, {})
    assert rorqual.fin_analyze(named.path, named.path).summary == named.summary


def test_a_filter_that_cannot_be_applied_is_named(tmp_path):
    table = save(tmp_path / "t.csv", train().drop(columns="snr_db").rename(columns={"bandwidth_hz": "Bandwidth"}))
    (caution,) = rorqual.fin_analyze(table, tmp_path / "a", profile="mediterranean").summary["cautions"]
    assert "filters on snr_db were not applied" in caution


def test_a_shuffled_table_in_another_dialect_gives_the_same_result(tmp_path):
    pulses = pd.concat([train(0, song="a"), train(7, interval_s=18.5, song="b"), train(4 * 86400, song="c")])
    clean = rorqual.fin_analyze(save(tmp_path / "clean.csv", pulses), tmp_path / "a").summary
    local = pulses.pop("time").dt.tz_convert("Europe/Paris")
    theirs = pulses.assign(Day=local.dt.strftime("%d/%m/%Y"), Clock=local.dt.strftime("%H:%M:%S.%f"))
    text = theirs.sample(frac=1, random_state=0).rename(columns=str.upper).to_csv(sep=";", decimal=",", index=False)
    (tmp_path / "theirs.csv").write_text(f"Our pulses\n\n{text}")
    options = {"column": {"time": "day+clock"}, "timezone": "Europe/Paris"}
    assert rorqual.fin_analyze(tmp_path / "theirs.csv", tmp_path / "b", **options).summary == clean
    assert (clean["songs"], clean["bouts"], clean["ipi_median_s"]["AA"]) == (3, 2, 15)


def test_a_song_counts_in_the_hour_of_its_first_pulse_whatever_the_order_of_rows(tmp_path):
    hours = rorqual.fin_analyze(save(tmp_path / "t.csv", train(-30)[::-1]), tmp_path / "a").table("presence_hourly.csv")
    assert hours.query("pulses > 0")["songs"].tolist() == [1, 0]


def test_a_site_in_another_letter_case_is_the_same_site(tmp_path):
    study = rorqual.fin_analyze(save(tmp_path / "t.csv", train(site=["ONA"] * 4 + ["ona", "ONA"])), tmp_path / "a")
    assert {name: group["song_pulses"] for name, group in study.summary["groups"].items()} == {"ONA": 6}
    assert list(study.table("problems.csv")["cause"]) == ["site 'ona' is read as 'ONA'"]


def test_pulses_with_no_time_make_songs_but_no_calendar(tmp_path):
    undated = train(count=5).assign(time=pd.NaT, recording="a.wav", offset_s=np.arange(5) * 17.0)
    study = rorqual.fin_analyze(
        save(tmp_path / "t.csv", train(), undated, undated[:1].assign(offset_s=None)), tmp_path / "a"
    )
    assert [study.summary[name] for name in ("songs", "pulses_without_time", "dropped")] == [2, 6, {"no_time": 1}]
    assert study.table("presence_daily.csv")["pulses"].sum() == 6
    assert study.table("presence_daily.csv")["recorded_h"].isna().all()


def test_a_tables_own_types_and_bouts_are_kept_and_a_reused_song_name_makes_no_interval(tmp_path):
    songs = (
        train(0, song=1, note=list("ababab"), b=1),
        train(5000, song=1, note="a", b=1),
        train(200, song=2, note="a", b=2),
    )
    study = rorqual.fin_analyze(save(tmp_path / "t.csv", *songs), tmp_path / "a", column={"type": "note", "bout": "b"})
    assert (study.summary["intervals"], study.summary["bouts"]) == ({"AA": 10, "AB": 3, "BA": 2, "BB": 0}, 2)
    assert "line 7" in study.table("problems.csv")["cause"][0]
    assert "own bouts were kept" in study.file("report.html").read_text("utf-8")


def test_a_tables_own_bouts_are_kept_when_it_names_no_songs(tmp_path):
    table = save(tmp_path / "t.csv", train(bout=1), train(1000, bout=2))
    assert rorqual.fin_analyze(table, tmp_path / "a").summary["bouts"] == 2


def test_undated_songs_of_one_name_in_two_files_stay_apart(tmp_path):
    files = [train(song=1, recording=f"{note}.wav", offset_s=15 * np.arange(6), type=note) for note in "AB"]
    table = save(tmp_path / "t.csv", *(each.drop(columns=["time", "center_hz"]) for each in files))
    summary = rorqual.fin_analyze(table, tmp_path / "a").summary
    assert (summary["songs"], summary["intervals"]) == (2, {"AA": 5, "AB": 0, "BA": 0, "BB": 5})


def test_a_decade_gives_every_figure_and_takes_points_from_the_literature(tmp_path):
    decade = Decade(years=4, months=4, days_per_month=3, doublet=True, ipi_s_per_year=0.2, pulses_per_bout=16)
    pulses = simulate_decade(decade, 0).assign(bandwidth_hz=4.0)
    (tmp_path / "cited.csv").write_text("year,pair,ipi_s,source\n1995,ab,10,An older study\n")
    study = rorqual.fin_analyze(save(tmp_path / "t.csv", pulses), tmp_path / "a", literature=tmp_path / "cited.csv")
    assert study.summary["ipi_slope_s_per_year"] == pytest.approx(
        {"AA": None, "AB": 0.2, "BA": 0.2, "BB": None}, abs=0.1
    )
    assert study.summary["sites"]["unnamed"]["paper_rule"]["ipi_slope_s_per_year"]["AB"] > 0.5
    drawn = "example_song calendar note_types intervals interval_by_year frequency_by_season frequency_and_interval"
    assert {path.stem for path in study.path.glob("figures/*.csv")} == {
        *drawn.split(),
        "frequency_by_year",
        "bandwidth",
    }


@pytest.mark.parametrize("count", [0, 1, 10])
def test_few_pulses_give_a_report_and_no_trend(tmp_path, count):
    study = rorqual.fin_analyze(save(tmp_path / "t.csv", train(count=count)), tmp_path / "a")
    assert (study.summary["pulses"], study.summary["songs"]) == (count, count // 10)
    assert study.summary["type_threshold_hz"] is study.summary["frequency_slope_hz_per_month"] is None
    assert set(study.summary["ipi_slope_s_per_year"].values()) == {None}
    assert len(study.table("song_pulses.csv")) == count // 10 * 10
    assert ("No fin whale pulse" in study.file("report.html").read_text("utf-8")) == (count == 0)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("when,hz\n1,2\n", [], "--column time="),
        ("time,center_hz\n2020-01-01 00:00:00,high\n", [], "line 2"),
        ("time,center_hz\n2020-01-01 00:00:00,21000\n", [], "cannot be center_hz"),
        ("time\n2020-01-01 00:00:00\nsoon\n", [], "line 3"),
        ("time\n" + "2020-01-01 00:01\n" * 4, [], "repeat another's time, the first on line 3"),
        ("time,dropped\n2020-01-01,x\n", ["--group-by", "dropped"], "rename yours"),
        ("ipi_s\n15000\n16000\n", [], "in seconds"),
        ("time,f\n2020-01-01,20\n", ["--column", "centre_hz=f"], "center_hz"),
        ("time\n2020-01-01\n", ["--group-by", "region"], "region"),
        ("time,t\n2020-01-01,C\n", ["--column", "type=t"], "not a note type"),
        ("time\n2020-01-01\n", ["--literature", "absent.csv"], "absent.csv"),
    ],
)
def test_bad_input_is_refused_with_its_cause_and_leaves_nothing(tmp_path, cli, text, options, message):
    (tmp_path / "t.csv").write_text(text)
    outcome = cli("fin", "analyze", tmp_path / "t.csv", *options, "-o", tmp_path / "out")
    assert outcome.status in (1, 2) and message in outcome.err
    assert not (tmp_path / "out").exists()


def test_the_mediterranean_table_gives_the_papers_results(data, tmp_path):
    columns = {"time": "date", "center_hz": "center_Freq", "song": "songid"}
    table = data / "fin/tables/mediterranean-best2022.csv"
    study = rorqual.fin_analyze(table, tmp_path / "a", profile="mediterranean", column=columns)
    assert "for want of a clear mode: 2 of" in study.file("report.html").read_text("utf-8")
    found = study.summary
    assert (found["pulses"], found["songs"]) == (3688, 744)
    assert found["type_threshold_hz"] == pytest.approx(20, abs=0.03)
    assert found["ipi_median_s"] == pytest.approx({"AA": 16.85, "AB": 18.08, "BA": 15.87, "BB": 27.58}, abs=0.05)
    assert found["correlations"] == pytest.approx({"AA": -0.35, "AB": -0.23, "BA": -0.37}, abs=0.03)
    assert 2.1 < found["zipf_coefficient"] < 2.4
    divergence = found["separator_divergence"]
    assert divergence["center_hz"]["by_type_nats"] > divergence["peak_hz"]["by_type_nats"]
    for fits in (found, found["sites"]["unnamed"]["paper_rule"]):
        assert fits["frequency_slope_hz_per_month"] == pytest.approx(-0.1, abs=0.02)
        assert fits["ipi_slope_s_per_year"] == pytest.approx({"AA": 0.09, "AB": 0.09, "BA": 0.09, "BB": None}, abs=0.04)


def test_the_atlantic_table_shows_the_fall_the_rise_and_the_moving_sites(data, tmp_path, cli):
    columns = ["--column", "time=date+time", "--column", "ipi_s=INI", "--column", "site=Location"]
    table = data / "fin/tables/atlantic-romagosa2024.csv"
    assert cli("fin", "analyze", table, *columns, "--group-by", "Region", "-o", tmp_path / "a").status == 0
    summary = Study(tmp_path / "a").summary
    fall = summary["groups"]["ONA"]["changes"][0]
    assert (round(fall["before"]), round(fall["after"]), fall["seen_at"]) == (18, 12, "SE")
    assert 0.2 < summary["groups"]["ONA"]["sites"]["Azores"]["ipi_slope_ci_s_per_year"]["all"][0] < 0.3
    assert any(caution.startswith("The sites change over the years in ONA") for caution in summary["cautions"])


def test_tables_can_be_named_by_a_glob(tmp_path):
    for site in "ab":
        save(tmp_path / f"{site}.csv", train(site=site))
    assert rorqual.fin_analyze(tmp_path / "*.csv", tmp_path / "study").summary["groups"].keys() == {"a", "b"}


def test_options_can_be_taken_back_in_place(tmp_path, cli):
    (cited := tmp_path / "cited.csv").write_text("year,pair,ipi_s\n1995,AA,10\n")
    given = {"literature": cited, "season_start": 3, "mask_level_db": 90}
    study = rorqual.fin_analyze(save(tmp_path / "t.csv", train()), tmp_path / "study", **given).path
    cited.unlink()
    unset = ["--literature", "none", "--season-start", "None", "--mask-level-db", "none"]
    assert cli("fin", "analyze", study, "-o", study, *unset).status == 0
    assert [Study(study).settings[name] for name in given] == [None] * 3


def test_a_site_is_renamed_in_every_table_and_for_good(detected, tmp_path, cli, monkeypatch):
    monkeypatch.setattr("rorqual.workflows.fin_analyze.write_report", lambda *_: None)
    copy = shutil.copytree(detected.path, tmp_path / "study")
    assert "see --rename-site" in cli("fin", "analyze", copy, "-o", copy, "--site", "Reef").err.lower()
    assert Study(copy).settings["site"] == ""
    assert cli("fin", "analyze", copy, "-o", copy, "--rename-site", "<b>$1$=Reef").status == 0
    again = rorqual.fin_analyze(copy, copy)
    for name in ("pulses.csv", "effort.csv", "song_pulses.csv", "presence_hourly.csv"):
        assert again.file(name).read_text() == detected.file(name).read_text().replace("<b>$1$", "Reef")
    with pytest.raises(rorqual.UsageError, match="The sites are: Reef"):
        rorqual.fin_analyze(copy, copy, rename_site={"reef": "Bank"})


def test_a_tables_sites_are_renamed_but_never_joined(tmp_path):
    table = save(tmp_path / "t.csv", train(song=1, site="north"), train(400 * 86400, song=1, site="south"))
    study = rorqual.fin_analyze(table, tmp_path / "a", rename_site={"north": "Reef"})
    assert {name: group["songs"] for name, group in study.summary["groups"].items()} == {"Reef": 1, "south": 1}
    for source, old in ((table, "north"), (study.path, "Reef")):
        with pytest.raises(rorqual.UsageError, match="cannot join a table's sites as south"):
            rorqual.fin_analyze(source, tmp_path / "b", rename_site={old: "south"})


def test_two_studies_pulses_that_were_pasted_together_are_not_linked_to_each_other(tmp_path):
    def pulses(first_s, interval_s, site):
        return train(first_s, 8, interval_s, site=site, stretch=0, stretch_s=5 + interval_s * np.arange(8))

    table = save(tmp_path / "t.csv", pulses(0, 15.0, "a"), pulses(365 * 86400, 17.0, "a"), pulses(0, 19.0, "b"))
    table.write_text(re.sub(r":\d\d\+00:00", "", table.read_text()))  # as a spreadsheet drops the seconds
    songs = rorqual.fin_analyze(table, tmp_path / "study").table("songs.csv")
    assert sorted(songs[["ipi_median_s", "pulses"]].to_numpy().tolist()) == [[15, 8], [17, 8], [19, 8]]


def test_songs_that_span_the_groups_are_pointed_out(tmp_path):
    table = save(tmp_path / "t.csv", train(song=1, mooring="north"), train(86400, song=1, mooring="south"))
    (caution,) = rorqual.fin_analyze(table, tmp_path / "a", group_by="mooring").summary["cautions"]
    assert "--column site=mooring" in caution
