import itertools

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from rorqual.dsp.audio import listen, load
from rorqual.dsp.dead_time import MIN_RUN_SAMPLES, DeadTime
from rorqual.recordings import open_archive


@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(1, 80)), min_size=1, max_size=20),
    st.lists(st.integers(0, 800), max_size=6),
)
def test_every_long_run_is_found_wherever_the_blocks_end(runs, cuts):
    samples = np.repeat(*zip(*runs, strict=True)).astype(np.int16)
    edges = np.r_[0, np.flatnonzero(np.diff(samples)) + 1, len(samples)]
    expected = [(a, b) for a, b in itertools.pairwise(edges) if b - a >= MIN_RUN_SAMPLES]
    dead = DeadTime(np.split(samples, sorted(cuts)), rate=100)
    assert sum(map(len, dead)) == len(samples)
    assert dead.spans == expected


@pytest.mark.parametrize("fill", [0.0, 1.0, np.nan, np.inf, np.resize([1e30, 1e9, 5, -1e20], 5 * 8000)])
def test_dead_audio_is_cut_out_and_leaves_no_click(tmp_path, fill):
    samples = np.random.default_rng(0).normal(0.1, 0.01, 60 * 8000)
    samples[20 * 8000 : 25 * 8000] = fill
    soundfile.write(tmp_path / "a.wav", samples, 8000, "FLOAT")
    stretch = open_archive(tmp_path / "a.wav").stretches[0]

    before, after = listen(stretch, 200)

    assert (before.begin_s, after.begin_s + after.duration_s) == (0, 60)
    assert 19.5 < before.duration_s <= 20 < 25 <= after.begin_s < 25.5
    assert max(np.abs(run.samples - 0.1).max() for run in (before, after)) < 0.01
    assert not load(stretch, 200).samples[20 * 200 : 25 * 200].any()


def test_a_clipped_pulse_is_not_dead(tmp_path):
    loud = np.clip(50 * np.sin(2 * np.pi * 17 * np.arange(80000) / 8000), -1, 1)
    soundfile.write(tmp_path / "a.wav", loud, 8000)
    assert [run.duration_s for run in listen(open_archive(tmp_path / "a.wav").stretches[0], 200)] == [10]
