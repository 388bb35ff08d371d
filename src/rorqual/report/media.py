"""A span of audio as a spectrogram picture and a sound clip, both small enough to embed in a page."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numba
import numpy as np
import soundfile

from rorqual.dsp.audio import Audio, load
from rorqual.dsp.resample import resample
from rorqual.dsp.spectrogram import spectrogram
from rorqual.recordings import Stretch
from rorqual.report.page import data_uri

PICTURE_TYPE = "image/jpeg"
SOUND_TYPE = "audio/flac"

_SOUND_RATES = (8000, 16000)
_WHITE_DB = 3.0  # over the background
_LEAST_BLACK_DB = 20.0  # so that plain noise stays pale
_MAX_WIDTH = 16000


@dataclass(frozen=True)
class View:
    """How to draw and play audio. The defaults suit humpback song."""

    low_hz: float = 40.0
    high_hz: float = 4000.0
    logarithmic: bool = True
    window_s: float = 0.096
    pixels_per_s: float = 32.0
    height: int = 160
    speed: float = 1.0
    """Times faster than life, to lift low sounds into hearing."""

    def of(self, audio: Audio) -> "View":
        """This view, cut to the band that the audio holds."""
        high_hz = min(self.high_hz, audio.rate / 2, audio.source_rate / 2)
        return replace(self, low_hz=min(self.low_hz, high_hz / 4), high_hz=high_hz)

    def frequencies_hz(self) -> np.ndarray:
        """The edges of the picture's rows, from the bottom up."""
        return (np.geomspace if self.logarithmic else np.linspace)(self.low_hz, self.high_hz, self.height + 1)

    def ticks(self) -> list[tuple[float, float]]:
        """Round frequencies, each with its height in the picture from 0 to 1."""
        edges = self.frequencies_hz()
        round_hz = [10.0, 30.0, 100.0, 300.0, 1000.0, 3000.0] if self.logarithmic else range(10, int(self.high_hz), 10)
        places = np.interp(round_hz, edges, np.linspace(0, 1, len(edges)))
        return [(hz, float(place)) for hz, place in zip(round_hz, places, strict=True) if 0.04 < place < 0.96]


HUMPBACK = View()
FIN = View(low_hz=5, high_hz=50, logarithmic=False, window_s=1.0, pixels_per_s=8, speed=10)


@dataclass(frozen=True)
class Mark:
    """A labelled bar above a picture, in seconds from the picture's start."""

    begin_s: float
    end_s: float
    label: str
    color: str
    hatched: bool = False
    note: str = ""


@dataclass(frozen=True)
class Excerpt:
    """What the `player` macro of templates/player.html shows. `picture` and `sound` are data URIs."""

    picture: str
    sound: str
    duration_s: float
    view: View


def read_span(stretch: Stretch, begin_s: float, end_s: float, view: View = HUMPBACK) -> Audio:
    """The part of a stretch that lies between two times, at a rate that suits the view. `begin_s` is its start."""
    first, last = (min(max(round(time_s * stretch.rate), 0), stretch.frames) for time_s in (begin_s, end_s))
    audio = load(stretch.cut(first, last), max(200, 2 * view.high_hz))
    return replace(audio, begin_s=first / stretch.rate)


def excerpt(audio: Audio, view: View = HUMPBACK) -> Excerpt:
    """The picture and the sound of some audio. Together they take about 7 kB for each second of humpback song."""
    return Excerpt(
        data_uri(picture(audio, view), PICTURE_TYPE),
        data_uri(sound(audio, view), SOUND_TYPE),
        audio.duration_s,
        view.of(audio),
    )


def shades(audio: Audio, view: View = HUMPBACK) -> np.ndarray:
    """Loudness over each frequency's background, from 0 to 1, as an image that spans the audio and `view.of(audio)`."""
    view = view.of(audio)
    window = round(view.window_s * audio.rate)
    width = int(np.clip(audio.duration_s * view.pixels_per_s, 1, _MAX_WIDTH))
    # Frames at most half a window apart, so that no short sound falls between two columns.
    per_column = max(1, int(np.ceil(2 * len(audio.samples) / width / window)))
    hop = max(1, round(len(audio.samples) / width / per_column))
    spectra = spectrogram(np.pad(audio.samples, (window // 2, window)), audio.rate, window=window, hop=hop)
    columns = _pool(spectra.values, np.linspace(0, len(audio.samples) / hop, width + 1))
    power = _pool(columns.T, view.frequencies_hz() * window / audio.rate).T
    live = power[power.any(axis=1)]
    if not len(live):
        return np.zeros((view.height, width))
    background = np.maximum(np.quantile(live, 0.4, axis=0), 1e-7 * live.max())
    level_db = 10 * np.log10(np.maximum(power / background, 1))
    black_db = max(_LEAST_BLACK_DB, np.quantile(level_db, 0.998))
    return np.asarray(((level_db - _WHITE_DB) / (black_db - _WHITE_DB)).clip(0, 1).T[::-1])


def picture(audio: Audio, view: View = HUMPBACK) -> bytes:
    """`shades` as a JPEG file without axes, loud sounds dark."""
    from PIL import Image

    file = io.BytesIO()
    Image.fromarray((255 * (1 - shades(audio, view))).astype(np.uint8)).save(file, "JPEG", quality=60, optimize=True)
    return file.getvalue()


def sound(audio: Audio, view: View = HUMPBACK) -> bytes:
    """A FLAC file at full volume, without the rumble below the view.

    It keeps eight bits of each sample, which makes it twice the size of an MP3 file and far quicker to encode.
    """
    played_rate = audio.rate * view.speed
    rate = _SOUND_RATES[2 * view.of(audio).high_hz * view.speed > _SOUND_RATES[0]]
    samples = resample(_without_rumble(audio, view.low_hz / 2), played_rate, rate)
    samples = np.pad(samples, (0, max(0, rate // 10 - len(samples))))
    # One click must not set the volume.
    samples = np.clip(0.7 * samples / (np.quantile(np.abs(samples), 0.9995) or 1), -0.95, 0.95)
    file = io.BytesIO()
    soundfile.write(file, np.rint(128 * samples).astype(np.int16) << 8, rate, format="FLAC")
    return file.getvalue()


def _pool(values: np.ndarray, edges: Sequence[float] | np.ndarray) -> np.ndarray:
    """The largest of the rows between each pair of edges, or the nearest row where they hold none."""
    rows = np.round(edges).astype(int).clip(0, len(values) - 1)
    rows[-1] += 1
    return np.asarray(_maxima(np.ascontiguousarray(values), rows))


@numba.njit(cache=True, nogil=True)
def _maxima(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`np.maximum.reduceat` for values that are not negative. That is many times slower down columns."""
    maxima = np.zeros((len(rows) - 1, values.shape[1]), values.dtype)
    for group in range(len(maxima)):
        for row in range(rows[group], max(rows[group + 1], rows[group] + 1)):
            for column in range(values.shape[1]):
                maxima[group, column] = max(maxima[group, column], values[row, column])
    return maxima


def _without_rumble(audio: Audio, below_hz: float) -> np.ndarray:
    from scipy.ndimage import uniform_filter1d

    return np.asarray(audio.samples - uniform_filter1d(audio.samples, max(2, round(audio.rate / below_hz))))
