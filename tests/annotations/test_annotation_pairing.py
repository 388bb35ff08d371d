import pytest

from rorqual.annotations import annotations_for
from rorqual.errors import RorqualError

SEQUENCE = "Selection\tBegin Time (s)\tEnd Time (s)\tBegin Path\tFile Offset (s)\tCall\n"


@pytest.fixture
def folder(tmp_path):
    """Lay out files: a table is given as its one label, or as its whole text."""

    def lay_out(*audio, **tables):
        for name, text in {**dict.fromkeys(audio, ""), **tables}.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text if "\n" in text or not text else f"10\t12\t{text}\n")
        return [str(tmp_path / name) for name in audio]

    return lay_out


def labels(found):
    return {recording: rows["label"].tolist() for recording, rows in found.items()}


def test_the_preferred_kind_wins_and_other_kinds_are_passed_over(folder):
    tables = {"x.phrases.txt": "A", "x.units.txt": "moan", "x.txt": "old", "y.units.txt": "cry"}
    x, y, z = folder("x.wav", "y.wav", "z.wav", **tables, **{"Z.Table.1.selections.txt": "B"})
    assert labels(annotations_for([x, y, z], kind="phrases")) == {x: ["A"], z: ["B"]}
    assert labels(annotations_for([x, y], kind="units")) == {x: ["moan"], y: ["cry"]}


def test_reviewed_and_empty_is_not_the_same_as_no_table(folder):
    others = {"b.temp.csv": "unix time,temperature\n1,12\n", "README.txt": "Notes, and more.\n"}
    a, b = folder("a.wav", "b.wav", **{"a.Table.1.selections.txt": SEQUENCE}, **others)
    assert labels(annotations_for([a, b])) == {a: []}


def test_a_table_goes_to_the_longest_name_that_fits(folder):
    tables = {"r1.ch2.txt": "two", "r10.txt": "ten", "r1_3.txt": "three", "r1_annot_2022.txt": "one"}
    one, two, _ = folder("r1.wav", "r1.ch2.wav", "r10.wav", **tables)
    assert labels(annotations_for([one, two])) == {one: ["one"], two: ["two"]}
    assert labels(annotations_for([one])) == {one: ["one"]}


def test_the_same_name_at_two_sites(folder):
    north, south = folder("north/a.wav", "south/a.wav", **{"south/a.txt": "S"})
    assert labels(annotations_for([north, south])) == {south: ["S"]}


def test_a_table_beside_another_site_s_audio_is_not_borrowed(folder, tmp_path):
    north, _ = folder("north/a.wav", "south/a.wav", **{"south/a.txt": "S"})
    assert annotations_for([north], tmp_path) == {}


def test_windows_paths_find_their_recordings(folder, tmp_path):
    rows = "1\t5\t6\tE:\\north\\A.WAV\t5\tN\n2\t607\t608\tE:\\south\\A.WAV\t7\tS\n3\t1300\t1301\tE:\\gone.wav\t1\tG\n"
    north, south = folder("north/a.flac", "south/a.flac", **{"season.txt": SEQUENCE + rows})
    found = annotations_for([north, south], tmp_path / "season.txt")
    assert labels(found) == {north: ["N"], south: ["S"]}
    assert found[south][["recording", "begin_s", "end_s"]].to_numpy().tolist() == [[south, 7, 8]]
    assert labels(annotations_for([south], tmp_path)) == {south: ["S"]}


def test_rival_tables_are_refused_unless_both_are_named(folder, tmp_path):
    tables = {"a.Table.1.selections.txt": "one", "a.Table.2.selections.txt": "two"}
    (a,) = folder("a.wav", **tables)
    with pytest.raises(RorqualError, match="both annotate"):
        annotations_for([a])
    assert labels(annotations_for([a], [tmp_path / name for name in tables])) == {a: ["one", "two"]}


def test_one_table_and_one_recording_pair_under_any_name(folder, tmp_path):
    (a,) = folder("a.wav", **{"mine.txt": "x"})
    assert labels(annotations_for([a], tmp_path / "mine.txt")) == {a: ["x"]}
    with pytest.raises(RorqualError, match=r"mine.txt, line 1.*after"):
        annotations_for({a: 5.0}, tmp_path / "mine.txt")


def test_a_broken_table_is_not_taken_for_no_table(folder):
    (a,) = folder("a.wav", **{"a.txt": "1\t2\tx\n3\tfour\ty\n"})
    with pytest.raises(RorqualError, match="line 2"):
        annotations_for([a])


def test_real_pulse_tables(data):
    recordings = [str(path) for path in (data / "fin/song").glob("*.wav")]
    assert sum(map(len, annotations_for(recordings, kind="pulses").values())) == 2263


def test_a_studys_own_results_are_not_found_as_labels(folder, tmp_path):
    tables = {"a.txt": "mine", "out/study.json": "", "out/raven/a.phrases.selections.txt": "found"}
    a, b = folder("a.wav", "simulated/b.wav", **tables, **{"simulated/study.json": "", "simulated/b.txt": "true"})
    assert labels(annotations_for([a, b], tmp_path, kind="phrases")) == {a: ["mine"], b: ["true"]}
    assert labels(annotations_for([a], tmp_path / "out", kind="phrases")) == {a: ["found"]}


def test_miniseed_pairs_like_any_audio(folder):
    a, b = folder("a.mseed", "b.mseed", **{"a.txt": "A", "all.txt": SEQUENCE + "1\t5\t6\tE:\\b.wav\t5\tB\n"})
    assert labels(annotations_for([a, b])) == {a: ["A"], b: ["B"]}
