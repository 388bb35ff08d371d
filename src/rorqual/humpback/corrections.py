"""Phrases as a person corrects them. Times are positions on one axis that runs through all the recordings."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from rorqual.humpback.structure.analysis import unused_names
from rorqual.humpback.structure.themes import UNCLEAR

_HEIR_SHARE = 0.25  # of a named type's phrases, which a new type must hold to inherit the name


@dataclass(frozen=True, slots=True)
class Phrase:
    begin: float
    end: float
    units: range
    name: str
    automatic: bool
    """Whether `name` is a letter of this run, which means nothing in another."""
    row: int = -1
    """The row of the uncorrected table that it comes from, if any."""

    @property
    def middle(self) -> float:
        return (self.begin + self.end) / 2


class Song:
    """`phrases` in the order sung, over `units` (rows of begin and end). `file_of` numbers the file at positions."""

    def __init__(self, phrases: list[Phrase], units: np.ndarray, file_of: Callable[[np.ndarray], np.ndarray]) -> None:
        self.phrases, self.units, self._file_of = phrases, units, file_of
        self._middles = np.maximum.accumulate(units.mean(axis=1))

    def between(self, begin: float, end: float) -> slice:
        """The phrases that overlap a span."""
        first = bisect_right(self.phrases, begin, key=lambda each: each.end)
        return slice(first, max(first, bisect_left(self.phrases, end, key=lambda each: each.begin)))

    def at(self, position: float) -> int | None:
        """The index of the phrase at a position."""
        index = bisect_right(self.phrases, position, key=lambda each: each.begin) - 1
        return index if index >= 0 and position < self.phrases[index].end else None

    def units_in(self, begin: float, end: float) -> range:
        return range(*np.searchsorted(self._middles, [begin, end]).tolist())

    def put(self, begin: float, end: float, name: str | None) -> None:
        """Make a span one phrase, or none. The phrases that it cuts keep their other units."""
        taken, touched = self.units_in(begin, end), self.between(begin, end)
        made = [] if name is None else [Phrase(begin, end, taken, name, automatic=False)]
        for each in self.phrases[touched]:
            if not each.units:
                made += [] if begin <= each.middle <= end else [each]
                continue
            first, last = each.units.start, each.units.stop
            if before := range(first, min(last, taken.start)):
                until = each.end if before == each.units else self.units[before, 1].max()
                made.append(replace(each, units=before, end=float(min(until, begin))))
            if after := range(max(first, taken.stop), last):
                since = each.begin if after == each.units else self.units[after.start, 0]
                made.append(replace(each, units=after, begin=float(max(since, end))))
        self.phrases[touched] = sorted(made, key=lambda each: each.begin)

    def rename(self, anchors: np.ndarray, name: str) -> None:
        """Name the phrases at `anchors`, which were once a whole type, and the rest of any type that stands for it."""
        held, heirs = self._heirs(anchors)
        self._name(held.union(self._of_types(heirs)), name)

    def keep_letter(self, anchors: np.ndarray, name: str) -> None:
        """Give a letter that the person has used to the automatic type that best stands for its old bearer."""
        heirs = [heir for heir in self._heirs(anchors)[1] if heir[1]]
        self._name(self._of_types(heirs[:1]), name)

    def settle_letters(self, reserved: Iterable[str]) -> None:
        """Letter anew any automatic type whose letter the person gave to another. `reserved` names are not used."""
        letters = dict.fromkeys(each.name for each in self.phrases if each.automatic)
        named = {each.name for each in self.phrases if not each.automatic}
        for letter, fresh in zip(
            [letter for letter in letters if letter in named],
            unused_names([*letters, *named, *reserved]),
            strict=False,
        ):
            for index in self._of_types([(letter, True)]):
                self.phrases[index] = replace(self.phrases[index], name=fresh)

    def _heirs(self, anchors: np.ndarray) -> tuple[set[int], list[tuple[str, bool]]]:
        """The phrases at the anchors, and the types that are mostly made of them in those files, largest first."""
        held = {index for anchor in anchors.tolist() if (index := self.at(anchor)) is not None}
        types = [(each.name, each.automatic) for each in self.phrases]
        seen = np.isin(self._file_of(np.array([each.middle for each in self.phrases])), self._file_of(anchors))
        sizes = Counter(types[index] for index in np.flatnonzero(seen))
        return held, [
            each
            for each, count in Counter(types[index] for index in sorted(held)).most_common()
            if each[0] != UNCLEAR and 2 * count > sizes[each] and count >= _HEIR_SHARE * len(held)
        ]

    def _of_types(self, types: list[tuple[str, bool]]) -> list[int]:
        return [index for index, each in enumerate(self.phrases) if (each.name, each.automatic) in types]

    def _name(self, indices: Iterable[int], name: str) -> None:
        for index in indices:
            self.phrases[index] = replace(self.phrases[index], name=name, automatic=False)
