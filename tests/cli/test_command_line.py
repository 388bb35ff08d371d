import json
import os
import subprocess
import sys

import numpy as np
import pytest
import soundfile

import rorqual
from rorqual.cli.main import rorqual as group

COMMANDS = [
    (name, *sub)
    for name, each in group.commands.items()
    for sub in ([[n] for n in getattr(each, "commands", [])] or [[]])
]


@pytest.fixture
def noise(tmp_path):
    soundfile.write(tmp_path / "noise.wav", np.random.default_rng(0).normal(0, 0.01, 20_000), 2000)
    return tmp_path / "noise.wav"


@pytest.mark.parametrize("command", COMMANDS, ids=" ".join)
def test_every_command_has_help(cli, command):
    outcome = cli(*command, "--help")
    assert outcome.status == 0
    assert f"Usage: rorqual {' '.join(command)}" in outcome.out
    assert "None" not in outcome.out


def test_help_imports_nothing_heavy_and_detection_no_pytorch():
    script = (
        "import sys; from rorqual.cli.main import run; run(['fin', '--help']); assert 'numpy' not in sys.modules;"
        "import rorqual; rorqual.demo; assert not {'torch', 'distributed', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


@pytest.mark.parametrize("command", ["fin detect", "humpback topics", "humpback segment"])
@pytest.mark.parametrize(
    ("name", "options", "status", "named"),
    [
        ("missing.wav", [], 2, "missing.wav"),
        ("text.wav", [], 1, "text.wav"),
        ("noise.wav", ["--jobs", "0"], 2, "jobs"),
        ("noise.wav", ["--timezone", "Mars/Olympus"], 2, "Mars/Olympus"),
        ("noise.wav", ["--config", "missing.toml"], 2, "missing.toml"),
        ("noise.wav", ["--nonsense"], 2, "--nonsense"),
    ],
)
def test_bad_input_gives_one_line_and_leaves_no_folder(cli, tmp_path, noise, command, name, options, status, named):
    (tmp_path / "text.wav").write_text("not audio")
    outcome = cli(*command.split(), tmp_path / name, "-o", tmp_path / "out", *options)
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (status, "", 1)
    assert named in outcome.err
    assert not (tmp_path / "out").exists()


def test_a_name_outside_the_outputs_code_page_is_printed(noise):
    command = [sys.executable, "-m", "rorqual", "inspect", noise.rename(noise.with_name("\u014ck\u0101rito.wav"))]
    shown = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True, check=True)
    assert b"rito.wav" in shown.stdout


def test_running_out_of_memory_gives_one_line(cli, noise, monkeypatch):
    monkeypatch.setattr("rorqual.workflows.inspect.survey", lambda *_: np.empty(2**60, np.uint8))
    outcome = cli("inspect", noise)
    assert (outcome.status, outcome.err.count("\n")) == (1, 1)


def test_options_win_over_the_config_file(cli, tmp_path):
    (tmp_path / "my.toml").write_text('duration-s = 20\nsnr_db = 5\npopulation = "pacific"\n')
    assert cli("simulate", "-o", tmp_path / "out", "--config", tmp_path / "my.toml", "--snr-db", 9).status == 0
    settings = json.loads((tmp_path / "out" / "study.json").read_text())["settings"]
    assert (settings["duration_s"], settings["snr_db"], settings["population"]) == (20, 9, "pacific")


def test_python_callers_get_the_same_checks(tmp_path):
    with pytest.raises(rorqual.UsageError, match=r"treshold.*no such setting"):
        rorqual.fin_detect(tmp_path, tmp_path / "out", treshold=0.5)
    with pytest.raises(rorqual.UsageError, match="samples"):
        rorqual.simulate(tmp_path / "out", duration_s=86_400, rate=96_000)


def test_the_demo_says_that_it_is_simulated_and_finds_the_song(cli, tmp_path):
    outcome = cli("demo", "-o", tmp_path / "demo")
    result = json.loads(outcome.out)
    assert (outcome.status, result["simulated"]) == (0, True)
    assert "simulated" in outcome.err
    assert result["fin detect"]["recall"] > 0.95
    assert result["humpback segment"]["ari"] > 0.8 > result["humpback topics"]["ari"] > 0
    assert result["fin detect"]["report"] == str(tmp_path / "demo" / "fin" / "report.html")
