import numpy as np
import pytest
from audio_files import harp_chunk, noise, put, wav

from rorqual.workflows.fin_labels import LabelSettings, load_clips


def test_training_audio_stops_at_each_gap_of_a_duty_cycled_file(tmp_path):
    raw_files = [(0, 7500), (75.002, 7500), (600, 7500)]  # the first two abut, as far as the table can tell
    samples = noise(22_500) // 20
    for at_s in (100, 170):
        time_s = np.arange(len(samples)) / 100 - at_s
        samples += (8000 * np.sin(2 * np.pi * 20 * time_s) * np.exp(-((time_s / 0.3) ** 2))).astype(np.int16)
    recording = put(tmp_path / "a.x.wav", wav(samples, before=harp_chunk(raw_files)))
    (tmp_path / "a.x.txt").write_text("99.5\t100.5\tfin\n169.5\t170.5\tfin\n")
    clips = [clip.labelled for clip in load_clips(recording, LabelSettings(), [])]
    assert [clip.audio.duration_s for clip in clips] == [110.5, 75]
    assert [clip.pulses_s.item() for clip in clips] == pytest.approx([60.5, 20], abs=0.05)
