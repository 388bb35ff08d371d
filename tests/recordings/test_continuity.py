import pickle
import shutil
from itertools import pairwise

import numpy as np
import pytest
import soxr
from audio_files import T0, at, kinds, named, noise, outline, read, write
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from rorqual.recordings import ReadSettings, locate, open_archive


def series(folder, starts_s, length_s=60, rate=10, recorder="rec", seed=0):
    return [
        write(folder / named(start_s, recorder), noise(round(length_s * rate), 1000 * seed + number), rate)
        for number, start_s in enumerate(starts_s)
    ]


def seconds_after_t0(stretches, stretch, stretch_s):
    return (locate(stretches, stretch, stretch_s).time - T0).dt.total_seconds().to_numpy()


@given(st.lists(st.tuples(st.integers(400, 3000), st.integers(0, 1)), min_size=1, max_size=8), st.data())
def test_a_recording_cut_anywhere_is_the_whole_again(tmp_path_factory, pieces, data):
    folder = tmp_path_factory.mktemp("cut")
    edges = np.cumsum([0] + [frames for frames, _ in pieces]).tolist()
    samples = noise(edges[-1])
    for (first, last), (_, late) in zip(pairwise(edges), pieces, strict=True):
        write(folder / named(first // 100 + (late if first else 0)), samples[first:last])
    archive = open_archive(folder)
    (stretch,) = archive.stretches
    first, last = sorted(data.draw(st.tuples(*[st.integers(0, len(samples))] * 2)))
    cut = pickle.loads(pickle.dumps(stretch.cut(first, last)))
    assert_array_equal(read(cut), samples[first:last])
    assert abs((cut.start - at(first / 100)).total_seconds()) < 1e-5
    assert all(part.frames for part in cut.parts) or first == last
    assert not archive.problems


def test_names_a_second_off_either_way_do_not_bend_time(tmp_path):
    series(tmp_path, 60 * np.arange(200.0) + np.r_[0, np.random.default_rng(0).integers(-1, 2, 199)])
    archive = open_archive(tmp_path)
    assert (outline(archive), archive.problems) == ([(0, 12000)], [])
    assert_allclose(seconds_after_t0(archive.stretches, [0, 0], [59.5, 11999]), [59.5, 11999])


@pytest.mark.parametrize("gap_s", [2, 3, 3600])
def test_a_gap_ends_a_stretch(tmp_path, gap_s):
    series(tmp_path, [0, 60, 120 + gap_s, 180 + gap_s])
    assert outline(open_archive(tmp_path)) == [(0, 120), (120 + gap_s, 120)]


def test_names_with_milliseconds_show_smaller_gaps(tmp_path):
    for number, stamp in enumerate(["00.000", "10.020", "20.500"]):
        write(tmp_path / f"a_20200131T2350{stamp}Z.wav", noise(1000, number))
    assert outline(open_archive(tmp_path)) == [(0, 20), (20.5, 10)]


@pytest.mark.parametrize(("files", "period_s", "length_s"), [(3, 61, 60), (40, 61, 60), (40, 60.3, 60), (6, 60, 59.5)])
def test_small_gaps_after_every_file_do_not_add_up(tmp_path, files, period_s, length_s):
    series(tmp_path, period_s * np.arange(float(files)), length_s)
    archive = open_archive(tmp_path)
    assert outline(archive) == [(int(period_s * number + 1e-6), length_s) for number in range(files)]
    assert kinds(archive) == ["gaps"]


@pytest.mark.parametrize("drift", [60e-6, -60e-6])
def test_drift_moves_the_clock_but_not_the_intervals(tmp_path, drift):
    late_s = np.r_[0, np.random.default_rng(0).integers(0, 2, 499)]
    series(tmp_path, np.round(3600 * (1 + drift) * np.arange(500)) + late_s, length_s=3600, rate=1)
    archive = open_archive(tmp_path)
    assert (outline(archive), kinds(archive)) == ([(0, 500 * 3600)], ["drift"])
    moments_s = np.arange(0, 500 * 3600, 15.0)
    times_s = seconds_after_t0(archive.stretches, np.zeros(len(moments_s), int), moments_s)
    assert_allclose(times_s, moments_s * (1 + drift), atol=1.5, rtol=0)
    assert_allclose(np.diff(times_s), 15, atol=0.005)
    assert abs(archive.stretches[0].cut(1_700_000, 1_700_001).start - at(1_700_000 * (1 + drift))).total_seconds() < 1.5


STEPS_S = st.sampled_from([0, 0, 0, 1, 1, -1, -1, 2, -2, 3, -3, 30, -15, -45])


@given(st.lists(st.tuples(STEPS_S, st.sampled_from([0.4, 5, 20, 20.5, 60])), min_size=1, max_size=14))
def test_whatever_the_clock_does_times_stay_near_the_names_and_losses_are_listed(tmp_path_factory, files):
    folder, start_s = tmp_path_factory.mktemp("clock"), 0
    for seed, (step_s, length_s) in enumerate(files):
        series(folder, [start_s + step_s], length_s, seed=seed)
        start_s += step_s + length_s
    archive = open_archive(folder)
    starts = {recording.path: recording.start for recording in archive.recordings}
    parts = {part.recording: part for stretch in archive.stretches for part in stretch.parts}
    for path, part in parts.items():
        assert abs((part.start - starts[path]).total_seconds() - part.first_frame / 10) < 3
        assert abs(part.pace - 1) < 1e-3
    assert all((earlier.end - later.start).total_seconds() < 6 for earlier, later in pairwise(archive.stretches))
    shortened = {path for path in starts if path not in parts or parts[path].first_frame}
    assert shortened <= {problem.recording for problem in archive.problems}


@pytest.mark.parametrize("overlap_s", [1, 2.37, 20])
def test_audio_that_two_files_share_is_read_once_and_joined(tmp_path, overlap_s):
    samples, second = noise(12000), 6000 - round(100 * overlap_s)
    write(tmp_path / named(0), samples[:6000])
    write(tmp_path / named(second / 100), samples[second:])
    archive = open_archive(tmp_path)
    (stretch,) = archive.stretches
    assert_array_equal(read(stretch), samples)
    assert kinds(archive) == ["overlap"]
    assert locate([stretch], [0], [61.0]).offset_s[0] == pytest.approx(1 + overlap_s)


def test_after_a_backward_step_no_time_counts_twice(tmp_path):
    series(tmp_path, [0, 60, 100, 160])
    archive = open_archive(tmp_path)
    assert (outline(archive), kinds(archive)) == ([(0, 120), (120, 100)], ["overlap"])
    assert archive.stretches[1].parts[0].first_frame == 200


@pytest.mark.parametrize(
    "copy", ["backup/{}.wav", "{}.flac", "other/{}.flac", "{} (1).wav", "{} - Copy.wav", "Copy of {}.wav"]
)
@pytest.mark.parametrize("stem", ["rec_20200131_235000", "untimed"])
def test_a_copy_counts_once(tmp_path, stem, copy):
    for name in (f"{stem}.wav", copy.format(stem)):
        write(tmp_path / name, noise(6000))
    archive = open_archive(tmp_path)
    assert ([stretch.frames for stretch in archive.stretches], kinds(archive)) == ([6000], ["duplicate"])


def test_a_decimated_copy_counts_once(tmp_path):
    samples = noise(40_000)
    write(tmp_path / "full" / "MARS-20200131T235000Z-2kHz.wav", samples, 2000)
    write(tmp_path / "low" / "MARS-20200131T235000Z-250Hz.wav", soxr.resample(samples, 2000, 250), 250)
    assert [stretch.rate for stretch in open_archive(tmp_path).stretches] == [2000]


def test_a_recording_beside_its_own_pieces_counts_once(tmp_path):
    samples = noise(18000)
    write(tmp_path / "whole" / named(0), samples)
    for first, last in pairwise([0, 5555, 11111, 18000]):
        write(tmp_path / "pieces" / named(first / 100), samples[first:last])
    assert outline(open_archive(tmp_path)) == [(0, 180)]


def test_a_file_given_twice_counts_once(tmp_path):
    (path,) = series(tmp_path, [0])
    archive = open_archive([tmp_path, path])
    assert (outline(archive), kinds(archive)) == ([(0, 60)], ["duplicate"])


def test_a_copy_under_another_recorders_name_is_pointed_out(tmp_path):
    (path,) = series(tmp_path, [0])
    shutil.copy(path, tmp_path / named(0, "other"))
    assert kinds(open_archive(tmp_path)) == ["recorders"]


def test_recorders_and_channels_in_one_folder_stay_apart(tmp_path):
    for seed, (serial, starts_s) in enumerate({"671": [0, 60], "672": [30, 90], "673": [120]}.items()):
        for start_s in starts_s:
            write(tmp_path / named(start_s, serial), noise(600, seed + start_s, channels=2), 10)
    archive = open_archive(tmp_path, ReadSettings(channel="all"))
    assert outline(archive) == [(0, 120), (0, 120), (30, 120), (30, 120), (120, 60), (120, 60)]
    assert [(one.recorder, one.channel) for one in archive.stretches[1:3]] == [("671", 2), ("672", 1)]


@pytest.mark.parametrize("recorder", ["", "ST600"])
@pytest.mark.parametrize("layout", ["{site}/{month}", "{month}/{site}", "{site}_{month}", "0{number}/{month}"])
def test_sites_with_the_same_names_stay_apart_and_their_months_join(tmp_path, recorder, layout):
    for number, site in enumerate(["north", "south"]):
        for month, starts_s in {"2020-01": [480, 540], "2020-02": [600, 660]}.items():
            folder = tmp_path / layout.format(site=site, month=month, number=number)
            series(folder, starts_s, recorder=recorder, seed=starts_s[0] + number)
    archive = open_archive(tmp_path)
    assert outline(archive) == [(480, 240), (480, 240)]
    assert len({stretch.recorder for stretch in archive.stretches}) == 2
    assert all(
        part.recording < other.recording for part, other in zip(*(one.parts for one in archive.stretches), strict=True)
    )


@pytest.mark.parametrize(
    ("folders", "recorder", "stretches"),
    [(["Jan", "Feb"], "rec", 1), (["card1", "card2"], "", 1), (["a", "b"], "ST600", 1), (["north", "south"], "rec", 2)],
)
def test_files_that_abut_across_folders_join_if_they_can_be_told_to_be_one_recorder(
    tmp_path, folders, recorder, stretches
):
    for number, folder in enumerate(folders):
        series(tmp_path / folder, [60 * number], recorder=recorder, seed=number)
    assert len(open_archive(tmp_path).stretches) == stretches


def test_a_file_counter_is_not_a_serial_number(tmp_path):
    for number in range(4):
        series(tmp_path, [60 * number], recorder=f"ST7_{number:04}", seed=number)
    assert outline(open_archive(tmp_path)) == [(0, 240)]


def test_a_change_of_rate_ends_a_stretch(tmp_path):
    series(tmp_path, [0], rate=10)
    series(tmp_path, [60], rate=20)
    assert outline(open_archive(tmp_path)) == [(0, 60), (60, 60)]


def test_files_with_no_time_are_each_a_stretch(tmp_path):
    for seed, name in enumerate(["a/1.wav", "a/2.wav", "b/1.wav"]):
        write(tmp_path / name, noise(500, seed))
    archive = open_archive(tmp_path)
    assert (outline(archive), archive.problems) == ([(None, 5)] * 3, [])


def test_locate_gives_each_moment_its_file_offset_and_time(tmp_path):
    paths = [*series(tmp_path, [0, 61]), write(tmp_path / "untimed.wav", noise(500))]
    stretches = open_archive(tmp_path, ReadSettings(site="Azores")).stretches
    table = locate(stretches, [1, 0, 0, 0, 0], [2.5, 59.99, 60, 120, -0.1])
    assert table.recording.tolist() == [str(paths[number]) for number in (2, 0, 1, 1, 0)]
    assert_allclose(table.offset_s, [2.5, 59.99, 0, 60, -0.1])
    assert_allclose((table.time - T0).dt.total_seconds(), [np.nan, 59.99, 60, 120, -0.1])
    assert set(table.site) == {"Azores"}
    assert locate(stretches, [], []).dtypes.equals(table.dtypes)


def test_a_fingerprint_changes_only_with_the_samples(tmp_path):
    paths = series(tmp_path, [0, 60])

    def fingerprints():
        (stretch,) = open_archive(tmp_path).stretches
        return [stretch.cut(*span).fingerprint() for span in ((0, 300), (300, 600), (500, 700))]

    before = fingerprints()
    write(paths[1], noise(601, 9), 10)
    assert len(set(before)) == 3
    assert [old == new for old, new in zip(before, fingerprints(), strict=True)] == [True, True, False]
