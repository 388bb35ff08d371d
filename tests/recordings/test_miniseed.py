import sys

import numpy as np
import pytest
from audio_files import kinds, miniseed, noise, outline, put, read, write
from numpy.testing import assert_array_equal

from rorqual.recordings import ReadSettings, locate, open_archive

pytest.importorskip("pymseed")


def counts(stretch, problems=None):
    return read(stretch, problems) * 256


@pytest.mark.parametrize("version", [2, 3])
def test_gaps_split_and_files_that_abut_join(tmp_path, version):
    samples = noise(9000)
    put(tmp_path / "a.mseed", miniseed(samples[:3000], version=version) + miniseed(samples[3000:6000], 30.5))
    put(tmp_path / "XX.OBS1..HDH.D.2020.031", miniseed(samples[6000:], 60.5, version=version))
    archive = open_archive(tmp_path)
    assert outline(archive) == [(0, 30), (30.5, 60)]
    assert_array_equal(counts(archive.stretches[1]), samples[3000:])
    assert (archive.stretches[0].recorder, kinds(archive)) == ("XX.OBS1..HDH", ["gaps"])


def test_any_cut_of_a_long_trace_is_exact(tmp_path):
    samples = noise(700_000)
    (stretch,) = open_archive(put(tmp_path / "a.mseed", miniseed(samples))).stretches
    for first, last in [(0, 700_000), (123_456, 123_460), (650_001, 700_000)]:
        assert_array_equal(counts(stretch.cut(first, last)), samples[first:last])


def test_thousands_of_fragments_in_any_order_are_all_read(tmp_path):
    order = np.random.default_rng(0).permutation(2000).tolist()
    archive = open_archive(put(tmp_path / "a.mseed", b"".join(miniseed(noise(50, n), n) for n in order)))
    assert outline(archive) == [(n, 0.5) for n in range(2000)]
    assert_array_equal(counts(archive.stretches[1234]), noise(50, 1234))


def test_the_hydrophone_is_channel_one(tmp_path):
    traces = [
        miniseed(noise(900, n), source=f"FDSN:XX_OBS1__{code}") for n, code in enumerate(["H_H_1", "H_H_Z", "H_D_H"])
    ]
    path = put(tmp_path / "a.mseed", b"".join(trace[at : at + 512] for at in range(0, 9999, 512) for trace in traces))
    assert_array_equal(counts(open_archive(path).stretches[0]), noise(900, 2))
    channels = {one.channel: one.recorder[-3:] for one in open_archive(path, ReadSettings(channel="all")).stretches}
    assert channels == {1: "HDH", 2: "HHZ", 3: "HH1"}


def test_a_damaged_record_costs_only_itself(tmp_path):
    samples = noise(5000)
    content = bytearray(miniseed(samples))
    content[1024:1100] = b"\xff" * 76
    content[5 * 512 + 201] ^= 0x11
    archive = open_archive(put(tmp_path / "a.mseed", content[:-100]))
    problems = []
    first, second = (counts(stretch, problems) for stretch in archive.stretches)
    resumed = round(outline(archive)[1][0] * 100)
    good = ~np.isnan(second)
    assert_array_equal(first, samples[: len(first)])
    assert_array_equal(second[good], samples[resumed : resumed + len(second)][good])
    assert len(first) + good.sum() > 4300
    assert kinds(archive) == ["damaged", "gaps"]
    assert [problem.kind for problem in problems] == ["damaged"]


def test_a_repeated_record_is_read_once(tmp_path):
    content = miniseed(noise(3000))
    archive = open_archive(put(tmp_path / "a.mseed", content[:2048] + content[1024:]))
    (stretch,) = archive.stretches
    assert_array_equal(counts(stretch), noise(3000))
    assert kinds(archive) == ["overlap"]


def test_an_odd_rate_does_not_drift(tmp_path):
    archive = open_archive(put(tmp_path / "a.mseed", miniseed(noise(50_000), rate=249.99998, version=3)))
    (stretch,) = archive.stretches
    assert stretch.rate == 249.99998
    assert locate([stretch], [0], [150.0]).offset_s[0] == 150


def test_without_the_extra_the_other_files_are_still_read(tmp_path, monkeypatch):
    put(tmp_path / "a.mseed", miniseed(noise(100)))
    write(tmp_path / "b.wav", noise(100))
    monkeypatch.setitem(sys.modules, "pymseed", None)
    (problem,) = open_archive(tmp_path).problems
    assert "seismic" in problem.cause
