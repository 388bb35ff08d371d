import pandas as pd
import pytest
import soundfile

import rorqual
from rorqual.humpback.simulation import ocean_noise, simulate_song
from rorqual.report.humpback import song_clips

RATE = 4000


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    """Four minutes of song in files of a minute."""
    folder = tmp_path_factory.mktemp("song")
    samples = simulate_song(240, RATE, song_seed=3, themes=3, phrases_per_theme=3).samples
    for minute, part in enumerate(samples.reshape(4, -1)):
        soundfile.write(folder / f"20240105T00{minute:02}00.wav", part, RATE)
    return folder


def text_of(study):
    return study.file("report.html").read_text(encoding="utf-8")


def test_phrases_lie_over_their_sound_and_a_click_plays_from_there(recordings, tmp_path, page):
    study = rorqual.humpback_segment(recordings, tmp_path, jobs=1)
    phrases, requests = study.table("phrases.csv"), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(study.file("report.html").as_uri())
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")
    assert page.locator("h3").count() == study.summary["phrase_types"]
    assert set(study.table("cycles.csv")["theme_order"]) <= set(page.locator("td").all_inner_texts())

    song = page.locator(".player.wide")
    assert song.locator(".mark[title^=Phrase]").count() == len(phrases)
    assert song.locator(".mark[title^=Unit]").count() == len(study.table("units.csv"))
    last, audio = phrases.iloc[-1], song.locator("audio")
    audio.evaluate("audio => audio.addEventListener('playing', () => (window.startedAt ??= audio.currentTime))")
    song.locator(f".mark[title^='Phrase {last['phrase']}:']").click(position={"x": 1, "y": 5})
    started_s = page.wait_for_function("window.startedAt").json_value()
    assert started_s == pytest.approx(1 + last["stretch_s"] - phrases["stretch_s"][0], abs=1)
    assert [url for url in requests if not url.startswith("data:")] == [study.file("report.html").as_uri()]


def test_song_past_the_budget_is_left_out_and_the_report_says_so(recordings, tmp_path, monkeypatch):
    monkeypatch.setattr(song_clips, "_ALL_PASSAGES_S", 60)
    study = rorqual.humpback_segment(recordings, tmp_path, jobs=1)
    shown = text_of(study).count('title="Phrase ')
    assert 0 < shown < study.summary["phrases"] / 3
    assert f"hold {shown} of the {study.summary['phrases']} phrases" in text_of(study)


def test_no_song_is_said_plainly(tmp_path):
    soundfile.write(tmp_path / "sea.wav", ocean_noise(60, RATE), RATE)
    text = text_of(rorqual.humpback_segment(tmp_path / "sea.wav", tmp_path / "out", jobs=1))
    assert "No song was found in 1.0 minutes of audio" in text
    assert "<audio" not in text


def test_a_transcript_without_times_is_spelled_out_as_text(tmp_path):
    units = (["<b>moan</b>", "whup", "whup", "whup", "cry"] * 5 + ["growl", "chirp", "arch", "arch", "sigh"] * 5) * 2
    pd.DataFrame({"recording": "singer 1", "unit": units}).to_csv(tmp_path / "units.csv", index=False)
    study = rorqual.humpback_parse(tmp_path / "units.csv", tmp_path / "out")
    assert "&lt;b&gt;moan&lt;/b&gt; whup\u00d73 cry" in text_of(study)
    assert "nan" not in text_of(study).lower().split()
    assert study.table("figures/theme-order.csv")["phrases"].sum() == study.summary["phrases"]
