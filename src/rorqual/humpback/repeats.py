"""One recording's song, given in several studies or tables."""

import numpy as np
import pandas as pd

from rorqual.annotations.names import short_name
from rorqual.errors import Problem
from rorqual.humpback.channels import IN_UNISON, inside_better

_COPY_MARKS = r"(?i)^copy of |[-_ ]+copy(?: ?\d)?(?![a-z])| ?\(\d+\)$"
_TELLING_ROWS = 20  # two singers may well share a shorter sequence


def content_of(rows: pd.DataFrame, recording: pd.Series) -> pd.Series:
    """For each recording, a number that changes with its `label`s, their order and their times."""
    sung = rows[["label"]].assign(begin_s=rows["begin_s"].round(2), order=recording.groupby(recording).cumcount())
    return (pd.util.hash_pandas_object(sung, index=False) // 2**32).astype(float).groupby(recording).sum()


def find_repeats(rows: pd.DataFrame, facts: list[str], problems: list[Problem]) -> pd.DataFrame:
    """Whether another `source` has each row too (`repeated`), and a row of the fullest account of its song (`main`).

    Rows have a full `path`, `channel`, `begin_s`, `end_s`, `label`, and may bring their recording's `content`.
    Recordings that differ in `facts` are never one. Nor are two whales in one, whose labels fall at different times.
    """
    if rows["source"].nunique() < 2:
        return pd.DataFrame({"repeated": False, "main": rows.index}, rows.index)
    same = ["channel", *facts]
    file = rows.groupby(["source", "path", *same], sort=False, dropna=False).ngroup()
    files = _describe(rows, file, same)
    versions = files.groupby(["place", *same], dropna=False)
    files["version"], files["main"] = versions.ngroup(), versions["row"].transform("first")
    files["rank"] = versions.cumcount().groupby([files["version"], files["source"]]).transform("min")
    later, fullest_untimed = files["rank"] > 0, versions["timed"].transform("first").eq(False)

    spans = rows[["begin_s", "end_s", "label"]].assign(version=file.map(files["version"]), rank=file.map(files["rank"]))
    spans = spans[spans["version"].isin(files.loc[later, "version"])]
    echoed = pd.Series(inside_better(spans, ["version", "label"], apart="rank"), spans.index)
    earliest, latest = versions["begin_s"].cummin(), versions["end_s"].cummax()
    reach = (file.map(edge.groupby(files["version"]).shift().where(later)) for edge in (earliest, latest))
    shared = rows[["begin_s", "end_s"]].mean(axis=1).between(*reach)
    unison = echoed[shared].groupby(file).mean().reindex(files.index)

    # Without times, only a date in the name shows that two accounts are of one recording.
    whole = _copies(files, same) | (later & files["dated"] & (fullest_untimed | ~files["timed"]))
    repeated = file.map(whole) | (file.map(unison > IN_UNISON) & shared)
    outcomes = files[["source", "path"]].assign(count=repeated.groupby(file).sum(), rival=unison <= IN_UNISON)
    for source, path, count, rival in outcomes.sort_index().itertuples(index=False):
        if count:
            cause = f"another input has this song too, so {count:,} rows of {source} are left out"
            problems.append(Problem(path, "repeated", cause))
        elif rival:
            cause = f"another input labels the same time otherwise, so {source} counts as a second singer"
            problems.append(Problem(path, "singers", cause))
    main = file.map(files["main"]).where(file.map(unison > IN_UNISON), rows.index.to_series())
    return pd.DataFrame({"repeated": repeated, "main": main})


def _describe(rows: pd.DataFrame, file: pd.Series, same: list[str]) -> pd.DataFrame:
    """A row for each source's account of each recording, fullest first."""
    edges = {"begin_s": "min", "end_s": "max"}
    files = (
        rows.assign(row=rows.index).groupby(file).agg(dict.fromkeys(["row", "source", "path", *same], "first") | edges)
    )
    given = rows.reindex(columns=["content"])["content"].groupby(file).first()
    name = files["path"].map(short_name).str.replace(_COPY_MARKS, "", regex=True)
    dated = name.str.contains(r"\d{6}")  # and so means one recording wherever it lies
    return files.assign(
        size=file.value_counts(),
        content=given.fillna(content_of(rows, file)),
        timed=files["begin_s"].notna(),
        name=name,
        dated=dated,
        place=np.where(dated, name, files["path"]),
    ).sort_values("size", ascending=False, kind="stable")


def _copies(files: pd.DataFrame, same: list[str]) -> pd.Series:
    """Namesakes with the same content, if there is too much of it for chance."""
    alike = files.groupby(["name", "content", *same], dropna=False)
    equal = files["source"] != alike["source"].transform("first")
    much = files["size"].where(alike["source"].transform("nunique") > 1, 0).groupby(files["source"]).transform("sum")
    return equal & ((much >= _TELLING_ROWS) | files["timed"] | (files["path"] == alike["path"].transform("first")))
