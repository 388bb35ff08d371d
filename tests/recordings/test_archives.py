import json
import os
import sys

import pandas as pd
import pytest
from audio_files import T0, harp_chunk, kinds, named, noise, outline, put, wav, write

import rorqual
from rorqual.errors import RorqualError, UsageError
from rorqual.recordings import ReadSettings, open_archive


def names(archive):
    return [recording.file.name for recording in archive.recordings]


def test_a_search_finds_recordings_and_nothing_else(tmp_path):
    wanted = ["a.WAV", "deep/er/b.wav", "odd [1] é.wav"]
    for seed, name in enumerate([*wanted, "._a.WAV", ".Trash/c.wav", "study/.rorqual/d.wav", "$RECYCLE.BIN/e.wav"]):
        put(tmp_path / name, wav(noise(100, seed)))
    put(tmp_path / "notes.txt", b"calm sea")
    for given in (tmp_path, tmp_path / "*", tmp_path / "**", tmp_path / "**" / "*.*"):
        archive = open_archive(given)
        assert (names(archive), archive.problems) == (["a.WAV", "b.wav", "odd [1] é.wav"], [])
    assert names(open_archive(tmp_path / wanted[2])) == [wanted[2]]


@pytest.mark.skipif(os.name == "nt", reason="needs symbolic links")
def test_links_are_followed_once_and_a_broken_one_is_listed(tmp_path):
    write(tmp_path / "disk" / "a.wav", noise(100))
    (tmp_path / "in").mkdir()
    for name, target in {"disk": "disk", "loop": "in", "gone.wav": "nowhere.wav"}.items():
        (tmp_path / "in" / name).symlink_to(tmp_path / target)
    archive = open_archive(tmp_path / "in")
    assert (names(archive), kinds(archive)) == (["a.wav"], ["unreadable"])


def test_bad_files_are_listed_and_the_rest_keep_their_times(tmp_path):
    bad = {10: b"", 20: wav(noise(0)), 30: noise(500).tobytes(), 40: wav(noise(1000))[:30]}
    for start_s, content in (bad | {0: wav(noise(1000)), 50: wav(noise(1000, 1))}).items():
        put(tmp_path / named(start_s), content)
    for start_s in (0, 60):
        put(tmp_path / named(start_s, suffix="sud"), b"packed")
    archive = open_archive(tmp_path)
    assert outline(archive) == [(0, 10), (50, 10)]
    listed = [os.path.basename(problem.recording) for problem in archive.problems if problem.unread]
    assert listed == [*map(named, bad), named(60, suffix="sud")]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_odd_characters_in_names_neither_crash_nor_reach_the_terminal(tmp_path, cli):
    for name in (os.fsdecode(b"caf\xe9.wav"), "\x1b[31mred.wav"):
        put(tmp_path / name, wav(noise(100)))
    outcome = cli("inspect", tmp_path)
    assert outcome.status == 3
    assert "not valid UTF-8" in outcome.out
    assert r"\x1b[31mred.wav" in outcome.out


def test_an_input_that_holds_no_recordings_is_listed(tmp_path):
    (tmp_path / "unmounted").mkdir()
    archive = open_archive([write(tmp_path / "a.wav", noise(100)), tmp_path / "unmounted"])
    assert [(each.recording, each.unread) for each in archive.problems] == [(str(tmp_path / "unmounted"), True)]


def test_a_deployment_matches_however_an_accent_is_spelled(tmp_path):
    table = put(tmp_path / "sites.csv", "pattern,site\nA\u00e7ores,Faial\n".encode())
    path = write(tmp_path / "Ac\u0327ores" / "a.wav", noise(100))
    assert open_archive(path, ReadSettings(deployments=table)).stretches[0].site == "Faial"


def test_errors_name_the_path_and_the_cause(tmp_path):
    with pytest.raises(UsageError, match=r"gone\.wav: no such file"):
        open_archive(tmp_path / "gone.wav")
    with pytest.raises(RorqualError, match="no recordings found"):
        open_archive(tmp_path)
    with pytest.raises(RorqualError, match=r"a\.wav: the file is empty"):
        open_archive(put(tmp_path / "a.wav", b""))
    path = write(tmp_path / "b.wav", noise(100), 50)
    with pytest.raises(RorqualError, match=r"b\.wav: its sample rate of 50 Hz is too low"):
        open_archive(path, min_rate=2000)
    with pytest.raises(RorqualError, match=r"b\.wav: there is no channel 2"):
        open_archive(path, ReadSettings(channel=2))


def test_the_first_channel_is_the_default_and_that_is_said(tmp_path, caplog):
    write(tmp_path / "a.wav", noise(100, channels=3))
    assert [stretch.channel for stretch in open_archive(tmp_path).stretches] == [1]
    assert "--channel" in caplog.text
    assert [stretch.channel for stretch in open_archive(tmp_path, ReadSettings(channel="3, 1")).stretches] == [1, 3]


@pytest.mark.parametrize(
    "table",
    [
        "pattern,site,timezone,sensitivity_db\n*north*,N,UTC-1,-170.5\nsouth/*.wav,S,,\n671,T,,176\n",
        "Moorings\n\nPath;Site;Time zone;Sensitivity (dB)\nnorth;N;-01:00;170,5\n.\\South\\;S;;\n671_*;T;;176\n",
    ],
)
def test_deployments_give_sites_zones_and_sensitivities(tmp_path, table):
    top = tmp_path / "northern" / "archive"
    for name in (f"north/{named(0)}", f"south/{named(0)}", named(0, "671"), named(0, "6712")):
        write(top / name, noise(100))
    archive = open_archive(top, ReadSettings(deployments=put(tmp_path / "d.csv", table.encode()), site="other"))
    found = [(one.site, (one.start - T0).total_seconds(), one.sensitivity_db) for one in archive.stretches]
    assert found == [("N", 3600, 170.5), ("S", 0, None), ("T", 0, 176), ("other", 0, None)]
    assert kinds(archive) == ["deployment"]


def test_gains_and_full_scale_enter_the_calibration(tmp_path):
    path = put(tmp_path / "a.x.wav", wav(noise(100), before=harp_chunk([(0, 100)], gain=10)))
    table = put(tmp_path / "d.csv", b"pattern,sensitivity_db,gain_db,full_scale_v\n*,-170,12,10\n")
    assert open_archive(path, ReadSettings(deployments=table)).stretches[0].sensitivity_db == 170 - 12 + 20 - 20


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("pattern,timezone\n*,Atlantis\n", "line 2: unknown time zone"),
        ("site,timezone\nA,UTC\n", "no column 'pattern'"),
        ("pattern,site,local zone\n*,A,-8\n", "'local zone'"),
        ("pattern,sites\n*,A\n", "'sites' site"),
        ("pattern,site,timzeone\n*,A,-8\n", "'timzeone' timezone"),
        ("pattern,site,start\n671,A,2019\n671,B,2020\n", "line 3: line 2 has the same pattern"),
    ],
)
def test_a_bad_deployments_table_is_refused(tmp_path, table, message):
    with pytest.raises(UsageError, match=message):
        open_archive(write(tmp_path / "a.wav", noise(9)), ReadSettings(deployments=put(tmp_path / "d", table.encode())))


@pytest.fixture
def duty_cycled(tmp_path):
    for start_s in (0, 900, 3600, 6300):
        write(tmp_path / named(start_s), noise(9000, start_s), 10)
    return tmp_path


def test_inspect_gives_a_row_a_recording_with_totals(duty_cycled, cli):
    frame = rorqual.inspect(duty_cycled, site="A")
    assert frame.stretch.tolist() == [0, 0, 1, 2]
    assert frame.gaps_s.tolist() == [[], [], [1800], [1800]]
    assert frame.start[0] == pd.Timestamp(T0)
    assert frame.attrs == {"hours": 1, "stretches": 3, "duty_cycle": 0.5}
    outcome = cli("inspect", duty_cycled)
    assert outcome.status == 0
    assert all(text in outcome.out for text in (named(900), "2020-02-01T00:05:00Z", "1.00 hours", "Duty cycle: 50%"))


def test_inspect_prints_one_json_array_with_the_unreadable_files_in_it(duty_cycled, cli):
    put(duty_cycled / "z.wav", b"")
    outcome = cli("inspect", duty_cycled, "--json")
    first, *_, last = json.loads(outcome.out)
    assert outcome.status == 3
    assert first == {
        "recording": str(duty_cycled / named(0)),
        "start": "2020-01-31T23:50:00Z",
        "duration_s": 900,
        "sample_rate": 10,
        "channels": 1,
        "time_source": "name",
        "site": "",
        "recorder": "rec",
        "stretch": 0,
        "gaps_s": [],
        "problems": [],
        "unread": False,
    }
    assert (last["start"], last["duration_s"], last["problems"]) == (None, 0, ["the file is empty"])
    assert "the file is empty" in cli("inspect", duty_cycled / "z.wav").out
