"""The page in real Chromium."""

import re
import signal
import subprocess
import sys
import threading
from itertools import pairwise

import pytest

import rorqual
from rorqual.review.command import listen, open_desk
from rorqual.study.decisions import Decisions

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=60_000)


@pytest.fixture
def visit(page):
    servers = []

    def serve(study):
        servers.append(server := listen(open_desk(study.path)))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{server.socket.getsockname()[1]}/")
        page.wait_for_selector("main img")

    yield serve
    for server in servers:
        server.shutdown()


@pytest.fixture
def command():
    """Start `rorqual review`, and give its process and its address."""
    processes = []

    def start(study, port=0):
        line = [sys.executable, "-m", "rorqual", "review", study.path, "--no-open", "--port", str(port)]
        processes.append(process := subprocess.Popen(line, stderr=subprocess.PIPE, text=True))
        return process, re.search(r"http://127\.0\.0\.1:(\d+)/", process.stderr.readline())

    yield start
    for process in processes:
        process.kill()
        process.communicate()


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def verdicts(study):
    return Decisions(study.path).pulses()["verdict"].tolist()


@pytest.mark.skipif(sys.platform == "win32", reason="sends Ctrl-C as a signal")
def test_decisions_survive_a_kill_and_ctrl_c_updates_the_report(pulses, page, command):
    process, address = command(pulses)
    page.goto(address[0])
    page.wait_for_selector(".card img")
    press(page, "y", "n", "y", "z")
    expect(page.locator(".card.judged")).to_have_count(2)
    press(page, "u")
    expect(page.locator("#progress")).to_contain_text("3 judged")
    process.kill()
    process.wait()

    press(page, "n")
    expect(page.locator("#notice")).to_contain_text("Not saved")
    expect(page.locator(".card.judged")).to_have_count(3)
    assert verdicts(pulses) == ["yes", "no", "unsure"]

    process, _ = command(pulses, address[1])
    press(page, "n")
    expect(page.locator("#progress")).to_contain_text("4 judged")
    process.send_signal(signal.SIGINT)
    assert process.wait() == 0
    assert rorqual.Study(pulses.path).summary["pulses"] == len(pulses.table("pulses.csv")) - 2


def test_the_next_screen_needs_no_request_and_a_bout_takes_corrections(pulses, page, visit):
    asked, fetched = [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("requestfinished", lambda request: fetched.append(request.url))
    visit(pulses)
    while sum("/picture" in url for url in fetched) < 36:
        page.wait_for_event("requestfinished")
    page.route("**/picture?*", lambda route: route.abort())
    press(page, *"y" * 12)
    expect(page.locator(".card:not(.judged) img")).to_have_count(12)
    page.unroute("**/picture?*")
    press(page, " ")
    page.wait_for_selector(".playhead", state="attached")

    press(page, "b")
    expect(page.locator(".row img")).to_have_count(3)
    page.wait_for_selector(".pulse.chosen")
    press(page, "n")
    dots = sorted(dot.bounding_box()["x"] for dot in page.locator(".row").first.locator(".pulse").all())
    width, left = max((right - left, left) for left, right in pairwise(dots))
    page.mouse.click(left + width / 2, page.locator(".row img").first.bounding_box()["y"] + 50)
    expect(page.locator(".pulse.yes[title=Added]")).to_have_count(1)
    assert verdicts(pulses) == ["yes"] * 12 + ["no", "yes"]
    page.wait_for_function("[...document.querySelectorAll('.row')].every((row) => row.querySelector('img'))")
    with page.expect_response("**/decide?*"):
        press(page, "Enter")
    spans = Decisions(pulses.path).complete_spans()
    assert (spans["end_s"] - spans["begin_s"]).sum() > 240
    press(page, "Escape")
    expect(page.locator(".card")).to_have_count(12)

    page.click("#export")
    expect(page.locator("#notice")).to_contain_text("exported")
    page.click("#import")
    page.set_input_files("#tables", list((pulses.path / "exported" / "1").iterdir()))
    page.click("#importing .primary")
    expect(page.locator("#notice")).to_have_text("The tables change nothing.")
    assert all(url.removeprefix("blob:").startswith(page.url) for url in asked)


def test_another_site_cannot_play_the_sound(pulses, page, visit):
    visit(pulses)
    with page.expect_response("**/sound?*") as ours:
        press(page, " ")
    load = """url => new Promise((done) => Object.assign(new Audio(url), {
        oncanplay: () => done("played"), onerror: () => done("refused") }))"""
    assert page.evaluate(load, ours.value.url) == "played"
    elsewhere = page.url.replace("127.0.0.1", "localhost") + "elsewhere"
    page.route(elsewhere, lambda route: route.fulfill(content_type="text/html", body="<audio></audio>"))
    page.goto(elsewhere)
    assert page.evaluate(load, ours.value.url) == "refused"


def test_types_are_renamed_and_boundaries_dragged(song, page, visit):
    before, name = song.table("phrases.csv"), "<b>moan</b>"
    visit(song)
    page.wait_for_selector(".phrase.chosen")
    press(page, "r")
    page.keyboard.type(name + "\n")
    expect(page.locator(".phrase.chosen b")).to_have_text(name)
    press(page, "ArrowRight", "]")
    expect(page.locator("#refresh")).to_be_enabled()
    while Decisions(song.path).revision() < 2:
        page.wait_for_timeout(50)
    press(page, "z")
    expect(page.locator("#notice")).to_contain_text("Undid a change to a phrase")

    handle, row = page.locator(".handle.end").first, page.locator(".row img").first.bounding_box()
    handle.hover()
    box = handle.bounding_box()
    page.mouse.down()
    page.mouse.move(row["x"] + row["width"] * (before["end_s"][0] + 0.4) / 45, box["y"] + 60)
    with page.expect_response("**/decide?*"):
        page.mouse.up()
    page.click("#refresh")
    expect(page.locator("#refresh")).to_have_text("Up to date")
    after = song.table("phrases.csv")
    assert after["phrase_type"].tolist() == before["phrase_type"].replace("A", name).tolist()
    assert (after["end_s"] - before["end_s"]).tolist() == pytest.approx([0.4] + [0] * (len(before) - 1), abs=0.06)


def test_matches_are_judged_to_the_last(search, page, visit):
    visit(search)
    expect(page.locator("aside img")).to_have_count(1)
    page.click("text=earliest")
    heard = rorqual.Study(search.path).summary["heard"]
    expect(page.locator(".card")).to_have_count(min(heard, 9))
    press(page, "ArrowRight", *"n" * heard)  # the one that was skipped comes round again
    expect(page.locator("#progress")).to_contain_text(f"{heard} of")
    page.click("#refresh")
    expect(page.locator("#refresh")).to_have_text("Up to date")
    assert rorqual.Study(search.path).summary["first_heard"] is None
