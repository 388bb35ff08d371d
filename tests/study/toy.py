"""A small analysis, and a program that runs it and can be made to fail. Each second of audio holds its number."""

import os
import signal
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import soundfile

from rorqual.recordings import open_archive
from rorqual.settings import ComputeSettings

RATE = 100


class ToySettings(ComputeSettings):
    gain: float = 1


def record(path, first, seconds):
    levels = np.repeat(np.arange(first, first + seconds), RATE)
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, levels + np.resize([-0.25, 0.25], len(levels)), RATE, "FLOAT")


def levels(gain, trap, audio):
    seconds = audio.samples[: len(audio.samples) // RATE * RATE].reshape(-1, RATE).mean(axis=1)
    if trap:
        spring(Path(trap), seconds)
    return {"levels": {"time_s": np.arange(len(seconds)) + 0.0, "level": gain * seconds}}


def spring(trap, seconds):
    """Log the call, and on reaching second 55 do what the file `trap` says."""
    with trap.with_suffix(".log").open("a") as log:
        log.write(f"{seconds[0]:.0f}\n")
    if 55 not in seconds or not trap.exists():
        return
    action = trap.read_text()
    if action == "raise":
        raise ValueError("odd audio")
    if action != "always kill the worker":
        trap.unlink()
    if action.endswith("kill the worker"):
        os.kill(os.getpid(), signal.SIGKILL)
    os.kill(int(trap.with_suffix(".pid").read_text()), getattr(signal, action))
    time.sleep(2)


def run(inputs, out, trap=None, **options):
    from rorqual.study import open_study  # every worker imports this file, and needs no pandas

    settings = ToySettings(**{"jobs": 1} | options)
    with open_study(out, "toy", settings) as study:
        analysis = partial(levels, settings.gain, trap and str(trap))
        found = study.analyze(open_archive(inputs), analysis, key=settings, rate=RATE, piece_s=10, margin_s=2)
        study.write_table("levels.csv", found.table("levels"))
        study.write_text(f"gain-{settings.gain:g}.txt", "")
    return study


def main():
    inputs, out, trap, where = sys.argv[1:]
    Path(trap).with_suffix(".pid").write_text(str(os.getpid()))
    run(inputs, out, trap, **{"jobs" if where.isdigit() else "scheduler": where})
