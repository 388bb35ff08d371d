"""One recording's song, given in several studies or tables."""

import pandas as pd

from rorqual.errors import Problem
from rorqual.humpback.channels import IN_UNISON, inside_better

_COPY_MARKS = r"(?i)^copy of |[-_ ]+copy(?: ?\d)?(?![a-z])| ?\(\d+\)$"
_TELLING_ROWS = 20  # two singers may well share a shorter sequence


def repeated_rows(rows: pd.DataFrame, facts: list[str], problems: list[Problem]) -> pd.Series:
    """Whether each row is of a recording that another `source` gives at least as fully. Each such is listed.

    Rows have a full `path`, `channel`, `begin_s`, `end_s` and `label`. Recordings that differ in `facts` are never one.
    Nor are two whales in one recording, or namesakes in two folders, since their labels fall at different times.
    """
    if rows["source"].nunique() < 2:
        return pd.Series(False, rows.index)
    same = ["channel", *facts]
    file = rows.groupby(["source", "path", *same], sort=False, dropna=False).ngroup()
    sung = rows[["label"]].assign(begin_s=rows["begin_s"].round(2), order=file.groupby(file).cumcount())
    files = (
        rows.groupby(file)[["source", "path", "begin_s", *same]]
        .first()
        .assign(size=file.value_counts(), content=pd.util.hash_pandas_object(sung, index=False).groupby(file).sum())
    )
    files = files.sort_values("size", ascending=False, kind="stable")
    stem = files["path"].str.replace(r".*[/\\]|\.[A-Za-z]\w{2,4}$", "", regex=True)
    name = stem.str.replace(_COPY_MARKS, "", regex=True)
    # A name with a date in it means one recording wherever it lies.
    files["place"] = name.where(name.str.contains(r"\d{6}"), files["path"])
    files["name"] = name.where(files["begin_s"].notna() | (files["size"] >= _TELLING_ROWS), files["place"])
    copies = files["source"] != files.groupby(["name", "content", *same], dropna=False)["source"].transform("first")

    versions = files.groupby(["place", *same], dropna=False)
    version = versions.ngroup()
    rank = versions.cumcount().groupby([version, files["source"]]).transform("min")
    shared = file.map(versions["source"].transform("nunique") > 1)
    spans = rows.loc[shared, ["begin_s", "end_s", "label"]].assign(
        version=file[shared].map(version), rank=file[shared].map(rank)
    )
    echoed = pd.Series(inside_better(spans, ["version", "label"], apart="rank"), spans.index)
    repeated = copies | (echoed.groupby(file).mean().reindex(files.index) > IN_UNISON)
    for source, path in files.loc[repeated.loc[files.index], ["source", "path"]].drop_duplicates().to_numpy():
        problems.append(Problem(path, "repeated", f"another input holds the same song, so it is left out of {source}"))
    return file.map(repeated)
