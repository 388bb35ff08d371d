"""`rorqual simulate`: recordings with known truth."""

from datetime import UTC, datetime, timedelta
from typing import Literal, Self

import numpy as np
import pandas as pd
import soundfile
from pydantic import Field, model_validator

from rorqual import fin
from rorqual.annotations import raven_table
from rorqual.dsp.resample import resample
from rorqual.fin.simulation import simulate as simulate_fin
from rorqual.humpback.simulation import simulate_song
from rorqual.settings import PathLike, SeedSettings, takes
from rorqual.study import Study, open_study

MAX_SAMPLES = 400_000_000
FIRST_START = datetime(2020, 1, 1, tzinfo=UTC)
_RATES = {"fin": 1000, "humpback": 16000}


class SimulateSettings(SeedSettings):
    species: Literal["fin", "humpback"] = Field(default="fin", description="Who sings.")
    recordings: int = Field(default=1, ge=1, le=10_000, description="How many recordings, a day apart.")
    duration_s: float = Field(default=600, ge=10, le=86_400, description="Length of each recording.")
    rate: int | None = Field(
        default=None, ge=50, description="Sample rate. 1000 for fin whales and 16000 for humpbacks by default."
    )
    snr_db: float = Field(
        default=20, ge=-20, le=60, description="Song over noise; for fin whales, by the paper's equation 3."
    )
    population: Literal["mediterranean", "atlantic", "pacific"] = Field(
        default="mediterranean", description="Whose song the fin whales sing."
    )
    singers: int = Field(default=1, ge=0, le=5, description="Fin whales singing at once.")

    @property
    def sample_rate(self) -> int:
        return self.rate or _RATES[self.species]

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        if self.duration_s * self.sample_rate > MAX_SAMPLES:
            raise ValueError(f"duration_s x rate is over {MAX_SAMPLES:,} samples: ask for more, shorter recordings")
        if self.species == "humpback" and self.sample_rate < 2000:
            raise ValueError(f"rate = {self.rate}: humpback song needs at least 2000")
        return self


@takes(SimulateSettings)
def simulate(out: PathLike, settings: SimulateSettings) -> Study:
    """Write simulated song in ocean noise as WAV files, each with Raven tables of its truth beside it."""
    with open_study(out, "simulate", settings) as study:
        for number in range(settings.recordings):
            stem = f"simulated-{settings.species}_{FIRST_START + timedelta(days=number):%Y%m%dT%H%M%SZ}"
            samples, truth = (_fin if settings.species == "fin" else _humpback)(settings, number)
            samples /= max(1, np.abs(samples).max() / 0.99)
            with study.draft(f"{stem}.wav").open("wb") as file:
                soundfile.write(file, samples, settings.sample_rate, "PCM_16", format="WAV")
            recording = str(study.path.absolute() / f"{stem}.wav")
            for level, boxes in truth.items():
                boxes = boxes.assign(recording=recording, channel=1)
                study.write_text(f"{stem}.{level}.txt", raven_table(boxes, {recording: settings.duration_s}))
    return study


def _fin(settings: SimulateSettings, number: int) -> tuple[np.ndarray, dict[str, pd.DataFrame]]:
    seed = int(np.random.default_rng([settings.seed, number]).integers(2**32))
    song = simulate_fin(settings.population, settings.duration_s, settings.snr_db, seed=seed, singers=settings.singers)
    pulses = song.truth.assign(
        begin_s=lambda truth: (truth["time_s"] - 0.5).clip(lower=0),
        end_s=lambda truth: truth["time_s"] + 0.5,
        low_hz=lambda truth: truth["peak_hz"] - 4,
        high_hz=lambda truth: truth["peak_hz"] + 4,
    )
    pulses = pulses.drop(columns=["time_s", "echo"]).rename(columns={"type": "label"})
    return resample(song.audio.samples, fin.RATE, settings.sample_rate), {"pulses": pulses}


def _humpback(settings: SimulateSettings, number: int) -> tuple[np.ndarray, dict[str, pd.DataFrame]]:
    song = simulate_song(
        settings.duration_s, settings.sample_rate, song_seed=settings.seed, singer_seed=number, snr_db=settings.snr_db
    )
    return song.samples, {
        "units": song.units.rename(columns={"unit": "label"}),
        "phrases": song.phrases.rename(columns={"phrase_type": "label"}),
    }
