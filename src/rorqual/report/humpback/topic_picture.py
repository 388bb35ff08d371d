"""One recording's spectrogram, topic mixture, found phrases and truth, on one time axis."""

import io
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from rorqual.errors import RorqualError
from rorqual.humpback.scores import labelled, paint
from rorqual.recordings import clip
from rorqual.report import media, style
from rorqual.report.page import Report, data_uri

_WIDTH = 420  # points
_PIXELS = 1000  # across the spectrogram
_ROWS = 20  # topics shown apart
_BLUES = ("#f7fbff", "#c6dbef", "#6baed6", "#2171b5", "#08306b")  # ColorBrewer's, for shares from 0 to 1

Span = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Findings:
    """What a picture can show. `counts` is documents by topics, for the rows of `documents`."""

    effort: pd.DataFrame
    phrases: pd.DataFrame
    truth: Mapping[str, pd.DataFrame]
    documents: pd.DataFrame | None = None
    counts: np.ndarray | None = None


def add_picture(
    report: Report, name: str, findings: Findings, recording: str, channel: int, longest_s: float, lead: str = ""
) -> None:
    """Draw a recording from just before its first annotation, or else its first phrase. `lead` opens its text."""

    def here(table: pd.DataFrame) -> pd.Series:
        return (table["recording"] == recording) & (table["channel"] == channel)

    effort, found = (table[here(table)] for table in (findings.effort, findings.phrases))
    truth = labelled(findings.truth[recording], channel) if recording in findings.truth else found.iloc[:0]
    first_s, last_s = effort["offset_s"].min(), (effort["offset_s"] + effort["duration_s"]).max()
    opening_s = next((rows["begin_s"].min() for rows in (truth, found) if len(rows)), first_s)
    begin_s = max(first_s, min(opening_s - 2, last_s - longest_s))
    span = begin_s, min(last_s, begin_s + longest_s)

    mixture = data = None
    if findings.documents is not None and findings.counts is not None:
        rows = here(findings.documents) & _within(findings.documents, span)
        documents, counts = findings.documents[rows].reset_index(drop=True), findings.counts[rows.to_numpy()]
        shares = counts / counts.sum(axis=1, keepdims=True)
        mixture = _mixture(documents, shares, span)
        data = documents[["begin_s", "end_s"]].join(pd.DataFrame(shares.round(4)).add_prefix("topic_"))
    lanes, caption = (
        {"Found": _bars(found, "phrase_type", span)},
        f"{lead}{PurePath(recording).name}, channel {channel}.",
    )
    if len(truth):
        lanes["Truth"] = _bars(truth, "label", span)
        caption += " Colours repeat, and do not pair the two rows of bars."
    report.drawing(
        name,
        "topics.svg",
        caption,
        data,
        width=_WIDTH,
        blues=_BLUES,
        sound=_sound(recording, channel, span),
        mixture=mixture,
        lanes=lanes,
        x_ticks=[(_across(time_s, span), label) for time_s, label in style.round_ticks(*span, 8)],
    )


def _within(table: pd.DataFrame, span: Span) -> pd.Series:
    return (table["end_s"] > span[0]) & (table["begin_s"] < span[1])


def _across(time_s: Any, span: Span) -> np.ndarray:
    return np.interp(time_s, span, (0, _WIDTH)).round(2)


def _sound(recording: str, channel: int, span: Span) -> dict[str, Any] | None:
    view = replace(media.HUMPBACK, pixels_per_s=_PIXELS / (span[1] - span[0]), window_s=0.064)
    try:
        audio = media.read_span(clip(recording, *span, channel), 0, span[1] - span[0], view)
    except RorqualError:
        return None
    return {
        "picture": data_uri(media.picture(audio, view), media.PICTURE_TYPE),
        "width": _across(span[0] + audio.duration_s, span),
        "ticks": view.of(audio).ticks(),
    }


def _mixture(documents: pd.DataFrame, shares: np.ndarray, span: Span) -> dict[str, Any]:
    """Each topic's share of each document, with the topics in the order in which they are heard."""
    quiet = np.setdiff1d(documents["topic"], documents["topic"][~documents["background"]])
    totals = shares.sum(axis=0)
    totals[quiet] = 0
    shown = np.argsort(-totals, kind="stable")[: min(_ROWS, np.count_nonzero(totals > 0.002 * len(shares)))]
    shown = shown[np.argsort(np.arange(len(shares)) @ shares[:, shown] / totals[shown], kind="stable")]
    background = shares[:, quiet].sum(axis=1)
    rows = np.vstack([shares[:, shown].T, 1 - shares[:, shown].sum(axis=1) - background, background])
    times_s = np.linspace(*span, 4 * _PIXELS + 1)[1:] - (span[1] - span[0]) / (8 * _PIXELS)
    covering = paint(times_s, documents, "begin_s")  # numbered as the documents are, and -1 in a gap
    return {"picture": _in_blues(np.pad(rows, ((0, 0), (0, 1)))[:, covering]), "rows": [*shown, "other", "background"]}


def _in_blues(shares: np.ndarray) -> str:
    from PIL import Image, ImageColor

    stops = np.array(list(map(ImageColor.getrgb, _BLUES)))
    palette = [np.interp(range(256), np.linspace(0, 255, len(stops)), primary) for primary in stops.T]
    image, file = Image.fromarray(np.rint(255 * shares).astype(np.uint8)), io.BytesIO()
    image.putpalette(np.column_stack(palette).astype(np.uint8).tobytes())
    image.save(file, "PNG")
    return data_uri(file.getvalue(), "image/png")


def _bars(spans: pd.DataFrame, column: str, span: Span) -> list[tuple[float, float, str, str]]:
    """The left and right edge, label and colour of each."""
    spans = spans[_within(spans, span)]
    labels = spans[column].astype(str)
    colors = [style.COLORS[code % 6] for code in pd.factorize(labels)[0]]
    return list(zip(_across(spans["begin_s"], span), _across(spans["end_s"], span), labels, colors, strict=True))
