"""Awkward real files, against answers that were worked out with other tools."""

import shutil
from datetime import datetime

import pytest
from audio_files import kinds, read

from rorqual.recordings import ReadSettings, open_archive
from rorqual.recordings.archive import survey
from rorqual.recordings.formats import read_header
from rorqual.recordings.formats.harp import gaps_s, read_raw_files

# Rate, frames, channels, start, kinds of problem.
ANSWERS = {
    "test.x.wav": (10000, 216, 1, "2006-04-05T10:20:43Z", "truncated"),
    "wrong_timecode_header.wav": (10000, 216, 1, "2009-02-11T17:12:30Z", "inconsistent truncated"),
    "*-1ch-4bytes.wav": (44100, 4410, 1, None, ""),
    "*-4bytes-rf64.wav": (44100, 4410, 1, None, ""),
    "*-24bit-rf64.wav": (8000, 5, 3, None, ""),
    "*-24bit.wav": (8000, 5, 3, None, ""),
    "*-24bit-inconsistent.wav": (8000, 5, 3, None, ""),
    "*-wavex.wav": (48000, 480, 2, None, ""),
    "*-early-eof.wav": (44100, 236, 1, None, "truncated"),
    "*-32bit-float-le.wav": (44100, 441, 2, None, ""),
    "*-1byteu.wav": (8000, 800, 2, None, ""),
    "metadata.wav": (32000, 479022, 1, "2020-04-04T10:25:00Z", ""),
    "empty_2c.wav": (44100, 0, 2, None, "empty"),
    "channelA_*.wav": (48000, 1443840, 1, "2021-10-11T13:11:09Z", ""),
    "67416073.*.flac": (8000, 2400137, 1, "2021-06-10T03:36:55Z", ""),
    "Samana_*.wav": (2000, 1200000, 1, "2009-01-12T05:20:00Z", ""),
    "S4A03895_*.wav": (22000, 220000, 1, "2019-05-22T00:00:00Z", ""),
    "gaps.mseed": (200, 52728, 1, "2007-12-31T23:59:59.915Z", "gaps"),
    "1T_MONN_00_EDH.mseed": (125, 7501, 1, "2019-04-01T18:43:00.0036Z", ""),
    "brokenlastrecord.mseed": (40, 5980, 1, "2003-05-29T02:13:22.0434Z", "damaged"),
    "single_record_*.mseed": (0.1, 60, 1, "1991-02-21T23:50:00.43Z", ""),
    "*_6xSpeed.wav": (4000, 19947, 1, "2019-12-28T13:41:33Z", ""),
    "*_HumpbackWhale_*.wav": (2000, 14244, 1, "2018-11-03T07:47:55Z", ""),
    "*_4xSpd_*.wav": (2000, 1713, 1, "2018-11-07T02:15:55Z", ""),
    "*_bocaccio_*.wav": (2000, 10875, 1, None, "no_time"),
    "Blue_whale.wav": (1000, 11168, 1, None, ""),
    "multichannel_*.wav": (48000, 480000, 3, "2022-09-25T22:34:50Z", ""),
    "aiff_pcm_24.aiff": (16000, 16000, 1, None, ""),
    "flac_pcm_24.flac": (16000, 16000, 1, None, ""),
}


def find(data, pattern):
    if pattern.endswith("mseed"):
        pytest.importorskip("pymseed")
    (path,) = (data / "formats").glob(f"*/{pattern}")
    return path


@pytest.mark.parametrize("pattern", ANSWERS)
def test_each_file_gives_its_answer(data, pattern):
    rate, frames, channels, start, problems = ANSWERS[pattern]
    archive = survey(find(data, pattern), ReadSettings())
    (recording,) = archive.recordings
    assert (recording.rate, recording.duration_s * rate, recording.channels) == pytest.approx((rate, frames, channels))
    assert recording.start == (start and datetime.fromisoformat(start))
    assert kinds(archive) == problems.split()
    lost = []
    assert sum(len(read(stretch, lost)) for stretch in archive.stretches) == frames * recording.usable
    assert not lost


@pytest.mark.parametrize("pattern", ["*-no-data.wav", "*-incomplete-chunk.wav", "sample1_*.wav"])
def test_files_with_no_audio(data, pattern):
    assert kinds(survey(find(data, pattern), ReadSettings())) == ["unreadable"]


def test_the_real_harp_table(data):
    header = read_header(open_archive(find(data, "test.x.wav")).recordings[0].file)
    raw_files = read_raw_files(header.metadata[b"harp"], channels=1, width=2)
    gaps = dict.fromkeys([2, 6, 10, 25], 1200) | {14: 1241.92, 15: 5.92, 16: 4.92, 17: 3.92}
    gaps |= {19: -5, 20: -14, 21: 1128.24}
    assert sum(raw.frames for raw in raw_files) == 20_590_800
    assert gaps_s(raw_files) == pytest.approx([gaps.get(number, 0) for number in range(29)], abs=1e-6)


def test_the_real_miniseed_gaps(data):
    assert [stretch.frames for stretch in open_archive(find(data, "gaps.mseed")).stretches] == [412, 824, 824, 50668]


def test_the_real_soundtrap_log(data, tmp_path):
    for pattern in ("67416073.*.flac", "*.log.xml"):
        shutil.copy(find(data, pattern), tmp_path)
    (stretch,) = open_archive(tmp_path, ReadSettings(timezone="Europe/Brussels")).stretches
    assert (stretch.start, stretch.rate) == (datetime.fromisoformat("2021-06-10T03:36:54Z"), 8000)
