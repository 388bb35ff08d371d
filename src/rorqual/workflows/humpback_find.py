"""`rorqual humpback find`: rank the places in an archive that sound like an example phrase."""

import filecmp
import itertools
import logging
import shutil
from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from rorqual.humpback.search.channels import heard_elsewhere
from rorqual.humpback.search.dates import heard_by_site, when_heard
from rorqual.humpback.search.examples import Example, read_examples
from rorqual.humpback.search.features import BANDS_HZ, CONTEXT_S, MIN_RATE, RATE, measure_levels
from rorqual.humpback.search.scanning import cut_passages, group_tasks, search_passages, task_key
from rorqual.humpback.search.settings import ExampleSettings, SearchSettings
from rorqual.recordings import ReadSettings, Stretch, open_archive
from rorqual.report.humpback.matches import write_matches_report
from rorqual.settings import ComputeSettings, Inputs, PathLike, takes
from rorqual.study import OpenStudy, Run, Study, open_study
from rorqual.study.timeline import Stretches, Timeline
from rorqual.workflows.match_corrections import MATCHES_FILE, AutomaticMatches, corrected_matches
from rorqual.workflows.phrase_refresh import catch_up
from rorqual.workflows.review_marks import reopen, run_column, settings_of

log = logging.getLogger(__name__)

PIECE_S = 1200
_TASKS_AT_ONCE = 64  # their frames take about 350 MB
_EARLIER = "earlier"
_FOUND = {"stretch": int, "stretch_s": float, "duration_s": float, "score": float, "similarity": float, "example": int}


class FindSettings(ExampleSettings, SearchSettings, ReadSettings, ComputeSettings): ...


@takes(FindSettings)
def humpback_find(inputs: Inputs, out: PathLike, settings: FindSettings) -> Study:
    """Find a phrase in recordings, from one example, several, or a catalogue's type, and say when it was heard.

    Another search with the same `out` does not listen to the recordings again. The results that it replaces are
    kept in a numbered folder under earlier/.
    """
    catch_up(settings.catalogue)
    examples = read_examples(settings)
    archive = open_archive(inputs, settings, min_rate=MIN_RATE)
    with open_study(out, "humpback find", settings) as study:
        run = study.analyze(
            archive, measure_levels, key=(), rate=RATE, piece_s=PIECE_S, margin_s=CONTEXT_S, label="Listening"
        )
        matches = _place(_search(study, run, examples, settings), run, examples, settings.threshold)
        matches.to_parquet(study.draft(MATCHES_FILE))
        _write_matches(study, run.effort(), examples, run.stretches, settings)
        _keep_earlier_search(study)
    return study


def refresh_matches(study: Study) -> None:
    """Write a search's tables and report again, as its review now leaves them."""
    with reopen(study) as again:
        timeline = Timeline(again.table("effort.csv"))
        examples = [Example(**place, levels=np.empty(0), span=slice(0)) for place in again.summary["examples"]]
        _write_matches(again, timeline.effort, examples, Stretches(timeline), settings_of(again, SearchSettings))


def _write_matches(
    study: OpenStudy,
    effort: pd.DataFrame,
    examples: Sequence[Example],
    stretches: Sequence[Stretch],
    settings: SearchSettings,
) -> None:
    places = [{name: getattr(each, name) for name in ("recording", "channel", "begin_s", "end_s")} for each in examples]
    matches = corrected_matches(study, AutomaticMatches(study, Timeline(effort), places))
    matches["duplicate"] = heard_elsewhere(matches, effort)
    distinct = matches[~matches["duplicate"]]
    sites = heard_by_site(distinct, effort)
    study.write_table("matches.csv", matches)
    study.write_table("sites.csv", sites)
    study.write_raven("matches", match_boxes(matches, study.recordings).assign(**run_column(study)))
    study.write_json(
        "summary.json",
        when_heard(distinct, effort)
        | {
            "threshold": settings.threshold,
            "examples": places,
            "groups": sites[sites["site"] != ""].set_index("site").to_dict("index"),
        },
    )
    write_matches_report(study, distinct, sites, effort, examples, stretches, settings)


def _search(study: OpenStudy, run: Run, examples: Sequence[Example], settings: SearchSettings) -> pd.DataFrame:
    options = settings.semitones, min(settings.min_score, settings.threshold)
    tasks = group_tasks(cut_passages(run.chunks("frames"), [stretch.rate for stretch in run.stretches]))
    found = [pd.DataFrame(columns=list(_FOUND)).astype(_FOUND)]
    while wave := list(itertools.islice(tasks, _TASKS_AT_ONCE)):
        keys = [(options, task_key(examples, task)) for task in wave]
        found += map(
            pd.DataFrame, study.map(partial(search_passages, examples, *options), wave, keys, label="Searching")
        )
    return pd.concat(found).sort_values("score", ascending=False, kind="stable", ignore_index=True)


def _place(found: pd.DataFrame, run: Run, examples: Sequence[Example], threshold: float) -> pd.DataFrame:
    """The rows of matches.csv. A match ends in the time of its first file, even if past that file."""
    found = found.round(3)
    where = run.locate(found["stretch"], found["stretch_s"])
    begin_s = where["offset_s"].round(3)
    middle_s, is_example = begin_s + found["duration_s"] / 2, np.zeros(len(found), bool)
    for each in examples:
        same = (where["recording"] == each.recording) & (where["channel"] == each.channel)
        is_example |= (same & middle_s.between(each.begin_s, each.end_s)).to_numpy(bool)
    return where[["recording", "channel", "site"]].assign(
        begin_s=begin_s,
        end_s=(begin_s + found["duration_s"]).round(3),
        time=where["time"],
        score=found["score"],
        similarity=found["similarity"],
        heard=found["score"] >= threshold,
        example=found["example"] + 1,
        is_example=is_example,
        stretch=found["stretch"],
        stretch_s=found["stretch_s"],
    )


def match_boxes(matches: pd.DataFrame, recordings: pd.DataFrame) -> pd.DataFrame:
    """A box round each match, for Raven, given the rows of recordings.csv."""
    rates = recordings.groupby("recording")["sample_rate"].min()
    boxes = matches[["recording", "channel", "begin_s", "end_s", "score", "heard"]]
    top_hz = matches["recording"].map(rates).astype(float).clip(upper=RATE) / 2
    return boxes.assign(low_hz=BANDS_HZ[0], high_hz=top_hz, rank=matches.index + 1)


def _keep_earlier_search(study: OpenStudy) -> None:
    """Copy the results that this search will replace, unless it found just the same."""
    study.keep(f"{_EARLIER}/*")
    old = study.path / "matches.csv"
    if not old.is_file() or filecmp.cmp(old, study.file("matches.csv"), shallow=False):
        return
    folder = next(name for k in itertools.count(1) if not (study.path / (name := f"{_EARLIER}/{k}")).exists())
    for name in ["study.json", *study.manifest["files"]]:
        if not name.startswith(f"{_EARLIER}/") and (study.path / name).is_file():
            shutil.copyfile(study.path / name, study.draft(f"{folder}/{name}"))
    log.info("The results of the last search are kept in %s", study.path / folder)
