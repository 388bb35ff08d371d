"""Tables of themes, cycles and types, and the headline figures, from the table of phrases."""

from typing import Any

import pandas as pd

from rorqual.humpback.structure.analysis import spans
from rorqual.humpback.structure.themes import UNCLEAR


def theme_table(phrases: pd.DataFrame) -> pd.DataFrame:
    """One row for each theme, with its place, its `phrase_type`, its `cycle` and how many `phrases` it has."""
    groups = phrases.groupby("theme")
    types = _clear(phrases).groupby("theme")["phrase_type"].first().reindex(groups.size().index, fill_value=UNCLEAR)
    about = pd.DataFrame({"phrase_type": types, "cycle": groups["cycle"].first(), "phrases": groups.size()})
    return spans(phrases, "theme").join(about, on="theme")


def cycle_table(themes: pd.DataFrame) -> pd.DataFrame:
    """One row for each cycle, with its place, its number of `phrases` and its `theme_order`."""
    groups = themes.groupby("cycle")
    about = pd.DataFrame({"phrases": groups["phrases"].sum(), "theme_order": groups["phrase_type"].agg(" ".join)})
    return spans(themes, "cycle").join(about, on="cycle")


def summarise(phrases: pd.DataFrame, effort: pd.DataFrame | None = None) -> dict[str, Any]:
    """The headline figures, with each site's under `groups`. Without `effort`, those that need it are None."""
    sites = sorted({*phrases["site"], *(() if effort is None else effort["site"])} - {""})
    groups = {
        site: _figures(phrases[phrases["site"] == site], None if effort is None else effort[effort["site"] == site])
        for site in sites
    }
    return _figures(phrases, effort) | {"groups": groups}


def _figures(phrases: pd.DataFrame, effort: pd.DataFrame | None) -> dict[str, Any]:
    clear, themes = _clear(phrases), spans(phrases, "theme")
    song_s = (themes["end_s"] - themes["begin_s"]).sum(skipna=False)
    effort_s = None if effort is None else effort["duration_s"].sum()
    return {
        "units": phrases["units"].sum(),
        "phrases": len(phrases),
        "phrase_types": clear["phrase_type"].nunique(),
        "themes": len(themes),
        "cycles": phrases["cycle"].nunique(),
        "transitional_phrases": phrases["transitional"].sum(),
        "unclear_phrases": len(phrases) - len(clear),
        "unheard_phrases": phrases["unheard"].sum(),
        "unheard_types": clear.loc[clear["unheard"], "phrase_type"].unique().tolist(),
        "phrase_median_s": round((phrases["end_s"] - phrases["begin_s"]).median(), 2),
        "song_s": round(song_s, 1),
        "effort_s": effort_s,
        "song_share": round(song_s / effort_s, 4) if effort_s else None,
        "phrases_by_type": clear["phrase_type"].value_counts(sort=False).to_dict(),
    }


def _clear(phrases: pd.DataFrame) -> pd.DataFrame:
    return phrases[phrases["phrase_type"] != UNCLEAR]
