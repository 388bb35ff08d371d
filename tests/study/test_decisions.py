import sqlite3
from contextlib import closing

import pytest

from rorqual import RorqualError
from rorqual.study.decisions import Decisions, pulse


def test_the_last_word_on_a_place_stands_until_it_is_undone(tmp_path):
    store = Decisions(tmp_path)
    assert (store.revision(), store.undo(), len(store.pulses()), list(tmp_path.iterdir())) == (0, [], 0, [])
    store.add([pulse("a.wav", 1, 10.0, "yes", "accepted"), pulse("a.wav", 2, 10.0, "unsure", "doubtful")])
    store.add([pulse("a.wav", 1, 10.2, "no", "bout")])
    revisions = {store.revision()}
    assert store.pulses()[["verdict", "accepted"]].to_numpy().tolist() == [["unsure", False], ["no", True]]
    assert store.undo() == [pulse("a.wav", 1, 10.2, "no", "bout")]
    assert Decisions(tmp_path).pulses()["verdict"].tolist() == ["yes", "unsure"]
    store.add([pulse("b.wav", 1, 10.0, "no", "bout")])
    assert store.revision() not in revisions


def test_a_newer_or_broken_file_is_refused_and_left_alone(tmp_path):
    store = Decisions(tmp_path)
    with closing(sqlite3.connect(store.path)) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(RorqualError, match="newer Rorqual"):
        store.pulses()
    store.path.write_text("not a database, but long enough to be taken for one" * 9)
    with pytest.raises(RorqualError, match=r"decisions\.sqlite: cannot use"):
        store.add([pulse("a.wav", 1, 1.0, "no", "bout")])
    assert store.path.read_text().startswith("not a database")
