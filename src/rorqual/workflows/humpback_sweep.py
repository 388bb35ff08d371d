"""Search the topic model's settings, and test the winner on recordings that the search did not see."""

import json
import logging
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from rorqual.annotations import annotations_for
from rorqual.errors import UsageError
from rorqual.humpback.scores import AgreementSettings, agreement
from rorqual.humpback.sweep import statistics
from rorqual.humpback.sweep.search import SearchSettings, search
from rorqual.humpback.sweep.space import Space, candidate, effective, parse_space
from rorqual.humpback.sweep.trial import Judge
from rorqual.humpback.topics.documents import label_documents, topic_runs
from rorqual.humpback.topics.embeddings import model_hash
from rorqual.humpback.topics.rost import fit_topics
from rorqual.humpback.topics.settings import ModelSettings
from rorqual.recordings import Archive, ReadSettings, open_archive
from rorqual.report.humpback.sweep import Sweep, write_sweep_report
from rorqual.report.humpback.topic_picture import Findings
from rorqual.settings import ComputeSettings, Inputs, PathLike, Paths, takes
from rorqual.study import OpenStudy, Study, open_study
from rorqual.workflows.topic_stages import Stages, describe_archive

log = logging.getLogger(__name__)

MAX_HOURS = 5


class SweepSettings(SearchSettings, AgreementSettings, ModelSettings, ReadSettings, ComputeSettings):
    unit_annotations: Paths = Field(
        default=(), description="Tables of units, or folders of them. By default, those beside the phrase tables."
    )


@takes(SweepSettings)
def humpback_sweep(inputs: Inputs, out: PathLike, settings: SweepSettings) -> Study:
    """Search the topic model's settings on annotated recordings, and test the winner on some that are held out.

    The winner is written to best.toml, for `humpback topics --config`.
    """
    space = parse_space(settings.vary, settings)
    archive = open_archive(inputs, settings, min_rate=settings.min_rate())
    settings.check_size(sum(stretch.duration_s for stretch in archive.stretches), MAX_HOURS)
    phrases, units = _truth(archive, settings)
    with open_study(out, "humpback sweep", settings) as study:
        effort = describe_archive(study, archive, settings).effort()
        judge = Judge(phrases, units, effort, settings.only(AgreementSettings))
        unseen = _hold_out(judge, settings)
        hidden = effort["recording"].isin(unseen)
        stages = Stages(study, archive, replace(judge, effort=effort[~hidden]), unseen)
        models, candidates, trials = _search(stages, space, settings)
        best = candidates["score"].idxmax()
        tested = None
        if unseen:
            # As in use, the topics are learnt from all the audio. Only the held-out annotations are read.
            final = Stages(study, archive, replace(judge, effort=effort[hidden]))
            pair: dict[int | str, ModelSettings] = {"winner": models[best], "starting": candidate(settings, {})}
            tested = statistics.candidate_scores(final.trials(pair, settings.trials), settings)
        ari = statistics.ari_column(settings)
        shown = {"highest ARI": candidates[ari].idxmax(), "lowest perplexity": candidates["perplexity"].idxmin()}
        examples = {name: (number, _findings(stages, models[number], settings)) for name, number in shown.items()}
        tests = statistics.significance(candidates, list(space))
        sweep = Sweep(settings, list(space), candidates, trials, tests, best, unseen, tested, examples)
        _write_tables(study, sweep, models[best])
        study.problems = list(dict.fromkeys(study.problems))  # each kind of features met the same ones
        write_sweep_report(study, sweep)
    return study


def _truth(archive: Archive, settings: SweepSettings) -> tuple[dict[str, pd.DataFrame], dict[str, pd.DataFrame]]:
    """Annotations of phrases and of units. A table that does not say which it holds is of the level being scored."""
    durations = {recording.path: recording.duration_s for recording in archive.recordings}
    folders = [path if path.is_dir() else path.parent for path in settings.annotations]
    tables = {"phrases": settings.annotations, "units": settings.unit_annotations or folders}
    truth = {
        kind: annotations_for(
            durations, paths, kind=kind, label_column=settings.label_column if kind == settings.level else None
        )
        for kind, paths in tables.items()
    }
    scored, other = truth[settings.level], truth["units" if settings.level == "phrases" else "phrases"]
    for recording in scored.keys() & other.keys():
        if scored[recording][["begin_s", "end_s"]].equals(other[recording][["begin_s", "end_s"]]):
            del other[recording]
    if not scored:
        first = archive.recordings[0].path
        raise UsageError(f"{first}: no table of {settings.level} annotates this or any other input; see --annotations")
    return truth["phrases"], truth["units"]


def _hold_out(judge: Judge, settings: SweepSettings) -> list[str]:
    """Draw the recordings to keep from the search, among those that have an ARI to give."""
    truth = judge.phrases if settings.level == "phrases" else judge.units
    nothing = pd.DataFrame(columns=["recording", "channel", "begin_s", "end_s", "phrase_type"])
    usable = agreement(nothing, truth, judge.effort, judge.settings).dropna(subset="ari")["recording"].unique().tolist()
    if not usable:
        raise UsageError(f"{next(iter(truth))}: an ARI needs two labelled types in one recording; see --label-column")
    count = min(len(usable) - 1, max(1, round(settings.held_out * len(usable)))) if settings.held_out else 0
    if settings.held_out and not count:
        log.warning("Only one recording is annotated, so none is held out and the winner's score is optimistic.")
    return sorted(np.random.default_rng(settings.seed).choice(usable, count, replace=False).tolist())


def _search(
    stages: Stages, space: Space, settings: SweepSettings
) -> tuple[dict[int | str, ModelSettings], pd.DataFrame, pd.DataFrame]:
    """By candidate number: its settings, and its varied values with its scores. Then every trial."""
    models: dict[int | str, ModelSettings] = {}
    values: dict[int, dict[str, Any]] = {}
    rounds = []

    def score(proposed: list[dict[str, Any]]) -> list[float]:
        new = {number: effective(each, settings) for number, each in enumerate(proposed, start=len(values) + 1)}
        values.update(new)
        models.update({number: candidate(settings, each) for number, each in new.items()})
        rounds.append(stages.trials({number: models[number] for number in new}, settings.trials))
        return statistics.candidate_scores(rounds[-1], settings)["score"].tolist()

    search(space, settings, score)
    trials = pd.concat(rounds, ignore_index=True)
    varied = pd.DataFrame(values.values(), pd.Index(values, name="candidate"), columns=list(space))
    return models, varied.join(statistics.candidate_scores(trials, settings)), trials


def _findings(stages: Stages, settings: ModelSettings, sweep: SweepSettings) -> Findings:
    """A candidate's first trial again, in full, for a picture."""
    (documents,), judge = stages.documents([settings]), stages.judge
    model = fit_topics(documents.corpus, settings)
    table = label_documents(documents, model, settings.background_db)
    truth = judge.phrases if sweep.level == "phrases" else judge.units
    return Findings(judge.effort, topic_runs(table, documents.corpus), truth, table, model.by_document)


def _write_tables(study: OpenStudy, sweep: Sweep, winner: ModelSettings) -> None:
    study.write_table("candidates.csv", sweep.candidates.sort_values("score", ascending=False).reset_index())
    study.write_table("trials.csv", sweep.trials)
    study.write_table("tests.csv", sweep.tests)
    chosen = winner.model_dump(exclude_none=True)
    # TOML writes numbers and strings as JSON does.
    study.write_text("best.toml", "".join(f"{k} = {json.dumps(v, ensure_ascii=False)}\n" for k, v in chosen.items()))
    study.manifest["model_hash"] = model_hash(winner)
    summary = {
        "candidates": len(sweep.candidates),
        "winner": sweep.best,
        "settings": {name: chosen.get(name) for name in sweep.varied},
        "searched": sweep.candidates.drop(columns=sweep.varied).loc[sweep.best].to_dict(),
        "held_out_recordings": sweep.unseen,
        "held_out": None if sweep.tested is None else sweep.tested.to_dict("index"),
    }
    study.write_json("summary.json", summary)
