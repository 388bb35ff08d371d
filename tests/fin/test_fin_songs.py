import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rorqual.fin.simulation import POPULATIONS
from rorqual.fin.songs import link_songs, number_bouts

PROFILES = ["global", "mediterranean"]


def singer(intervals, count=40, *, start=10.0, hz=21.0, db=20.0, name="a", jitter=0.1, seed=0):
    """Pulses that cycle through the intervals, and through `hz` and `db` if those are lists."""
    rng = np.random.default_rng(seed)
    level = np.resize(db, count) + rng.normal(0, 0.7, count)
    return pd.DataFrame(
        {
            "stretch": 0,
            "stretch_s": start + np.cumsum([0, *np.resize(intervals, count - 1) + rng.normal(0, jitter, count - 1)]),
            "center_hz": np.resize(hz, count) + rng.normal(0, 0.2, count),
            "bandwidth_hz": 4.0,
            "snr_db": level,
            "level_db": level - 60,
            "name": name,
        }
    )


def echo_of(pulses, delay_s, loss_db):
    return pulses.assign(
        stretch_s=pulses["stretch_s"] + delay_s,
        snr_db=pulses["snr_db"] - loss_db,
        level_db=pulses["level_db"] - loss_db,
        name="echo",
    )


def together(*tables):
    return pd.concat(tables, ignore_index=True)


def only_times(pulses):
    return pulses[["stretch", "stretch_s", "name"]]


@pytest.mark.parametrize("view", [pd.DataFrame, only_times])
@pytest.mark.parametrize(
    ("intervals", "hz"),
    [([7], 21), ([13], 24), ([30], 16), ([44.5], 21), ([25, 29], [17, 23]), ([7, 11], [18, 21]), ([10, 20], [18, 23])],
)
def test_singlets_and_doublets_are_one_song_with_every_interval(intervals, hz, view):
    pulses = singer(intervals, hz=hz)
    linked = link_songs(view(pulses))
    assert linked["song"].eq(1).all() and linked["dropped"].eq("").all()
    np.testing.assert_allclose(linked["ipi_s"], -pulses["stretch_s"].diff(-1))


def test_irregular_mediterranean_song_keeps_its_long_bb_intervals():
    times_s, kinds, _ = POPULATIONS["mediterranean"].sing(np.random.default_rng(1), 20_000)
    pulses = pd.DataFrame({"stretch": 0, "stretch_s": times_s, "center_hz": 21 - 1.5 * kinds, "snr_db": 12 - 3 * kinds})
    steps = -pulses["stretch_s"].diff(-1)
    assert steps.between(26, 29).sum() > 10
    np.testing.assert_allclose(link_songs(pulses)["ipi_s"], steps.where(steps < 45))


@pytest.mark.parametrize("profile", PROFILES)
@pytest.mark.parametrize(
    ("intervals", "hz"), [([18, 15.9], [21, 19.5]), ([18, 27.5], [21, 19.5, 19.5]), ([16.8, 18, 15.9], [21, 21, 19.5])]
)
def test_one_minute_files_hold_one_song_each(intervals, hz, profile):
    minute = singer(intervals, len(intervals) + 1, start=3, hz=hz, db=10)
    linked = link_songs(together(minute, minute.assign(stretch=1)), profile)
    assert linked["song"].tolist() == [1] * len(minute) + [2] * len(minute)
    assert linked["ipi_s"].count() == 2 * len(intervals)


@pytest.mark.parametrize("count", [3, 40])
@pytest.mark.parametrize("paths", [[(2, 4)], [(3.5, 0)], [(-2.8, 5)], [(4, 4), (8, 8)], [(8, 10)], [(0, 0)]])
def test_echoes_are_marked_and_make_no_intervals(paths, count):
    song = singer([17], count)
    linked = link_songs(together(song, *(echo_of(song, *path) for path in paths)))
    assert linked["dropped"].eq("echo").sum() == count * len(paths)
    assert linked["ipi_s"].count() == count - 1
    assert linked["ipi_s"].dropna().between(16.5, 17.5).all()


@pytest.mark.parametrize(("interval", "delays"), [(12, [3]), (17, [2]), (20, [4, 8]), (30, [2.5, 5])])
def test_echoes_are_known_by_their_times_alone(interval, delays):
    song = singer([interval])
    linked = link_songs(only_times(together(song, *(echo_of(song, delay, 0) for delay in delays))))
    assert linked["dropped"].eq("echo").equals(linked["name"].eq("echo"))


def test_an_echo_does_not_stand_in_for_a_missed_pulse():
    song = singer([17])
    linked = link_songs(together(song.drop([10, 20, 30]), echo_of(song, 2.5, 3)))
    assert linked["ipi_s"].dropna().between(16.5, 17.5).all()
    assert linked["ipi_s"].count() >= 33


@pytest.mark.parametrize("view", [pd.DataFrame, only_times])
@pytest.mark.parametrize(("intervals", "hz"), [([9], 21), ([16], 21), ([12, 17], [18, 22])])
def test_a_missed_pulse_leaves_the_song_whole_and_gives_no_interval(intervals, hz, view):
    whole = singer(intervals, hz=hz)
    linked = link_songs(view(whole.drop([1, 12, 14, 25])))
    assert linked["song"].eq(1).all()
    assert linked.index[linked["ipi_s"].isna()].tolist() == [0, 11, 13, 24, 39]


def test_every_third_pulse_missed_is_not_a_doublet():
    linked = link_songs(singer([14], 60).drop(range(2, 60, 3)))
    assert linked["ipi_s"].count() == 20
    assert linked["ipi_s"].max() < 15


def test_a_rest_ends_the_song_but_not_the_bout():
    linked = link_songs(singer([15] * 9 + [120], 30))
    assert linked["song"].tolist() == [1] * 10 + [2] * 10 + [3] * 10
    assert linked["bout"].eq(1).all()
    assert linked["ipi_s"].max() < 16


@pytest.mark.parametrize("view", [pd.DataFrame, only_times])
@pytest.mark.parametrize(("first", "second"), [(13, 19), (17, 23), (14, 30), (25, 28)])
def test_two_singers_get_a_song_each(first, second, view):
    one = singer([first], 1200 // first)
    other = singer([second], 1200 // second, start=14, hz=19.5, db=17, name="b", seed=1)
    linked = link_songs(view(together(one, other)))
    right = (linked["ipi_s"] - linked["name"].map({"a": first, "b": second})).abs() < 1
    assert right.sum() >= 0.97 * linked["ipi_s"].count()
    assert right.groupby(linked["name"]).mean().min() > 0.85


def test_a_faint_singer_in_step_does_not_make_a_doublet():
    linked = link_songs(together(singer([15.3]), singer([15.3], start=18, db=10, name="b", seed=1)))
    assert linked["ipi_s"].count() >= 39
    assert linked["ipi_s"].min() > 14


@pytest.mark.parametrize("count", [600, 20_000])
def test_a_chorus_without_rhythm_is_tangled(count):
    rng = np.random.default_rng(0)
    chorus = singer([1], count, db=rng.uniform(9, 14, count), hz=rng.normal(21, 1.5, count))
    linked = link_songs(chorus.assign(stretch_s=rng.uniform(0, 3600, count)))
    assert linked["ipi_s"].count() < 0.1 * count
    assert linked["dropped"].eq("tangled").mean() > 0.6


def test_a_long_table_is_linked_like_its_parts():
    song = singer([17], 30)
    part = together(song, echo_of(song, 3, 5))
    copies = 1000
    linked = link_songs(part.loc[np.tile(part.index, copies)].assign(stretch=np.repeat(range(copies), len(part))))
    np.testing.assert_array_equal(linked["ipi_s"], np.tile(link_songs(part)["ipi_s"], copies))
    assert linked["song"].nunique() == copies


@pytest.mark.parametrize(
    ("change", "dropped"),
    [
        ({}, ["", "", "", ""]),
        ({"bandwidth_hz": [6.1, 6, 4, 4]}, ["bandwidth", "", "", ""]),
        ({"center_hz": [18.5, 22.5, 20, 22.6]}, ["", "", "", "frequency"]),
        ({"center_hz": [18.4, 18.4, 20, 20]}, ["frequency", "frequency", "few_pulses", "few_pulses"]),
        ({"snr_db": [6, 10, 8, 8]}, ["", "", "", ""]),
        ({"snr_db": [6, 9.9, 8, 8]}, ["snr"] * 4),
        ({"snr_db": np.nan, "center_hz": np.nan}, ["", "", "", ""]),
        ({"stretch_s": [0, 10.9, 30, 50]}, ["short_interval"] * 4),
        ({"stretch_s": [0, 3, 30, 50], "bandwidth_hz": [4, 9, 4, 4]}, ["", "bandwidth", "", ""]),
        (
            {"stretch_s": [0, 25, 50, 70], "bandwidth_hz": [4, 9, 4, 4]},
            ["long_interval", "bandwidth", "long_interval", "long_interval"],
        ),
        ({"stretch_s": [0, 11, 55, 100]}, ["", "", "", "few_pulses"]),
    ],
)
def test_the_papers_filters_name_each_drop(change, dropped):
    assert link_songs(singer([16], 4).assign(**change), "mediterranean")["dropped"].tolist() == dropped


def test_bouts_span_the_stretches_of_one_site_and_channel_where_times_are_known():
    starts = [("x", 1, 0), ("x", 1, 1.9), ("x", 1, 4), ("x", 2, 0), ("y", 1, 0), ("x", 1, np.nan), ("x", 1, np.nan)]
    song = singer([16], 4)
    clock = pd.Timestamp("2020-01-01", tz="UTC") + pd.to_timedelta(song["stretch_s"], "s")
    stretches = [
        song.assign(stretch=number, site=site, channel=channel, time=clock + pd.Timedelta(hours=1) * hours)
        for number, (site, channel, hours) in enumerate(starts)
    ]
    linked = link_songs(together(*stretches))
    assert linked["song"].nunique() == 7
    assert pd.factorize(linked["bout"][::4])[0].tolist() == [0, 0, 1, 2, 3, 4, 5]


def test_bouts_of_named_songs_run_from_the_end_of_the_longest():
    hours = [0, 5, 1, 1.1, 6.5, 9, 9.5]
    pulses = pd.DataFrame(
        {"song": ["p", "p", "q", "q", "r", "s", None], "time": pd.to_datetime(hours, unit="h", utc=True)}
    )
    assert number_bouts(pulses).tolist() == [1, 1, 1, 1, 1, 2, pd.NA]


maybe = st.one_of(st.floats(0, 60), st.sampled_from([np.nan, np.inf, -np.inf]))


@pytest.mark.parametrize("profile", PROFILES)
@given(st.lists(st.tuples(st.integers(0, 1), st.one_of(st.floats(0, 200), st.just(np.nan)), maybe, maybe), max_size=40))
def test_any_table_comes_back_whole_and_consistent(profile, rows):
    pulses = pd.DataFrame(rows, columns=["stretch", "stretch_s", "center_hz", "level_db"], dtype=float)
    pulses.index = pulses.index[::-1]
    linked = link_songs(pulses, profile)
    pd.testing.assert_frame_equal(linked[pulses.columns], pulses)
    assert linked["dropped"].eq("").equals(linked["song"].notna())
    assert linked["bout"].notna().equals(linked["song"].notna())
    assert linked["ipi_s"][linked["song"].isna()].isna().all()
    for _, song in linked.sort_values("stretch_s").groupby("song"):
        steps = -song["stretch_s"].diff(-1)
        assert len(song) >= 3 and song["stretch"].nunique() == 1
        assert steps[:-1].between(6.49, 45.51).all()
        assert (song["ipi_s"].isna() | (song["ipi_s"] == steps)).all()


def test_real_songs_meet_the_targets(data, score, cli, tmp_path):
    fin = data / "fin"
    assert cli("fin", "detect", fin / "song", fin / "no-fin", "-o", tmp_path, "--jobs", 1).status == 0
    scores = score("songs", fin, tmp_path / "song_pulses.csv")
    assert scores["one_singer"]["recall"] >= 0.85 and scores["one_singer"]["precision"] >= 0.92
    assert scores["several_singers"]["recall"] >= 0.75 and scores["several_singers"]["precision"] >= 0.85
    assert scores["intervals_without_fin_whales"] <= 2


def test_a_table_with_no_levels_links_alike_beside_one_that_has_them():
    loud, faint = singer([24.0], db=28), singer([24.0], start=22.0, db=12, seed=1)
    own = together(loud, faint).assign(level_db=np.nan, center_hz=np.nan)
    beside = link_songs(together(own, singer([20.0]).assign(stretch=1))).head(len(own))
    pd.testing.assert_frame_equal(beside, link_songs(own))
