"""How well found phrases or units agree with annotated ones."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from rorqual.settings import Paths, Settings

STEP_S = 0.1
"""Labels are compared at moments this far apart."""

_BLOCKS = 5
_COLUMNS = ["recording", "channel", "ari", "equal_blocks_ari", "coverage", "labelled_s", "true_types", "found_types"]


class AgreementSettings(Settings):
    annotations: Paths = Field(
        default=(), description="Raven or other tables, or folders of them. By default, those beside the recordings."
    )
    label_column: str | None = Field(default=None, description="The tables' column of types. Else the likeliest.")
    unlabelled: Literal["ignore", "background"] = Field(
        default="ignore", description="Leave time with no label out of the ARI, or count it as one more type."
    )
    pause_s: float = Field(default=10, ge=0, description="A phrase lasts through a pause this long before the next.")


def adjusted_rand(first: np.ndarray, second: np.ndarray) -> float:
    """The adjusted Rand index of two integer labellings: 1 if they group alike, and 0 by chance.

    It is NaN where no labelling could do better than chance, as when both put everything in one group.
    """

    def pairs(labels: np.ndarray) -> float:
        sizes = np.unique_counts(labels).counts.astype(float)
        return float(sizes @ (sizes - 1)) / 2

    if len(first) < 2:
        return np.nan
    first, second = first - first.min(), second - second.min()
    in_first, in_second = pairs(first), pairs(second)
    chance = in_first * in_second / (len(first) * (len(first) - 1) / 2)
    best = (in_first + in_second) / 2
    return (pairs(first * (second.max() + 1) + second) - chance) / (best - chance) if best > chance else np.nan


def paint(times_s: np.ndarray, spans: pd.DataFrame, column: str, pause_s: float = 0.0) -> np.ndarray:
    """At each sorted time, a number for the label of the span that covers it, or -1. Of two spans, the later wins.

    A span (`begin_s`, `end_s`) lasts through a pause of up to `pause_s` before the next one.
    """
    begins = spans["begin_s"].to_numpy(float)
    order = np.argsort(begins, kind="stable")
    begins, ends = begins[order], spans["end_s"].to_numpy(float)[order]
    following = np.append(begins[1:], np.inf)[: len(begins)]
    ends = np.where(following - ends <= pause_s, np.maximum(ends, following), ends)
    painted = np.full(len(times_s), -1)
    labels = pd.factorize(spans[column].array.take(order))[0].tolist()
    for first, last, label in zip(*np.searchsorted(times_s, [begins, ends]).tolist(), labels, strict=True):
        painted[first:last] = label
    return painted


def labelled(truth: pd.DataFrame, channel: int) -> pd.DataFrame:
    """The annotations of one channel that have a label. Those of other channels stand in if it has none."""
    named = (truth["label"] != "").to_numpy(bool)
    on_channel = named & (truth["channel"] == channel).to_numpy(bool)
    return truth[on_channel if on_channel.any() else named]


def agreement(
    found: pd.DataFrame,
    truth: Mapping[str, pd.DataFrame],
    effort: pd.DataFrame,
    settings: AgreementSettings,
    column: str = "phrase_type",
) -> pd.DataFrame:
    """Score each annotated recording and channel, over the time in `effort` (`offset_s`, `duration_s`).

    `ari` is NaN where the scored time holds only one true type. `equal_blocks_ari` is the score for cutting the
    recording into five equal parts without listening, and `coverage` is the share of labelled time given a type.
    """
    found = found[["recording", "channel", "begin_s", "end_s", column]]
    rows, where = [], found.groupby(["recording", "channel"]).indices
    for (recording, channel), parts in effort[effort["recording"].isin(truth)].groupby(["recording", "channel"]):
        spans = sorted(zip(parts["offset_s"].tolist(), parts["duration_s"].tolist(), strict=True))
        times_s = np.concatenate([begin + np.arange(STEP_S / 2, length, STEP_S) for begin, length in spans])
        boxes = labelled(truth[recording], channel)
        true, boxed = paint(times_s, boxes, "label", settings.pause_s), paint(times_s, boxes, "label") >= 0
        given = paint(times_s, found.iloc[where.get((recording, channel), [])], column, settings.pause_s)
        blocks = np.arange(len(times_s)) * _BLOCKS // max(1, len(times_s))
        coverage = (given[boxed] >= 0).mean() if boxed.any() else np.nan
        types = [len(np.unique(labels[boxed & (labels >= 0)])) for labels in (true, given)]
        if settings.unlabelled == "ignore":
            # As one more type, the time that was given none would earn full credit for a theme that was missed.
            true, given, blocks = (
                true[boxed],
                np.where(given < 0, -1 - np.arange(len(given)), given)[boxed],
                blocks[boxed],
            )
        scores = [adjusted_rand(true, each) if len(np.unique(true)) > 1 else np.nan for each in (given, blocks)]
        rows.append((recording, channel, *scores, coverage, round(boxed.sum() * STEP_S, 1), *types))
    return pd.DataFrame(rows, columns=_COLUMNS).astype(dict.fromkeys(_COLUMNS[2:6], float))


def summarise_agreement(scores: pd.DataFrame) -> dict[str, Any]:
    """The means of `agreement` over recordings, with each one's row under `recordings`. NaN becomes None."""
    means = scores[["ari", "equal_blocks_ari", "coverage"]].mean().to_frame().T
    (headline, *_), rows = (
        frame.round(4).astype(object).where(frame.notna(), None).to_dict("records") for frame in (means, scores)
    )
    return headline | {"recordings": rows}
