"""Large jobs: 100,000 recordings, a day of humpback song, and five million fin whale pulses."""

import os
import shutil
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import soundfile
from harness import print_table, time_rorqual


def many_recordings(folder: Path, count: int = 100_000) -> list[dict[str, object]]:
    """A recorder that is on for 20 s in every five minutes. One file in a hundred holds song."""
    import distributed

    from rorqual.fin.simulation import simulate

    folder.mkdir()
    for number in range(100):
        audio = simulate("atlantic", 20, seed=number, singers=int(number == 0)).audio
        soundfile.write(folder / f"{number}.wav", audio.samples, audio.rate)
    for number in range(count):
        start = datetime(2021, 1, 1) + timedelta(minutes=5 * number)
        (month := folder / "audio" / f"{start:%Y-%m}").mkdir(parents=True, exist_ok=True)
        os.link(folder / f"{number % 100}.wav", month / f"simulated_{start:%Y%m%d_%H%M%S}.wav")
    inspected = time_rorqual("inspect", folder / "audio", "--json")
    with distributed.LocalCluster(
        2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        address, scheduler = cluster.scheduler_address, cluster.scheduler
        detected = time_rorqual("fin", "detect", folder / "audio", "-o", folder / "study", "--scheduler", address)
        tasks = scheduler.n_tasks
    files = [path.stat().st_size for path in (folder / "study").rglob("*") if path.is_file()]
    shutil.rmtree(folder)
    stored = f"{tasks:,} tasks; the study is {len(files)} files, {sum(files) / 1e6:.0f} MB"
    return [
        {"command": "`inspect`", "seconds": inspected.seconds, "peak MB": inspected.peak_mb, "": ""},
        {"command": "`fin detect`, two workers", "seconds": detected.seconds, "peak MB": detected.peak_mb, "": stored},
    ]


def long_song(folder: Path, lengths_h: tuple[int, ...] = (2, 24)) -> list[dict[str, object]]:
    """One 16 kHz file, with song in every other half hour."""
    from rorqual.humpback.simulation import ocean_noise, simulate_song

    folder.mkdir()
    songs = [simulate_song(1800, singer_seed=seed).samples for seed in range(2)]
    rng, rows, sea = np.random.default_rng(0), [], ocean_noise(1800, 16000, seed=1)
    for hours in lengths_h:
        with soundfile.SoundFile(path := folder / f"{hours}.wav", "w", 16000, 1, format="RF64") as file:
            for hour in range(hours):
                # Fresh noise under each copy keeps any two phrases from being identical.
                file.write(songs[hour % 2] + 0.5 * np.roll(sea, rng.integers(len(sea))))
                file.write(sea)
        timing = time_rorqual("humpback", "segment", path, "-o", folder / f"study-{hours}", "--jobs", 1)
        speed = hours * 3600 / timing.seconds
        rows.append({"hours": hours, "seconds": timing.seconds, "times real time": speed, "peak MB": timing.peak_mb})
    shutil.rmtree(folder)
    return rows


def segment(folder: Path) -> None:
    print_table("humpback segment, whole command on one core", long_song(folder / "song"))


def recordings(folder: Path) -> None:
    print_table("100,000 recordings", many_recordings(folder / "many"))


def pulses(folder: Path) -> None:
    """A simulated decade at each of two sites, as a table that has yet to be linked into songs."""
    import pandas as pd

    from rorqual.fin.statistics.simulation import Decade, simulate_decade
    from rorqual.tables import write_csv

    decade = Decade(doublet=True, days_per_month=20, pulses_per_bout=900, ipi_s_per_year=0.1, pulse_sd=0.3)
    table = pd.concat(simulate_decade(decade, seed, site) for seed, site in enumerate(["north", "south"]))
    write_csv(table[["site", "time", "center_hz"]], folder / "pulses.csv")
    timing = time_rorqual("fin", "analyze", folder / "pulses.csv", "-o", folder / "study")
    row = {"pulses": f"{len(table):,}", "seconds": timing.seconds, "peak MB": timing.peak_mb}
    print_table("fin analyze", [row | {"report, MB": (folder / "study" / "report.html").stat().st_size / 1e6}])
