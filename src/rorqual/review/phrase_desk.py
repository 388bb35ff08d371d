"""Review humpback phrases: their types and their boundaries."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from rorqual.errors import UsageError
from rorqual.humpback.corrections import Phrase, Song
from rorqual.humpback.structure.stream import evenly
from rorqual.humpback.structure.themes import UNCLEAR
from rorqual.report.media import HUMPBACK
from rorqual.review.desk import Desk, Json, Order
from rorqual.study import Study
from rorqual.study.decisions import Decision
from rorqual.study.timeline import Timeline, covered
from rorqual.tables import find_column
from rorqual.workflows.phrase_corrections import AutomaticSong
from rorqual.workflows.phrase_refresh import refresh_phrases

_LONGEST_NAME = 60
_SHORTEST_S = 0.2
_NEIGHBOUR_S = 15  # a phrase that is further away takes no units from a moved boundary
_LETTER_ANCHORS = 200
_UNMOVED_S = 0.005

Drawn = tuple[float, float, str]


class PhraseDesk(Desk):
    level = "phrases"
    view = HUMPBACK
    row_s = 45

    def __init__(self, study: Study) -> None:
        super().__init__(study, Timeline(study.table("effort.csv")))
        self.automatic = AutomaticSong(study, self.timeline)
        self.run = study.manifest["review"]["run"].partition(".")[0]
        self._song_at = functools.lru_cache(maxsize=2)(self.automatic.corrected)

    @property
    def song(self) -> Song:
        return self._song_at(self.store.revision())

    def status(self) -> Json:
        song, types = self.song, []
        for name, phrases in _by_type(song.phrases).items():
            usual = sorted(phrases, key=lambda each: each.end - each.begin)[len(phrases) // 2]
            types.append(
                {
                    "name": name,
                    "count": len(phrases),
                    "window": self.timeline.window(usual.begin, min(usual.end, usual.begin + self.row_s), 0.3),
                    "places": [phrases[index].middle for index in evenly(len(phrases), 50)],
                }
            )
        clear = sum(each["name"] != UNCLEAR for each in types)
        return {"progress": f"{len(song.phrases):,} phrases of {clear:,} types", "types": types}

    def rows(self, at: float) -> list[Json]:
        drawn = [each.middle for each in self.song.phrases if not each.units]
        return self.tile(np.sort(np.append(self.song.units.mean(axis=1), drawn)), at, bridge=0)

    def marks(self, begin: float, end: float) -> Json:
        song = self.song
        marks = [
            {"at": each.middle, "begin": each.begin, "end": each.end, "name": each.name}
            | {"units": song.units[each.units].tolist()}
            for each in song.phrases[song.between(begin, end)]
        ]
        return {"marks": marks}

    def decisions(self, order: Order) -> list[Decision]:
        song = self.song
        if (index := song.at(order.at)) is None:
            raise UsageError("there is no phrase there")
        phrase = song.phrases[index]
        match order.action:
            case "rename":
                return self._rename(song, phrase.name, _checked(order.value))
            case "retype":
                return self._redraw(song, [phrase], [(phrase.begin, phrase.end, _checked(order.value))])
            case "remove":
                return self._redraw(song, [phrase], [])
            case "join":
                if (before := _neighbour(song, index, -1)) is None:
                    raise UsageError("no phrase ends just before this one")
                return self._redraw(song, [before, phrase], [(before.begin, phrase.end, before.name)])
            case "split":
                cut = song.units_in(phrase.begin, order.to).stop
                if cut not in phrase.units[1:]:
                    raise UsageError("a phrase is split between two of its units")
                begin = float(song.units[cut, 0])
                halves = [(phrase.begin, min(song.units[cut - 1, 1], begin)), (begin, phrase.end)]
                return self._redraw(song, [phrase], [(*half, phrase.name) for half in halves])
            case "begin" | "end":
                return self._move(song, index, -1 if order.action == "begin" else 1, order.to)
        raise UsageError(f"cannot {order.action} a phrase")

    def _rename(self, song: Song, old: str, new: str) -> list[Decision]:
        """To take another type's name is to merge with it, so that type's phrases are named too."""
        if old == UNCLEAR:
            raise UsageError("unclear phrases are not one type: give each its own")
        types = _by_type(song.phrases)
        return [
            decision
            for name in dict.fromkeys([old, new])
            if name != UNCLEAR
            for decision in self.anchor("type", _spans(types[name]), new, about=name)
        ]

    def _move(self, song: Song, index: int, side: int, to: float) -> list[Decision]:
        """Move one end of a phrase. Units that it gives up go to the phrase on that side, if there is one."""
        phrase, other = song.phrases[index], _neighbour(song, index, side)
        begin, end = self.timeline.window(phrase.middle, phrase.middle, np.inf)
        begin, end = (max(to, begin), phrase.end) if side < 0 else (phrase.begin, min(to, end))
        if end - begin < _SHORTEST_S:
            raise UsageError("a phrase must end after it begins")
        drawn, kept = [(begin, end, phrase.name)], song.units_in(begin, end)
        if other and (freed := [unit for unit in phrase.units if unit not in kept]):
            first, last = song.units[freed].min(), song.units[freed].max()
            drawn.insert(
                0, (other.begin, min(last, begin), other.name) if side < 0 else (max(first, end), other.end, other.name)
            )
        return self._redraw(song, [phrase], drawn)

    def _redraw(self, song: Song, old: Sequence[Phrase], new: Sequence[Drawn], sample: str = "") -> list[Decision]:
        """Replace phrases. An automatic letter that the new ones use is tied to its type, for a rerun letters anew."""
        names, decisions = [name for _, _, name in new], []
        for letter, phrases in _by_type(each for each in song.phrases if each.automatic and each.name in names).items():
            some = [phrases[index] for index in evenly(len(phrases), _LETTER_ANCHORS)]
            decisions += self.anchor("letter", _spans(some), letter, sample)
        decisions += self.anchor("not phrase", _spans(old), "", sample)
        return decisions + self.anchor("phrase", [each[:2] for each in new], np.array(names, str), sample)

    def refresh(self) -> None:
        refresh_phrases(Study(self.study.path))

    def boxes(self) -> pd.DataFrame:
        columns = ["recording", "channel", "begin_s", "end_s", "low_hz", "high_hz", "phrase_type", "review"]
        return self.automatic.tables(self.song)[1][columns]

    def changes(self, boxes: pd.DataFrame, recording: str, revision: int | None, complete: bool) -> list[Decision]:
        song = self.song if revision is None else self._song_at(revision)
        types = boxes[column] if (column := find_column(boxes, "phrase_type")) else boxes["label"]
        if annotation := find_column(boxes, "Annotation"):
            types = boxes[annotation].where(boxes[annotation] != "", types)
        untouched, drawn = set[Phrase](), []
        for begin, end, name in zip(boxes["begin"], boxes["end"], types, strict=True):
            under = None if (index := song.at((begin + end) / 2)) is None else song.phrases[index]
            name = _checked(name or (under.name if under else UNCLEAR))
            if under and under.name == name and max(abs(under.begin - begin), abs(under.end - end)) < _UNMOVED_S:
                untouched.add(under)
            elif end - begin < _SHORTEST_S:
                raise UsageError(f"{recording}: a box named {name!r} is too short to be a phrase")
            else:
                drawn.append((begin, end, name))
        spans = self.covered_by(boxes, recording, revision is not None)
        listed = covered(np.array([each.begin for each in song.phrases]) + 1e-6, spans)
        gone = [song.phrases[index] for index in np.flatnonzero(listed) if song.phrases[index] not in untouched]
        return self._redraw(song, gone if complete or revision is not None else [], drawn, "raven")


def _by_type(phrases: Iterable[Phrase]) -> defaultdict[str, list[Phrase]]:
    types = defaultdict(list)
    for each in phrases:
        types[each.name].append(each)
    return types


def _spans(phrases: Sequence[Phrase]) -> list[tuple[float, float]]:
    return [(each.begin, each.end) for each in phrases]


def _neighbour(song: Song, index: int, side: int) -> Phrase | None:
    if not 0 <= index + side < len(song.phrases):
        return None
    first, second = (song.phrases[each] for each in sorted([index, index + side]))
    return song.phrases[index + side] if second.begin - first.end < _NEIGHBOUR_S else None


def _checked(name: str) -> str:
    name = " ".join(name.split())
    if not 0 < len(name) <= _LONGEST_NAME or not name.isprintable():
        raise UsageError(f"{name!r} cannot name a type: use 1 to {_LONGEST_NAME} printable characters")
    return name
