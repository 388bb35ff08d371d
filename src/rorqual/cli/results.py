"""Print what a workflow returned, and choose the exit status."""

import json
import logging
from typing import Any

import click
import pandas as pd

from rorqual.study import Study

log = logging.getLogger(__name__)

_PROBLEMS_SHOWN = 5


def show(result: Any, *, as_json: bool) -> int:
    if isinstance(result, Study):
        return _show_study(result)
    if isinstance(result, pd.DataFrame):
        from rorqual.cli.inspection import show_inspection

        return show_inspection(result, as_json)
    if isinstance(result, dict):
        click.echo(json.dumps(result, indent=2))
    elif result is not None:
        click.echo(result)
    return 0


def _show_study(study: Study) -> int:
    unread = [problem for problem in study.problems if problem.unread]
    for problem in unread[:_PROBLEMS_SHOWN]:
        log.warning("%s: %s", problem.recording, problem.cause)
    if study.problems:
        log.warning(
            "Inputs skipped or repaired are listed in %s (%d).", study.path / "problems.csv", len(study.problems)
        )
    report = study.path / "report.html"
    click.echo(report if report.exists() else study.path)
    return 3 if unread else 0
