"""Damaged headers must end in a Problem or in audio of a sane length: no crash, hang or huge allocation."""

import importlib.util
import struct
import tracemalloc

import numpy as np
import pytest
from audio_files import chunk, harp_chunk, miniseed, noise, put, wav, write

from rorqual.recordings import ReadSettings
from rorqual.recordings.archive import survey

ROUNDS = 150
EXTREMES = [b"\0\0\0\0", b"\xff\xff\xff\xff", b"\xff\xff\xff\x7f", b"\x01\0\0\0", b"data", b"LIST"]
METADATA = (
    chunk(b"LIST", b"INFO" + chunk(b"ICMT", b"Recorded at 19:30:00 12/11/2021 (UTC+1) by AudioMoth 24"))
    + chunk(b"guan", b"Timestamp: 2021-11-12T19:30:00+01:00\n")
    + chunk(b"wamd", struct.pack("<HI", 5, 19) + b"2021-11-12 19:30:00")
)


def sound_file(kind, folder):
    samples = noise(3000)
    if kind == "wav":
        return wav(samples, before=METADATA, after=METADATA)
    if kind == "x.wav":
        return wav(samples, before=harp_chunk([(0, 1000), (20, 1000), (25, 1000)]))
    if kind == "mseed":
        return miniseed(samples[:400]) + miniseed(samples[:400], 9, version=3)
    return write(folder / f"sound.{kind}", samples, 8000).read_bytes()


def damage(content, random):
    content = bytearray(content)
    for _ in range(random.integers(1, 4)):
        at = random.integers(min(len(content), random.choice([48, 300, 10**6])))
        patch = EXTREMES[random.integers(len(EXTREMES))] if random.random() < 0.4 else random.bytes(1)
        content[at : at + len(patch)] = patch
    return content[: random.integers(len(content))] if random.random() < 0.2 else content


@pytest.mark.parametrize("kind", ["wav", "x.wav", "rf64", "flac", "aiff", "ogg", "mp3", "mseed"])
def test_damaged_files_are_listed_or_read(tmp_path, kind):
    if kind == "mseed" and not importlib.util.find_spec("pymseed"):
        pytest.skip("needs the seismic extra")
    content, random = sound_file(kind, tmp_path), np.random.default_rng(0)
    tracemalloc.start()
    try:
        for _ in range(ROUNDS):
            archive = survey(put(tmp_path / f"a.{kind}", damage(content, random)), ReadSettings())
            assert archive.stretches or any(problem.unread for problem in archive.problems)
            for stretch in archive.stretches:
                assert stretch.frames <= 200 * len(content)
                assert sum(map(len, stretch.blocks([]))) == stretch.frames
        assert tracemalloc.get_traced_memory()[1] < 30e6
    finally:
        tracemalloc.stop()
