import numpy as np
import pandas as pd
import pytest

from rorqual.fin.precision import Judged, suggest_threshold, true_share
from rorqual.study.timeline import Timeline
from rorqual.workflows.fin_samples import Detections

NONE = Judged(0, np.empty(0), np.empty(0, str))


def judged(population, scores, true):
    return Judged(population, scores, np.where(true, "yes", "no"))


def detections(scores, model):
    """Pulses in a strict rhythm over 20 files, which is what a weak shuffle would trip on."""
    files = pd.DataFrame({"recording": [f"/site/{number}.wav" for number in range(20)], "stretch": range(20)})
    effort = files.assign(channel=1, site="", recorder="", start=pd.NaT, offset_s=0.0, stretch_s=0.0, duration_s=3600.0)
    effort["start"] = effort["start"].dt.tz_localize("UTC")
    rows = np.arange(len(scores))
    pulses = pd.DataFrame({"stretch": rows // 200, "stretch_s": 16.0 * (rows % 200), "score": scores})
    return Detections(Timeline(effort), pulses, pulses[:0], [{"threshold": 0.5, "model_sha256": model}])


def test_the_interval_covers_the_truth_when_false_detections_come_in_runs():
    true = (np.arange(4000) % 200 > 20) & (np.arange(4000) > 300)
    shares = []
    for model in range(150):
        rows = detections(np.full(4000, 0.9), model).order("accepted")[:100]
        shares.append(true_share(judged(4000, rows, true[rows])))
    assert np.mean([each["ci"][0] <= true.mean() <= each["ci"][1] for each in shares]) >= 0.93
    assert np.mean([each["share"] for each in shares]) == pytest.approx(true.mean(), abs=0.01)


def test_unsure_verdicts_widen_the_interval_and_picked_ones_do_not_count():
    plain = true_share(Judged(999, np.ones(50), np.array(["yes"] * 40 + ["no"] * 10)))
    unsure = true_share(Judged(999, np.ones(60), np.array(["yes"] * 40 + ["no"] * 10 + ["unsure"] * 10)))
    assert unsure["share"] == plain["share"] == 0.8
    assert unsure["ci"][0] < plain["ci"][0] < plain["ci"][1] < unsure["ci"][1]
    picked = Judged.first_of(999, np.ones(100), np.array(["", "yes"] * 50))
    assert true_share(picked)["share"] is None
    assert true_share(Judged(3, np.ones(3), np.array(["yes", "no", "yes"])))["ci"] == pytest.approx([2 / 3, 2 / 3])


def test_the_threshold_moves_only_for_a_clear_gain():
    high, low = np.linspace(0.5, 0.99, 100), np.linspace(0.02, 0.49, 100)
    raised = suggest_threshold(judged(1000, high, high > 0.7), NONE, 0.5)
    assert (raised["threshold"], raised["false_change"]) == (pytest.approx(0.7, abs=0.01), -410)
    lowered = suggest_threshold(judged(1000, high, high > 0), judged(500, low, low > 0.3), 0.5)
    assert (lowered["threshold"], lowered["missed_change"]) == (pytest.approx(0.3, abs=0.01), -205)
    assert suggest_threshold(judged(1000, high, high > 0.507), judged(500, low, low > 1), 0.5)["threshold"] == 0.5
    assert suggest_threshold(judged(1000, high[:29], high[:29] > 0.6), NONE, 0.5) is None
