"""`rorqual fin analyze`: from pulses to songs, note types, intervals, trends and a report."""

import logging
import shutil
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import Field, field_validator

from rorqual.errors import Problem, UsageError
from rorqual.fin.boxes import song_boxes
from rorqual.fin.pulse_table import COLUMNS, read_literature, read_pulses, take_rows
from rorqual.fin.song_table import find_songs, sung_order
from rorqual.fin.statistics import presence
from rorqual.fin.statistics.analysis import analyze_songs
from rorqual.fin.statistics.notes import names
from rorqual.fin.statistics.results import Results
from rorqual.fin.statistics.settings import StatisticsSettings
from rorqual.fin.statistics.summary import summarize
from rorqual.recordings.settings import parse_timezone
from rorqual.report.fin.cautions import cautions
from rorqual.report.fin.example import choose_example
from rorqual.report.fin.page import write_report
from rorqual.settings import ComputeSettings, Inputs, PathLike, as_paths, matching_paths, takes
from rorqual.study import OpenStudy, Study, open_study
from rorqual.tables import TableSettings, find_column
from rorqual.workflows.fin_corrections import apply_review
from rorqual.workflows.fin_joining import join_sources
from rorqual.workflows.fin_samples import CANDIDATES_FILE
from rorqual.workflows.fin_sources import NOISE_FILE, Source, load_study

log = logging.getLogger(__name__)

_DETECTION_FILES = ("pulses.csv", "effort.csv", "recordings.csv", NOISE_FILE, CANDIDATES_FILE, "raven/*.pulses.*")
_FILTERED_ON = ("center_hz", "bandwidth_hz", "snr_db")


class AnalysisSettings(StatisticsSettings):
    literature: Path | None = Field(
        default=None,
        description="A table of published intervals (year, pair, ipi_s, source) to add to the yearly trend.",
    )

    @field_validator("literature", "season_start", "mask_level_db", mode="before")
    @classmethod
    def _none_unsets(cls, given: Any) -> Any:
        """A command line and a TOML file have no other way to take back what an earlier run was given."""
        return None if isinstance(given, str) and given.lower() == "none" else given

    @field_validator("literature")
    @classmethod
    def _from_any_folder(cls, path: Path | None) -> Path | None:
        """A review reads it again, perhaps from another working folder."""
        return path and path.expanduser().absolute()


class FinAnalyzeSettings(AnalysisSettings, TableSettings, ComputeSettings):
    site: str = Field(default="", description="The site of pulses that name none.")
    rename_site: dict[str, str] = Field(
        default_factory=dict, description="Give a site another name, or join it to another study's: OLD=NEW."
    )
    timezone: str = Field(
        default="UTC", description="The zone of a table's times that state none, such as Europe/Paris."
    )

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        parse_timezone(name)
        return name


@takes(FinAnalyzeSettings)
def fin_analyze(inputs: Inputs, out: PathLike, settings: FinAnalyzeSettings) -> Study:
    """Find songs, note types, intervals and trends in fin whale studies, or in tables of pulses or intervals.

    With one study as both the input and `out`, its analysis is redone in place, and settings that are not given stay
    as they were. Otherwise `profile` is by default that with which the studies' pulses were measured.
    """
    paths = list(dict.fromkeys(Path(path).resolve() for given in as_paths(inputs) for path in matching_paths(given)))
    if not paths:
        raise UsageError("give at least one study or table")
    studies = [Study(path) for path in paths if path.is_dir()]
    if len(studies) == len(paths):
        _refuse_rereading(studies, settings)
    named_now = bool(settings.site)
    if in_place := bool(studies) and paths == [Path(out).expanduser().resolve()]:
        settings = _with_earlier(studies[0], settings)
    source = join_sources([_load(path, settings, in_place) for path in paths])
    if named_now and settings.site not in source.sites():
        log.warning("--site %s names nothing, since all the data have a site. See --rename-site.", settings.site)
        settings = settings.model_copy(update={"site": (in_place and studies[0].settings["site"]) or ""})
    if settings.rename_site:
        settings = _rename_sites(source, settings)
    profiles = {each["profile"] for each in source.detections}
    if len(profiles) == 1 and "profile" not in settings.model_fields_set:
        settings = settings.model_copy(update={"profile": profiles.pop()})
    check_analysis(settings, source.pulses)

    with open_study(out, "fin analyze", settings, extends="fin detect" if in_place else None) as study:
        study.problems += source.problems
        study.recordings = source.recordings if len(source.recordings) else None
        study.manifest["detections"], study.manifest["input_reviews"] = source.detections, [*source.reviews]
        if in_place:
            study.keep(*_DETECTION_FILES)
            study.manifest |= {name: value for name, value in studies[0].manifest.items() if name == "inputs"}
        else:
            study.manifest["inputs"] = [str(path) for path in paths]
        if settings.rename_site or not in_place:
            renamed = settings.rename_site or settings.site or any(each.settings["site"] for each in studies)
            if len(paths) == 1 and studies and not (renamed or source.reviews):
                shutil.copyfile(paths[0] / "pulses.csv", study.draft("pulses.csv"))
            else:
                study.write_table("pulses.csv", source.pulses)
            study.write_table("effort.csv", source.effort)
            study.write_table("recordings.csv", source.recordings)
            source.noise.to_parquet(study.draft(NOISE_FILE), index=False)
        _analyze(study, source, settings)
    # Recordings that detection could not read stay in problems.csv, but this command read all of its own inputs.
    study.problems = [problem for problem in study.problems if problem.kind == "review" or not problem.unread]
    return study


def _refuse_rereading(studies: list[Study], settings: FinAnalyzeSettings) -> None:
    """A study's times and columns were fixed when it was made, and must not seem to follow a later option."""
    for name in sorted(settings.model_fields_set & {"timezone", *TableSettings.model_fields} - {"config"}):
        if (given := getattr(settings, name)) and any(study.settings.get(name) != given for study in studies):
            raise UsageError(
                f"--{name.replace('_', '-')} applies to tables, and cannot change a study. "
                "Give it to the command that made the study, and run that again."
            )


def _with_earlier(study: Study, settings: FinAnalyzeSettings) -> FinAnalyzeSettings:
    """The settings that were given, and the study's own for the rest."""
    fields = FinAnalyzeSettings.model_fields.keys() - {"rename_site"}  # which has been done to its tables
    earlier = {name: value for name, value in study.settings.items() if name in fields and value is not None}
    return FinAnalyzeSettings(**earlier | {name: getattr(settings, name) for name in settings.model_fields_set})


def _rename_sites(source: Source, settings: FinAnalyzeSettings) -> FinAnalyzeSettings:
    """Rename the source's sites, and the one that the settings name."""
    new, sites = settings.rename_site, source.sites()
    if absent := sorted(new.keys() - sites):
        known = ", ".join(sorted(sites - {""})[:50]) or "none"
        raise UsageError(f"--rename-site {absent[0]}: no site has that name. The sites are: {known}")
    # By now a table's songs, bouts and repeated pulses have been told apart by its sites.
    tabled = source.pulses["site"][source.pulses["table"].notna()].unique() if "table" in source.pulses else []
    names = [new.get(site, site) for site in sites]
    if joined := sorted(name for site in tabled if names.count(name := new.get(site, site)) > 1):
        raise UsageError(f"--rename-site cannot join a table's sites as {joined[0]}. Correct them in the table.")
    source.rename("site", new)
    return settings.model_copy(update={"site": new.get(settings.site, settings.site)})


def _load(path: Path, settings: FinAnalyzeSettings, in_place: bool) -> Source:
    if path.is_dir():
        source = load_study(path, settings.group_by)
        if not in_place:
            apply_review(study := Study(path), source)
            if site := study.settings["site"]:  # one given in place is not in its pulses.csv
                source.rename("site", {"": site})
    else:
        problems: list[Problem] = []
        zone, order = parse_timezone(settings.timezone), settings.date_order
        pulses = read_pulses(
            path, problems, extra=settings.group_by, columns=settings.column, date_order=order, timezone=zone
        )
        source = Source(str(path), pulses, problems=problems)
    if settings.site:
        source.rename("site", {"": settings.site})
    return source


def check_analysis(settings: AnalysisSettings, pulses: pd.DataFrame | None = None) -> None:
    """Refuse a bad literature table or group before any long work. Leave out `pulses` before detection."""
    if settings.literature:
        read_literature(settings.literature)
    columns = pd.DataFrame(columns=["site", "recorder", "channel", "recording"]) if pulses is None else pulses
    if find_column(columns, settings.group_by) == "dropped":
        raise UsageError(f"--group-by {settings.group_by}: Rorqual writes a column of that name, so rename yours")
    if not find_column(columns, settings.group_by):
        raise UsageError(f"--group-by {settings.group_by}: the pulses have no such column")


def analyze_into(
    study: OpenStudy, pulses: pd.DataFrame, effort: pd.DataFrame, noise: pd.DataFrame, settings: AnalysisSettings
) -> None:
    """Analyse freshly detected pulses, and write all that follows pulses.csv and effort.csv."""
    known = study.settings | study.manifest
    detections = [{name: known.get(name) for name in ("model", "model_sha256", "threshold", "profile")}]
    study.manifest["detections"] = detections
    noise.to_parquet(study.draft(NOISE_FILE), index=False)
    _analyze(study, Source(str(study.path), pulses, effort, noise, detections=detections), settings)


def _analyze(study: OpenStudy, source: Source, settings: AnalysisSettings) -> None:
    apply_review(study, source)
    bouts_named = "bout" in source.pulses
    pulses = find_songs(source.pulses, settings.profile)
    source.pulses = pulses.iloc[:0].copy()  # millions of rows must not be held twice
    effort, noise = source.effort, presence.noise_blocks(source.noise, source.effort, pulses, settings)
    group_by = find_column(pulses, settings.group_by, required=True)
    settings = settings.model_copy(update={"group_by": group_by})

    hours = presence.hourly_presence(pulses, effort, noise)
    counts = _count_pulses(pulses, group_by)
    named = int(pulses["song_name"].count()) if "song_name" in pulses else 0
    unmeasured = [name for name in _FILTERED_ON if name not in pulses or not pulses[name].count()]
    study.write_table("dropped_pulses.csv", pulses[pulses["song"].isna()].drop(columns=["song", "bout", "ipi_s"]))
    del pulses["dropped"]
    pulses = take_rows(pulses, sung_order(pulses))

    literature = read_literature(settings.literature) if settings.literature else None
    groups = {*counts["group"], *(names(effort[group_by]).unique() if group_by in effort else ())}
    analysis = analyze_songs(pulses, settings, literature, groups)
    results = Results(
        settings, analysis, counts, named, bouts_named, unmeasured, effort, noise, hours, presence.daily_presence(hours)
    )
    pulses["type"], pulses["ipi_s"] = analysis.notes["type"], pulses["ipi_s"].round(6)
    last = ["song", "bout", "type", "ipi_s"]
    study.write_table("song_pulses.csv", pulses[[*pulses.columns.drop(last), *last]])
    study.write_raven("songs", song_boxes(pulses, analysis.overall.songs))
    example = choose_example(pulses, effort)
    del pulses

    for name, table in results.tables().items():
        study.write_table(name, table)
    warnings = cautions(results, source.detections) + _songs_across_groups(analysis.notes, group_by)
    study.write_json("summary.json", summarize(results, warnings) | {"reviews": source.reviews})
    write_report(study, results, warnings, source.detections, example, source.reviews)


def _songs_across_groups(notes: pd.DataFrame, group_by: str) -> list[str]:
    """A column may name places, which no song can span, or sort the pulses of one song. Only the user knows which."""
    song, group = notes["song"].to_numpy(), notes["group"].cat.codes.to_numpy()
    mixed = len(pd.unique(song[1:][(song[1:] == song[:-1]) & (group[1:] != group[:-1])]))
    if group_by in COLUMNS or not mixed:
        return []
    caution = (
        f"Songs that hold pulses from more than one {group_by}: {mixed:,}. If that column names places, they are not "
        f"real songs: give --column site={group_by}, which keeps places apart."
    )
    log.warning("%s", caution)
    return [caution]


def _count_pulses(pulses: pd.DataFrame, group_by: str) -> pd.DataFrame:
    rows = pulses[["dropped"]].assign(group=names(pulses[group_by]), pulses=True, undated=pulses["time"].isna())
    return rows.groupby(["group", "dropped"], observed=True, as_index=False).sum()
