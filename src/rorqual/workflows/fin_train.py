"""`rorqual fin train`: a new detector from people's labels, and whether it is better than the old one."""

import logging
from pathlib import PureWindowsPath
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from rorqual.errors import Problem, require
from rorqual.fin.evaluation import Scores, score_audio
from rorqual.fin.marks import Clip, digest
from rorqual.fin.model import Model, load_model
from rorqual.fin.simulation.scenes import random_scene
from rorqual.fin.training.settings import TrainingSettings
from rorqual.report.fin.detectors import write_training_report
from rorqual.settings import Inputs, PathLike, takes
from rorqual.study import Study, open_study
from rorqual.study.outputs import WORK
from rorqual.study.progress import progress
from rorqual.study.store import make_key
from rorqual.workflows.fin_labels import LabelSettings, load_clips

log = logging.getLogger(__name__)

MODEL_FILE = "model.onnx"
_CHECK_SCENES = 100


class FinTrainSettings(TrainingSettings, LabelSettings):
    held_out: float = Field(
        default=0.2, ge=0, le=0.5, description="Share of the labels kept back to compare the new model with the old."
    )


@takes(FinTrainSettings)
def fin_train(inputs: Inputs, out: PathLike, settings: FinTrainSettings) -> Study:
    """Fine-tune or train a detector on reviewed studies, annotation tables, or recordings with tables beside them.

    The new model is `model.onnx` in `out`. Running the same command again goes on from where training stopped.
    """
    for module in ("torch", "onnx"):
        require(module, "train")
    from rorqual.fin.training.fitting import fit_model

    old, problems = load_model(settings.model), list[Problem]()
    training, held_out = _split(load_clips(inputs, settings, problems), settings)
    record = {
        "data": "labels",
        "from": None if settings.from_scratch else old.sha256,
        "seed": settings.seed,
        "recordings": sorted({PureWindowsPath(clip.recording).name for clip in training}),
    }
    with open_study(out, "fin train", settings) as study:
        study.problems += problems
        checkpoint = study.path / WORK / f"{make_key(settings, old.sha256, digest(training))}.npz"
        with progress("Training", 100, 0, "percent") as advance:
            labelled = [clip.labelled for clip in training]
            content = fit_model(labelled, settings, record, checkpoint, lambda share: advance(100 * share))
        study.write_bytes(MODEL_FILE, content)
        new = Model(content)
        study.manifest["model_sha256"] = new.sha256
        comparison = _compare({"old": old, "new": new}, training, held_out, settings.seed)
        summary = _verdict(comparison) | {"model": str(study.path / MODEL_FILE), "threshold": new.info.threshold}
        log.log(logging.WARNING if summary["worse"] else logging.INFO, "%s", summary["verdict"])
        study.write_table("comparison.csv", comparison)
        study.write_json("summary.json", summary)
        write_training_report(study, comparison, summary)
    return study


def _split(clips: list[Clip], settings: FinTrainSettings) -> tuple[list[Clip], list[Clip]]:
    """Keep back whole recordings where there are enough of them, both with pulses and without."""
    rng, held = np.random.default_rng(settings.seed), set[int]()
    frame = pd.DataFrame(
        {"recording": [c.recording for c in clips], "pulses": [len(c.labelled.pulses_s) for c in clips]}
    )
    for _, alike in frame.groupby(frame.groupby("recording")["pulses"].transform("sum") > 0):
        units = alike["recording"] if alike["recording"].nunique() >= 4 else alike.index.to_series()
        names = rng.permutation(np.unique(units))
        count = min(int(np.ceil(settings.held_out * len(names))), len(names) - 1)
        held.update(alike.index[units.isin(names[:count])])
    return [c for n, c in enumerate(clips) if n not in held], [c for n, c in enumerate(clips) if n in held]


def _compare(models: dict[str, Model], training: list[Clip], held_out: list[Clip], seed: int) -> pd.DataFrame:
    sets = {
        "held out": [clip.labelled for clip in held_out],
        "training": [clip.labelled for clip in training],
        "simulated": list(map(random_scene, np.random.default_rng([seed, 2]).spawn(_CHECK_SCENES))),
    }
    return pd.DataFrame(
        {"labels": name, "model": age}
        | Scores.join(score_audio(model, each) for each in labelled).errors(model.info.threshold)
        for name, labelled in sets.items()
        for age, model in models.items()
        if labelled
    )


def _verdict(comparison: pd.DataFrame) -> dict[str, Any]:
    rows = comparison[comparison["labels"] == "held out"].set_index("model")
    if rows.empty:
        return {"worse": None, "verdict": "No labels were held out, so nothing shows that the new model is better."}
    old, new = ((rows["missed"] + rows["false_alarms"])[age] for age in ("old", "new"))
    word = "worse than" if new > old else "better than" if new < old else "no better than"
    verdict = f"The new model is {word} the old: {new} errors against {old} on labels that it was not trained on."
    if new > old:
        verdict += " Keep the old one, or review more."
    elif rows["precision"].isna().all():
        verdict += " Those labels hold no time without a pulse, so false alarms were not counted."
    return {"worse": bool(new > old), "old_errors": old, "new_errors": new, "verdict": verdict}
