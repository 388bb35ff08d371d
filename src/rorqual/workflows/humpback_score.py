"""Score any humpback study against annotations."""

from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from rorqual.annotations import annotations_for
from rorqual.errors import RorqualError, UsageError
from rorqual.humpback.scores import AgreementSettings, agreement, summarise_agreement
from rorqual.humpback.structure.themes import UNCLEAR
from rorqual.humpback.topics.files import read_model
from rorqual.report.humpback.topic_picture import Findings
from rorqual.report.humpback.topics import PictureSettings, write_score_report
from rorqual.settings import PathLike, takes
from rorqual.study import Study, open_study
from rorqual.study.timeline import Timeline


class ScoreSettings(AgreementSettings, PictureSettings):
    level: Literal["phrases", "units"] = Field(default="phrases", description="What the annotations mark.")


@takes(ScoreSettings)
def humpback_score(study: PathLike | Study, out: PathLike | None = None, *, settings: ScoreSettings) -> dict[str, Any]:
    """Give a study's adjusted Rand index against annotations, and its perplexity. With -o, also draw them in a report.

    The result holds the means over recordings (`ari`, `equal_blocks_ari`, `coverage`), each one's row under
    `recordings`, and `perplexity`, which is None unless the study is a topic model.
    """
    source = study if isinstance(study, Study) else Study(study)
    is_topics = source.command == "humpback topics"
    found = _found(source, "units.csv" if settings.level == "units" and not is_topics else "phrases.csv")
    effort, durations = _effort(source, found)
    truth = annotations_for(durations, settings.annotations, kind=settings.level, label_column=settings.label_column)
    if not truth:
        where = settings.annotations[0] if settings.annotations else source.path
        raise UsageError(f"{where}: no table of {settings.level} matches the study's recordings; see --annotations")
    if source.command == "humpback segment":
        found = _cut_at_file_ends(found, effort)
    scores = agreement(found.replace({"phrase_type": {UNCLEAR: None}}), truth, effort, settings)
    if not scores["labelled_s"].any():
        raise RorqualError(f"{next(iter(truth))}: no annotation in the analysed time has a label; see --label-column")
    result = {"perplexity": source.summary["perplexity"] if is_topics else None} | summarise_agreement(scores)
    if out is not None:
        mixture = _mixture(source) if is_topics else ()
        with open_study(out, "humpback score", settings) as scored:
            scored.write_json("summary.json", result)
            scored.write_table("scores.csv", scores)
            write_score_report(scored, Findings(effort, found, truth, *mixture), scores, settings)
    return result


def _found(study: Study, name: str) -> pd.DataFrame:
    """A study's timed rows, with their types as `phrase_type`."""
    found = study.table(name)
    if found[["begin_s", "end_s"]].isna().any(axis=None):
        raise RorqualError(f"{study.file(name)}: has rows without times, so it cannot be compared with annotations")
    types = found["unit" if name == "units.csv" else "phrase_type"]
    return found.assign(channel=found.get("channel", 1), phrase_type=types)[types.fillna("") != ""]


def _cut_at_file_ends(found: pd.DataFrame, effort: pd.DataFrame) -> pd.DataFrame:
    """A row that runs on into the next file becomes a row in each, since annotations are by file."""
    timeline = Timeline(effort)
    begins, ends = timeline.of_boxes(found).T
    crosses = timeline.part(begins) != timeline.part(ends)
    shares = [
        (*span, name)
        for begin, end, name in zip(begins[crosses], ends[crosses], found["phrase_type"][crosses], strict=True)
        for span in timeline.spans(begin, end)
    ]
    kept = found.loc[~crosses, ["recording", "channel", "begin_s", "end_s", "phrase_type"]]
    return pd.concat([kept, pd.DataFrame(shares, columns=kept.columns).astype(kept.dtypes)], ignore_index=True)


def _mixture(study: Study) -> tuple[pd.DataFrame, np.ndarray]:
    """A topic study's documents, and their counts by topic."""
    return study.table("documents.csv"), read_model(study.path / "rost").by_document


def _effort(study: Study, found: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, float] | list[str]]:
    """The time to score, and the recordings, with their durations if the study knows them."""
    if study.command == "humpback parse":
        effort = found.groupby(["recording", "channel"], as_index=False).agg(duration_s=("end_s", "max"))
        effort["offset_s"] = 0.0
    else:
        effort = study.table("effort.csv")
    if (study.path / "recordings.csv").is_file():
        return effort, study.table("recordings.csv").set_index("recording")["duration_s"].to_dict()
    return effort, effort["recording"].tolist()
