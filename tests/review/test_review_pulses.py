import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import Mock

import pandas as pd
import pytest

import rorqual
from rorqual.errors import UsageError
from rorqual.study.decisions import Decisions, pulse

MEASURED = ["offset_s", "center_hz", "peak_hz", "bandwidth_hz", "level_db"]


def analysed(study):
    """The pulses that the analysis saw."""
    both = pd.concat([study.table("song_pulses.csv"), study.table("dropped_pulses.csv")])
    return both.sort_values("stretch_s", ignore_index=True)


def review_of(study):
    (review,) = rorqual.Study(study.path).summary["reviews"]
    return review


def test_precision_comes_from_the_random_sample_alone(pulses, person):
    me = person(pulses)
    me.judge("doubtful", ["no"] * 8)
    me.judge("accepted", ["yes"] * 20 + ["no"] * 9)
    me.post("refresh")
    assert review_of(pulses)["precision"] is None
    assert "29 of the 30 verdicts needed" in (pulses.path / "report.html").read_text()

    me.judge("accepted", ["yes"])
    for item in me.get("items", sample="accepted", count=5):
        me.do("judge", at=item["at"], value="no", sample="bout")
    me.post("refresh")
    review = review_of(pulses)
    assert review["precision"] == 0.7
    assert review["precision_ci"] == pytest.approx([0.5060, 0.8527], abs=1e-4)
    assert "precision is 70.0% (95% confidence interval 50.6% to 85.3%)" in (pulses.path / "report.html").read_text()
    assert "Suggested threshold" in (pulses.path / "report.html").read_text()


def test_pulses_that_were_corrected_before_do_not_pass_for_the_detectors_precision(pulses, person, tmp_path):
    person(pulses).judge("accepted", ["no"])
    joint = rorqual.fin_analyze(pulses.path, tmp_path / "joint")
    me = person(joint)
    me.judge("accepted", ["yes"] * 30)
    assert "precision" not in me.get("status")["progress"]
    me.post("refresh")
    report = joint.file("report.html").read_text("utf-8")
    assert "earlier review left, the share that are true is 100.0%" in report and "precision is 100" not in report
    assert "Suggested threshold" not in report


def test_the_random_sample_still_draws_what_was_judged_elsewhere(pulses, person):
    me = person(pulses)
    (first,) = me.get("items", sample="accepted", count=1)
    me.do("judge", at=first["at"], value="no", sample="bout")
    assert me.judge("accepted", ["no"]) == [first]
    assert me.get("items", sample="accepted", count=1) != [first]


def test_decisions_outlive_another_model_and_reach_a_joint_analysis(pulses, person, tmp_path):
    me, before = person(pulses), pulses.table("pulses.csv")
    wrong, unreviewed = before.nlargest(2, "snr_db"), shutil.copytree(pulses.path, tmp_path / "unreviewed")
    for at in me.positions(wrong):
        me.do("judge", at=at, value="no", sample="bout")
    assert rorqual.fin_analyze([unreviewed, pulses.path], tmp_path / "joint").summary["pulses"] == len(before) - 2

    again = rorqual.fin_detect(pulses.audio, pulses.path, model="template", jobs=1)
    removed = again.table("corrections.csv").query("review == 'removed'")
    assert sorted(removed["stretch_s"]) == pytest.approx(sorted(wrong["stretch_s"]), abs=0.3)
    assert again.summary["pulses"] == len(again.table("pulses.csv")) - 2 == len(analysed(again))


def test_decisions_follow_their_recordings_from_another_system(pulses, cli):
    first = pulses.table("pulses.csv").iloc[0]
    old = "E:\\mooring\\" + Path(first["recording"]).name
    Decisions(pulses.path).add([pulse(old, 1, first["offset_s"], "no", "bout")])
    for wrong, cause in [(f"E:\\moor={pulses.audio}", f"Some are on {old}"), ("E:\\mooring=typo", "has no recording")]:
        with pytest.raises(UsageError, match=re.escape(cause)):
            rorqual.review_study(pulses.path, moved=dict([wrong.split("=")]))
    cli("review", pulses.path, "--moved", f"E:\\mooring\\={pulses.audio}")
    assert pulses.table("corrections.csv")["offset_s"].tolist() == [first["offset_s"]]


def test_a_pulse_that_a_person_adds_is_measured_like_a_detected_one(pulses, person):
    detected = pulses.table("pulses.csv")
    strict = rorqual.fin_detect(pulses.audio, pulses.path, threshold=min(detected["score"].median(), 0.99995), jobs=1)
    missed = detected[~detected["stretch_s"].isin(strict.table("pulses.csv")["stretch_s"])]
    me = person(pulses)
    assert len(me.get("items", sample="rejected", count=500)) >= len(missed) >= 3
    for at in me.positions(missed):
        me.do("add", at=at + 0.4)
    me.post("refresh")

    now = analysed(pulses)
    assert now.index[now["review"] == "added"].tolist() == missed.index.tolist()
    assert now["snr_db"].tolist() == pytest.approx(detected["snr_db"].tolist(), abs=1)  # its noise frames shift
    assert now.loc[missed.index, MEASURED].to_numpy() == pytest.approx(missed[MEASURED].to_numpy(), abs=0.2)
    assert (now["time"] - detected["time"]).abs().max() < pd.Timedelta(seconds=0.1)
    assert now["recording"].tolist() == detected["recording"].tolist()


def test_rows_marked_complete_confirm_their_pulses_and_reject_later_ones(pulses, person):
    me = person(pulses)
    rows = me.get("rows", at=me.get("items", sample="accepted", count=1)[0]["at"])
    assert sum(row["window"][1] - row["window"][0] for row in rows) == pytest.approx(900)
    row = rows[2]["window"]  # it runs across the end of a file
    me.do("complete", spans=[row])
    assert me.get("marks", begin=row[0], end=row[1])["complete"]
    assert Decisions(pulses.path).complete_spans()[["begin_s", "end_s"]].to_numpy().tolist() == [[240, 300], [0, 60]]

    inside = pulses.table("pulses.csv").query("240 <= stretch_s < 360")
    eager = rorqual.fin_detect(pulses.audio, pulses.path, threshold=1e-4, jobs=1)
    assert len(eager.table("pulses.csv").query("240 <= stretch_s < 360")) > len(inside)
    kept = analysed(eager).query("240 <= stretch_s < 360")
    assert kept["stretch_s"].tolist() == pytest.approx(inside["stretch_s"].tolist(), abs=0.1)
    assert set(kept["review"]) == {"confirmed"}


def test_the_rows_of_a_screen_share_one_reading_of_the_decisions(pulses, person):
    me = person(pulses)
    rows = me.get("rows", at=me.judge("accepted", ["yes"])[0]["at"])[:3]
    me.desk.store.pulses = Mock(wraps=me.desk.store.pulses)
    with ThreadPoolExecutor(3) as pool:
        assert len(list(pool.map(lambda row: me.desk.marks(*row["window"]), rows))) == 3
    assert me.desk.store.pulses.call_count == 1


def test_a_table_corrected_in_raven_gives_only_its_changes(pulses, cli, edit_in_raven):
    before, table = pulses.table("pulses.csv"), min((pulses.path / "raven").glob("*.pulses.*"))
    assert cli("review", pulses.path, "--from-raven", pulses.path / "raven").status == 0
    assert not Decisions(pulses.path).revision()

    gap_s = before["offset_s"][4] + 6
    box = {"Begin Time (s)": gap_s - 1, "End Time (s)": gap_s + 1, "File Offset (s)": gap_s - 1, "score": "", "run": ""}
    edit_in_raven(table, lambda rows: pd.concat([rows.drop(2), rows.head(1).assign(Selection=99, **box)]))
    edited = table.read_bytes()
    outcome = cli("review", pulses.path, "--from-raven", table)
    assert (outcome.status, "no 1, yes 1" in outcome.err) == (0, True)
    changes = pulses.table("corrections.csv").set_index("review")["offset_s"]
    assert changes["removed"] == before["offset_s"][2]
    assert changes["added"] == pytest.approx(gap_s, abs=1.2)
    assert table.read_bytes() == edited
    pd.testing.assert_frame_equal(pulses.table("pulses.csv"), before)

    rorqual.fin_detect(pulses.audio, pulses.path, threshold=0.5, jobs=1)
    (old,) = (pulses.path / "edited").rglob("*.txt")
    outcome = cli("review", pulses.path, "--from-raven", old)
    assert (outcome.status, "another run" in outcome.err) == (2, True)


def test_decisions_go_to_raven_and_back(pulses, person, tmp_path, edit_in_raven):
    me = person(pulses)
    first, second, third = me.positions(pulses.table("pulses.csv").head(3))
    for at, verdict in (first, "no"), (second, "unsure"), (third, "yes"):
        me.do("judge", at=at, value=verdict, sample="bout")
    rorqual.review_study(pulses.path, to_raven=tmp_path / "out")
    (table,) = (tmp_path / "out").iterdir()
    assert pd.read_csv(table, sep="\t")["verdict"].dropna().tolist() == ["no", "unsure", "yes"]
    with pytest.raises(rorqual.UsageError, match="new folder"):
        rorqual.review_study(pulses.path, to_raven=tmp_path / "out")

    me.do("judge", at=first, value="yes", sample="bout")  # which the older table must not take back
    edit_in_raven(table, lambda rows: rows.replace({"verdict": {"unsure": "N"}}))
    rorqual.review_study(pulses.path, from_raven=table)
    assert Decisions(pulses.path).pulses().sort_values("offset_s")["verdict"].tolist() == ["yes", "no", "yes"]

    edit_in_raven(table, lambda rows: rows.replace({"verdict": {"N": "perhaps"}}))
    with pytest.raises(rorqual.UsageError, match="'perhaps' is not yes, no or unsure"):
        rorqual.review_study(pulses.path, from_raven=table)


def test_a_persons_own_table_removes_nothing_unless_it_is_complete(pulses, tmp_path):
    before = pulses.table("pulses.csv")
    own = before[before["recording"] == before["recording"][0]]
    table = tmp_path / "20240105T000000.txt"
    table.write_text("".join(f"{at - 0.6}\t{at + 0.9}\tfin\n" for at in own["offset_s"][:4]))
    assert rorqual.review_study(pulses.path, from_raven=table).summary["pulses"] == len(before)
    study = rorqual.review_study(pulses.path, from_raven=table, complete=True)
    assert study.summary["pulses"] == len(before) - len(own) + 4


def test_wrong_studies_and_tables_are_refused_by_name(pulses, cli, tmp_path):
    songs = min((pulses.path / "raven").glob("*.songs.*"))
    (tmp_path / "table.csv").write_text("offset_s\n1\n20\n")
    rorqual.fin_analyze(tmp_path / "table.csv", tmp_path / "no-audio")
    for arguments, cause in [
        ([tmp_path / "absent"], "no such study"),
        ([tmp_path / "no-audio"], "no pulses that were detected in recordings"),
        ([pulses.path, "--from-raven", songs], "is a table of songs"),
        ([pulses.path, "--from-raven", tmp_path / "absent.txt"], "no such table"),
        ([pulses.path, "--complete"], "goes with --from-raven"),
    ]:
        outcome = cli("review", *arguments)
        assert (outcome.status, cause in outcome.err) == (2, True), outcome.err
