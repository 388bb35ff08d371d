import struct
from datetime import UTC, datetime, timedelta
from itertools import product

import pytest
from audio_files import chunk, kinds, noise, put, wav, write
from hypothesis import given, settings
from hypothesis import strategies as st

from rorqual.errors import UsageError
from rorqual.recordings import ReadSettings, open_archive, start_from_name


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


NAMES = {
    "67416073.210610033655.wav": "2021-06-10 03:36:55",
    "20190412.201011120130.wav": "2020-10-11 12:01:30",
    "7412.20230315120000.wav": "2023-03-15 12:00:00",
    "ONMS_FK01_7412_20230315_000000.wav": "2023-03-15 00:00:00",
    "SanctSound_OC02_01_671621160_20190308T200000Z.flac": "2019-03-08 20:00:00",
    "SanctSound_CI03_02_671391784_191015220000_Post-Deployment.flac": "2019-10-15 22:00:00",
    "AMAR173.4.20190916T061248Z.wav": "2019-09-16 06:12:48",
    "AMAR173.4.20190916T061248Z.Table.1.selections.txt": "2019-09-16 06:12:48",
    "AMAR173.4.2014-09-13-08-40-17.wav": "2014-09-13 08:40:17",
    "JASCOAMARHYDROPHONE742_20140913T084017.774Z.wav": "2014-09-13 08:40:17.774",
    "SBW1712_20200522_080500.wav": "2020-05-22 08:05:00",
    "ICLISTENHF1251_20130615T062356.061Z.wav": "2013-06-15 06:23:56.061",
    "MARS_20180101_120406.wav": "2018-01-01 12:04:06",
    "MARS-20161101T000000Z-2kHz.wav": "2016-11-01 00:00:00",
    "NRS11_20191231_235960.flac": "2020-01-01 00:00:00",
    "Palmyra5_stWT_080829_154230.d20.x.wav": "2008-08-29 15:42:30",
    "Saipan_A_06_151005_015500.df20.x.flac": "2015-10-05 01:55:00",
    "OO-HYVM2--YDH-2021-05-08T00:16:40.205688.mseed": "2021-05-08 00:16:40.205688",
    "20211112_193000.WAV": "2021-11-12 19:30:00",
    "5E886072.WAV": "2020-04-04 10:24:50",
    "S4A03895_20190522$000000.wav": "2019-05-22 00:00:00",
    "channelA_2021-10-11_13-11-09.wav": "2021-10-11 13:11:09",
    "C:\\20010101_000000\\PU194_20100406_200000Zm0800.wav": "2010-04-07 04:00:00",
    "20110417-181900_AWI230-07_SV1001.wav": "2011-04-17 18:19:00",
    "DUB_20200623_000152_885.wav": "2020-06-23 00:01:52.885",
    "WISPR_230504_195202.wav": "2023-05-04 19:52:02",
    "sg639_MHI_Apr2023_230411-221029.038.wav": "2023-04-11 22:10:29.038",
    "uAural_181900_20110417.wav": "2011-04-17 18:19:00",
    "123456_20110417_181900.wav": "2011-04-17 18:19:00",
    "20190422T200000+1000_REC.flac": "2019-04-22 10:00:00",
    "20190422T200000-0330_REC.flac": "2019-04-22 23:30:00",
    "S20190422T200000.5+1000_E20190422T210000.5+1000_-27.5+153.1.wav": "2019-04-22 10:00:00.5",
    "a_20190422_200000_20190422_210000.wav": "2019-04-22 20:00:00",
    "a_20190422_200000-20190422_210000.wav": "2019-04-22 20:00:00",
    "a_20190422_200000_UTC+2.wav": "2019-04-22 18:00:00",
    "a_20190422200000123.wav": "2019-04-22 20:00:00.123",
    "a 2021-10-11 12.11.09 AM.wav": "2021-10-11 00:11:09",
    "a 2021-10-11 01.11.09 PM.wav": "2021-10-11 13:11:09",
    "a_20190615_150000_Pm.wav": "2019-06-15 15:00:00",
    "a_20190615_120000.48kHz.wav": "2019-06-15 12:00:00",
    "a_201910152200.wav": "2019-10-15 22:00:00",
    "20190412_0001_20200101_000000.wav": "2020-01-01 00:00:00",
}


@pytest.mark.parametrize("name", NAMES)
def test_known_names(name):
    assert start_from_name(name) == utc(NAMES[name])


@pytest.mark.parametrize(
    "name",
    [
        "sample1_220998_185532.wav",
        "bocaccio_20181101TXXXXXXZ.wav",
        "a_20190230_120000.wav",
        "a_20190228_250000.wav",
        "a_201011120130.wav",
        "20190412_230504_195202.wav",
        "a_20190422_073000-0800.wav",
        "a_20190422_210000_20190422_200000.wav",
        "19700101_000500.WAV",
        "a_20190412_0001.wav",
        "a_20190615_030000_Pm.wav",
        "a_20190615_120000_AM.wav",
    ],
)
def test_a_doubtful_name_gives_no_time_and_a_message(tmp_path, name):
    archive = open_archive(write(tmp_path / name, noise(100)))
    assert (archive.stretches[0].start, kinds(archive)) == (None, ["no_time"])


@pytest.mark.parametrize("name", ["67416073.wav", "93-001-1217.ch04.wav", "etp_00312-2035-2048-nw.wav", "DEADBEEF.wav"])
def test_other_numbers_are_not_times(name):
    assert start_from_name(name) is None


@settings(max_examples=300)
@given(
    time=st.datetimes(datetime(2000, 1, 1), datetime(2026, 1, 1)),
    serial=st.integers(1000, 10**10),
    pattern=st.sampled_from(
        [
            "{}.%y%m%d%H%M%S.wav",
            "{}.%Y%m%d%H%M%S.wav",
            "X_01_{}_%y%m%d%H%M%S.flac",
            "X_{}_%Y%m%dT%H%M%SZ.flac",
            "X{}_%Y%m%d_%H%M%S.wav",
            "X_{}_%Y-%m-%d_%H-%M-%S.wav",
            "%Y%m%d-%H%M%S_SV{}.wav",
            "X{}A_%y%m%d_%H%M%S.wav",
        ]
    ),
)
def test_a_serial_number_never_gives_a_wrong_time(time, serial, pattern):
    start = start_from_name(time.strftime(pattern.format(serial)))
    may_be_a_date = len(str(serial)) in (6, 8) and pattern.startswith("X{}")
    assert start == time.replace(microsecond=0, tzinfo=UTC) or (start is None and may_be_a_date)


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from([*"0129_-.TZ+: \u0663", "2020", "01", "120000", "20200101", "UTC", "PM", "0800"])),
    st.sampled_from([None, "%Y%j%H%z", "%s", "%y%m%d %I%p"]),
)
def test_any_name_gives_a_utc_time_or_none(pieces, time_format):
    start = start_from_name("".join(pieces) + ".wav", "Pacific/Auckland", time_format)
    assert start is None or start.utcoffset() == timedelta()


@pytest.mark.parametrize(
    ("time_format", "name"),
    [
        ("%d%m%y_%H%M%S", "st1_020319_134500.wav"),
        ("%y-%j-%H%M", "19-061-1345.ch04.wav"),
        ("%d %b %Y %I.%M%p", "02 March 2019 01.45pm.wav"),
        ("%Y/%m/%d/%H%M.wav", "archive/2019/03/02/1345.wav"),
        ("%Y%m%d_%H%M%z", "a_20190302_0545-0800.wav"),
    ],
)
def test_time_format(tmp_path, time_format, name):
    archive = open_archive(write(tmp_path / name, noise(100)), ReadSettings(time_format=time_format))
    assert archive.stretches[0].start == utc("2019-03-02 13:45")


@pytest.mark.parametrize(
    "setting",
    [{"time_format": "%Y%m%d_%I%M"}, {"time_format": "%H%M%S"}, {"time_format": "%Y%m%d%q"}, {"timezone": "Mars"}],
)
def test_settings_that_cannot_give_a_right_time_are_refused(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        ReadSettings(**setting)


def test_the_zone_in_a_name_wins_over_the_setting():
    for zone in ("UTC-8", "-08:00", "-8", "america/los_angeles"):
        assert start_from_name("a_20200101_000000.wav", zone) == utc("2020-01-01 08:00")
        assert start_from_name("a_20200101T000000Z.wav", zone) == utc("2020-01-01 00:00")


def test_the_hour_when_clocks_change_is_settled_by_neighbours_or_left_without_a_time(tmp_path):
    paris = ReadSettings(timezone="Europe/Paris")
    paths = [write(tmp_path / f"a_20201025_{time}.wav", noise(3600), 2) for time in ("013000", "020000", "023000")]
    (stretch,) = open_archive(tmp_path, paris).stretches
    assert (stretch.start, stretch.duration_s) == (utc("2020-10-24 23:30"), 5400)
    alone = open_archive(paths[2], paris)
    assert (alone.stretches[0].start, kinds(alone)) == (None, ["no_time"])


def audiomoth(serial="24526B06"):
    text = f"Recorded at 19:30:00 12/11/2021 (UTC+1) by AudioMoth {serial} at gain 2."
    return chunk(b"LIST", b"INFO" + chunk(b"ICMT", text.encode()))


WAMD_TIME = b"2021-11-12 19:30:00+01:00"


@pytest.mark.parametrize("name", ["20211112_193000.WAV", "20211112_183000.WAV", "20211112_103000.WAV", "renamed.wav"])
@pytest.mark.parametrize(
    "metadata",
    [
        audiomoth(),
        chunk(b"guan", b"GUANO|Version: 1.0\nTimestamp: 2021-11-12T19:30:00+01:00\n"),
        chunk(b"wamd", struct.pack("<HIHHI", 0, 2, 1, 5, len(WAMD_TIME)) + WAMD_TIME),
    ],
)
def test_metadata_gives_the_time_and_its_zone(tmp_path, name, metadata):
    archive = open_archive(put(tmp_path / name, wav(noise(100), after=metadata)), ReadSettings(timezone="UTC-8"))
    assert (archive.stretches[0].start, archive.problems) == (utc("2021-11-12 18:30"), [])


def test_a_clip_keeps_its_new_name_over_its_old_metadata(tmp_path):
    archive = open_archive(put(tmp_path / "20211112_194500.wav", wav(noise(100), before=audiomoth())))
    assert (archive.stretches[0].start, kinds(archive)) == (utc("2021-11-12 18:45"), ["time"])


def test_serial_numbers_in_metadata_tell_recorders_apart(tmp_path):
    for name, serial in (("20211112_193000.wav", "AA"), ("20211112_193001.wav", "BB")):
        put(tmp_path / name, wav(noise(1000, ord(serial[0])), before=audiomoth(serial)))
    assert [(one.recorder, one.frames) for one in open_archive(tmp_path).stretches] == [("AA", 1000), ("BB", 1000)]


@pytest.mark.parametrize("stamp", ["2021-06-10T03:36:54", "6/10/2021 3:36:54 AM", "10/06/2021 03:36:54"])
def test_a_soundtrap_log_gives_utc_to_its_file_and_to_one_that_lost_its_log(tmp_path, stamp):
    log = f"""<ST><CFG ID="2" FTYPE="wav"><SUFFIX> dwv </SUFFIX></CFG><CFG ID="4"><SUFFIX> wav </SUFFIX></CFG>
        <PROC_EVENT ID="2"><WavFileHandler SamplingStartTimeUTC="2021-06-10T03:36:59"/></PROC_EVENT>
        <PROC_EVENT ID="4"><WavFileHandler SamplingStartTimeUTC="{stamp}"/></PROC_EVENT></ST>"""
    put(tmp_path / "5678.210610053655.log.xml", log.encode())
    for time in ("053655", "063655"):
        write(tmp_path / f"5678.210610{time}.wav", noise(100))
    starts = [recording.start for recording in open_archive(tmp_path).recordings]
    assert starts == [utc("2021-06-10 03:36:54"), utc("2021-06-10 04:36:55")]


def test_a_copy_that_lost_its_metadata_is_still_a_copy(tmp_path):
    put(tmp_path / "raw" / "20211112_193000.WAV", wav(noise(1000), before=audiomoth()))
    write(tmp_path / "packed" / "20211112_193000.flac", noise(1000))
    archive = open_archive(tmp_path)
    assert ([one.start for one in archive.stretches], kinds(archive)) == ([utc("2021-11-12 18:30")], ["duplicate"])


def test_numbers_after_the_same_second_are_sensors_and_not_milliseconds(tmp_path):
    for second, number in product((0, 10), (1, 2)):
        write(tmp_path / f"a_20211112_1930{second:02}_00{number}.wav", noise(1000, number + second))
    found = [(one.recorder, one.start, one.duration_s) for one in open_archive(tmp_path).stretches]
    assert found == [("a_001", utc("2021-11-12 19:30"), 20), ("a_002", utc("2021-11-12 19:30"), 20)]


@pytest.mark.parametrize(
    "lengths",
    [
        {"_001": 10, "_002": 10, "_003": 10},
        {"_000": 10, "_001": 10, "_002": 4},
        {"-0001": 10, "-0002": 10},
        {"_1": 10, "_2": 4},
        {"_part1": 10, "_part2": 10},
        {" Part 1": 10, " Part 2": 10},
        {"_part1of5_2kHz": 10, "_part3of5_2kHz": 9},
        {"": 10, "_part2": 9},
        {"": 10, "_1": 9, "_2": 4},
    ],
)
def test_only_the_first_of_numbered_parts_starts_at_the_time_in_their_names(tmp_path, lengths):
    for seed, (tail, seconds) in enumerate(lengths.items()):
        write(tmp_path / f"a_20211112_193000{tail}.wav", noise(100 * seconds, seed))
    archive = open_archive(tmp_path)
    starts = [one.start for one in sorted(archive.recordings, key=lambda one: one.path.removesuffix(".wav"))]
    assert starts == [utc("2021-11-12 19:30")] + [None] * (len(lengths) - 1)
    assert [problem.kind for problem in archive.problems] == ["no_time"] * (len(lengths) - 1)
    assert sum(one.duration_s for one in archive.stretches) == sum(lengths.values())


def test_equal_files_that_fill_the_time_to_the_next_name_are_parts(tmp_path):
    for second, number in product((0, 20), (1, 2)):
        write(tmp_path / f"a_20211112_1930{second:02}_{number}.wav", noise(1000, number + second))
    assert [one.start is None for one in open_archive(tmp_path).recordings] == [False, True, False, True]


@pytest.mark.parametrize("tail", ["_", ".", "_ch0", "_channel_00", "_H", "_00", "_510", "_AWI230-1"])
def test_sensors_keep_their_time(tmp_path, tail):
    table = put(tmp_path / "rows.csv", b"pattern,recorder\n*_001.wav,left\n*_002.wav,right\n")
    for number in (1, 2):
        write(tmp_path / f"a_20211112_193000{tail}{number}.wav", noise(1000, number))
    archive = open_archive(tmp_path, ReadSettings(deployments=table))
    assert [one.start for one in archive.stretches] == [utc("2021-11-12 19:30")] * 2


@pytest.mark.parametrize("recorder", ["a_", ""])
def test_a_clip_saved_beside_its_recording_with_words_added_counts_once(tmp_path, recorder):
    write(tmp_path / f"{recorder}20211112_193000.wav", whole := noise(6000))
    write(tmp_path / f"{recorder}20211112_193020_nice_song.wav", whole[2000:4000])
    write(tmp_path / f"{recorder}20211112_193000_deep.wav", noise(6000, 1))
    archive = open_archive(tmp_path)
    assert ([one.duration_s for one in archive.stretches], kinds(archive)) == ([60, 60], ["duplicate"])


@pytest.mark.parametrize(
    ("times", "length_s"), [(["010000", "020000", "030000"], 3600), (["021000", "061000"], 60), (["00", "04"], 14400)]
)
def test_a_zone_with_summer_time_is_refused_for_a_clock_that_did_not_follow_it(tmp_path, times, length_s):
    for seed, time in enumerate(times):
        write(tmp_path / f"a_20200329_{time:0<6}.wav", noise(length_s, seed), 1)
    with pytest.raises(UsageError, match="did not follow summer time"):
        open_archive(tmp_path, ReadSettings(timezone="Europe/Paris"))
    assert not open_archive(tmp_path, ReadSettings(timezone="UTC+1")).problems


def test_a_clock_that_followed_summer_time_is_read_through_the_change(tmp_path):
    for seed, time in enumerate(["003000", "013000", "033000"]):
        write(tmp_path / f"a_20200329_{time}.wav", noise(3600, seed), 1)
    (stretch,) = open_archive(tmp_path, ReadSettings(timezone="Europe/Paris")).stretches
    assert (stretch.start, stretch.duration_s) == (utc("2020-03-28 23:30"), 10800)


def test_names_that_do_not_repeat_the_hour_in_autumn_are_pointed_out(tmp_path):
    for seed, time in enumerate(["000000", "040000"]):
        write(tmp_path / f"a_20201025_{time}.wav", noise(14400, seed), 1)
    (problem,) = open_archive(tmp_path, ReadSettings(timezone="Europe/Paris")).problems
    assert "did not follow summer time" in problem.cause
