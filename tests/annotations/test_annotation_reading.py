import csv
import io

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rorqual.annotations import raven_table, read_annotations
from rorqual.errors import RorqualError

RAVEN = "Selection|View|Channel|Begin Time (s)|End Time (s)|Low Freq (Hz)|High Freq (Hz)"


def read(folder, *lines, **options):
    path = folder / "X.Table.1.selections.txt"
    path.write_text("".join(line.replace("|", "\t") + "\n" for line in lines), encoding="utf-8")
    return read_annotations(path, **options)


def boxes(rows):
    return rows[["recording", "begin_s", "end_s", "label"]].to_numpy().tolist()


def test_the_views_of_a_selection_are_one_annotation(tmp_path):
    rows = read(
        tmp_path,
        RAVEN + "|Peak Freq (Hz)|Annotation|Whale",
        "1|Waveform 1|2|1.5|2.5|0|100|||NA",
        "1|Spectrogram 1|2|1.5|2.5|17|25|20",
        "2|Waveform 1|2|4|5|0|100",
        "2|Spectrogram 1|2|4|5|18|24|21|| ",
    )
    assert boxes(rows) == [["X", 1.5, 2.5, "NA"], ["X", 4, 5, ""]]
    assert rows[["channel", "low_hz", "high_hz"]].to_numpy().tolist() == [[2, 17, 25], [2, 18, 24]]
    assert rows["Peak Freq (Hz)"].tolist() == ["20", "21"]


def test_a_table_that_names_no_file_is_about_the_audio_beside_it(tmp_path):
    (tmp_path / "X.WAV").touch()
    assert read(tmp_path, "1|2|a")["recording"].tolist() == [str(tmp_path / "X.WAV")]


def test_file_offsets_place_selections_of_a_sequence(tmp_path):
    rows = read(
        tmp_path,
        RAVEN + "|Begin Path|File Offset (s)|Call",
        r"1|Spectrogram 1|1|6.040755|7|0|9|E:\a.wav|6.041|x",
        r"2|Spectrogram 1|1|610|612|0|9|E:\b.wav|10|y",
    )
    assert boxes(rows) == [[r"E:\a.wav", 6.040755, 7, "x"], [r"E:\b.wav", 10, 12, "y"]]


@pytest.mark.parametrize("zone", ["", "Zm0800", "+1000"])
def test_clock_times_place_selections_across_midnight(tmp_path, zone):
    first, second = f"a_20110417_234500{zone}.wav", f"a_20110417_235500{zone}.wav"
    rows = read(
        tmp_path,
        RAVEN + "|Begin File|Begin Clock Time",
        f"1|Spectrogram|1|30|31|0|9|{first}|23:45:30.000",
        f"2|Spectrogram|1|960.5|962|0|9|{second}|0:01:00.500",
    )
    assert boxes(rows) == [[first, 30, 31, ""], [second, 360.5, 362, ""]]


def test_a_sequence_that_cannot_be_placed_is_refused(tmp_path):
    with pytest.raises(RorqualError, match=r"line 2.*File Offset"):
        read(tmp_path, RAVEN + "|Begin File", "1|S|1|30|31|0|9|a.wav", "2|S|1|700|701|0|9|b.wav")


@pytest.mark.parametrize("mark", ".,")
def test_audacity_labels(tmp_path, mark):
    lines = ["0.5|1.25|1", "\\|100.5|-1", "2.0|2.0", "3.0|4.0|label", "\\|20.0|30.0"]
    rows = read(tmp_path, *(line.replace(".", mark) for line in lines))
    assert boxes(rows) == [["X", 0.5, 1.25, "1"], ["X", 2, 2, ""], ["X", 3, 4, "label"]]
    assert rows[["low_hz", "high_hz"]].fillna(0).to_numpy().tolist() == [[100.5, 0], [0, 0], [20, 30]]


@pytest.mark.parametrize(
    ("lines", "end_s"),
    [
        (["File,Start (s),End (s),Label", "a.wav,1,3,007"], 3),
        (["filename;onset_s;offset_s;annotation", "a.wav;1,0;3,0;007"], 3),
        (["recording,begin_s,duration_s,phrase,phrase_type", "a.wav,1,2,5,007"], 3),
        (["recording,offset_s,type", "a.wav,1,007"], 1),
    ],
)
def test_plain_tables(tmp_path, lines, end_s):
    assert boxes(read(tmp_path, *lines)) == [["a.wav", 1, end_s, "007"]]


@pytest.mark.parametrize("lines", [[], [RAVEN + "|Species|"]])
def test_an_empty_table_has_no_calls(tmp_path, lines):
    rows = read(tmp_path, *lines, label_column="Phrase")
    assert rows.empty
    assert list(rows.columns[:7]) == ["recording", "channel", "begin_s", "end_s", "low_hz", "high_hz", "label"]


def test_a_transcript_needs_no_times_if_the_caller_says_so(tmp_path):
    lines = ["recording,unit,site", "a,NA,N", "a,1,N", "b,1e3,N"]
    assert read(tmp_path, *lines, require_times=False)["label"].tolist() == ["NA", "1", "1e3"]
    with pytest.raises(RorqualError, match="no column of begin times"):
        read(tmp_path, *lines)


@pytest.mark.parametrize(("row", "message"), [("5,4,1", "ends"), ("-1,4,1", "before"), ("1,4,0", "count from 1")])
def test_impossible_boxes_are_pointed_at(tmp_path, row, message):
    with pytest.raises(RorqualError, match=f"line 2.*{message}"):
        read(tmp_path, "begin_s,end_s,channel", row)


DURATIONS = {"/data/a.wav": 600.0001, "/data/quiet.wav": 3e7, r"C:\é\=b.wav": 599.5}
EVENT = st.tuples(
    st.sampled_from(["/data/a.wav", r"C:\é\=b.wav"]),
    st.integers(1, 3),
    st.integers(0, 590_000_000),
    st.integers(0, 20_000_000),
    st.text("=-@'\",; a1", max_size=5).map(str.strip),
)


@given(st.lists(EVENT, max_size=6))
def test_our_raven_table_reads_back_equal(tmp_path_factory, drawn):
    events = pd.DataFrame(
        [
            (name, channel, us / 1e6, (us + length) / 1e6, 15.5, 30.0, label)
            for name, channel, us, length, label in drawn
        ],
        columns=["recording", "channel", "begin_s", "end_s", "low_hz", "high_hz", "label"],
    )
    text = raven_table(events, DURATIONS)
    back = read(tmp_path_factory.getbasetemp(), text)[events.columns]
    assert sorted(back.to_numpy().tolist()) == sorted(events.to_numpy().tolist())
    for number, row in enumerate(csv.DictReader(io.StringIO(text), delimiter="\t"), 1):
        assert int(row["Selection"]) == number
        origin = float(row["Begin Time (s)"]) - float(row["File Offset (s)"])
        assert origin == pytest.approx(0 if row["Begin Path"] == "/data/a.wav" else 30_000_600.0001, abs=1e-5)


@pytest.mark.parametrize(
    ("pattern", "count", "files", "begin_s", "label"),
    [
        ("opensoundscape/MSD*", 10, 1, 1.897648, "WOTH"),
        ("acodet/Samana*.txt", 22, 1, 3.8775, "0.53384155"),
        ("acodet/channelA*", 4, 1, 0, "0.7659342"),
        ("ecosound/AMAR*", 557, 1, 6.040755, "Seal"),
        ("bioacoustics_python/Selection*", 100, 6, 6.0075, "bowhead"),
        ("whale_efficiency/2011*", 39, 3, 271.301, "Cb12"),
        ("crowsetta/spinetail*", 18, 1, 0.101385, "SP"),
        ("crowsetta/405*", 61, 1, 0, "SIL"),
        ("crowsetta/Recording*", 6, 1, 154.387793, "EATO"),
    ],
)
def test_real_tables(data, pattern, count, files, begin_s, label):
    rows = read_annotations(next((data / "formats").glob(pattern)))
    assert (len(rows), rows["recording"].nunique(), rows["label"].iloc[0]) == (count, files, label)
    assert rows["begin_s"].iloc[0] == pytest.approx(begin_s, abs=1e-6)


def test_real_labels(data):
    def labels(pattern):
        return read_annotations(next((data / "formats").glob(pattern)))["label"].value_counts()

    assert labels("ecosound/AMAR*").to_dict() == {"FS": 554, "Seal": 1, "Unknown": 1, "": 1}
    assert labels("acodet/Samana*.txt")[["n", "u"]].tolist() == [11, 2]
    assert len(labels("whale_efficiency/2011*")) == 22
    assert labels("opensoundscape/Empty*").empty


@pytest.mark.parametrize("offset", ["File Offset", "FileOffset"])
def test_a_file_offset_needs_no_unit(tmp_path, offset):
    (table := tmp_path / "t.txt").write_text(
        f"Selection\tBegin Time (s)\tEnd Time (s)\tBegin Path\t{offset}\n1\t612\t614\t/sea/b.wav\t12\n"
    )
    assert read_annotations(table)[["begin_s", "end_s", "label"]].to_numpy().tolist() == [[12, 14, ""]]


def test_whole_seconds_and_hertz_are_written_as_raven_writes_them():
    box = {"recording": "a.wav", "channel": 1, "begin_s": 2, "end_s": 3.5, "low_hz": 12, "high_hz": 32}
    row = raven_table(pd.DataFrame([box]), {"a.wav": 10}).splitlines()[1]
    assert row.split("\t") == ["1", "Spectrogram 1", "1", "2.0", "3.5", "12.0", "32.0", "a.wav", "2.0"]
