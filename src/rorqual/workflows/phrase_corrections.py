"""Apply a review to the phrases of `humpback segment`.

The uncorrected results stay in automatic/, and every correction is made afresh from them, so any can be undone.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np
import pandas as pd

from rorqual.humpback.corrections import Phrase, Song
from rorqual.humpback.structure import catalogue
from rorqual.humpback.structure.analysis import Structure, saved_units
from rorqual.humpback.structure.catalogue import Catalogue, Example, PhraseType
from rorqual.humpback.structure.description import sound_distances
from rorqual.humpback.structure.stream import Stream, evenly, intervals
from rorqual.humpback.structure.themes import UNCLEAR, number_themes
from rorqual.study import OpenStudy, Study
from rorqual.study.decisions import Decisions
from rorqual.study.timeline import Timeline
from rorqual.workflows.review_marks import AUTOMATIC, mark_review, stray_decisions

_UNITS, _PHRASES = f"{AUTOMATIC}/units.parquet", f"{AUTOMATIC}/phrases.parquet"
_FEATURES, _CATALOGUE = f"{AUTOMATIC}/features.npy", f"{AUTOMATIC}/{catalogue.FILE}"
_PLACE = ["recording", "channel", "site", "begin_s", "end_s", "time", "stretch", "stretch_s"]
_NEW_EXAMPLES = 3


def save_automatic(
    study: OpenStudy, found: Structure, sounds: pd.DataFrame, features: np.ndarray, saved: Catalogue
) -> None:
    """Keep the structure that was `found` among `sounds`, given their `features` and the catalogue built on."""
    keys = ["stretch", "stretch_s"]
    rows = sounds[keys].assign(row=np.arange(len(sounds))).drop_duplicates(keys)
    given = {UNCLEAR, *found.units["label"], *(each.name for each in saved.phrase_types)}
    np.save(study.draft(_FEATURES), features[found.units[keys].merge(rows, "left")["row"].to_numpy(int)])
    found.units.to_parquet(study.draft(_UNITS))
    found.phrases.assign(lettered=~found.phrases["phrase_type"].isin(given)).to_parquet(study.draft(_PHRASES))
    study.write_text(_CATALOGUE, found.catalogue.model_dump_json())


def corrected_structure(study: OpenStudy, timeline: Timeline) -> Structure:
    """The saved automatic results as the study's decisions leave them."""
    automatic, revision = AutomaticSong(study, timeline), Decisions(study.path).revision()
    study.problems += stray_decisions(study, timeline)
    song = automatic.corrected(until=revision)
    units, phrases = automatic.tables(song)
    note = (
        f"The results were reviewed: of {len(automatic.phrases):,} phrases found automatically, "
        f"{len(automatic.phrases) - phrases['review'].ne('redrawn').sum():,} were redrawn, retyped or "
        f"removed, and {phrases['review'].eq('renamed').sum():,} are of types that were renamed or merged."
    )
    mark_review(study, revision, automatic.fingerprint, note)
    if not revision:
        return Structure(units, phrases.drop(columns="review"), automatic.catalogue)
    return Structure(units, phrases, automatic.catalogue_of(song, phrases))


class AutomaticSong:
    """What `save_automatic` kept."""

    def __init__(self, study: Study, timeline: Timeline) -> None:
        self._study, self.timeline = study, timeline
        self.units, self.phrases = pd.read_parquet(study.file(_UNITS)), pd.read_parquet(study.file(_PHRASES))
        self.catalogue = catalogue.load_catalogue(study.file(_CATALOGUE))
        self.fingerprint = self.phrases[["recording", "channel", "begin_s", "end_s", "phrase_type"]]
        self._unit_spans = timeline.of_boxes(self.units)
        edges = np.searchsorted(self.units["phrase"], np.arange(1, len(self.phrases) + 2)).tolist()
        spans, names = timeline.of_boxes(self.phrases).tolist(), self.phrases["phrase_type"].tolist()
        self._found = [
            Phrase(spans[row][0], spans[row][1], range(*edges[row : row + 2]), names[row], lettered, row)
            for row, lettered in enumerate(self.phrases["lettered"])
        ]

    def corrected(self, until: float = math.inf) -> Song:
        """The song after each decision in turn, up to a revision."""
        song = Song([*self._found], self._unit_spans, self.timeline.part)
        rows = Decisions(self._study.path).table("type", "letter", "phrase", "not phrase", until=until)
        spans = self.timeline.of_boxes(rows)
        step = rows[["action", "kind", "value", "about"]]
        firsts = np.flatnonzero((step != step.shift()).any(axis=1))
        for (_, kind, name, _), own in zip(step.to_numpy()[firsts], np.split(spans, firsts[1:]), strict=False):
            own = own[np.isfinite(own[:, 0])]
            if kind in ("type", "letter"):
                (song.rename if kind == "type" else song.keep_letter)(own.mean(axis=1), name)
                continue
            for begin, end in own.tolist():
                song.put(begin, end, name if kind == "phrase" else None)
        song.settle_letters(each.name for each in self.catalogue.phrase_types)
        return song

    def tables(self, song: Song) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The units and phrases of a corrected song. `review` says what was done to each phrase."""
        rows = np.array([each.row for each in song.phrases], int)
        phrases = self.phrases.drop(columns="lettered").reindex(rows).reset_index(drop=True)
        review = np.array([self._change(each) for each in song.phrases], "U7")
        sizes = np.array([len(each.units) for each in song.phrases], int)
        number = np.arange(1, len(rows) + 1)
        units = self.units.iloc[[unit for each in song.phrases for unit in each.units]].reset_index(drop=True)
        units["phrase"] = number.repeat(sizes)
        if (redrawn := np.flatnonzero(review == "redrawn")).size:
            begins, ends = np.array([(song.phrases[k].begin, song.phrases[k].end) for k in redrawn]).T
            place = self.timeline.locate(begins).rename(columns={"offset_s": "begin_s"}).set_axis(redrawn)
            place["end_s"] = (place["begin_s"] + ends - begins).round(4)
            band = units.groupby(units["phrase"] - 1).agg({"low_hz": "min", "high_hz": "max"}).reindex(redrawn)
            phrases.update(place[_PLACE].join(band))
        band_hz = {"low_hz": self.units["low_hz"].min(), "high_hz": self.units["high_hz"].max()}
        phrases = phrases.fillna({"confidence": 1.0, "transitional": False, "unheard": False} | band_hz).assign(
            phrase=number,
            phrase_type=pd.array([each.name for each in song.phrases], "str"),
            units=sizes,
            theme=0,
            cycle=0,
        )
        phrases = number_themes(phrases.astype(self.phrases.dtypes.drop("lettered")).assign(review=review))
        labels = phrases[["phrase_type", "theme", "cycle"]].iloc[units["phrase"] - 1].reset_index(drop=True)
        return units.assign(**labels), phrases

    def _change(self, phrase: Phrase) -> str:
        if phrase.row < 0 or (phrase.begin, phrase.end) != ((found := self._found[phrase.row]).begin, found.end):
            return "redrawn"
        return "renamed" if phrase.name != found.name and not phrase.automatic else ""

    def catalogue_of(self, song: Song, phrases: pd.DataFrame) -> Catalogue:
        """The catalogue under the song's names. An example of this study goes wherever its own phrase went."""
        names: dict[str, Counter[str]] = defaultdict(Counter)
        for each in song.phrases:
            names[self._found[each.row].name if each.row >= 0 else ""][each.name] += 1
        features = np.load(self._study.file(_FEATURES), mmap_mode="r")

        def example(index: int) -> Example:
            rows = song.phrases[index].units
            begins, ends = self._unit_spans[rows].T
            interval_s = intervals(begins, ends, np.zeros(len(rows)))
            stream = Stream(features[rows], sound_distances, ends - begins, interval_s, np.ones(len(rows)))
            place = phrases.iloc[index][["recording", "channel", "begin_s", "end_s"]].to_dict()
            return Example(**place, units=saved_units(self.units["unit"].iloc[rows], stream))

        before = self.corrected(until=0)
        ranked: dict[str, list[tuple[int, Example]]] = defaultdict(list)
        for entry in self.catalogue.phrase_types:
            heir = max(names[entry.name], key=names[entry.name].__getitem__, default=entry.name)
            for rank, (old, middle) in enumerate(zip(entry.examples, self._middles(entry.examples), strict=True)):
                if (row := before.at(middle)) is None or before.phrases[row].name != entry.name:
                    ranked[heir].append((rank, old))
                elif (index := song.at(middle)) is not None and (now := song.phrases[index]).units:
                    ranked[now.name].append((rank, example(index) if self._change(now) == "redrawn" else old))
        lacking = phrases[~phrases["phrase_type"].isin(list(ranked)) & (phrases["units"] > 0)]
        for name, rows in lacking.groupby("phrase_type").groups.items():
            ranked[name] = [(0, example(index)) for index in rows[evenly(len(rows), _NEW_EXAMPLES)]]
        entries = [
            PhraseType(name=name, examples=[each for _, each in sorted(examples, key=lambda pair: pair[0])])
            for name, examples in ranked.items()
            if name != UNCLEAR
        ]
        return self.catalogue.model_copy(update={"phrase_types": entries})

    def _middles(self, examples: Iterable[Example]) -> list[float]:
        places = pd.DataFrame(each.model_dump(exclude={"units"}) for each in examples)
        return self.timeline.of_boxes(places).mean(axis=1).tolist()
