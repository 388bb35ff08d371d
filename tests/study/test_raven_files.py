import pandas as pd

from rorqual.annotations import read_annotations
from rorqual.study import raven


def test_many_recordings_share_tables_where_their_lengths_are_known(tmp_path, monkeypatch):
    monkeypatch.setattr(raven, "MAX_FILES", 2)
    paths = [f"/data/{name}.wav" for name in "abcd"]
    events = pd.DataFrame({"recording": paths, "channel": 1, "begin_s": 5.0, "end_s": 6.0, "low_hz": 1, "high_hz": 9})
    recordings = pd.DataFrame({"recording": paths[:3], "duration_s": 60.0, "sample_rate": 100.0, "channels": 1})
    for name, text in raven.raven_files("pulses", events, recordings):
        (tmp_path / name).write_text(text)
    tables = [read_annotations(path) for path in sorted(tmp_path.glob("*.selections.txt"))]
    assert [table["recording"].tolist() for table in tables] == [paths[3:], paths[:2], paths[2:3]]
    assert pd.concat(tables)["begin_s"].eq(5).all()
