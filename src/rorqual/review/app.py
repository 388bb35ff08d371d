"""The web application: one page, its pictures and sounds, and its decisions."""

import itertools
import math
import mimetypes
import tempfile
import threading
from pathlib import Path, PureWindowsPath
from typing import Any
from urllib.parse import urlsplit

import flask
import pandas as pd
from flask import request
from pydantic import ValidationError
from werkzeug.exceptions import HTTPException

from rorqual.dsp.audio import Audio
from rorqual.errors import RorqualError, UsageError
from rorqual.report import media
from rorqual.report.style import COLORS
from rorqual.review.desk import Desk, Json, Order
from rorqual.review.raven import export_tables, import_tables, tally
from rorqual.study import Study
from rorqual.study.decisions import Decision
from rorqual.workflows.review_marks import is_current

MOST_ITEMS = 2000
LARGEST_UPLOAD = 500 * 2**20

_HOSTS = ("127.0.0.1", "localhost")
_PAGE_POLICY = "default-src 'self'; img-src 'self' blob: data:; base-uri 'none'; frame-ancestors 'none'"
_REPORT_POLICY = "default-src data: 'unsafe-inline'; frame-ancestors 'none'"


def make_app(desk: Desk) -> flask.Flask:
    mimetypes.add_type("text/javascript", ".js")  # Windows may say otherwise, and then no script runs
    app = flask.Flask(__name__, template_folder="static")
    app.config["MAX_CONTENT_LENGTH"] = LARGEST_UPLOAD
    app.before_request(_refuse_strangers)
    app.after_request(_lock_down)
    app.register_error_handler(HTTPException, lambda error: ({"error": error.description}, error.code))
    app.register_error_handler(ValidationError, lambda error: ({"error": error.errors()[0]["msg"]}, 400))
    app.register_error_handler(UsageError, lambda error: ({"error": str(error)}, 400))
    for kind in RorqualError, OSError:
        app.register_error_handler(kind, lambda error: ({"error": str(error)}, 500))

    @app.get("/")
    def page() -> str:
        setup = {"token": desk.token, "level": desk.level, "samples": desk.samples, "row_s": desk.row_s}
        setup["colors"] = COLORS[:6]
        return flask.render_template(
            "page.html", name=desk.study.path.resolve().name, speed=desk.view.speed, setup=setup
        )

    @app.get("/report/<path:name>")
    def report(name: str) -> flask.Response:
        if name not in Study(desk.study.path).manifest["files"] or not name.startswith(("report.html", "figures/")):
            flask.abort(404)
        response = flask.send_file(desk.study.path.resolve() / name)
        response.headers["Content-Security-Policy"] = _REPORT_POLICY
        return response

    api = flask.Blueprint("api", __name__, url_prefix="/api/<token>")

    @api.url_value_preprocessor
    def check_token(_: str | None, values: dict[str, Any] | None) -> None:
        if (values or {}).pop("token") != desk.token:
            flask.abort(409, "This page belongs to another study, or to an earlier run. Reload it.")

    _add_views(api, desk)
    _add_actions(api, desk)
    app.register_blueprint(api)
    return app


def _refuse_strangers() -> None:
    """Other sites can make a browser ask for anything here, by a link, a tag or a name that resolves to loopback."""
    named = [request.headers[name] for name in ("Origin", "Referer") if name in request.headers]
    if (
        request.host.partition(":")[0] not in _HOSTS
        or request.headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none")
        or any(urlsplit(url)[:2] != ("http", request.host) for url in named)
    ):
        flask.abort(403, "Only the review page itself may ask. Paste its address into the browser's address bar.")


def _lock_down(response: flask.Response) -> flask.Response:
    response.headers.setdefault("Content-Security-Policy", _PAGE_POLICY)
    response.headers.update(
        {
            "Cross-Origin-Resource-Policy": "same-origin",
            "X-Content-Type-Options": "nosniff",
            "Cache-Control": "no-store",
        }
    )
    return response


def _number(name: str) -> float:
    value = request.args.get(name, type=float)
    if value is None or not abs(value) < 1e15:
        raise UsageError(f"{name} must be a number")
    return value


def _add_views(api: flask.Blueprint, desk: Desk) -> None:
    def audio() -> Audio:
        if "example" in request.args:
            return desk.example(int(_number("example")))
        return desk.audio(_number("begin"), _number("end"))

    @api.get("/picture")
    def picture() -> flask.Response:
        ticks = flask.json.dumps(desk.view.of(sound := audio()).ticks())
        return flask.Response(media.picture(sound, desk.view), mimetype=media.PICTURE_TYPE, headers={"Ticks": ticks})

    @api.get("/sound")
    def sound() -> flask.Response:
        return flask.Response(media.sound(audio(), desk.view), mimetype=media.SOUND_TYPE)

    @api.get("/status")
    def status() -> Json:
        try:
            current = is_current(Study(desk.study.path))
        except RorqualError:  # its files are being replaced just now
            current = False
        return desk.status() | {"current": current}

    @api.get("/items")
    def items() -> list[Json]:
        if (sample := request.args["sample"]) not in desk.samples:
            raise UsageError(f"no sample is called {sample!r}")
        return desk.items(sample, min(max(int(_number("count")), 0), MOST_ITEMS))

    @api.get("/rows")
    def rows() -> list[Json]:
        return desk.rows(_number("at"))

    @api.get("/marks")
    def marks() -> Json:
        desk.check(*(span := (_number("begin"), _number("end"))))
        return desk.marks(*span)


def _add_actions(api: flask.Blueprint, desk: Desk) -> None:
    deciding = threading.Lock()

    def place(decisions: list[Decision]) -> Json:
        """Where an action lay, for the page to go to."""
        last = decisions[-1]
        at, to = (None if math.isnan(edge) else edge for edge in desk.timeline.of_boxes(pd.DataFrame([last]))[0])
        return {"at": at, "to": to, "sample": last.sample}

    @api.post("/decide")
    def decide() -> Json:
        with deciding:
            desk.store.add(decisions := desk.decisions(Order.model_validate(request.get_json())))
        return place(decisions) if decisions else {}

    @api.post("/undo")
    def undo() -> Json:
        with deciding:
            if not (undone := desk.store.undo()):
                raise UsageError("There is nothing to undo.")
        return place(undone) | {"message": f"Undid {_describe(undone)}."}

    @api.post("/refresh")
    def refresh() -> Json:
        desk.bring_up_to_date()
        return {"message": "The tables and the report now follow your decisions."}

    @api.post("/export")
    def export() -> Json:
        folders = (desk.study.path.resolve() / "exported" / str(number) for number in itertools.count(1))
        export_tables(desk, folder := next(each for each in folders if not each.exists()))
        return {"message": f"The Raven tables are in {folder}"}

    @api.post("/import")
    def take_tables() -> Json:
        with deciding, tempfile.TemporaryDirectory() as scratch:
            tables = []
            for number, upload in enumerate(request.files.getlist("tables")):
                tables.append(
                    Path(scratch, str(number), PureWindowsPath(upload.filename or "").name.strip(".") or "table")
                )
                tables[-1].parent.mkdir()
                upload.save(tables[-1])
            if not tables:
                raise UsageError("Choose at least one table.")
            decisions = import_tables(desk, tables, "complete" in request.form)
        return {"message": f"Stored {_describe(decisions)}." if decisions else "The tables change nothing."}


def _describe(decisions: list[Decision]) -> str:
    last = decisions[-1]
    if last.sample == "raven":
        return f"an import from Raven: {tally(decisions)}"
    return {
        "complete": "marking rows as complete",
        "type": f"naming a type {last.value}",
        "phrase": "a change to a phrase",
        "not phrase": "removing a phrase",
    }.get(last.kind, f"a verdict of {last.value}")
