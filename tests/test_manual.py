"""The manual's examples run, or where they need the reader's files, name real options. Its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("rorqual ")]


@pytest.mark.parametrize("name", ["fin-walkthrough.md", "humpback-walkthrough.md", "training.md"])
def test_walk_throughs_run(name, cli, tmp_path, monkeypatch):
    if name == "training.md":
        pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    steps = commands(ROOT / "docs" / name)
    assert steps
    for step in steps:
        outcome = cli(*step)
        assert outcome.status == 0, (step, outcome.err)


def test_the_python_page_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks(ROOT / "docs" / "python.md", "python")), {})
    printed = capsys.readouterr().out
    assert printed.startswith("300.0 s hold")
    assert "nowhere" in printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_options_and_links_exist(page, cli):
    for words in commands(page):
        help_text = cli(*words[: 2 if words[0] in ("fin", "humpback") else 1], "--help").out
        assert {word for word in words if word.startswith("--")} <= set(re.findall(r"--[\w-]+", help_text)), words
    for link in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / link).exists(), link
