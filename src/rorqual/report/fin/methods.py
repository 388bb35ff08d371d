"""A methods paragraph, made from the settings that were really used."""

from importlib.metadata import version
from typing import Any

from rorqual.fin import RATE, noise
from rorqual.fin.songs import paper
from rorqual.fin.songs.bouts import BOUT_GAP_S
from rorqual.fin.songs.train import MAX_INTERVAL_S, MIN_PULSES
from rorqual.fin.statistics import changes, presence, resampling, sequences, trends
from rorqual.fin.statistics.history import MIN_MONTH_COUNT
from rorqual.fin.statistics.modes import FREQUENCY, INTERVAL
from rorqual.fin.statistics.notes import MONTHS
from rorqual.fin.statistics.results import Results
from rorqual.report.fin.wording import at_site, listed

REFERENCE = "Best, Marxer, Paris and Glotin (2022), Temporal evolution of the Mediterranean fin whale songs."


def methods(results: Results, detections: list[dict[str, Any]]) -> list[str]:
    """Paragraphs that cover only the steps that ran."""
    first = [
        f"The data were analysed with Rorqual {version('rorqual')}.",
        *map(_detection, detections),
        *_songs(results),
    ]
    parts = [first, _types(results) + _statistics(results) if len(results.analysis.notes) else [], _noise(results)]
    return [" ".join(part) for part in parts if part]


def _detection(used: dict[str, Any]) -> str:
    digest = f" (SHA-256 {str(used['model_sha256'])[:12]})" if used.get("model_sha256") else ""
    threshold = f"a threshold of {used['threshold']:.3g}" if used.get("threshold") is not None else "its own threshold"
    measured = "as in Best et al. (2022)" if used["profile"] == "mediterranean" else "with Rorqual's global estimator"
    return (
        f"Audio was resampled to {RATE} Hz. Pulses were detected with the model '{used['model']}'{digest} at "
        f"{threshold}, and measured {measured}."
    )


def _songs(results: Results) -> list[str]:
    lines = []
    if results.named_pulses:
        lines.append("Songs that a table named, or listed as intervals, were kept whole and not filtered.")
    if results.counts["pulses"].sum() > results.named_pulses:
        if results.settings.profile == "mediterranean":
            lines.append(
                f"Pulses under {MAX_INTERVAL_S:g} s apart formed songs. As in Best et al. (2022), pulses wider than "
                f"{paper.MAX_BANDWIDTH_HZ} Hz or centred outside {paper.CENTER_HZ[0]} to {paper.CENTER_HZ[1]} Hz were "
                f"dropped, and so were songs with fewer than {MIN_PULSES} pulses, a mean SNR under "
                f"{paper.MIN_MEAN_SNR_DB} dB or an interval outside {paper.MIN_INTERVAL_S} to {MAX_INTERVAL_S:g} s."
                + (f" Rules on {listed(results.unmeasured)} could not be applied." if results.unmeasured else "")
            )
        else:
            lines.append(
                f"Pulses were linked into songs of at least {MIN_PULSES} pulses, one for each singer. Echoes, and "
                "intervals that seemed to span a missed pulse, were left out."
            )
    bouts = "A table's own bouts were kept, and any other songs" if results.bouts_named else "Songs"
    return [*lines, f"{bouts} under {BOUT_GAP_S // 3600} hours apart formed a bout."] if lines else []


def _types(results: Results) -> list[str]:
    analysis, period = results.analysis, results.settings.type_period
    if analysis.types_given:
        return ["Note types were taken from the table."]
    if analysis.overall.types is None:
        return []
    local = f" in each {'quarter' if period == 'auto' else period}" if analysis.boundaries["used"].any() else ""
    return [
        f"Note types came from a Gaussian mixture of centre frequencies{local}, run to convergence. Two types were "
        "accepted if BIC favoured them, they were distinct (Ashman's D of 2 or more) and songs moved between them.",
        "They were divided where they were equally likely"
        + (", or at a clear gap between them." if results.settings.profile == "global" else "."),
    ]


def _statistics(results: Results) -> list[str]:
    settings, history = results.settings, results.analysis.overall.history
    lines = [
        f"A song was a doublet if {sequences.PATTERN_SHARE:.0%} of its steps alternated in type or interval, a singlet "
        "if as many kept to one type, and otherwise mixed."
    ]
    if results.analysis.overall.intervals["low"].notna().any():
        lines.append(
            f"The 95% intervals of medians, modes and correlations came from {resampling.REPLICATES} resamples of "
            f"whole bouts (seed {settings.seed}), bundled by day, month or year where there were enough."
        )
    if history.months.empty:
        return lines
    starts = listed(f"{MONTHS[month - 1]}{at_site(site)}" for site, month in history.season_starts.items())
    return [
        *lines,
        f"Modes were the peaks of Gaussian kernel densities ({INTERVAL.kernel} s, {FREQUENCY.kernel} Hz), for months "
        f"with at least {MIN_MONTH_COUNT} values and quarters with {settings.min_intervals}.",
        f"Seasons began in {starts}.",
        "Year and season were fitted together to the monthly modes by weighted least squares, with a level for each "
        f"site and each span between abrupt changes (steps of {changes.MIN_SIZE_SD} residual standard deviations, or "
        "less at a change of recorder).",
        "The slope within seasons let the level drift from one season to the next; the net slope also took a steady "
        "drift over the years out of each season.",
        f"A yearly slope needed {trends.MIN_SEASONS} seasons at one site. Intervals of slopes came from the scatter "
        "between seasons (between months, for the seasonal slope of fewer than three), and were never narrower than "
        "resampling whole bouts gave.",
    ]


def _noise(results: Results) -> list[str]:
    if results.noise.empty:
        return []
    settings = results.settings
    (low, high), (below, above) = noise.BAND_HZ, noise.FLANKS_HZ
    applied = settings.mask_level_db is not None and results.noise["calibrated"].any()
    absolute = f", or above {settings.mask_level_db:g} dB re 1 µPa" if applied else ""
    return [
        f"Noise was the median level at {low} to {high} Hz over one-second frames, and the chorus index its excess "
        f"over {below[0]} to {below[1]} and {above[0]} to {above[1]} Hz. An hour without song was masked if half of it "
        f"was {settings.mask_db:g} dB or more above that recorder's {presence.QUIET_QUANTILE * 100:.0f}th "
        f"percentile{absolute}."
    ]
