import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import hypothesis
import pytest

from rorqual.cli.main import run

hypothesis.settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
hypothesis.settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings and labels."""
    if not os.environ.get("RORQUAL_DATA"):
        pytest.skip("set RORQUAL_DATA to the folder of real recordings")
    return Path(os.environ["RORQUAL_DATA"]).resolve()


@pytest.fixture(scope="session")
def score(data):
    """The independent scorer that comes with the real data."""

    def run_scorer(*arguments):
        command = [sys.executable, data.parent / "tools" / "score.py", *arguments]
        return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)

    return run_scorer


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Run the command in this process."""

    def run_command(*arguments):
        capsys.readouterr()
        return Outcome(run([str(argument) for argument in arguments]), *capsys.readouterr())

    return run_command


@pytest.fixture
def page():
    """A page in real Chromium. A script error fails the test."""
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    errors = []
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])
        tab = browser.new_page(viewport={"width": 1280, "height": 900})
        tab.on("pageerror", lambda error: errors.append(error))
        yield tab
        browser.close()
    assert not errors


@pytest.fixture(scope="module")
def scheduler():
    """The address of a real Dask scheduler with two worker processes, on loopback."""
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0", silence_logs=50
    ) as cluster:
        yield cluster.scheduler_address
