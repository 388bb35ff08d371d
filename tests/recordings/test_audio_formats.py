import os
import struct

import numpy as np
import pytest
import soundfile
from audio_files import chunk, format_chunk, harp_chunk, kinds, named, noise, outline, put, read, wav, write
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from rorqual.errors import RorqualError, UsageError
from rorqual.recordings import ReadSettings, clip, locate, open_archive

COMMENT = chunk(b"LIST", b"INFO" + chunk(b"ICMT", b"a comment"))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *[("a.wav", {"subtype": subtype}) for subtype in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")],
        ("a.wav", {"subtype": "PCM_24", "format": "WAVEX"}),
        ("a.wav", {"subtype": "PCM_16", "format": "RF64"}),
        ("a.wav", {"subtype": "PCM_16", "endian": "BIG"}),
        ("a.wav", {"subtype": "ULAW"}),
        ("a.wav", {"format": "FLAC"}),
        ("a.w64", {}),
        ("a.aif", {"subtype": "PCM_24", "format": "AIFF"}),
        ("a.flac", {"subtype": "PCM_16"}),
        ("a.flac", {"subtype": "PCM_24"}),
    ],
)
def test_every_channel_of_every_encoding_equals_libsndfile(tmp_path, name, options):
    path = write(tmp_path / name, np.random.default_rng(0).uniform(-1, 1, (100_001, 3)), 8000, **options)
    expected = soundfile.read(path)[0] * 32768
    archive = open_archive(tmp_path, ReadSettings(channel="all"))
    assert [stretch.channel for stretch in archive.stretches] == [1, 2, 3]
    assert not archive.problems
    for stretch in archive.stretches:
        assert_allclose(read(stretch.cut(7, 10**9)), expected[7:, stretch.channel - 1], atol=0.004)


@pytest.mark.parametrize("suffix", ["wav", "flac"])
def test_sixteen_bits_come_unconverted_in_blocks_of_bounded_size(tmp_path, suffix):
    stretch = clip(write(tmp_path / f"a.{suffix}", noise(600_000)), 0, np.inf)
    sizes = [block.nbytes for block in stretch.blocks([]) if block.dtype == np.int16]
    assert sum(sizes) == 1_200_000
    assert max(sizes) <= 1 << 20


@given(
    frames=st.integers(100, 3000),
    stated=st.sampled_from([0, 0.3, 0.9, 1, 2, None]),
    before=st.sampled_from([b"", chunk(b"conf", b"odd"), chunk(b"conf", b"odd")[:-1]]),
    after=st.sampled_from([b"", COMMENT, COMMENT + chunk(b"id3 ", b"tag")]),
)
def test_the_audio_present_is_read_whatever_the_header_says(tmp_path_factory, frames, stated, before, after):
    samples = noise(frames, seed=frames)
    declared = 0xFFFFFFFF if stated is None else 2 * int(stated * frames)
    path = put(
        tmp_path_factory.getbasetemp() / "lying.wav", wav(samples, before=before, after=after, declared=declared)
    )
    archive = open_archive(path)
    assert_array_equal(read(archive.stretches[0]), samples)
    expected = {1: [], 2: [("truncated", True)]}.get(stated, [("repaired", False)])
    assert [(problem.kind, problem.unread) for problem in archive.problems] == expected


@pytest.mark.parametrize(
    "after", [chunk(b"acme", bytes(range(200))), COMMENT[:-4], bytes(5000), b"TAG" + b"x" * 125, b"ID3\x03" + b"x" * 90]
)
def test_what_follows_the_audio_is_not_audio(tmp_path, after):
    archive = open_archive(put(tmp_path / "a.wav", wav(noise(500), after=after)))
    assert (archive.stretches[0].frames, archive.problems) == (500, [])


@pytest.mark.skipif(os.name == "nt", reason="needs sparse files")
def test_a_wav_over_four_gigabytes_is_read_to_its_end(tmp_path):
    samples = noise(5000)
    path = put(tmp_path / "a.wav", wav(samples, 50_000, declared=samples.nbytes))
    with path.open("r+b") as stream:
        stream.seek(44 + 2**32)
        stream.write(samples.tobytes())
    stretch = open_archive(path).stretches[0]
    assert stretch.frames == 2**31 + 5000
    assert_array_equal(read(stretch.cut(2**31, stretch.frames)), samples)


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.ogg", {}), ("a.mp3", {}), ("a.mp3", {"bitrate_mode": "CONSTANT", "compression_level": 0.95})],
)
def test_a_cut_from_a_lossy_file_has_the_samples_of_the_whole(tmp_path, name, options):
    whole = open_archive(write(tmp_path / name, noise(300_000) / 32768, 8000, **options)).stretches[0]
    problems = []
    samples = read(whole, problems)
    for first in (1, 70_001, 270_000, whole.frames - 3000, whole.frames - 100):
        assert_allclose(read(whole.cut(first, first + 2000), problems), samples[first : first + 2000], atol=0.1)
    assert not problems


def test_an_mp3_that_states_no_length_is_read_to_its_end(tmp_path):
    samples = noise(220_500) / 32768 * np.r_[np.ones(5000), np.full(215_500, 1e-4)]
    content = write(tmp_path / "a.mp3", samples, 44100).read_bytes()
    stretch = open_archive(put(tmp_path / "a.mp3", content[content.index(b"\xff\xfb", 100) :])).stretches[0]
    problems = []
    assert stretch.duration_s == pytest.approx(5, abs=0.1)
    assert_allclose(read(stretch.cut(200_000, 210_000), problems), read(stretch, problems)[200_000:210_000], atol=0.1)
    assert not problems


@pytest.mark.parametrize("first", [0, 90_000, 150_000])
def test_a_cut_flac_gives_its_good_part_and_then_nan(tmp_path, first):
    samples = noise(200_000)
    content = write(tmp_path / "a.flac", samples).read_bytes()
    stretch = open_archive(put(tmp_path / "a.flac", content[: len(content) // 2])).stretches[0]
    problems = []
    got = read(stretch.cut(first, stretch.frames), problems)
    good = np.count_nonzero(~np.isnan(got))
    assert len(got) == 200_000 - first
    assert good == pytest.approx(max(100_000 - first, 0), abs=4096)
    assert_array_equal(got[:good], samples[first : first + good])
    assert [(problem.kind, problem.unread) for problem in problems] == [("truncated", True)]


@pytest.mark.parametrize("damaged_bytes", [2, 20_000])
def test_damage_inside_a_flac_shifts_nothing(tmp_path, damaged_bytes):
    samples = noise(400_000)
    content = bytearray(write(tmp_path / "a.flac", samples).read_bytes())
    content[300_000 : 300_000 + damaged_bytes] = b"\x55" * damaged_bytes
    problems = []
    got = read(open_archive(put(tmp_path / "a.flac", content)).stretches[0], problems)
    good = ~np.isnan(got)
    assert 0.9 < good.mean() < 1
    assert_array_equal(got[good], samples[good])
    assert {problem.kind for problem in problems} == {"damaged"}


def test_a_flac_whose_length_was_never_written_is_counted(tmp_path):
    samples = noise(200_000)
    content = bytearray(write(tmp_path / "a.flac", samples).read_bytes())
    content[22:26] = bytes(4)
    archive = open_archive(put(tmp_path / "a.flac", content))
    assert kinds(archive) == ["repaired"]
    assert_array_equal(read(archive.stretches[0].cut(150_000, 10**9)), samples[150_000:])


def test_a_cut_aiff_is_listed(tmp_path):
    content = write(tmp_path / "a.aiff", noise(1000)).read_bytes()
    archive = open_archive(put(tmp_path / "a.aiff", content[:-1000]))
    assert (archive.stretches[0].frames, kinds(archive)) == (500, ["truncated"])


def test_a_file_that_vanishes_during_a_run_shifts_nothing(tmp_path):
    paths = [write(tmp_path / named(10 * number), noise(1000, number)) for number in range(3)]
    (stretch,) = open_archive(tmp_path).stretches
    paths[1].unlink()
    problems = []
    assert_array_equal(read(stretch, problems), np.r_[noise(1000, 0), np.full(1000, np.nan), noise(1000, 2)])
    assert [(problem.recording, problem.unread) for problem in problems] == [(str(paths[1]), True)]


DUTY_CYCLE = [(0, 1000), (10, 1000), (80.5, 500), (200, 1000)]


@pytest.mark.parametrize("version", [1, 2])
def test_harp_times_follow_the_raw_files(tmp_path, version):
    samples = noise(3500)
    content = wav(samples, 999, before=harp_chunk(DUTY_CYCLE, version=version))
    archive = open_archive(put(tmp_path / "Site_050101_000000.d20.x.wav", content), ReadSettings(timezone="UTC-8"))
    assert outline(archive) == [(0, 20), (80.5, 5), (200, 10)]
    assert_array_equal(read(archive.stretches[1]), samples[2000:2500])
    assert locate(archive.stretches, [2], [1.5]).offset_s[0] == 26.5
    assert kinds(archive) == ["gaps"]


def test_x_flac_keeps_the_harp_table(tmp_path):
    content = write(tmp_path / "a.flac", noise(3500)).read_bytes()
    kept = [b"riff" + body for body in (b"RIFF\0\0\0\0WAVE", format_chunk(100), harp_chunk(DUTY_CYCLE))]
    blocks = b"".join(struct.pack(">I", 2 << 24 | len(body)) + body for body in kept)
    archive = open_archive(put(tmp_path / "a.x.flac", content[:42] + blocks + content[42:]))
    assert outline(archive) == [(0, 20), (80.5, 5), (200, 10)]


def test_harp_files_join_and_a_backward_step_counts_once(tmp_path):
    put(tmp_path / "A_200131_235000.x.wav", wav(noise(2000), before=harp_chunk([(0, 1000), (6, 1000)])))
    put(tmp_path / "A_200131_235016.x.wav", wav(noise(2000, 1), before=harp_chunk([(16, 1000), (26.5, 1000)])))
    archive = open_archive(tmp_path)
    assert outline(archive) == [(0, 10), (10, 16), (26.5, 10)]
    assert kinds(archive) == ["gaps", "overlap"]


def test_a_harp_file_whose_rate_cannot_be_true_is_not_analysed(tmp_path):
    path = put(tmp_path / "a.x.wav", wav(noise(4000), before=harp_chunk([(2.5 * n, 1000) for n in range(4)])))
    with pytest.raises(RorqualError, match="inconsistent HARP header"):
        open_archive(path)


def test_a_clip_is_clamped_to_its_file(tmp_path):
    samples = noise(1000, channels=2)
    path = write(tmp_path / "a.wav", samples)
    assert_array_equal(read(clip(path, -3, 2.5, channel=2)), samples[:250, 1])
    assert_array_equal(read(clip(path, 9, 50)), samples[900:, 0])
    assert len(read(clip(path, 20, 30))) == 0
    with pytest.raises(UsageError, match="no channel 3"):
        clip(path, 0, 1, channel=3)
    with pytest.raises(UsageError, match="no such file"):
        clip(tmp_path / "b.wav", 0, 1)


LEFT_TO_LIBSNDFILE = [("a.aiff", {}), ("a.aiff", {"subtype": "FLOAT"}), ("a.wav", {"subtype": "ULAW"})]
LEFT_TO_LIBSNDFILE += [("a.wav", {"endian": "BIG"})]


@pytest.mark.parametrize("stated", [0, 500])
@pytest.mark.parametrize(("name", "options"), LEFT_TO_LIBSNDFILE)
def test_a_stale_header_hides_no_audio_from_libsndfile(tmp_path, name, options, stated):
    samples = noise(2000) / 32768
    early = write(tmp_path / "early" / name, samples[:stated], **options).read_bytes()
    whole = write(tmp_path / "whole" / name, samples, **options)
    archive = open_archive(put(tmp_path / name, early + whole.read_bytes()[len(early) :]))
    assert kinds(archive) == ["repaired"]
    np.testing.assert_array_equal(read(archive.stretches[0]), read(open_archive(whole).stretches[0]))


@pytest.mark.parametrize(("name", "options"), [*LEFT_TO_LIBSNDFILE, ("a.w64", {})])
def test_a_cut_is_listed_in_any_container(tmp_path, name, options):
    path = write(tmp_path / name, noise(2000) / 32768, **options)
    assert kinds(open_archive(path)) == []
    assert kinds(open_archive(put(path, path.read_bytes()[:-400]))) == ["truncated"]


@pytest.mark.parametrize("chunk", [b"MARK\0\0\0\2\0\0", b"APPL\0\0\0\4ours"])
def test_a_chunk_after_the_audio_of_an_aiff_is_not_audio(tmp_path, chunk):
    path = write(tmp_path / "a.aiff", noise(2000))
    body = path.read_bytes()[8:] + chunk
    archive = open_archive(put(path, b"FORM" + len(body).to_bytes(4, "big") + body))
    assert (archive.stretches[0].frames, kinds(archive)) == (2000, [])


def test_an_echosounders_raw_file_among_recordings_is_only_listed(tmp_path):
    files = [write(tmp_path / "a.wav", noise(2000)), put(tmp_path / "b.raw", b"XML0" * 1000)]
    assert kinds(open_archive(files)) == ["unreadable"]
