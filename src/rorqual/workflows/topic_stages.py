"""The topic model's stages inside a study, so that each is computed once and shared by all that need it."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from rorqual.dsp.audio import Columns
from rorqual.errors import RorqualError
from rorqual.humpback.sweep.trial import Judge, name_frames, run_trial
from rorqual.humpback.topics import features
from rorqual.humpback.topics.documents import Documents, make_documents
from rorqual.humpback.topics.embeddings import model_hash
from rorqual.humpback.topics.features import FeatureSettings
from rorqual.humpback.topics.settings import ModelSettings
from rorqual.humpback.topics.vocabulary import VocabularySettings
from rorqual.recordings import Archive
from rorqual.study import OpenStudy, Run
from rorqual.study.pieces import select
from rorqual.study.store import make_key


def describe_archive(study: OpenStudy, archive: Archive, settings: FeatureSettings) -> Run:
    """The table `frames` of every stretch."""
    chosen = settings.only(FeatureSettings)
    run = study.analyze(
        archive,
        partial(features.describe, settings=chosen),
        key=(chosen, model_hash(chosen)),
        rate=features.analysis_rates(chosen),
        piece_s=features.PIECE_S,
        margin_s=features.MARGIN_S,
    )
    if next(run.chunks("frames"), None) is None:
        raise RorqualError(f"{archive.recordings[0].path}: no input holds enough sound for one frame")
    return run


@dataclass(frozen=True, eq=False)
class _Frames:
    """One kind of features for the recordings in use. `stretches` holds the other columns."""

    features: np.ndarray
    stretches: list[tuple[int, Columns]]
    effort: pd.DataFrame
    step_s: float
    expected: float
    digest: str


class Stages:
    """Runs candidates on an archive, without the recordings in `hidden`, and has `judge` score them."""

    def __init__(self, study: OpenStudy, archive: Archive, judge: Judge, hidden: Collection[str] = ()) -> None:
        self._study, self._archive, self._hidden, self.judge = study, archive, list(hidden), judge
        self._frames: dict[str, _Frames] = {}

    def trials(self, candidates: dict[int | str, ModelSettings], repeats: int) -> pd.DataFrame:
        """A row for each candidate, trial, and scored recording and channel. Trials differ in the sampler's seed."""
        models, judged, tasks, keys = list(candidates.values()), make_key(self.judge.key()), [], []
        for model, documents in zip(models, self.documents(models), strict=True):
            for trial in range(repeats):
                seeded = model.model_copy(update={"seed": model.seed + trial})
                tasks.append((documents, seeded, self.judge))
                keys.append((self._frames_for(model).digest, model, trial, judged))
        results, places = iter(self._study.map(run_trial, tasks, keys, label="Sampling topics")), self.judge.places()
        tables = {
            (name, trial): places.assign(**next(results)) for name in candidates for trial in range(1, repeats + 1)
        }
        return (
            pd.concat(tables, names=["candidate", "trial"]).reset_index(["candidate", "trial"]).reset_index(drop=True)
        )

    def documents(self, models: Sequence[ModelSettings]) -> list[Documents]:
        inputs = [(self._frames_for(model), model.only(VocabularySettings)) for model in models]
        # Frames that these models do not use can be read from the study again.
        self._frames = {make_key(model.only(FeatureSettings)): self._frames_for(model) for model in models}
        tasks = [(each.features, each.expected, chosen) for each, chosen in inputs]
        keys = [(each.digest, chosen) for each, chosen in inputs]
        documents = []
        for model, (frames, _), named in zip(
            models, inputs, self._study.map(name_frames, tasks, keys, label="Learning words"), strict=True
        ):
            words = np.split(named["word"], np.cumsum([len(columns["time_s"]) for _, columns in frames.stretches]))
            chunks = (
                (number, columns | {"word": each})
                for (number, columns), each in zip(frames.stretches, words, strict=False)
            )
            length, vocabulary = model.document_words(), int(named["vocabulary"][0])
            documents.append(make_documents(chunks, frames.effort, frames.step_s, length, vocabulary))
        return documents

    def _frames_for(self, model: ModelSettings) -> _Frames:
        if (key := make_key(model.only(FeatureSettings))) not in self._frames:
            run, stretches, digest = describe_archive(self._study, self._archive, model), [], hashlib.sha256()
            for number, columns in run.chunks("frames"):
                place = run.locate(np.full(len(columns["time_s"]), number), columns["time_s"])
                if (used := ~place["recording"].isin(self._hidden).to_numpy()).any():
                    stretches.append((number, select(columns, used)))
            for _, columns in stretches:
                for values in columns.values():
                    digest.update(values.tobytes())
            joined = np.concatenate([columns.pop("features") for _, columns in stretches])
            effort, step_s = run.effort(), features.frame_step_s(model)
            expected = effort["duration_s"][~effort["recording"].isin(self._hidden)].sum() / step_s
            self._frames[key] = _Frames(joined, stretches, effort, step_s, expected, digest.hexdigest())
        return self._frames[key]
