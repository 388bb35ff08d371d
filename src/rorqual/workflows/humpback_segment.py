"""`rorqual humpback segment`: from recordings to units, phrases, themes and song cycles."""

import numpy as np

from rorqual.dsp.audio import Audio, Tables
from rorqual.errors import UsageError
from rorqual.humpback.structure.analysis import StructureSettings
from rorqual.humpback.structure.catalogue import Catalogue, load_catalogue
from rorqual.humpback.structure.description import FEATURES
from rorqual.humpback.structure.detection import MARGIN_S, detect_units
from rorqual.humpback.structure.from_audio import segment_song
from rorqual.humpback.structure.song import CLIP_S
from rorqual.humpback.structure.spectra import MIN_RATE, RATE
from rorqual.recordings import ReadSettings, open_archive
from rorqual.settings import ComputeSettings, Inputs, PathLike, takes
from rorqual.study import Study, open_study
from rorqual.workflows.humpback_structure import read_labels, with_labels
from rorqual.workflows.phrase_corrections import save_automatic
from rorqual.workflows.phrase_refresh import catch_up, write_phrases

PIECE_S = 900


class SegmentSettings(StructureSettings, ReadSettings, ComputeSettings): ...


@takes(SegmentSettings)
def humpback_segment(inputs: Inputs, out: PathLike, settings: SegmentSettings) -> Study:
    """Find humpback song in recordings, and its units, phrases, themes and cycles. No labels are needed.

    Running it again on the same `out`, as with labels or a catalogue, listens only to audio that is new or changed.
    """
    catch_up(settings.catalogue)
    saved = load_catalogue(settings.catalogue) if settings.catalogue else Catalogue(source="audio")
    if saved.source != "audio":
        raise UsageError(f"{settings.catalogue}: this catalogue was made from transcripts, so it holds no sounds")
    archive = open_archive(inputs, settings, min_rate=MIN_RATE)
    labels = read_labels({each.path: each.duration_s for each in archive.recordings}, settings)
    with open_study(out, "humpback segment", settings) as study:
        run = study.analyze(archive, _listen, key=(), rate=RATE, piece_s=PIECE_S, margin_s=MARGIN_S, label="Listening")
        sounds = run.table("units").rename(columns={"offset_s": "begin_s"}).round({"begin_s": 3, "stretch_s": 3})
        sounds["end_s"] = (sounds["begin_s"] + sounds["duration_s"]).round(3)
        sounds["in_clip"] = np.array([each.duration_s < CLIP_S for each in run.stretches], bool)[sounds["stretch"]]
        chunks = [np.empty((0, FEATURES), np.float16), *(columns["features"] for _, columns in run.chunks("units"))]
        features = np.concatenate(chunks)
        found = segment_song(with_labels(sounds, labels), features, saved, settings.lumping)
        save_automatic(study, found, sounds, features, saved)
        write_phrases(study, run.effort(), run.stretches, settings)
    return study


def _listen(audio: Audio) -> Tables:
    return {"units": detect_units(audio)}
