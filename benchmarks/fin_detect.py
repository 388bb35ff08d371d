"""`fin detect` beside the paper's recipe and the soxr assembly, on simulated audio with song in half of it."""

import os
import shutil
import time
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import soundfile
import soxr
from harness import Timing, best_of, print_table, time_function, time_rorqual

FILE_S = 600
FILES = 6  # distinct files; longer archives repeat them through hard links
FORMATS = {
    # name: sample rate, channels, encoding, suffix, hours
    "16-bit 50 kHz WAV": (50_000, 1, "PCM_16", ".wav", 96),
    "24-bit 50 kHz WAV": (50_000, 1, "PCM_24", ".wav", 48),
    "16-bit 50 kHz stereo WAV": (50_000, 2, "PCM_16", ".wav", 48),
    "16-bit 2 kHz WAV": (2_000, 1, "PCM_16", ".wav", 96),
    "16-bit 96 kHz WAV": (96_000, 1, "PCM_16", ".wav", 48),
    "16-bit 256 kHz WAV": (256_000, 1, "PCM_16", ".wav", 24),
    "16-bit 50 kHz FLAC": (50_000, 1, "PCM_16", ".flac", 12),
}
SMALL_H = 4  # enough for a report with every figure


def write_hour(folder: Path, rate: int, channels: int, encoding: str, suffix: str) -> list[Path]:
    """Ten-minute files, of which the first half hold song. White noise fills the band above the simulation's."""
    from rorqual.fin.simulation import simulate

    folder.mkdir(parents=True)
    rng, paths = np.random.default_rng(0), [folder / f"{number}{suffix}" for number in range(FILES)]
    hiss = rng.normal(0, 0.001, (10 * rate, channels)).astype(np.float32)
    for number, path in enumerate(paths):
        low = simulate("atlantic", FILE_S, 18, seed=number, singers=int(number < FILES / 2), interferers=1).audio
        stream = soxr.ResampleStream(low.rate, rate, 1, quality="MQ")
        with soundfile.SoundFile(path, "w", rate, channels, encoding) as file:
            for first in range(0, len(low.samples), 1000):
                block = stream.resample_chunk(low.samples[first : first + 1000], last=first + 1000 >= len(low.samples))
                file.write(block[:, None] + np.roll(hiss, rng.integers(len(hiss)), axis=0)[: len(block)])
    return paths


def link_archive(folder: Path, paths: list[Path], hours: float) -> Path:
    """A continuous archive that stays in the page cache."""
    folder.mkdir()
    for number in range(round(hours * 3600 / FILE_S)):
        start, path = datetime(2021, 1, 1) + timedelta(seconds=number * FILE_S), paths[number % len(paths)]
        os.link(path, folder / f"simulated_{start:%Y%m%d_%H%M%S}{path.suffix}")
    return folder


def peers(paths: list[str]) -> dict:
    """Seconds for an hour of audio. The peers only score the audio: they measure, link and write nothing."""
    import scipy.signal
    import torch

    from rorqual.fin.networks.paper import PaperNetwork

    torch.set_num_threads(1)
    network, window = PaperNetwork().eval(), torch.hann_window(256, periodic=False)

    def score(samples: np.ndarray) -> None:
        waveform = torch.from_numpy(((samples - samples.mean()) / samples.std()).astype(np.float32))
        spectrum = torch.stft(waveform, 256, 32, window=window, center=False, return_complex=True).abs()
        with torch.inference_mode():
            logits = network.layers(torch.log1p(10**network.compression * (network.mel @ spectrum))[None])
        scipy.signal.find_peaks(logits[0, 0].numpy(), height=0, distance=25)

    def recipe(path: str) -> None:
        samples, rate = soundfile.read(path, always_2d=True)
        score(scipy.signal.resample(samples[:, 0], len(samples) * 200 // rate))

    def assembly(path: str, dtype: str) -> None:
        with soundfile.SoundFile(path) as file:
            stream = soxr.ResampleStream(file.samplerate, 200, 1, dtype)
            blocks = file.blocks(1 << 18, dtype=dtype, always_2d=True)
            score(np.concatenate([stream.resample_chunk(np.ascontiguousarray(block[:, 0])) for block in blocks]))

    def decode(path: str) -> None:
        for _ in soundfile.blocks(path, 1 << 18, dtype="int16"):
            pass

    types = ["float32", "int16"] if soundfile.info(paths[0]).subtype == "PCM_16" else ["float32"]
    return {
        "recipe": best_of(2, lambda: recipe(paths[0])) * len(paths),
        "assembly": min(best_of(3, lambda dtype=dtype: [assembly(path, dtype) for path in paths]) for dtype in types),
        "decoding": best_of(3, lambda: [decode(path) for path in paths]),
    }


def ours(archives: list[str], jobs: int) -> dict:
    """Seconds that the Python function takes for each archive, once everything is imported."""
    import rorqual

    def once(archive: str) -> float:
        shutil.rmtree(out := f"{archive}-study", ignore_errors=True)
        began = time.perf_counter()
        rorqual.fin_detect(archive, out, jobs=jobs)
        return time.perf_counter() - began

    once(archives[0])
    return {"seconds": [min(once(archive) for _ in range(2)) for archive in archives]}


def one_format(folder: Path, name: str) -> dict[str, object]:
    *encoding, hours = FORMATS[name]
    paths = write_hour(folder / "hour", *encoding)
    small, large = link_archive(folder / "small", paths, SMALL_H), link_archive(folder / "large", paths, hours)
    peer, own = time_function(peers, paths), time_function(ours, [small, large], 1)
    hour_s = (own["seconds"][1] - own["seconds"][0]) / (hours - SMALL_H)
    command = time_rorqual("fin", "detect", large, "-o", folder / "study", "--jobs", 1)
    shutil.rmtree(folder)
    return {
        "audio": name,
        "times real time": 3600 / hour_s,
        "vs the paper's recipe": peer["recipe"] / hour_s,
        "vs the soxr assembly": peer["assembly"] / hour_s,
        "vs decoding alone": peer["decoding"] / hour_s,
        "hours": hours,
        "whole command, s": command.seconds,
        "of which fixed, s": command.seconds - hours * hour_s,
        "peak MB": command.peak_mb,
        "peers' peak MB": peer["peak_mb"],
    }


def write_long(folder: Path, paths: list[Path], hours: int) -> Path:
    """One file that repeats the hour in `paths`."""
    folder.mkdir()
    hour, rate = (
        np.concatenate([soundfile.read(path, dtype="int16")[0] for path in paths]),
        soundfile.info(paths[0]).samplerate,
    )
    with soundfile.SoundFile(folder / "long_20210101_000000.wav", "w", rate, 1, format="RF64") as file:
        for _ in range(hours):
            file.write(hour)
    return folder


def two_cores(folder: Path) -> None:
    """The gain in rate is that of the extra time for a long archive over a short one, as on one core."""

    def command(archive: Path, jobs: int) -> Timing:
        shutil.rmtree(folder / "study", ignore_errors=True)
        return time_rorqual("fin", "detect", archive, "-o", folder / "study", "--jobs", jobs)

    rows = []
    for name, build, rate in [
        ("ten-minute files, 50 kHz", link_archive, 50_000),
        ("one file, 2 kHz", write_long, 2_000),
    ]:
        paths = write_hour(folder / f"{rate}", rate, 1, "PCM_16", ".wav")
        archives = [build(folder / f"{rate}-{hours}", paths, hours) for hours in (24, 240)]
        runs = [[[command(archive, jobs) for jobs in (1, 2)] for archive in archives] for _ in range(3)]
        short, long = np.min([[[run.seconds for run in pair] for pair in each] for each in runs], axis=0)
        rows.append(
            {
                "archive": name,
                "gain in rate": float(np.divide(*(long - short))),
                "240 hours, s": "{:.1f}; {:.1f}".format(*long),
                "24 hours, s": "{:.1f}; {:.1f}".format(*short),
                "peak MB": max(run.peak_mb for each in runs for run in each[-1]),
            }
        )
    print_table("fin detect, on one core and on two", rows)


def start_up(folder: Path) -> None:
    time_rorqual("simulate", "-o", folder / "minute", "--duration-s", 60, "--rate", 50_000)
    runs = [time_rorqual("fin", "detect", folder / "minute", "-o", folder / f"study-{n}").seconds for n in range(4)]
    rows = [
        {"command": "`rorqual --help`", "seconds": min(time_rorqual("--help").seconds for _ in range(5))},
        {"command": "`fin detect` on a one-minute file, to the report", "seconds": min(runs)},
    ]
    print_table("Start-up", rows)


def one_core(folder: Path) -> None:
    print_table("fin detect, one core", [one_format(folder / "format", name) for name in FORMATS])
