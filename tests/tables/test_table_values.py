from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rorqual.errors import RorqualError
from rorqual.tables import integers, numbers, read_table, times


def column(folder, *cells):
    path = folder / "values.tsv"
    path.write_text("n\tx\n" + "".join(f"{n}\t{cell}\n" for n, cell in enumerate(cells)), encoding="utf-8")
    return read_table(path)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.234", "2e3", "+4", "NA", ""], [1.234, 2000, 4, np.nan, np.nan]),
        (["1,234", "20,5"], [1.234, 20.5]),
        (["1,234.5", "2,000", "7"], [1234.5, 2000, 7]),
        (["1.234,5", "2.000", "0,5"], [1234.5, 2000, 0.5]),
        (["1\u00a0234,5", "\u22123,5"], [1234.5, -3.5]),
    ],
)
def test_numbers_in_any_convention(tmp_path, cells, values):
    np.testing.assert_array_equal(numbers(column(tmp_path, *cells), "x"), values)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["5", "1,234"], "line 3, column 'x': '1,234' could be a fraction or over a thousand"),
        (["20,5", "1.234"], "line 3, column 'x': '1.234' could be"),
        (["5", "about 6"], "line 3, column 'x': 'about 6' is not a number"),
        (["5", ""], "line 3, column 'x': the blank cell must be a number"),
        (["5", "5.5"], "line 3, column 'x': '5.5' is not a whole number"),
    ],
)
def test_doubtful_numbers_are_pointed_at(tmp_path, cells, message):
    with pytest.raises(RorqualError, match=message):
        integers(column(tmp_path, *cells), "x", required=True)


@pytest.mark.parametrize(
    "cell",
    [
        "2019-09-16T18:12:54Z",
        "2019-09-16 18:12:54.000000000",
        "2019-09-16 10:12:54-08:00",
        "2019-09-16 18:12:54 UTC",
        "2019-09-16 20:12:54 UTC+2",
        "2019/9/16  18:12:54",
        "20190916T181254Z",
        "20190916_181254",
        "16.09.2019 18:12:54,0",
        "9/16/19 6:12:54 PM",
        "16-Sep-2019 18:12:54",
        "Monday, September 16th, 2019 at 6:12:54 p.m.",
    ],
)
def test_times_in_any_spelling(tmp_path, cell):
    first, blank = times(column(tmp_path, cell, ""), "x")
    assert first == pd.Timestamp("2019-09-16T18:12:54Z")
    assert blank is pd.NaT


def test_noon_is_not_midnight(tmp_path):
    table = column(tmp_path, "9/16/2019 12:05 AM", "9/16/2019 12:05 PM")
    assert times(table, "x").dt.hour.tolist() == [0, 12]


def test_one_date_settles_the_order_of_the_whole_column(tmp_path):
    assert times(column(tmp_path, "01/02/2020", "13/02/2020"), "x").dt.month.tolist() == [2, 2]
    assert times(column(tmp_path, "01/02/2020", "01/13/2020"), "x").dt.month.tolist() == [1, 1]
    table = column(tmp_path, "01/01/2020", "01/02/2020")
    with pytest.raises(RorqualError, match=r"line 3.*'01/02/2020' could be 01 February 2020 \(--date-order dmy\)"):
        times(table, "x")
    assert times(table, "x", date_order="mdy").dt.day.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["13/02/2020", "02/14/2020"], "line 3.*does not fit the dates above"),
        (["18:07:14"], "time=date\\+time"),
        (["5.36"], "time=date"),
        (["1571234567"], "not a date"),
        (["2020-02-30 10:00"], "not a date"),
        (["2020-02-03 25:00"], "hour or time zone"),
        (["2020-02-03 10:00 PST"], "hour or time zone"),
        (["2020-10-25 02:30"], "clocks change"),
    ],
)
def test_doubtful_times_are_pointed_at(tmp_path, cells, message):
    with pytest.raises(RorqualError, match=message):
        times(column(tmp_path, *cells), "x", timezone=ZoneInfo("Europe/Paris"))


def test_a_stated_offset_wins_over_the_time_zone(tmp_path):
    table = column(tmp_path, "2020-07-01 12:00", "2020-07-01 12:00Z")
    assert times(table, "x", timezone="Europe/Paris").dt.hour.tolist() == [10, 12]


@given(
    st.lists(st.datetimes(datetime(1950, 1, 1), datetime(2100, 1, 1)), min_size=1, max_size=5),
    st.sampled_from([("%d/%m/%Y %H:%M:%S.%f", "dmy"), ("%m/%d/%Y %I:%M:%S.%f %p", "mdy"), ("%Y%m%dT%H%M%S.%f", None)]),
)
def test_written_times_read_back(tmp_path_factory, moments, spelling):
    pattern, order = spelling
    table = column(tmp_path_factory.getbasetemp(), *(moment.strftime(pattern) for moment in moments))
    assert times(table, "x", date_order=order).dt.tz_localize(None).tolist() == moments


def test_published_tables(data):
    atlantic = read_table(data / "fin/tables/atlantic-romagosa2024.csv", columns={"time": "date+time"})
    assert len(atlantic) == 39_676
    assert times(atlantic, "time").iloc[0] == pd.Timestamp("1999-02-11T18:07:14Z")
    mediterranean = read_table(data / "fin/tables/mediterranean-best2022.csv", columns={"time": "date"})
    assert times(mediterranean, "time").iloc[0] == pd.Timestamp("2008-10-15T12:31:23.16Z")
