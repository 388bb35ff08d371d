"""Small recordings for tests, written byte by byte where the bytes matter."""

import struct
from datetime import UTC, datetime, timedelta

import numpy as np
import soundfile

T0 = datetime(2020, 1, 31, 23, 50, tzinfo=UTC)


def noise(frames, seed=0, channels=None):
    shape = frames if channels is None else (frames, channels)
    return np.random.default_rng(seed).integers(-8000, 8000, shape, dtype=np.int16)


def at(seconds):
    return T0 + timedelta(seconds=seconds)


def named(seconds, recorder="rec", suffix="wav"):
    return f"{recorder}_{at(seconds):%Y%m%d_%H%M%S}.{suffix}"


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def write(path, samples, rate=100, **options):
    if path.suffix == ".wav" and samples.dtype == np.int16 and not options:
        return put(path, wav(samples, rate))
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate, **options)
    return path


def chunk(name, body):
    return name + struct.pack("<I", len(body)) + body + b"\0" * (len(body) % 2)


def format_chunk(rate, channels=1):
    return chunk(b"fmt ", struct.pack("<HHIIHH", 1, channels, rate, 2 * rate * channels, 2 * channels, 16))


def wav(samples, rate=100, *, before=b"", after=b"", declared=None):
    size = samples.nbytes if declared is None else declared
    body = b"WAVE" + format_chunk(rate, 1 if samples.ndim == 1 else samples.shape[1]) + before
    body += b"data" + struct.pack("<I", size) + samples.tobytes() + after
    return b"RIFF" + struct.pack("<I", len(body)) + body


def harp_chunk(raw_files, rate=100, *, version=1, gain=1):
    """`raw_files` holds (seconds after T0, frames) for one 16-bit channel."""
    extra = bytes(4 if version == 2 else 0)
    body = struct.pack("<B35xH18x", version, len(raw_files)) + extra
    for seconds, frames in raw_files:
        time = at(seconds)
        fields = (time.year - 2000, *time.timetuple()[1:6], time.microsecond // 1000, 0, 2 * frames, 0, rate, gain)
        body += struct.pack("<6BHIIIIB7x", *fields) + extra
    return chunk(b"harp", body)


def miniseed(samples, seconds=0.0, rate=100.0, source="FDSN:XX_OBS1__H_D_H", version=2):
    import pymseed

    record = pymseed.MS3Record(reclen=512, encoding=pymseed.DataEncoding.STEIM2)
    record.sourceid, record.samprate, record.formatversion = source, rate, version
    record.starttime = int(T0.timestamp()) * 10**9 + round(seconds * 1e9)
    return b"".join(record.generate(samples.astype(np.int32), "i"))


def read(stretch, problems=None):
    """All of a stretch's samples, on the scale of 16-bit integers."""
    blocks = stretch.blocks([] if problems is None else problems)
    scaled = [block * np.float64(1 if block.dtype == np.int16 else 32768) for block in blocks]
    return np.concatenate([np.empty(0), *scaled])


def kinds(archive):
    return sorted(problem.kind for problem in archive.problems)


def outline(archive):
    """Each stretch's start in seconds after T0, and its length."""
    return [
        (stretch.start and round((stretch.start - T0).total_seconds(), 4), round(stretch.duration_s, 4))
        for stretch in archive.stretches
    ]
