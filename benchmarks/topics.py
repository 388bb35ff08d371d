"""`humpback topics` against librosa, scikit-learn and rostpy, and the sampler against rostpy's."""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import soundfile
from harness import best_of, print_table, time_function, time_rorqual

RATE, WINDOW, HOP, WORDS, DOCUMENT = 16000, 512, 256, 1000, 32
ALPHA, BETA, GAMMA, TOPICS, SWEEPS = 0.0012, 0.013, 0.015, 30, 50


def write_songs(folder: Path, hours: float) -> None:
    """Simulated 10-minute recordings of one song by different singers, with their phrase tables."""
    from rorqual.humpback.simulation import simulate_song

    folder.mkdir(parents=True, exist_ok=True)
    for singer in range(round(6 * hours)):
        song = simulate_song(600, RATE, song_seed=1, singer_seed=singer)
        soundfile.write(folder / f"singer-{singer}.wav", song.samples, RATE, "PCM_16")
        song.phrases[["begin_s", "end_s", "phrase_type"]].to_csv(folder / f"singer-{singer}.phrases.csv", index=False)


def _rostpy_model(sequences: list[np.ndarray], topics: int) -> tuple[object, list[int]]:
    """A model holding every document, and their cells. An empty cell parts one recording from the next."""
    import rostpy

    model, cells = rostpy.ROST_t(WORDS, topics, ALPHA, BETA, GAMMA), []
    for number, words in enumerate(sequences):
        for first in range(0, len(words), DOCUMENT):
            cells.append(len(cells) + number)
            model.add_observation([cells[-1]], words[first : first + DOCUMENT].tolist())
    return model, cells


def peer(folder: str) -> dict:
    """The report's pipeline from the usual libraries, with Rorqual's sizes. It writes no tables and no report."""
    called = time.perf_counter()
    import librosa
    import rostpy
    from sklearn.cluster import MiniBatchKMeans

    def spectra(samples: np.ndarray) -> np.ndarray:
        band = {"n_mels": 128, "fmin": 50, "fmax": 8000}
        mel = librosa.feature.melspectrogram(y=samples, sr=RATE, n_fft=WINDOW, hop_length=HOP, power=1, **band)
        level = librosa.amplitude_to_db(librosa.pcen(mel * 2**31, sr=RATE, hop_length=HOP, gain=0.5, bias=2))
        level -= level.mean(axis=1, keepdims=True)
        return (level / (level.std(axis=1, keepdims=True) + 1e-6)).T.astype(np.float32)

    paths = sorted(path for path in Path(folder).resolve().iterdir() if path.suffix in (".wav", ".flac"))
    spectra(librosa.load(paths[0], sr=RATE, duration=1)[0])  # librosa imports and compiles on first use
    began = time.perf_counter()
    frames = [spectra(librosa.load(path, sr=RATE)[0]) for path in paths]
    labels = MiniBatchKMeans(WORDS, random_state=0).fit(np.concatenate(frames)).labels_
    sequences = np.split(labels, np.cumsum(list(map(len, frames)))[:-1])
    model, cells = _rostpy_model(sequences, TOPICS)
    for _ in range(SWEEPS):
        rostpy.parallel_refine(model, 1)
    topics = [int(np.bincount(model.get_topics_for_pose([cell])).argmax()) for cell in cells]
    perplexity = np.mean([model.perplexity([cell], True) for cell in cells])
    seconds = time.perf_counter() - began
    places = [
        (str(path), k * HOP / RATE)
        for path, each in zip(paths, frames, strict=True)
        for k in range(0, len(each), DOCUMENT)
    ]
    found = pd.DataFrame(places, columns=["recording", "begin_s"]).assign(channel=1, phrase_type=topics)
    ari = _ari(found, DOCUMENT * HOP / RATE)
    return {"seconds": seconds, "start_up_s": began - called, "perplexity": perplexity, "ari": ari}


def _ari(found: pd.DataFrame, length_s: float) -> float:
    from rorqual.annotations import annotations_for
    from rorqual.humpback.scores import AgreementSettings, agreement

    found = found.assign(end_s=found["begin_s"] + length_s)
    effort = found.groupby(["recording", "channel"], as_index=False).agg(duration_s=("end_s", "max"))
    truth = annotations_for(effort["recording"], kind="phrases")
    return agreement(found, truth, effort.assign(offset_s=0.0), AgreementSettings())["ari"].mean()


def ours(folder: str) -> dict:
    """The whole workflow on one core, report included, after a second of audio has loaded its libraries."""
    import rorqual

    with TemporaryDirectory() as scratch:
        soundfile.write(f"{scratch}/first.wav", np.random.default_rng(0).normal(0, 0.1, RATE), RATE)
        Path(scratch, "first.phrases.csv").write_text("begin_s,end_s,label\n0,0.5,A\n0.5,1,B\n")
        rorqual.humpback_topics(f"{scratch}/first.wav", f"{scratch}/first", jobs=1)
        began = time.perf_counter()
        study = rorqual.humpback_topics(folder, f"{scratch}/study", jobs=1)
        return {"seconds": time.perf_counter() - began} | {
            name: study.summary[name] for name in ("perplexity", "ari", "hours")
        }


def whole_pipeline(folder: Path) -> list[dict[str, object]]:
    """Both pipelines on a folder of annotated song. Start-up counts only in the rows that say so."""
    theirs, mine = time_function(peer, folder), time_function(ours, folder)
    with TemporaryDirectory() as out:
        command = time_rorqual("humpback", "topics", folder, "-o", out, "--jobs", 1)
    results = {
        "librosa + scikit-learn + rostpy": theirs,
        "Rorqual": mine,
        "the peer, with its start-up": theirs | {"seconds": theirs["seconds"] + theirs["start_up_s"]},
        "Rorqual's command, start to exit": mine | {"seconds": command.seconds, "peak_mb": command.peak_mb},
    }
    return [
        {
            "Pipeline": name,
            "Seconds": result["seconds"],
            "Times real time": mine["hours"] * 3600 / result["seconds"],
            "Times the peer": theirs["seconds"] / result["seconds"],
            "ARI": result["ari"],
            "Perplexity": result["perplexity"],
            "Peak MB": result["peak_mb"],
        }
        for name, result in results.items()
    ]


def samplers(words_file: Path) -> list[dict[str, object]]:
    """Both samplers on the same words, with rostpy's neighbourhood, from a random start."""
    from rorqual.humpback.topics.files import read_words

    corpus = read_words([str(words_file)], WORDS).corpus
    return [_race(corpus, topics) for topics in (30, 100)]


def _race(corpus, topics: int) -> dict[str, object]:
    import rostpy

    from rorqual.humpback.topics.rost import RostSettings, fit_topics

    priors = {"alpha": ALPHA, "beta": BETA, "gamma": 0, "g_time": 1, "neighbor_weight": 0.5}
    settings = RostSettings(topics=topics, iterations=SWEEPS, **priors)
    fitted = fit_topics(corpus, settings)
    model, cells = _rostpy_model(np.split(corpus.words, corpus.edges[corpus.sequences[1:-1]]), topics)
    mine = best_of(1, lambda: fit_topics(corpus, settings))
    theirs = best_of(1, lambda: [rostpy.parallel_refine(model, 1) for _ in range(SWEEPS)])
    millions = len(corpus.words) * SWEEPS / 1e6
    return {
        "Topics": topics,
        "rostpy (million words/s)": millions / theirs,
        "Rorqual (million words/s)": millions / mine,
        "Times rostpy": theirs / mine,
        "rostpy's perplexity": float(np.mean([model.perplexity([cell], True) for cell in cells])),
        "Rorqual's perplexity": float(fitted.perplexities().mean()),
    }


def main(folder: Path | None = None, hours: float = 2) -> None:
    """Print both tables, for a folder of annotated song or else for `hours` of simulated song."""
    with TemporaryDirectory() as scratch:
        title = folder.name if folder else f"{hours:g} hours of simulated song"
        if folder is None:
            write_songs(folder := Path(scratch, "songs"), hours)
        time_rorqual("humpback", "topics", folder, "-o", f"{scratch}/study")
        print_table(f"humpback topics: {title}", whole_pipeline(folder))
        print_table(f"The sampler: {title}", samplers(Path(scratch, "study", "rost", "words.csv")))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
