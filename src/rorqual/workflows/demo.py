"""`rorqual demo`: both species' pipelines on simulated song, scored against its truth."""

import logging
from typing import Any

import numpy as np
from pydantic import Field

from rorqual.annotations import annotations_for
from rorqual.settings import ComputeSettings, PathLike, SeedSettings, takes
from rorqual.study import Study, open_study
from rorqual.workflows.fin_detect import fin_detect
from rorqual.workflows.humpback_score import humpback_score
from rorqual.workflows.humpback_segment import humpback_segment
from rorqual.workflows.humpback_topics import humpback_topics
from rorqual.workflows.simulate import simulate

log = logging.getLogger(__name__)


class DemoSettings(SeedSettings, ComputeSettings):
    jobs: int | None = Field(default=1, ge=1, exclude=True, description="Worker processes. One is quickest here.")


@takes(DemoSettings)
def demo(out: PathLike = "rorqual-demo", *, settings: DemoSettings) -> dict[str, Any]:
    """Simulate fin and humpback song, run both pipelines on it, and score them against the simulation's truth.

    The result holds each pipeline's scores and the path of its report.
    """
    compute: dict[str, Any] = {"jobs": settings.jobs, "scheduler": settings.scheduler}
    with open_study(out, "demo", settings) as study:
        log.info("Everything in this demo is simulated: no whale was recorded.")
        fin_audio, humpback_audio = study.path / "simulated-fin", study.path / "simulated-humpback"
        simulate(fin_audio, species="fin", recordings=4, duration_s=1800, snr_db=15, seed=settings.seed)
        simulate(humpback_audio, species="humpback", recordings=2, rate=8000, snr_db=15, seed=settings.seed)
        pulses = fin_detect(fin_audio, study.path / "fin", seed=settings.seed, **compute)
        structure = humpback_segment(humpback_audio, study.path / "humpback", **compute)
        topics = humpback_topics(humpback_audio, study.path / "humpback-topics", seed=settings.seed, **compute)
        result = {
            "simulated": True,
            "fin detect": _pulse_scores(pulses) | _report(pulses),
            "humpback segment": {"ari": humpback_score(structure)["ari"]} | _report(structure),
            "humpback topics": {"ari": humpback_score(topics)["ari"]} | _report(topics),
        }
        study.write_json("summary.json", result)
    return result


def _pulse_scores(study: Study) -> dict[str, Any]:
    pulses = study.table("pulses.csv")
    simulated = found = 0
    for recording, boxes in annotations_for(study.table("recordings.csv")["recording"].tolist(), kind="pulses").items():
        times_s = pulses.loc[pulses["recording"] == recording, "offset_s"].to_numpy()
        simulated += len(boxes)
        found += int((np.searchsorted(times_s, boxes["end_s"]) > np.searchsorted(times_s, boxes["begin_s"])).sum())
    return {"pulses": simulated, "recall": round(found / simulated, 3), "false_alarms": len(pulses) - found}


def _report(study: Study) -> dict[str, Any]:
    return {"report": str(study.file("report.html").absolute())}
