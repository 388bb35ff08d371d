"""Annotations, in and out: Raven selection tables, Audacity labels and plain tables."""

from rorqual.annotations.pairing import annotations_for
from rorqual.annotations.raven import raven_table
from rorqual.annotations.reading import read_annotations
from rorqual.tables import numbers, read_table, times

__all__ = ["annotations_for", "numbers", "raven_table", "read_annotations", "read_table", "times"]
