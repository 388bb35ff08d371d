"""What a person's review changed, and what it says of the detector."""

import math
from typing import Any

from rorqual.fin.precision import MIN_VERDICTS
from rorqual.report.fin.wording import count
from rorqual.report.page import Report

Review = dict[str, Any]

METHODS = (
    "Detections were reviewed by eye and ear. Rejected pulses were removed, and added ones measured like the rest, "
    "before songs were linked; unsure ones were left as detected. The detector's precision is taken before "
    "correction, from a uniformly random sample of its detections. Its Clopper-Pearson interval counts unsure verdicts "
    "as false at the lower end and as true at the upper."
)


def add_reviews(report: Report, reviews: list[Review]) -> None:
    """A section for the reviews of the study and of its inputs, if there are any."""
    if reviews:
        report.heading("Review")
    for review in reviews:
        if len(reviews) > 1:
            report.heading(review["study"], level=3)
        report.bullets(filter(None, [precision(review), _misses(review), advice(review), _changes(review)]))


def precision(review: Review) -> str:
    sample = review["accepted"]
    if review["precision"] is None:
        return (
            f"Too few detections have been reviewed to state a precision: {sample['yes'] + sample['no']} of the "
            f"{MIN_VERDICTS} verdicts needed on the random sample of accepted detections. Other verdicts do not count."
        )
    if review.get("already_corrected"):
        return (
            f"Of the pulses that an earlier review left, the share that are true is {_share(sample, 'pulse')}. "
            "This is not the detector's precision: for that, review the study that detected them."
        )
    return f"The detector's precision is {_share(sample, 'detection')}."


def advice(review: Review) -> str:
    if (suggestion := review["suggestion"]) is None or review.get("already_corrected"):
        return ""
    untried = "" if suggestion["lower_tried"] else f" To try lower ones, review {MIN_VERDICTS} of the rejected sample."
    if suggestion["threshold"] == review["threshold"]:
        tried = "other" if suggestion["lower_tried"] else "higher"
        return f"Suggested threshold: keep {review['threshold']:.4g}. No {tried} one is clearly better.{untried}"
    false, missed = abs(suggestion["false_change"]), abs(suggestion["missed_change"])
    effect = (
        f"drop about {count(false, 'false detection')} and {count(missed, 'true pulse')}"
        if suggestion["threshold"] > review["threshold"]
        else f"gain about {count(missed, 'true pulse')} and {count(false, 'false detection')}"
    )
    return (
        f"Suggested threshold: {suggestion['threshold']:g} in place of {review['threshold']:.4g}. "
        f"By the sample, it would {effect}.{untried}"
    )


def _misses(review: Review) -> str:
    if review["rejected"]["share"] is None:
        return ""
    return (
        f"Of the peaks that fell just short of the threshold, the share of true pulses is "
        f"{_share(review['rejected'], 'peak')}. Pulses that raised no peak are not in this figure."
    )


def _share(sample: dict[str, Any], noun: str) -> str:
    low, high = math.floor(1000 * sample["ci"][0] + 1e-9) / 10, math.ceil(1000 * sample["ci"][1] - 1e-9) / 10
    tally = f"{sample['yes']:,} true, {sample['no']:,} false, {sample['unsure']:,} unsure or skipped"
    if sample["sample"] == sample["population"]:
        spread = f" ({low}% to {high}%, as the unsure fall)" if sample["unsure"] else ""
        return f"{sample['share']:.1%}{spread}, from all {count(sample['population'], noun)} ({tally})"
    return (
        f"{sample['share']:.1%} (95% confidence interval {low}% to {high}%), from a random sample of "
        f"{sample['sample']:,} of the {count(sample['population'], noun)} ({tally})"
    )


def _changes(review: Review) -> str:
    line = (
        f"In all, {count(sum(review['verdicts'].values()), 'verdict')} removed {count(review['removed'], 'pulse')} and "
        f"added {review['added']:,}, and every result here follows them. The reviewed study lists them in "
        "corrections.csv, and its pulses.csv stays as detected."
    )
    if outside := review["verdicts_outside"]:
        line += f" Not used, since their audio is no longer in the study under that path: {count(outside, 'verdict')}."
    return line
