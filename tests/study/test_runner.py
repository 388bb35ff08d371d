import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
import toy

import rorqual
from rorqual import RorqualError, Study, UsageError
from rorqual.fin.model import model_path
from rorqual.study import open_study

posix = pytest.mark.skipif(os.name != "posix", reason="sends signals")
TABLES = ("levels.csv", "effort.csv", "problems.csv")


@pytest.fixture
def audio(tmp_path):
    toy.record(tmp_path / "audio" / "a_20200101_000000.wav", 0, 37)
    toy.record(tmp_path / "audio" / "a_20200101_000037.wav", 37, 63)
    return tmp_path / "audio"


@pytest.fixture
def trap(tmp_path):
    return tmp_path / "trap"


def calls(trap):
    """The first second of each piece analysed since the last look."""
    log = trap.with_suffix(".log")
    firsts = sorted(map(int, log.read_text().split())) if log.exists() else []
    log.unlink(missing_ok=True)
    return firsts


def tables(folder):
    return [(folder / name).read_bytes() for name in TABLES]


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def in_a_process(*arguments, before="pass"):
    command = [sys.executable, "-c", f"import toy; {before}; toy.main()", *map(str, arguments)]
    return subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, text=True, timeout=120)


def test_every_row_is_reported_once_in_its_own_file(audio, tmp_path):
    rows = toy.run(audio, tmp_path / "out").table("levels.csv")
    assert rows["level"].tolist() == rows["stretch_s"].tolist() == list(range(100))
    assert rows["offset_s"].tolist() == [*range(37), *range(63)]
    assert (rows["time"] == pd.Timestamp("2020-01-01", tz="UTC") + pd.to_timedelta(rows["level"], "s")).all()


def test_dead_time_splits_the_stretch_and_is_not_effort(audio, tmp_path):
    path = audio / "a_20200101_000037.wav"
    samples, rate = soundfile.read(path)
    samples[10 * rate : 25 * rate] = 0
    soundfile.write(path, samples, rate, "FLOAT")

    study = toy.run(audio, tmp_path / "out")

    rows, effort = study.table("levels.csv"), study.table("effort.csv")
    assert rows["level"].tolist() == [*range(47), *range(62, 100)]
    assert rows["stretch"].tolist() == [0] * 47 + [1] * 38
    assert rows["offset_s"].iloc[-1] == 62
    assert effort[["offset_s", "duration_s"]].to_numpy().tolist() == [[0, 37], [0, 10], [25, 38]]
    assert study.table("problems.csv")["kind"].tolist() == ["dead time"]


def test_a_silent_archive_gives_empty_tables(tmp_path):
    soundfile.write(tmp_path / "silent.wav", np.zeros(3000), toy.RATE)
    study = toy.run(tmp_path / "silent.wav", tmp_path / "out")
    assert study.table("effort.csv").empty
    assert study.table("levels.csv")["level"].empty


def test_only_new_and_changed_audio_is_redone(audio, tmp_path, trap):
    toy.run(audio, tmp_path / "out", trap)
    assert len(calls(trap)) == 10
    toy.run(audio, tmp_path / "out", trap)
    assert calls(trap) == []

    toy.record(audio / "a_20200102_000000.wav", 200, 10)
    toy.record(audio / "a_20200101_000000.wav", 500, 37)
    toy.run(audio, tmp_path / "out", trap)

    assert calls(trap) == [200, 500, 508, 518, 528]
    assert tables(tmp_path / "out") == tables(toy.run(audio, tmp_path / "fresh").path)


def test_recordings_that_leave_a_study_are_pointed_out(audio, tmp_path, caplog):
    first, second = sorted(audio.iterdir())
    toy.run(first, tmp_path / "out")
    toy.run(audio, tmp_path / "out")
    assert "leave the study" not in caplog.text
    toy.run(second, tmp_path / "out")
    assert f"1, such as {first}" in caplog.text


def test_a_study_may_be_named_from_the_home_folder(audio, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.chdir(audio)
    assert toy.run("~/audio", "~/out").path == Study("~/out").path == tmp_path / "out"


def test_changed_settings_never_mix_with_old_results(audio, tmp_path):
    toy.run(audio, tmp_path / "out")
    study = toy.run(audio, tmp_path / "out", gain=2)
    assert study.table("levels.csv")["level"].tolist() == list(range(0, 200, 2))
    assert Study(study.path).settings == {"gain": 2}
    assert [path.name for path in study.path.glob("gain-*")] == ["gain-2.txt"]


def test_another_versions_stored_results_go_once_a_run_has_succeeded(audio, tmp_path, trap):
    (old := toy.run(audio, tmp_path / "out").path / ".rorqual" / "results.sqlite").write_text("of an earlier version")
    with pytest.raises(ZeroDivisionError), open_study(tmp_path / "out", "toy", toy.ToySettings()):
        raise ZeroDivisionError
    assert old.exists()
    toy.run(audio, tmp_path / "out", trap, gain=2)
    assert not old.exists()
    calls(trap)
    toy.run(audio, tmp_path / "out", trap)
    assert calls(trap) == []


def test_a_failed_run_leaves_the_last_results_whole(audio, tmp_path):
    before = snapshot(toy.run(audio, tmp_path / "out").path)
    with pytest.raises(ZeroDivisionError), open_study(tmp_path / "out", "toy", toy.ToySettings(gain=3)) as study:
        study.write_text("levels.csv", "half")
        raise ZeroDivisionError
    assert snapshot(tmp_path / "out") == before


@posix
@pytest.mark.parametrize(("sent", "jobs"), [("SIGINT", 2), ("SIGKILL", 1), ("SIGKILL", 2)])
def test_a_stopped_run_resumes(audio, tmp_path, trap, sent, jobs):
    trap.write_text(sent)
    assert in_a_process(audio, tmp_path / "out", trap, jobs).returncode != 0
    with pytest.raises(RorqualError, match="unfinished"):
        Study(tmp_path / "out")
    calls(trap)

    toy.run(audio, tmp_path / "out", trap)

    assert 48 in (redone := calls(trap))
    assert len(redone) < 10
    assert tables(tmp_path / "out") == tables(toy.run(audio, tmp_path / "unbroken").path)


@posix
def test_a_killed_worker_costs_nothing(audio, tmp_path, trap):
    trap.write_text("kill the worker")
    toy.run(audio, tmp_path / "out", trap, jobs=2)
    assert not trap.exists()
    assert tables(tmp_path / "out") == tables(toy.run(audio, tmp_path / "unbroken").path)


@posix
def test_audio_that_always_kills_its_worker_is_listed_and_tried_again_later(audio, tmp_path, trap):
    trap.write_text("always kill the worker")
    study = toy.run(audio, tmp_path / "out", trap, jobs=2)
    assert study.table("levels.csv")["level"].tolist() == [*range(50), *range(60, 100)]
    assert [problem.kind for problem in study.problems if problem.unread] == ["crash"]

    trap.unlink()
    assert len(toy.run(audio, tmp_path / "out").table("levels.csv")) == 100


def test_audio_that_the_analysis_fails_on_is_listed_and_the_rest_is_done(audio, tmp_path, trap):
    trap.write_text("raise")
    study = toy.run(audio, tmp_path / "out", trap)
    assert study.table("levels.csv")["level"].tolist() == [*range(50), *range(60, 100)]
    assert ["odd audio" in problem.cause for problem in study.problems if problem.unread] == [True]


def test_a_run_that_could_analyse_nothing_fails(tmp_path, trap):
    trap.write_text("raise")
    toy.record(tmp_path / "a.wav", 50, 10)
    with pytest.raises(RorqualError, match=r"a\.wav: .*odd audio"):
        toy.run(tmp_path / "a.wav", tmp_path / "out", trap)


@posix
@pytest.mark.parametrize("room", [100, 9000])
def test_a_full_disk_is_named_and_the_run_resumes(audio, tmp_path, trap, room):
    limit = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))"
    stopped = in_a_process(audio, tmp_path / "out", trap, 1, before=limit)
    assert stopped.stderr.splitlines()[-1].startswith(f"rorqual.errors.RorqualError: {tmp_path / 'out'}")
    assert tables(toy.run(audio, tmp_path / "out").path) == tables(toy.run(audio, tmp_path / "unbroken").path)


def test_a_second_run_on_a_study_is_refused(audio, tmp_path):
    with open_study(tmp_path / "out", "toy", toy.ToySettings()) as study:
        study.write_text("draft.txt", "mine")
        with pytest.raises(RorqualError, match="another run"):
            toy.run(audio, tmp_path / "out")
    assert (tmp_path / "out" / "draft.txt").read_text() == "mine"


@pytest.mark.parametrize("name", ["notes.txt", "study.json", "levels.csv"])
def test_someone_elses_folder_is_refused_untouched(audio, tmp_path, name):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / name).write_text("{}")
    with pytest.raises(UsageError, match=name):
        toy.run(audio, tmp_path / "out")
    assert [path.name for path in (tmp_path / "out").iterdir()] == [name]


def test_a_study_of_another_command_or_a_newer_format_is_refused(audio, tmp_path):
    study = toy.run(audio, tmp_path / "out")
    with pytest.raises(UsageError, match="holds a 'toy' study"), open_study(study.path, "other", toy.ToySettings()):
        pass
    (study.path / "study.json").write_text(json.dumps(study.manifest | {"format_version": 99}))
    with pytest.raises(RorqualError, match="newer"):
        Study(study.path)


def test_a_persons_edits_survive_a_rerun(audio, tmp_path):
    out = toy.run(audio, tmp_path / "out").path
    (out / "levels.csv").write_text("corrected")
    (out / "notes.txt").write_text("mine")
    assert len(toy.run(audio, out).table("levels.csv")) == 100
    assert [path.read_text() for path in out.glob("edited/*/*")] == ["corrected"]
    assert (out / "notes.txt").read_text() == "mine"


def test_a_file_that_another_program_holds_is_named(audio, tmp_path, monkeypatch):
    def refuse(source, target, replace=os.replace):
        if target.name == "levels.csv":
            raise PermissionError(13, "Access is denied", source)
        replace(source, target)

    before = tables(toy.run(audio, tmp_path / "out").path)
    with monkeypatch.context() as patch, pytest.raises(RorqualError, match=r"out.levels\.csv: .*Close"):
        patch.setattr(os, "replace", refuse)
        toy.run(audio, tmp_path / "out")
    assert tables(toy.run(audio, tmp_path / "out").path) == before


def test_macos_companions_are_not_results(tmp_path):
    with open_study(tmp_path / "out", "toy", toy.ToySettings()) as study:
        study.write_text("._problems.csv", "")
    assert list(Study(study.path).manifest["files"]) == ["problems.csv"]


def test_map_keeps_order_and_reuses_results(tmp_path):
    def square(number):
        seen.append(number)
        return {"square": np.array([[number**2]]), "name": np.array([f"n{number}"])}

    seen = []
    for numbers in ([3, 1, 3], [2, 1]):
        with open_study(tmp_path / "out", "toy", toy.ToySettings(jobs=1)) as study:
            results = study.map(square, numbers, numbers)
        assert [(each["square"][0, 0], each["name"][0]) for each in results] == [(n**2, f"n{n}") for n in numbers]
    assert seen == [3, 1, 2]


@posix
def test_dask_gives_a_local_runs_tables_when_a_worker_is_killed(audio, tmp_path, trap, scheduler):
    import distributed

    trap.write_text("kill the worker")
    with distributed.Client(scheduler, set_as_default=False) as client:
        toy.run(audio, tmp_path / "out", trap, scheduler=client)
    assert not trap.exists()
    assert tables(tmp_path / "out") == tables(toy.run(audio, tmp_path / "local").path)


@posix
def test_dask_gives_a_local_runs_tables_when_the_client_is_restarted(audio, tmp_path, trap, scheduler):
    trap.write_text("SIGKILL")
    assert in_a_process(audio, tmp_path / "out", trap, scheduler).returncode < 0
    toy.run(audio, tmp_path / "out", scheduler=scheduler)
    assert tables(tmp_path / "out") == tables(toy.run(audio, tmp_path / "local").path)


@pytest.mark.parametrize(
    ("command", "table"),
    [
        ("fin detect", "song_pulses.csv"),
        ("humpback segment", "phrases.csv"),
        ("humpback find --example {audio} --begin 2 --end 17", "matches.csv"),
    ],
)
def test_commands_give_the_same_tables_on_dask(cli, tmp_path, scheduler, command, table):
    audio = tmp_path / "audio"
    rorqual.simulate(audio, species=command.split()[0], duration_s=150, rate=4000)
    arguments = [word.format(audio=next(audio.glob("*.wav"))) for word in command.split()]
    assert cli(*arguments, audio, "-o", tmp_path / "dask", "--scheduler", scheduler).status == 0
    assert cli(*arguments, audio, "-o", tmp_path / "local", "--jobs", 1).status == 0
    assert len(Study(tmp_path / "dask").table(table)) > 1
    assert (tmp_path / "dask" / table).read_bytes() == (tmp_path / "local" / table).read_bytes()


def test_dask_workers_find_a_model_named_from_the_clients_folder(tmp_path, scheduler, monkeypatch):
    rorqual.simulate(tmp_path / "audio", duration_s=60, rate=200)
    shutil.copy(model_path("default"), tmp_path / "mine.onnx")
    monkeypatch.chdir(tmp_path)
    assert rorqual.fin_detect("audio", "out", model="mine.onnx", scheduler=scheduler).summary["pulses"]
