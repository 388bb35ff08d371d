"""What 200 decisions gain, with the labels standing in for the person: `python benchmarks/review_loop.py DATA`.

Every other recording is reviewed. The rest are kept out, and there an error is a boxed pulse that was missed or a
detection where no fin whale sings.
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from harness import print_table

import rorqual
from rorqual.annotations import annotations_for
from rorqual.study.decisions import Decisions, pulse
from rorqual.workflows.fin_samples import load_detections

DECISIONS = {"accepted": 70, "rejected": 60, "doubtful": 70}


def another_seas_model(folder: Path) -> str:
    """The default design, taught nothing but simulated Mediterranean song in quiet water."""
    rorqual.simulate(folder / "mediterranean", recordings=6, duration_s=1200, snr_db=18)
    options = {"from_scratch": True, "complete": True, "simulated": 0, "steps": 300, "held_out": 0}
    return rorqual.fin_train(folder / "mediterranean", folder / "elsewhere", **options).summary["model"]


def in_box(times_s: np.ndarray, boxes) -> np.ndarray:
    return (times_s >= boxes[["begin_s"]].to_numpy() - 1) & (times_s <= boxes[["end_s"]].to_numpy() + 1)


def review(study: rorqual.Study, boxes: dict) -> None:
    """The boxes leave out echoes and far whales, so an unboxed sound in a song recording is 'unsure'."""
    decisions, detections = Decisions(study.path), load_detections(study.path)
    for sample, count in DECISIONS.items():
        for row in detections.draw(sample, decisions.pulses(), count).itertuples():
            verdict = "no"
            if row.recording in boxes:
                verdict = "yes" if in_box(np.array([row.offset_s]), boxes[row.recording]).any() else "unsure"
            decisions.add([pulse(row.recording, row.channel, row.offset_s, verdict, sample)])


def errors(recordings: list[str], model: str, boxes: dict, out: Path) -> tuple[int, int]:
    pulses = rorqual.fin_detect(recordings, out, model=model, jobs=1).table("pulses.csv")
    missed = sum(
        (~in_box(pulses["offset_s"][pulses["recording"] == name].to_numpy(), boxes[name]).any(axis=1)).sum()
        for name in boxes.keys() & recordings
    )
    return int(missed), int((~pulses["recording"].isin(boxes)).sum())


def loop(name: str, model: str, data: Path, folder: Path, **options: object) -> dict[str, object]:
    song, quiet = (
        rorqual.inspect(data / "fin" / part)["recording"].sort_values().tolist() for part in ("song", "no-fin")
    )
    boxes, reviewed, kept_out = annotations_for(song, kind="pulses"), song[::2] + quiet[::2], song[1::2] + quiet[1::2]
    review(rorqual.fin_detect(reviewed, folder / "study", model=model, jobs=1), boxes)
    began = time.perf_counter()
    trained = rorqual.fin_train(folder / "study", folder / "trained", model=model, **options).summary
    seconds = time.perf_counter() - began
    before, after = (errors(kept_out, each, boxes, folder / "kept-out") for each in (model, trained["model"]))
    return {
        "starting model": name,
        "missed + false, before": f"{before[0]} + {before[1]}",
        "after": f"{after[0]} + {after[1]}",
        "errors left": f"{sum(after) / sum(before):.0%}",
        "`fin train` said": "worse" if trained["worse"] else "not worse",
        "training, s": seconds,
    }


def main(data: Path) -> None:
    with TemporaryDirectory() as name:
        folder = Path(name)
        poor = another_seas_model(folder)
        rows = [
            loop("another sea's", poor, data, folder / "d"),
            # With simulated examples it would improve whatever the person decided.
            loop("the same, with `--simulated 0`", poor, data, folder / "a", simulated=0),
            loop("`paper`", "paper", data, folder / "b"),
            loop("`default`", "default", data, folder / "c"),
        ]
    print_table("200 decisions", rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
