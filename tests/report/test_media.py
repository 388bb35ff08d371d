import io

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from rorqual.dsp.audio import Audio
from rorqual.report import media


def tone_in_noise(hz, rate, duration_s=10):
    """A tone from 60 to 70% of the way through."""
    time_s = np.arange(duration_s * rate) / rate
    tone = 0.1 * np.sin(2 * np.pi * hz * time_s) * (abs(time_s / duration_s - 0.65) < 0.05)
    return Audio((tone + np.random.default_rng(0).normal(0, 0.01, len(tone))).astype(np.float32), rate, rate)


@pytest.mark.parametrize(
    ("view", "hz", "rate", "duration_s"),
    [(media.HUMPBACK, 300, 2000, 10), (media.HUMPBACK, 3000, 16000, 10), (media.FIN, 20, 200, 60)],
)
def test_a_tone_is_drawn_at_its_time_and_on_its_tick(view, hz, rate, duration_s):
    audio = tone_in_noise(hz, rate, duration_s)
    image = media.shades(audio, view)
    rows, columns = np.nonzero(image > 0.8)
    assert (columns.mean() + 0.5) / image.shape[1] == pytest.approx(0.65, abs=0.01)
    assert 1 - (rows.mean() + 0.5) / image.shape[0] == pytest.approx(dict(view.of(audio).ticks())[hz], abs=0.015)


@pytest.mark.parametrize(("view", "hz", "rate"), [(media.HUMPBACK, 300, 8000), (media.FIN, 20, 200)])
def test_the_clip_is_small_and_plays_the_sound_at_the_view_speed(view, hz, rate):
    clip = media.sound(tone_in_noise(hz, rate), view)
    samples, played_rate = soundfile.read(io.BytesIO(clip))
    assert len(samples) / played_rate == pytest.approx(10 / view.speed, abs=0.25)
    assert np.abs(np.fft.rfft(samples)).argmax() * played_rate / len(samples) == pytest.approx(
        hz * view.speed, rel=0.02
    )
    assert len(clip) < 60_000


@given(length=st.integers(1, 3000), level=st.sampled_from([0, 1e-6, 1]))
def test_any_scrap_of_audio_gives_an_excerpt(length, level):
    audio = Audio(np.random.default_rng(length).normal(0, level, length).astype(np.float32), 8000, 8000)
    assert np.isfinite(media.shades(audio)).all()
    assert media.excerpt(audio).sound.startswith("data:audio/flac;base64,")
