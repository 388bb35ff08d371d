"""The accuracy figures in docs/humpback-structure.md. Needs the development recordings in $RORQUAL_DATA."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import soundfile

import rorqual
from rorqual.annotations import read_annotations
from rorqual.humpback.scores import adjusted_rand
from rorqual.humpback.simulation import ocean_noise

DATA = Path(os.environ["RORQUAL_DATA"])
SONGS, TRANSCRIPTS = DATA / "humpback" / "song", DATA / "humpback" / "transcripts"
SONGLESS = [DATA / "fin" / "no-fin" / f"{name}.wav" for name in ("Samana_PU194_20090111_003000", "50h_0", "2min")]


def score(*arguments: object) -> dict:
    command = [sys.executable, DATA.parent / "tools" / "score.py", *arguments]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def segment_and_score(folder: Path, out: Path) -> rorqual.Study:
    study = rorqual.humpback_segment(folder, out, jobs=1)
    scores = score("phrases", folder, study.file("phrases.csv"))
    print(out.name, scores | {"recordings": [each["ari"] for each in scores["recordings"].values()]})
    return study


def score_units(study: rorqual.Study) -> None:
    """A found unit is right if its middle lies in a person's box, once for each box."""
    for recording, found in study.table("units.csv").groupby("recording"):
        if not (table := Path(recording).with_suffix(".units.txt")).exists():
            continue
        boxes, middle_s = read_annotations(table), (found["begin_s"] + found["end_s"]).to_numpy() / 2
        inside = (middle_s >= boxes[["begin_s"]].to_numpy()) & (middle_s <= boxes[["end_s"]].to_numpy())
        hit = inside.any(axis=1)
        types = pd.factorize(boxes["label"])[0][hit], pd.factorize(found["unit"])[0][inside.argmax(axis=1)[hit]]
        precision = hit.sum() / len(found)
        print(table.name, f"recall {hit.mean():.2f}, precision {precision:.2f}, ARI {adjusted_rand(*types):.2f}")


def noisy_copies(folder: Path, seed: int) -> Path:
    """The songs under simulated sea noise 1.5 times as strong as their own quiet moments."""
    folder.mkdir()
    for table in SONGS.glob("*.phrases.txt"):
        (audio,) = (path for path in SONGS.glob(table.name.replace("phrases.txt", "*")) if path.suffix != ".txt")
        samples, rate = soundfile.read(audio)
        quiet = np.percentile(samples[: len(samples) // rate * rate].reshape(-1, rate // 2).std(axis=1), 20)
        noise = ocean_noise(len(samples) / rate, rate, seed=seed)
        soundfile.write(folder / f"{audio.stem}.wav", samples + 1.5 * quiet / noise.std() * noise, rate, "FLOAT")
        shutil.copy(table, folder)
    return folder


def score_timed_transcript(name: str, folder: Path) -> None:
    """The scorer wants audio beside the labels, so it is given silence."""
    folder.mkdir()
    truth = pd.read_csv(TRANSCRIPTS / f"{name}.phrases.txt", sep="\t")
    truth.assign(Phrase=truth["Category"].str[:2]).to_csv(folder / f"{name}.phrases.txt", sep="\t", index=False)
    soundfile.write(folder / f"{name}.wav", np.zeros(round(100 * truth["End Time (s)"].max())), 100)
    found = rorqual.humpback_parse(TRANSCRIPTS / f"{name}.units.txt", folder / "study").table("phrases.csv")
    for table in "phrases.csv", "effort.csv":
        found.assign(recording=f"{name}.wav").to_csv(folder / table)
    print(score("phrases", folder, folder / "phrases.csv")["recordings"])


def parse_and_score(truth: pd.DataFrame, work: Path) -> tuple[rorqual.Study, dict]:
    truth.to_csv(work / "truth.csv", index=False)
    truth[["recording", "unit"]].to_csv(work / "units.csv", index=False)
    study = rorqual.humpback_parse(work / "units.csv", work / "parsed")
    return study, score("transcript", work / "truth.csv", study.file("units.csv"))


def score_untimed_transcript(work: Path) -> None:
    truth = pd.read_csv(TRANSCRIPTS / "owen2019.csv")
    study, scores = parse_and_score(truth, work)
    units, phrases = study.table("units.csv"), study.table("phrases.csv")
    slashed = truth["true_type"].str.contains("/").groupby(units["phrase"]).mean().to_numpy() > 0.5
    flagged = phrases["transitional"].to_numpy()
    print(
        "owen2019", scores, f"{slashed.sum()} transitional, {flagged.sum()} flagged, {(slashed & flagged).sum()} both"
    )
    rng, recordings = np.random.default_rng(2019), truth["recording"].unique()
    for parts, draws in (2, 4), (8, 1):
        subsets = [each for _ in range(draws) for each in np.array_split(rng.permutation(recordings), parts)]
        table = pd.DataFrame([parse_and_score(truth[truth["recording"].isin(each)], work)[1] for each in subsets])
        print(f"{len(subsets)} random 1/{parts}s", table.agg(["mean", "min", "max"]).round(3).to_dict())


def main(work: Path) -> None:
    score_units(segment_and_score(SONGS, work / "as recorded"))
    score("two-cycles", SONGS, work / "spliced")
    segment_and_score(work / "spliced", work / "two cycles")
    for seed in range(3):
        segment_and_score(noisy_copies(work / f"noisy {seed}", seed), work / f"in noise {seed}")
    soundfile.write(work / "sea.wav", ocean_noise(3600, 8000), 8000)
    print("songless", rorqual.humpback_segment([*SONGLESS, work / "sea.wav"], work / "none", jobs=1).summary["song_s"])
    monterey = rorqual.humpback_segment(sorted(SONGS.glob("HBSe*.flac")), work / "monterey", jobs=1).path
    for name, audio in {"spliced": (work / "spliced").glob("HBSe*.wav"), "Samana": SONGS.glob("Samana*.wav")}.items():
        summary = rorqual.humpback_segment(sorted(audio), work / f"new {name}", catalogue=monterey, jobs=1).summary
        print(name, "with Monterey's catalogue:", summary["unheard_phrases"], "of", summary["phrases"], "unheard")
    for name in "abrolhos-000", "abrolhos-007":
        score_timed_transcript(name, work / name)
    score_untimed_transcript(work)


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(temporary))
