import shutil

import numpy as np
import pandas as pd
import pytest
import soundfile

import rorqual
from rorqual.annotations import read_annotations
from rorqual.fin.evaluation import Scores
from rorqual.study.decisions import Decisions, pulse
from rorqual.workflows.fin_labels import LabelSettings, load_clips

pytest.importorskip("torch")
from rorqual.fin.training import fitting


@pytest.fixture(scope="module")
def audio(tmp_path_factory):
    return rorqual.simulate(tmp_path_factory.mktemp("train") / "audio", recordings=4, duration_s=240, rate=200).path


def counts(inputs, **options):
    clips = [clip.labelled for clip in load_clips(inputs, LabelSettings(**options), [])]
    return sum(len(each.pulses_s) for each in clips), sum(len(each.empty_windows_s()) for each in clips)


def test_unmarked_time_is_negative_only_when_the_labels_are_complete(audio):
    boxed = sum(len(read_annotations(table)) for table in audio.glob("*.pulses.txt"))
    assert counts(audio) == (boxed, 0)
    pulses, empty = counts(audio, complete=True)
    assert pulses == boxed
    assert 80 < empty < 4 * 240 / 5 - boxed


def test_labels_say_which_boxes_are_pulses(audio, tmp_path):
    recording = min(audio.glob("*.wav"))
    rows = [(20, 21, 15, 25, "Fin"), (50, 51, 15, 25, "blue"), (80, 81, 15, 25, "no"), (110, 111, 15, 25, "unsure")]
    rows += [(140, 141, 60, 90, "fin"), (170, 200, 15, 25, "fin")]
    table = pd.DataFrame(rows, columns=["begin_s", "end_s", "low_hz", "high_hz", "label"]).assign(recording=recording)
    table.to_csv(tmp_path / "mine.csv", index=False)
    assert counts(tmp_path / "mine.csv") == (2, 1)
    assert counts(tmp_path / "mine.csv", pulse_label=["fin"]) == (1, 2)


def test_one_recordings_table_is_not_lent_to_another(audio, tmp_path):
    first, second = sorted(audio.glob("*.wav"))[:2]
    (table := tmp_path / f"{first.stem}.txt").write_text("20\t21\tfin\n")
    assert counts([first, second], annotations=table) == (1, 0)
    shutil.copy(first, tmp_path)
    (tmp_path / "lost.txt").write_text("50\t51\tfin\n")
    assert counts([table, tmp_path / "lost.txt"]) == (1, 0)


def test_unusable_recordings_are_listed_and_are_not_labels(audio, tmp_path):
    first, second = sorted(audio.glob("*.wav"))[:2]
    (tmp_path / "empty.wav").touch()
    soundfile.write(tmp_path / "slow.wav", np.random.default_rng(0).normal(0, 0.1, 4000), 20)
    problems = []
    clips = load_clips([first, tmp_path / "empty.wav"], LabelSettings(background=[second, tmp_path]), problems)
    assert [clip.recording for clip in clips] == [str(first), str(second)]
    assert {problem.kind for problem in problems} == {"unreadable", "sample_rate"}


def test_a_misspelt_pulse_label_is_refused(audio):
    first, second = sorted(audio.glob("*.wav"))[:2]
    with pytest.raises(rorqual.UsageError, match="'Q': no box has that label"):
        counts(first, pulse_label=["Q"], background=second)


@pytest.mark.parametrize("seed", [0, 1, 4])
def test_a_model_trained_from_nothing_on_raven_tables_detects(audio, tmp_path, cli, seed):
    """Left to itself, this network learns to fire beside the pulse from about half of all seeds."""
    options = "--model", "paper", "--from-scratch", "--complete", "--epochs", 30, "--seed", seed
    assert cli("fin", "train", audio, "-o", tmp_path / "model", *options).status == 0
    new = (
        rorqual.Study(tmp_path / "model").table("comparison.csv").set_index(["labels", "model"]).loc["held out", "new"]
    )
    assert new["recall"] > 0.8
    found = rorqual.fin_detect(audio, tmp_path / "study", model=str(tmp_path / "model" / "model.onnx"), jobs=1)
    assert found.summary["pulses"] >= 0.8 * counts(audio)[0]


def test_training_on_a_review_says_when_the_model_is_worse(audio, tmp_path, cli):
    study = rorqual.fin_detect(audio, tmp_path / "study", jobs=1)
    for row in study.table("pulses.csv").itertuples():
        Decisions(study.path).add([pulse(row.recording, 1, row.offset_s, "yes", "accepted")])
    # After two steps, a network from nothing has barely begun to learn.
    outcome = cli("fin", "train", study.path, "-o", tmp_path / "model", "--from-scratch", "--steps", 2)
    assert "worse than the old" in outcome.err
    assert rorqual.Study(tmp_path / "model").summary["worse"] is True


def test_interrupted_training_resumes_to_the_same_model(audio, tmp_path, monkeypatch):
    def stop_after_three(recipe, seed, first_step):
        firsts.append(first_step)
        for step, loss in enumerate(train(recipe, seed, first_step), first_step):
            if step == 3 and len(firsts) == 1:
                raise KeyboardInterrupt
            yield loss

    firsts, train = [], fitting.train
    monkeypatch.setattr(fitting, "train", stop_after_three)
    monkeypatch.setattr(fitting, "_SAVE_EVERY_S", -1)
    with pytest.raises(KeyboardInterrupt):
        rorqual.fin_train(audio, tmp_path / "broken", steps=6)
    resumed, whole = (rorqual.fin_train(audio, tmp_path / name, steps=6) for name in ("broken", "whole"))
    assert firsts == [0, 3, 0]
    assert resumed.file("model.onnx").read_bytes() == whole.file("model.onnx").read_bytes()


def test_an_unreviewed_study_is_refused(audio, tmp_path):
    study = rorqual.fin_detect(min(audio.glob("*.wav")), tmp_path / "study", jobs=1)
    with pytest.raises(rorqual.UsageError, match="no label"):
        rorqual.fin_train(study.path, tmp_path / "model")


def test_window_scores_agree_with_scikit_learn():
    from sklearn.metrics import precision_recall_curve, roc_auc_score

    rng = np.random.default_rng(0)
    positive, negative = rng.beta(4, 2, 300).round(2), rng.beta(2, 4, 900).round(2)
    summary = Scores(positive, negative, *[np.empty(0)] * 4).window_summary()
    truth, scores = np.arange(1200) < 300, np.concatenate([positive, negative])
    precision, recall, _ = precision_recall_curve(truth, scores)
    assert summary["auc"] == pytest.approx(roc_auc_score(truth, scores))
    assert summary["peak_f1"] == pytest.approx((2 * precision * recall / (precision + recall + 1e-12)).max())
    rates = (positive >= summary["equal_threshold"]).mean(), (negative < summary["equal_threshold"]).mean()
    assert rates[0] == pytest.approx(rates[1], abs=0.02)


def test_evaluation_leaves_each_source_out(audio, tmp_path, monkeypatch):
    from rorqual.workflows import fin_evaluate

    monkeypatch.setattr(fin_evaluate, "WIDTHS", (8, 128))
    monkeypatch.setattr(fin_evaluate, "KERNELS", (5,))
    sources = sorted(audio.glob("*.wav"))[:2]
    study = rorqual.fin_evaluate(sources, tmp_path / "out", complete=True, sweep=True, epochs=3, jobs=1)

    scores = study.table("scores.csv")
    assert scores["source"].tolist() == [*map(str, sources), "all"] * 3
    assert study.summary["models"]["default"]["auc"] > 0.99
    assert study.summary["models"]["default"]["false_alarms_per_hour"] == 0
    noise = study.table("noise.csv").query("model == 'default'").set_index("snr_db")["auc"]
    assert noise[-20] < noise[10]
    assert len(study.table("sweep.csv")) == 4
    assert {path.stem for path in study.path.glob("figures/*.svg")} == {"roc", "noise", "sweep", "events"}


def test_a_sweep_without_folds_is_refused(tmp_path):
    with pytest.raises(rorqual.UsageError, match="--no-folds"):
        rorqual.fin_evaluate(tmp_path, tmp_path / "out", folds=False, sweep=True)


def test_evaluation_needs_empty_time(audio, tmp_path):
    with pytest.raises(rorqual.UsageError, match="--complete"):
        rorqual.fin_evaluate(audio, tmp_path / "out", folds=False)
