"""Choose passages of song and single phrases to play, and mark their structure above them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from rorqual.dsp.audio import Audio
from rorqual.recordings import Stretch
from rorqual.report.humpback.players import Clip, place
from rorqual.report.humpback.theme_order import Palette
from rorqual.report.media import HUMPBACK, Mark, read_span

_PASSAGES = 6
_PASSAGE_S = 600.0
_ALL_PASSAGES_S = 900.0
_LONGEST_PHRASE_S = 40.0
_MARGIN_S = 1.0
_PASSAGE_VIEW = replace(HUMPBACK, pixels_per_s=24)


def song_clips(
    units: pd.DataFrame, phrases: pd.DataFrame, themes: pd.DataFrame, stretches: Sequence[Stretch], palette: Palette
) -> tuple[list[Clip], int]:
    """Passages with their themes, phrases and units, and how many phrases they hold."""
    clips, shown = [], 0
    for passage in _passages(phrases):
        first = next(passage.itertuples())
        audio = _read(first, _until_s(passage).max(), stretches)
        lanes = {
            "Theme": _marks(
                _during(themes, first.stretch, audio),
                audio,
                lambda row: (row.phrase_type, palette[row.phrase_type], False, _theme_note(row)),
            ),
            "Phrase": _marks(
                passage,
                audio,
                lambda row: (row.phrase_type, palette[row.phrase_type], row.transitional, _phrase_note(row)),
            ),
            "Unit": _unit_marks(units, passage["phrase"], audio),
        }
        caption = f"From {place(first)}. Cycle {' to '.join(map(str, passage['cycle'].iloc[[0, -1]].unique()))}."
        clips.append(Clip.of(audio, caption, lanes, _offset_s(first, audio), _PASSAGE_VIEW))
        shown += len(passage)
    return clips, shown


def phrase_clip(phrase: Any, units: pd.DataFrame, stretches: Sequence[Stretch]) -> Clip:
    """One row of the table of phrases, with its units."""
    audio = _read(phrase, phrase.stretch_s + min(phrase.end_s - phrase.begin_s, _LONGEST_PHRASE_S), stretches)
    lanes = {"Unit": _unit_marks(units, [phrase.phrase], audio)}
    return Clip.of(audio, f"{place(phrase)}. Confidence {phrase.confidence:.2f}.", lanes, _offset_s(phrase, audio))


def _passages(phrases: pd.DataFrame) -> list[pd.DataFrame]:
    """Runs of phrases from the starts of cycles: those with most types, and from different stretches, first."""
    cycles = phrases.groupby("cycle").agg(
        stretch=("stretch", "first"), begin_s=("stretch_s", "first"), types=("phrase_type", "nunique")
    )
    cycles = cycles.sort_values("types", ascending=False, kind="stable")
    cycles = cycles.assign(turn=cycles.groupby("stretch").cumcount()).sort_values("turn", kind="stable")
    each_s = min(_PASSAGE_S, _ALL_PASSAGES_S / min(_PASSAGES, cycles["stretch"].nunique()))
    free, until_s = pd.Series(True, phrases.index), _until_s(phrases)
    passages, left_s = list[pd.DataFrame](), _ALL_PASSAGES_S
    for cycle in cycles.head(10 * _PASSAGES).itertuples():
        inside = (phrases["stretch"] == cycle.stretch) & (phrases["stretch_s"] >= cycle.begin_s)
        inside &= until_s <= cycle.begin_s + min(each_s, left_s)
        if len(passage := phrases[inside & free[inside].cummin().reindex(phrases.index, fill_value=False)]):
            passages.append(passage)
            free[passage.index] = False
            left_s -= _until_s(passage).max() - cycle.begin_s
        if len(passages) == _PASSAGES:
            break
    return sorted(passages, key=lambda passage: passage["phrase"].iloc[0])


def _until_s(rows: pd.DataFrame) -> pd.Series:
    return rows["stretch_s"] + rows["end_s"] - rows["begin_s"]


def _read(first: Any, until_s: float, stretches: Sequence[Stretch]) -> Audio:
    return read_span(stretches[first.stretch], first.stretch_s - _MARGIN_S, until_s + _MARGIN_S)


def _offset_s(first: Any, audio: Audio) -> float:
    """Where the audio starts in the file of its first phrase."""
    return float(first.begin_s - first.stretch_s + audio.begin_s)


def _during(rows: pd.DataFrame, stretch: int, audio: Audio) -> pd.DataFrame:
    begin_s, end_s = audio.begin_s + _MARGIN_S, audio.begin_s + audio.duration_s - _MARGIN_S
    return rows[(rows["stretch"] == stretch) & (_until_s(rows) > begin_s) & (rows["stretch_s"] < end_s)]


def _marks(rows: pd.DataFrame, audio: Audio, look: Callable[[Any], tuple[str, str, bool, str]]) -> list[Mark]:
    begins, ends = (
        (times_s - audio.begin_s).clip(0, audio.duration_s) for times_s in (rows["stretch_s"], _until_s(rows))
    )
    return [Mark(begin, end, *look(row)) for begin, end, row in zip(begins, ends, rows.itertuples(), strict=True)]


def _unit_marks(units: pd.DataFrame, phrases: Sequence[int], audio: Audio) -> list[Mark]:
    palette, units = Palette(units["unit"].unique()), units[units["phrase"].isin(phrases)]
    return _marks(
        units, audio, lambda row: (row.unit, palette[row.unit], False, f"Unit {row.unit} at {row.begin_s:.1f} s")
    )


def _theme_note(row: Any) -> str:
    return f"Theme {row.theme} in cycle {row.cycle}: {row.phrases} of type {row.phrase_type}"


def _phrase_note(row: Any) -> str:
    return (
        f"Phrase {row.phrase}: type {row.phrase_type}, confidence {row.confidence:.2f}"
        + ", transitional" * row.transitional
    )
