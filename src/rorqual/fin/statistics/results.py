"""Everything that is known about a set of fin whale pulses, and the tables that hold it."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from rorqual.fin.statistics.analysis import Analysis, Findings
from rorqual.fin.statistics.history import stack
from rorqual.fin.statistics.notes import ALL
from rorqual.fin.statistics.settings import StatisticsSettings

_MODES = ["site", "series", "period", "count", "days", "mode", "low", "high", "paper_mode"]
_FITTED = ["season", "segment", "left_out", "in_yearly_fit", "in_seasonal_fit"]


@dataclass(frozen=True, eq=False)
class Results:
    settings: StatisticsSettings
    analysis: Analysis
    counts: pd.DataFrame
    """`pulses` and `undated` pulses for each `group` and `dropped` rule, which is empty for those in songs."""
    named_pulses: int
    """Pulses whose songs came with their table, and so skipped the filters."""
    bouts_named: bool
    """Whether a table's own bouts were kept."""
    unmeasured: list[str]
    """The measurements that the paper's filters need and that no pulse has."""
    effort: pd.DataFrame
    noise: pd.DataFrame
    hours: pd.DataFrame
    days: pd.DataFrame

    @property
    def scopes(self) -> dict[str, Findings]:
        """All the data, and then each group if there are several."""
        groups = self.analysis.groups
        return {ALL: self.analysis.overall} | (groups if len(groups) > 1 else {})

    def dropped(self, group: str = ALL) -> pd.Series:
        """The number of pulses that each rule dropped."""
        counts = self.counts if group == ALL else self.counts[self.counts["group"] == group]
        by_rule = counts[counts["dropped"] != ""].groupby("dropped", observed=True)["pulses"].sum()
        return by_rule.sort_values(ascending=False, kind="stable")

    def gather(self, table: Callable[[Findings], pd.DataFrame]) -> pd.DataFrame:
        """One table of every scope, with the group in front."""
        return _group_first(stack([table(findings).assign(group=name) for name, findings in self.scopes.items()]))

    def by_site(self, table: str) -> pd.DataFrame:
        """A table of `History`, without the rows of all the data that a group repeats."""
        rows = self.gather(lambda findings: getattr(findings.history, table))
        return rows[~(rows.drop(columns="group").duplicated(keep="last") & (rows["group"] == ALL))]

    def tables(self) -> dict[str, pd.DataFrame]:
        months = self.by_site("months")
        return {
            "songs.csv": self.analysis.overall.songs.round({"ipi_median_s": 4, "center_median_hz": 4}),
            "intervals.csv": _with_unit(self.gather(lambda each: each.intervals), "pair", "s"),
            "frequencies.csv": _with_unit(self.gather(lambda each: each.frequencies), "type", "hz"),
            "type_boundaries.csv": _group_first(self.analysis.boundaries).round(4),
            "quarterly_intervals.csv": _with_unit(self.by_site("quarters")[["group", *_MODES]], "pair", "s"),
            "yearly_frequencies.csv": _with_unit(self.by_site("years")[["group", *_MODES]], "type", "hz"),
            "monthly_modes.csv": months[["group", "measure", *_MODES, *_FITTED]].round(4),
            "trends.csv": self.by_site("trends"),
            "changes.csv": self.by_site("changes"),
            "correlations.csv": self.gather(lambda each: each.components).round(4),
            "runs.csv": self.gather(lambda each: each.runs),
            "presence_hourly.csv": self.hours,
            "presence_daily.csv": self.days,
        }


def _group_first(table: pd.DataFrame) -> pd.DataFrame:
    return table[["group", *table.columns.drop("group")]]


def _with_unit(table: pd.DataFrame, series: str, unit: str) -> pd.DataFrame:
    measured = ("median", "low", "high", "quartile_1", "quartile_3", "mode", "paper_mode")
    return table.round(4).rename(columns={"series": series} | {name: f"{name}_{unit}" for name in measured})
