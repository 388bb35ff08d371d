"""Measure `humpback find`: python benchmarks/humpback_find.py [accuracy] [clips] [singers] [speed]

`accuracy` and `clips` need the development recordings in $RORQUAL_DATA.
"""

import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from itertools import permutations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import soundfile
from harness import print_table, time_rorqual
from scipy.signal import find_peaks

from rorqual.annotations import read_annotations
from rorqual.dsp.audio import Audio, load
from rorqual.dsp.spectrogram import spectrogram
from rorqual.humpback.search.examples import read_example
from rorqual.humpback.search.features import RATE, measure_levels
from rorqual.humpback.search.scanning import cut_passages, search_passages
from rorqual.humpback.search.settings import SearchSettings
from rorqual.humpback.simulation import simulate_song
from rorqual.recordings import clip, start_from_name

SONGLESS = ("Samana_PU194_20090111_003000.wav", "50h_0.wav", "2min.wav")
DEFAULTS = SearchSettings()
CORRELATION_HOP_S = 0.064
SHARED_PHRASES = {
    "eastern-australia": [(0.5, 22), (23.5, 51.5), (53.5, 72), (74, 102)],
    "new-caledonia": [(1, 20), (21, 40.5), (41.5, 60.5), (62.5, 92)],
}
"""The same four phrases in two populations, model-labelled from spectrograms."""


@dataclass(eq=False)
class Recording:
    """`song` names what is sung, or is None. `boxes` has `begin_s`, `end_s` and `label`."""

    path: Path
    song: object
    boxes: pd.DataFrame | None = None

    @cached_property
    def audio(self) -> Audio:
        return load(clip(self.path, 0, np.inf), RATE)

    @cached_property
    def frames(self) -> dict:
        return measure_levels(self.audio)["frames"]

    @cached_property
    def decibels(self) -> np.ndarray:
        """A plain spectrogram over each frequency's median, in the band that every recording holds."""
        spectra = spectrogram(self.audio.samples, RATE, window=512, hop=round(CORRELATION_HOP_S * RATE))
        band = (spectra.frequencies_hz >= 50) & (spectra.frequencies_hz < 940)
        decibels = 10 * np.log10(spectra.values[:, band] + 1e-20)
        return (decibels - np.median(decibels, axis=0)).clip(min=0)


Search = Callable[[Recording, float, float, Sequence[Recording]], pd.DataFrame]
"""From an example and an archive to matches, best first: `which` recording, `middle_s` and `score`."""


def rorqual_search(source: Recording, begin_s: float, end_s: float, archive: Sequence[Recording]) -> pd.DataFrame:
    """The command's own search with its default settings, without writing a study for each example."""
    passages = cut_passages(enumerate(each.frames for each in archive), [each.audio.source_rate for each in archive])
    examples = [read_example(str(source.path), begin_s, end_s)]
    found = pd.DataFrame(search_passages(examples, DEFAULTS.semitones, DEFAULTS.min_score, list(passages)))
    found = found.assign(which=found["stretch"], middle_s=found["stretch_s"] + found["duration_s"] / 2)
    return found.sort_values("score", ascending=False)


def correlation_search(source: Recording, begin_s: float, end_s: float, archive: Sequence[Recording]) -> pd.DataFrame:
    """Peaks of Pearson's correlation between spectrograms, at least 0.6 of the example's length apart."""
    template, found = source.decibels[round(begin_s / CORRELATION_HOP_S) : round(end_s / CORRELATION_HOP_S)], []
    for which, recording in enumerate(archive):
        kernel, heard = template - template.mean(), recording.decibels
        sums, squares = (np.convolve((heard**power).sum(axis=1), np.ones(len(kernel)), "valid") for power in (1, 2))
        products = sum(row[lag : lag + len(sums)] for lag, row in enumerate(kernel @ heard.T))
        score = products / np.sqrt((squares - sums**2 / kernel.size) * (kernel**2).sum())
        peaks, _ = find_peaks(score, distance=0.6 * len(kernel))
        middle_s = (peaks + len(kernel) / 2) * CORRELATION_HOP_S
        found.append(pd.DataFrame({"which": which, "middle_s": middle_s, "score": score[peaks]}))
    return pd.concat(found).sort_values("score", ascending=False)


def average_precision(found: pd.DataFrame, boxes: dict[int, pd.DataFrame], label: str, own: tuple = ()) -> float:
    """A match is right if its middle is in a box of this label that no better match has used.

    Unboxed time in the recordings that have `boxes` is ignored, and so is `own`: the example's recording and box.
    """
    unused = {(which, box) for which, table in boxes.items() for box in table.index[table["label"] == label]} - {own}
    wanted, spans, right = len(unused), {k: table[["begin_s", "end_s"]].to_numpy().T for k, table in boxes.items()}, []
    for which, middle_s in zip(found["which"], found["middle_s"], strict=True):
        box = None
        if which in boxes:
            inside = np.flatnonzero((spans[which][0] <= middle_s) & (middle_s < spans[which][1]))
            if not len(inside) or (box := (which, inside[0])) == own:
                continue
        right.append(box in unused)
        unused.discard(box)
    ranks = np.flatnonzero(right) + 1
    return float((np.arange(1, len(ranks) + 1) / ranks).sum() / wanted)


def labelled_trials(data: Path, search: Search, every: int = 1) -> pd.DataFrame:
    """Each labelled phrase in its own recording, the songs of other winters, and the songless files."""
    songs = _songs(data)
    songless, trials = [Recording(data / "fin" / "no-fin" / name, None) for name in SONGLESS], []
    for source in songs:
        archive = [source, *(each for each in songs if each.song != source.song), *songless]
        for box in source.boxes[source.boxes["label"].duplicated(keep=False)].iloc[::every].itertuples():
            found = search(source, box.begin_s, box.end_s, archive)
            best = found.groupby("which")["score"].max().reindex(range(len(archive)), fill_value=0)
            trials.append(
                {
                    "recording": source.path.stem,
                    "precision": average_precision(found, {0: source.boxes}, box.label, (0, box.Index)),
                    "other winters": best.iloc[1 : -len(songless)].max(),
                    "songless": best.iloc[-len(songless) :].max(),
                }
            )
    return pd.DataFrame(trials)


def _songs(data: Path) -> list[Recording]:
    """The labelled songs, each named by the year in which its winter began."""
    return [
        Recording(path, (start_from_name(path.name) - timedelta(days=182)).year, _boxes(path))
        for path in sorted((data / "humpback" / "song").iterdir())
        if path.suffix in (".wav", ".flac")
    ]


def _boxes(path: Path) -> pd.DataFrame:
    return read_annotations(path.with_suffix(".phrases.txt"), label_column="Phrase").reset_index(drop=True)


def accuracy() -> None:
    data = Path(os.environ["RORQUAL_DATA"])
    ours, plain = (labelled_trials(data, search) for search in (rorqual_search, correlation_search))
    both = pd.DataFrame({"humpback find": ours["precision"], "spectrogram correlation": plain["precision"]})
    rows = [
        {"Recording": name, "Examples": len(group), **group.mean()}
        for name, group in [*both.groupby(ours["recording"]), ("all", both)]
    ]
    print_table("Mean average precision on model-labelled phrases", rows)
    rows = [
        {"Archive": name, "Best score": ours[name].max(), "Examples heard": (ours[name] >= DEFAULTS.threshold).sum()}
        for name in ("other winters", "songless")
    ]
    print_table(f"Archives without the phrase, {len(ours)} examples", rows)


def clips() -> None:
    """Each phrase of one population, sought in the other's clip and in the labelled songs, which are unrelated."""
    data, rows = Path(os.environ["RORQUAL_DATA"]), []
    pair = {name: Recording(data / f"humpback/clips/song-{name}-2010-ccby25.oga", 2010) for name in SHARED_PHRASES}
    unrelated = _songs(data)
    for source, target in permutations(pair):
        for span, (begin_s, end_s) in zip(SHARED_PHRASES[source], SHARED_PHRASES[target], strict=True):
            found = rorqual_search(pair[source], *span, [pair[target], *unrelated]).reset_index(drop=True)
            found = found.assign(in_all=found.index + 1, in_clip=(found["which"] == 0).cumsum())
            right = found[(found["which"] == 0) & found["middle_s"].between(begin_s, end_s)]
            figures = next(right[["in_clip", "in_all", "score"]].itertuples(index=False), ["missed"] * 3)
            names = "Rank in the other clip", "Rank in all", "Score"
            rows.append({"Example": f"{source} {span[0]} to {span[1]} s", **dict(zip(names, figures, strict=True))})
    print_table("The counterpart of each phrase", rows)


def singers(songs: range = range(100, 108)) -> None:
    """Each theme of a simulated singer, sought in two other singers of its song and in three of the next song."""
    conditions, rows = [(16000, 25), (8000, 3), (2000, 12)], []
    with TemporaryDirectory() as folder:
        recordings = []
        for song in songs:
            for singer, (rate, snr_db) in enumerate(conditions):
                sung = simulate_song(400, rate, song_seed=song, singer_seed=singer, snr_db=snr_db, phrases_per_theme=4)
                soundfile.write(path := Path(folder, f"{song}-{singer}.wav"), sung.samples, rate)
                recordings.append(Recording(path, song, sung.phrases.rename(columns={"phrase_type": "label"})))
        for name, search in {"humpback find": rorqual_search, "spectrogram correlation": correlation_search}.items():
            precision, present, absent = [], [], []
            for number, source in enumerate(recordings):
                others = [each for each in recordings if each.song == source.song and each is not source]
                strangers = [each for each in recordings if each.song == songs[(number // 3 + 1) % len(songs)]]
                for box in source.boxes.drop_duplicates("label").itertuples():
                    found = search(source, box.begin_s, box.end_s, others + strangers)
                    precision.append(average_precision(found, dict(enumerate(e.boxes for e in others)), box.label))
                    heard = set(found.loc[found["score"] >= DEFAULTS.threshold, "which"])
                    present += [0 in heard, 1 in heard]
                    absent.append(bool(heard - {0, 1}))
            dates = [np.mean(present), np.mean(absent)] if search is rorqual_search else ["", ""]
            row = {"Search": name, "Examples": len(precision), "Mean average precision": np.mean(precision)}
            rows.append(row | dict(zip(["Singers heard", "Heard in another song"], dates, strict=True)))
    print_table("Across simulated singers", rows)


def speed(hours: int = 100) -> None:
    """A first and a second search of unbroken simulated song, in files of an hour."""
    sung = simulate_song(3600, 8000)
    with TemporaryDirectory() as folder:
        audio, rows = Path(folder, "audio"), []
        audio.mkdir()
        for hour in range(hours):
            name = f"{datetime(2024, 1, 1) + timedelta(hours=hour):%Y%m%dT%H%M%S}.wav"
            soundfile.write(audio / name, np.roll(sung.samples, 1001 * hour), sung.rate)
        for search, box in zip(("first", "second"), sung.phrases.drop_duplicates("theme").itertuples(), strict=False):
            example = "--example", min(audio.iterdir()), "--begin", box.begin_s, "--end", box.end_s
            timing = time_rorqual("humpback", "find", audio, *example, "-o", Path(folder, "study"))
            rows.append({"Search": search, "Seconds": timing.seconds, "Peak MB": timing.peak_mb})
    print_table(f"humpback find in {hours} hours at 8 kHz, on all cores", rows)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["accuracy", "clips", "singers", "speed"]:
        {"accuracy": accuracy, "clips": clips, "singers": singers, "speed": speed}[part]()
