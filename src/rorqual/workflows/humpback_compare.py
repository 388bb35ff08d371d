"""Compare humpback songs between singers, years and places."""

from pathlib import Path

from rorqual.errors import Problem
from rorqual.humpback.comparison.comparing import Comparison, compare_songs
from rorqual.humpback.comparison.settings import ComparisonSettings
from rorqual.humpback.comparison.singers import (
    assign_groups,
    number_singers,
    without_repeated_inputs,
    without_second_channels,
)
from rorqual.report.humpback.comparison import write_comparison_report
from rorqual.settings import Inputs, PathLike, takes
from rorqual.study import OpenStudy, Study, open_study
from rorqual.workflows.compare_origins import OriginSettings, add_origins
from rorqual.workflows.compare_sources import LabelSettings, read_sources
from rorqual.workflows.compare_types import MatchSettings, common_types


class CompareSettings(LabelSettings, OriginSettings, MatchSettings, ComparisonSettings): ...


@takes(CompareSettings)
def humpback_compare(inputs: Inputs, out: PathLike, settings: CompareSettings) -> Study:
    """Compare songs between singers, years and places, from studies or from people's phrase tables."""
    problems: list[Problem] = []
    not_inputs = {Path(path).resolve() for path in (settings.metadata, settings.deployments, out) if path}
    common = common_types(read_sources(inputs, settings, problems, not_inputs), settings)
    phrases = assign_groups(add_origins(common.phrases, settings), settings.season_start)
    phrases = without_second_channels(without_repeated_inputs(phrases, problems), settings.max_pause_s, problems)
    comparison = compare_songs(number_singers(phrases, settings.max_pause_s), common.costs, settings)
    with open_study(out, "humpback compare", settings) as study:
        study.problems += problems
        study.write_table("types.csv", common.types)
        if common.costs is not None:
            study.write_table("type_distances.csv", common.costs.round(4).rename_axis("phrase_type").reset_index())
        _write_tables(study, comparison)
        study.write_json("summary.json", {"weighted_by": common.basis} | comparison.summary())
        write_comparison_report(study, comparison, common.types, common.basis)
    return study


def _write_tables(study: OpenStudy, comparison: Comparison) -> None:
    study.write_table("themes.csv", comparison.themes)
    study.write_table("cycles.csv", comparison.cycles)
    study.write_table("changes.csv", comparison.changes)
    study.write_table("heard.csv", comparison.heard)
    for name, level in (("singers", comparison.singers), ("groups", comparison.groups)):
        study.write_table(f"{name}.csv", level.rows)
        for index, table in level.indices.items():
            study.write_table(f"{name}_{index}.csv", table.reset_index(allow_duplicates=True))
        if level.tree:
            study.write_text(f"{name}.nwk", level.tree.newick())
