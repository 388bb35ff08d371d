"""`rorqual fin detect`: from recordings to measured pulses, and on to the analysis."""

import os
from functools import partial

from rorqual import fin
from rorqual.fin.boxes import pulse_boxes
from rorqual.fin.detection import DetectionSettings, detection_threshold, model_hash
from rorqual.fin.model import SHIPPED
from rorqual.fin.survey import survey
from rorqual.recordings import ReadSettings, open_archive
from rorqual.settings import ComputeSettings, Inputs, PathLike, takes
from rorqual.study import Study, open_study
from rorqual.workflows.fin_analyze import AnalysisSettings, analyze_into, check_analysis
from rorqual.workflows.fin_samples import detector_run, write_candidates

PIECE_S = 3600
DECIMALS = 4  # finer than any measurement


class FinDetectSettings(DetectionSettings, AnalysisSettings, ReadSettings, ComputeSettings): ...


@takes(FinDetectSettings)
def fin_detect(inputs: Inputs, out: PathLike, settings: FinDetectSettings) -> Study:
    """Find and measure fin whale pulses in files, folders, globs or URLs, then link them into songs and report.

    Running it again on the same `out` resumes, and analyses only audio that is new or changed.
    """
    check_analysis(settings)
    detection = settings.only(DetectionSettings)
    model = {"model_sha256": model_hash(detection), "threshold": detection_threshold(detection)}
    if detection.model not in SHIPPED:  # a cluster's workers start in other folders
        detection = detection.model_copy(update={"model": os.path.abspath(detection.model)})
    archive = open_archive(inputs, settings, min_rate=fin.MIN_RATE)
    with open_study(out, "fin detect", settings) as study:
        study.manifest.update(model)
        run = study.analyze(
            archive,
            partial(survey, detection),
            key=(model, detection.profile),
            rate=fin.RATE,
            piece_s=PIECE_S,
            margin_s=fin.MARGIN_S,
            label="Detecting",
        )
        pulses = run.table("pulses")
        pulses = pulses.round(dict.fromkeys(pulses.select_dtypes("floating"), DECIMALS))
        study.write_table("pulses.csv", pulses)
        study.write_raven("pulses", pulse_boxes(pulses, "score").assign(run=detector_run([study.settings | model])))
        write_candidates(study, run)
        analyze_into(study, pulses, run.effort(), run.table("noise"), settings)
    return study
