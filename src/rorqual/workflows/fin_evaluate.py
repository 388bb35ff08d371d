"""`rorqual fin evaluate`: the paper's evaluation of detectors, and recall against false alarms an hour."""

import itertools
import logging
from dataclasses import replace
from pathlib import PureWindowsPath
from typing import Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from rorqual.errors import Problem, UsageError, require
from rorqual.fin.evaluation import Scores, add_brown_noise, score_audio
from rorqual.fin.marks import Clip, digest
from rorqual.fin.model import Model, load_model
from rorqual.fin.training.settings import PaperRecipeSettings
from rorqual.report.fin.detectors import ALL, write_evaluation_report
from rorqual.settings import ComputeSettings, Inputs, PathLike, takes
from rorqual.study import OpenStudy, Study, open_study
from rorqual.workflows.fin_labels import BACKGROUND, LabelSettings, load_clips

log = logging.getLogger(__name__)

MAX_FOLDS = 5
FOLD_WINDOWS = (800, 2400)
"""The most windows with and without a pulse that a fold learns from."""
WIDTHS, KERNELS = (32, 64, 128), (3, 5, 7)
NOISE_SNRS_DB = (10, 0, -10, -15, -20, -25, -30, -40)
_NOISE_HOURS = 3  # of audio that is scored again at each level of noise
_PAPER = (128, 5)


class FinEvaluateSettings(LabelSettings, PaperRecipeSettings, ComputeSettings):
    model: tuple[str, ...] = Field(
        default=("default",), description="A model to judge as it is: 'default', 'paper', 'template' or an ONNX file."
    )
    folds: bool = Field(
        default=True,
        description="Also train the paper's network and template with each source left out in turn (needs PyTorch).",
    )
    sweep: bool = Field(default=False, description="Repeat the folds for three widths and three kernel sizes.")

    @model_validator(mode="after")
    def _sweep_needs_folds(self) -> Self:
        if self.sweep and not self.folds:
            raise ValueError("--sweep repeats the folds, so it cannot go with --no-folds")
        return self


@takes(FinEvaluateSettings)
def fin_evaluate(inputs: Inputs, out: PathLike, settings: FinEvaluateSettings) -> Study:
    """Measure detectors on reviewed studies, annotation tables, or recordings with tables beside them.

    A source is a site, or else an input. If there is only one, its recordings are dealt into folds.
    """
    models, problems = {name: load_model(name) for name in settings.model}, list[Problem]()
    for module in ("torch", "onnx") if settings.folds else ():
        require(module, "train")
    clips = _into_sources(load_clips(inputs, settings, problems))
    if not any(len(clip.labelled.empty_windows_s()) for clip in clips):
        raise UsageError("no time is labelled as empty, so there is no ROC: give --complete or --background, or review")
    cautions = _trained_on(models, clips)
    with open_study(out, "fin evaluate", settings) as study:
        study.problems += problems
        study.manifest["model_sha256"] = {name: model.sha256 for name, model in models.items()}
        folds = _train_folds(study, clips, settings, cautions) if settings.folds else {}
        judged = {name: dict.fromkeys({clip.source for clip in clips}, model) for name, model in models.items()}
        if folds:
            judged |= {"paper's network, other sources": folds[_PAPER], "template, other sources": folds[None]}
        else:
            judged.setdefault("template", dict.fromkeys({clip.source for clip in clips}, load_model("template")))
        tables = _judge(judged, clips) | {"noise": _in_noise(judged, clips, settings.seed)}
        if settings.sweep and folds:
            tables["sweep"] = pd.DataFrame(
                {"width": shape[0], "kernel": shape[1], "source": source, "auc": scores.window_summary()["auc"]}
                for shape in itertools.product(WIDTHS, KERNELS)
                for source, scores in _by_source(folds[shape], clips).items()
            )
        for name, table in tables.items():
            study.write_table(f"{name}.csv", table)
        overall = tables["scores"].set_index(["source", "model"]).loc[ALL]
        study.write_json("summary.json", {"models": overall.to_dict("index"), "cautions": cautions})
        write_evaluation_report(study, tables, cautions)
    for caution in cautions:
        log.warning("%s", caution)
    return study


def _into_sources(clips: list[Clip]) -> list[Clip]:
    """At most `MAX_FOLDS` sources with pulses. Recordings of those without are dealt among them."""
    frame = pd.DataFrame(
        [(c.recording, c.source, len(c.labelled.pulses_s)) for c in clips], columns=["file", "source", "n"]
    )
    sung = (frame.groupby("source")["n"].transform("sum") > 0) & (frame["source"] != BACKGROUND)
    names = frame["source"].where(sung)
    if not 2 <= names.nunique() <= MAX_FOLDS:
        units = (
            names
            if names.nunique() > MAX_FOLDS
            else frame["file"].where(frame.groupby("file")["n"].transform("sum") > 0)
        )
        numbers = pd.Series(pd.factorize(units)[0]).where(units.notna())
        names = (numbers % (MAX_FOLDS if names.nunique() > MAX_FOLDS else 3)).map(
            lambda n: f"fold {n + 1:.0f}", "ignore"
        )
    dealt = itertools.cycle(names.dropna().unique().tolist() or [BACKGROUND])
    names = names.fillna(frame["file"].map({file: next(dealt) for file in frame["file"][names.isna()].unique()}))
    return [replace(clip, source=name) for clip, name in zip(clips, names, strict=True)]


def _trained_on(models: dict[str, Model], clips: list[Clip]) -> list[str]:
    files = {PureWindowsPath(clip.recording).name for clip in clips}
    return [
        f"{name} was trained on {len(seen)} of these recordings, so its figures are too good."
        for name, model in models.items()
        if isinstance(known := model.info.training.get("recordings"), list) and (seen := files.intersection(known))
    ]


def _train_folds(
    study: OpenStudy, clips: list[Clip], settings: FinEvaluateSettings, cautions: list[str]
) -> dict[tuple[int, int] | None, dict[str, Model]]:
    """For each width and kernel, and None for the template, the model that never saw each source."""
    from rorqual.fin.training.fitting import fit_fold
    from rorqual.fin.training.paper_recipe import Windows, cut_windows

    rng, windows = np.random.default_rng(settings.seed), dict[str, Windows]()
    for source in sorted({clip.source for clip in clips}):
        others = cut_windows(clip.labelled for clip in clips if clip.source != source)
        if not len(others.positive) or not len(others.negative):
            cautions.append(f"No folds were trained: without {source}, the labels lack pulses or time without them.")
            return {}
        both = zip((others.positive, others.negative), FOLD_WINDOWS, strict=True)
        windows[source] = Windows(*(rows[rng.permutation(len(rows))[:most]] for rows, most in both))
    shapes = [None, *(itertools.product(WIDTHS, KERNELS) if settings.sweep else [_PAPER])]
    cases, labels = list(itertools.product(shapes, windows)), (digest(clips), [clip.source for clip in clips])
    tasks = [(windows[source], shape, settings.seed, settings.epochs) for shape, source in cases]
    keys = [(labels, case, settings.seed, settings.epochs) for case in cases]
    trained = iter(study.map(fit_fold, tasks, keys, label="Training folds"))
    return {shape: {source: Model(next(trained)["model"].tobytes()) for source in windows} for shape in shapes}


def _by_source(models: dict[str, Model], clips: list[Clip]) -> dict[str, Scores]:
    return {
        source: Scores.join(score_audio(models[source], clip.labelled) for clip in clips if clip.source == source)
        for source in sorted({clip.source for clip in clips})
    }


def _judge(judged: dict[str, dict[str, Model]], clips: list[Clip]) -> dict[str, pd.DataFrame]:
    rows, rocs, events = [], [], []
    for name, models in judged.items():
        found = _by_source(models, clips)
        thresholds = {source: models[source].info.threshold for source in found}
        # Where each fold has its own threshold, no one threshold stands for them all.
        thresholds[ALL] = min(thresholds.values()) if len(set(thresholds.values())) == 1 else np.nan
        for source, scores in (found | {ALL: Scores.join(found.values())}).items():
            which = {"model": name, "source": source}
            errors = {} if np.isnan(thresholds[source]) else scores.errors(thresholds[source])
            rows.append(which | scores.window_summary() | {"threshold": thresholds[source]} | errors)
            rocs += [scores.roc().iloc[1:].assign(**which)] if scores.has_roc else []
            events.append(scores.event_curve().assign(**which))
    roc = pd.concat(rocs) if rocs else pd.DataFrame(columns=["model", "source"])
    return {"scores": pd.DataFrame(rows), "roc": roc, "events": pd.concat(events)}


def _in_noise(judged: dict[str, dict[str, Model]], clips: list[Clip], seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    shuffled = [clips[number] for number in rng.permutation(len(clips))]
    before_h = np.cumsum([0, *(clip.labelled.audio.duration_s / 3600 for clip in shuffled)])
    chosen, rows = shuffled[: np.searchsorted(before_h, _NOISE_HOURS)], []
    for snr_db in NOISE_SNRS_DB:
        noisy = [replace(clip, labelled=add_brown_noise(clip.labelled, snr_db, rng)) for clip in chosen]
        for name, models in judged.items():
            auc = Scores.join(_by_source(models, noisy).values()).window_summary()["auc"]
            rows.append({"model": name, "snr_db": snr_db, "auc": auc})
    return pd.DataFrame(rows)
