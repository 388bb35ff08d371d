import io
import socket

import numpy as np
import pytest
import soundfile

from rorqual.review.command import listen, open_desk
from rorqual.study.decisions import Decisions

STRANGERS = [
    {"Host": "whales.example"},
    {"Host": "localhost.example:80"},
    {"Origin": "http://whales.example"},
    {"Origin": "http://localhost:1"},
    {"Origin": "null"},
    {"Referer": "http://whales.example/page"},
    {"Sec-Fetch-Site": "cross-site"},
    {"Sec-Fetch-Site": "same-site"},
]


def test_other_origins_and_hosts_get_nothing(pulses, person):
    me = person(pulses)
    (item,) = me.get("items", sample="accepted", count=1)
    sound = "{}/sound?begin={}&end={}".format(me.api, *item["window"])
    order = {"action": "judge", "at": item["at"], "value": "no", "sample": "accepted"}
    for headers in STRANGERS:
        assert [me.client.get(path, headers=headers).status_code for path in ("/", sound)] == [403, 403]
        assert me.client.post(f"{me.api}/decide", json=order, headers=headers).status_code == 403
    assert me.client.post("/api/another-study/decide", json=order).status_code == 409
    assert not Decisions(pulses.path).revision()
    assert me.client.get(sound).headers["Cross-Origin-Resource-Policy"] == "same-origin"


def test_the_sound_is_the_pulse_made_audible(pulses, person):
    me = person(pulses)
    loudest = pulses.table("pulses.csv").nlargest(1, "snr_db")
    (at,) = me.positions(loudest)
    samples, rate = soundfile.read(io.BytesIO(me.client.get(f"{me.api}/sound?begin={at - 2}&end={at + 2}").data))
    assert len(samples) / rate == pytest.approx(4 / 20, abs=0.01)
    peak_hz = np.abs(np.fft.rfft(samples, rate)).argmax()
    assert peak_hz == pytest.approx(20 * loudest["peak_hz"].iloc[0], abs=50)


def test_only_the_studys_audio_and_report_are_served(pulses, person):
    me = person(pulses)
    (at,) = me.positions(pulses.table("pulses.csv").head(1))
    for query in ["begin=0&end=10", f"begin={at}&end={at + 800}", f"begin={at}&end=nan", "begin=x.wav", "example=0"]:
        assert me.client.get(f"{me.api}/sound?{query}").status_code == 400
    for name in ["study.json", "pulses.csv", "figures/../study.json"]:
        assert me.client.get(f"/report/{name}").status_code == 404
    with me.client.get("/report/report.html") as response:
        assert b"Fin whale song" in response.data
    for order in [{"at": 5}, {"value": "maybe"}, {"sample": "mine"}, {"action": "rename"}, {"recording": "x.wav"}]:
        good = {"action": "judge", "at": at, "value": "no", "sample": "bout"}
        assert me.client.post(f"{me.api}/decide", json=good | order).status_code == 400
    assert not Decisions(pulses.path).revision()


def test_it_binds_to_loopback_and_names_a_port_that_is_taken(pulses, cli):
    with listen(open_desk(pulses.path)) as server:
        host, port = server.socket.getsockname()
        assert (server.socket.family, host) == (socket.AF_INET, "127.0.0.1")
        outcome = cli("review", pulses.path, "--port", port, "--no-open")
    assert (outcome.status, f"cannot use port {port}" in outcome.err) == (1, True)
