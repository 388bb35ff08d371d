import csv

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from rorqual.tables import numbers, read_table, times, write_csv

LABELS = st.text("=+-@'\",;\t\n aé1", max_size=6).map(str.strip) | st.sampled_from(["NA", "1e3", "007"])


def test_each_type_is_written_plainly(tmp_path):
    def written(frame):
        write_csv(frame, tmp_path / "written.csv")
        return (tmp_path / "written.csv").read_bytes().decode()

    frame = pd.DataFrame(
        {
            "time": pd.to_datetime(["2020-01-01T01:00:00.25+01:00", None]),
            "hz": np.array([-20.1, np.nan], np.float32),
            "song": pd.array([1, None], "Int64"),
            "site": pd.Categorical(["Samaná", None]),
            "kept": [True, False],
            "mixed": [1, "-x"],
        }
    )
    assert written(frame) == (
        "time,hz,song,site,kept,mixed\n2020-01-01T00:00:00.250Z,-20.1,1,Samaná,true,1\n,,,,false,'-x\n"
    )
    assert written(frame.iloc[:0]) == "time,hz,song,site,kept,mixed\n"


@given(st.lists(st.tuples(LABELS, st.floats(allow_nan=False), st.integers(0, 2**51)), min_size=1, max_size=6))
def test_a_table_reads_back_equal_and_holds_no_formula(tmp_path_factory, records):
    frame = pd.DataFrame(records, columns=["=label", "value", "time"])
    frame["time"] = pd.to_datetime(frame["time"], unit="us", utc=True)
    path = tmp_path_factory.getbasetemp() / "written.csv"
    write_csv(frame, path)
    table = read_table(path)
    assert table["=label"].tolist() == frame["=label"].tolist()
    assert numbers(table, "value").tolist() == frame["value"].tolist()
    assert times(table, "time").tolist() == frame["time"].tolist()
    with path.open(encoding="utf-8", newline="") as file:
        assert not any(row[0].startswith(("=", "+", "-", "@")) for row in csv.reader(file))
