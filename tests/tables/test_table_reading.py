from datetime import datetime, time

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rorqual.errors import RorqualError, UsageError
from rorqual.tables import find_column, numbers, read_batches, read_table, rows, times, typed

CLEAN = "site,hz,label\nA,20.5,NA\nB,21.25,1e3\n"
SAVED = {
    "clean": CLEAN,
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": 'site,hz,label\nA,"20,5",NA\nB,"21,25",1e3\n',
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "titles": "Pulses of 2020,,\nExported,2021-01-01,\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,\n  \n"),
    "spaces": 'Site , HZ, Label\n A , 20.5, "NA"\nB, 21.25 , 1e3\n',
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "pasted together": "site,hz,label\nA,20.5,NA\nsite,hz,label\nB,21.25,1e3\n",
    "units": CLEAN.replace("label\n", "label\n,Hz,\n"),
    "total": CLEAN + "Total,41.75,\n",
}


def save(folder, text):
    path = folder / "table.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def assert_clean(table):
    assert table[find_column(table, "site")].tolist() == ["A", "B"]
    assert numbers(table, "hz").tolist() == [20.5, 21.25]
    assert table[find_column(table, "label")].tolist() == ["NA", "1e3"]


@pytest.mark.parametrize("expect", [(), ("hz",)])
@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, form, expect):
    assert_clean(read_table(save(tmp_path, SAVED[form]), expect=expect))


def test_a_workbook_gives_the_sheet_with_the_expected_columns(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the survey"])
    sheet = book.create_sheet("Pulses")
    for row in (["Pulses"], [], ["site", "hz", "label", "date", "time", "song"]):
        sheet.append(row)
    sheet.append(["A", 20.5, "NA", datetime(1999, 2, 11), time(18, 7, 14), 1.0])
    sheet.append(["B", 21.25, "1e3", datetime(1999, 2, 12), time(0, 0), 2.0])
    book.save(tmp_path / "a.xlsx")
    table = read_table(tmp_path / "a.xlsx", columns={"time": "date+time"})
    assert_clean(table)
    assert table.index.tolist() == [4, 5]
    assert table["song"].tolist() == ["1", "2"]
    assert times(table, "time").tolist() == [pd.Timestamp("1999-02-11T18:07:14Z"), pd.Timestamp("1999-02-12T00:00Z")]
    with pytest.raises(RorqualError, match="sheets 'Sheet' and 'Pulses'"):
        read_table(tmp_path / "a.xlsx")


def test_mapping_reads_the_columns_as_they_came(tmp_path):
    path = save(tmp_path, "Date,Time\n13/02/1999,18:07:14\n14/02/1999,\n")
    table = read_table(path, columns={"time": "date+time", "song": "time"})
    assert table["time"].tolist() == ["13/02/1999 18:07:14", ""]
    assert table["song"].tolist() == table["their_Time"].tolist() == ["18:07:14", ""]
    with pytest.raises(UsageError, match=r"no column 'day'.*Date, Time"):
        read_table(path, columns={"time": "day"})


def test_batches_join_up_with_true_line_numbers(tmp_path, monkeypatch):
    lines = [f'{n},"two\nlines"' if n % 7 == 0 else f"{n}" if n % 11 == 0 else f"{n},x" for n in range(1, 400)]
    path = save(tmp_path, "Title\nn,note\n" + "\n".join(lines))
    whole = read_table(path)
    monkeypatch.setattr(rows, "BLOCK_BYTES", 101)
    assert len(list(read_batches(path))) > 10
    pd.testing.assert_frame_equal(read_table(path), whole)
    assert read_table(path).attrs["path"] == str(path)
    assert numbers(whole, "n").tolist() == list(range(1, 400))
    assert whole.index[-1] == 2 + 398 + 398 // 7 + 1


def test_a_stray_quotation_mark_in_tabbed_text_loses_no_row(tmp_path):
    table = read_table(save(tmp_path, 'n\tlabel\n1\t"moan\n2\tcry\n3\t"whup\n'))
    assert table["label"].tolist() == ['"moan', "cry", '"whup']


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"", "is empty"),
        ("site,hz\nSaman\xe1,20\n".encode("cp1252"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (b"PK\x03\x04 cut short", "not a readable xlsx"),
        (b"\xd0\xcf\x11\xe0", "Save it as xlsx"),
        ('n,label\n1,"moan\n2,cry\n', "line 2: a quotation mark"),
        ("n,hz\n1,20\n2,20,5\n3,21\n4,21\n", "line 3: more cells"),
        ("n,hz\n1,20,5\n2,20,5\n", "line 2: more cells"),
        ("hz,hz\n20,21\n", "two columns named 'hz'"),
    ],
)
def test_what_cannot_be_read_safely_is_refused_by_name(tmp_path, text, message):
    with pytest.raises(RorqualError, match=f"table.csv.*{message}"):
        read_table(save(tmp_path, text))


def test_accents_have_one_spelling_except_in_paths(tmp_path):
    table = read_table(save(tmp_path, "site,path\nSaman\xe1,a\nSamana\u0301,/Samana\u0301/b.wav\n"))
    assert table.to_numpy().tolist() == [["Saman\xe1", "a"], ["Saman\xe1", "/Samana\u0301/b.wav"]]


def test_typed_leaves_named_and_mixed_columns_as_text(tmp_path):
    table = typed(read_table(save(tmp_path, "n,hz,unit,note\n1,20.5,1,3\n2,NA,2,x\n")), text=["unit"])
    assert table.dtypes.astype(str).tolist() == ["int64", "float64", "str", "str"]


def test_true_and_false_are_read_as_we_r_and_pandas_write_them(tmp_path):
    table = typed(read_table(save(tmp_path, "ours,r,some,mixed\ntrue,TRUE,,true\nfalse,FALSE,False,no\n")))
    assert table.dtypes.astype(str).tolist() == ["bool", "bool", "boolean", "str"]
    assert table.to_dict("list") == {
        "ours": [True, False],
        "r": [True, False],
        "some": [None, False],
        "mixed": ["true", "no"],
    }


@given(st.binary(max_size=60) | st.text(',;\t"\r\n a1.\\', max_size=60).map(str.encode))
def test_any_bytes_give_a_table_or_a_clear_error(tmp_path_factory, content):
    path = save(tmp_path_factory.getbasetemp(), content)
    try:
        table = read_table(path)
    except RorqualError as error:
        assert path.name in str(error)
    else:
        assert table.index.is_monotonic_increasing and table.notna().all(axis=None)
