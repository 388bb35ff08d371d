"""Making sure that no moment of one recorder is counted twice."""

from collections import defaultdict

from rorqual.errors import Problem
from rorqual.recordings.continuity.sameness import digest, repeated_frames
from rorqual.recordings.continuity.span import LASTING, SURE, Span

# Names that are a second off look like overlaps. After this many in a row that were not, stop reading to check.
_FALSE_ALARMS = 20


def _best_first(span: Span) -> tuple[int, float, int, int, str]:
    """Of two copies, keep the longer, then the faster sampled, then the larger, then the plainer path."""
    file = span.recording.file
    return -round(span.duration_s), -span.rate, -file.size, len(file.path), file.path


def without_repeats(spans: list[Span], problems: list[Problem]) -> list[Span]:
    """One recorder's spans in order of time, without copies, and without starts that repeat the span before."""
    kept: list[Span] = []
    latest: Span | None = None
    false_alarms = 0
    for span in sorted(spans, key=lambda span: (span.begin_s, _best_first(span))):
        overlap_s = latest.end_s - span.begin_s if latest else 0.0
        if latest and _is_covered(span, latest):
            cause = f"{span.duration_s:g} s of it are at a time that {_name(latest, span)} covers, and are left out"
            problems.append(span.problem("duplicate" if span.recording is not latest.recording else "overlap", cause))
            continue
        if latest and overlap_s > 0.9 * span.slack_s and false_alarms < _FALSE_ALARMS:
            frames = repeated_frames(latest, span)
            false_alarms = 0 if frames else false_alarms + 1
            if frames:
                cause = f"its first {frames / span.rate:g} s repeat {_name(latest, span)}, and are read once"
                problems.append(span.problem("overlap", cause))
                if frames == span.part.frames:
                    continue
                span = span.without_first(frames)
        kept.append(span)
        latest = span if latest is None or span.end_s > latest.end_s else latest
    return kept


def _is_covered(span: Span, earlier: Span) -> bool:
    overlap_s = earlier.end_s - span.begin_s
    if overlap_s >= SURE * span.slack_s:
        return span.end_s - earlier.end_s <= min(LASTING * span.slack_s, 0.1 * span.duration_s)
    return span.begin_s == earlier.begin_s


def _name(earlier: Span, span: Span) -> str:
    return "earlier audio in the file" if earlier.recording is span.recording else earlier.recording.path


def after_step_back(span: Span, earlier: Span, problems: list[Problem]) -> Span:
    """Leave out the start of a span if the clock has been there before, by more than it can be off."""
    overlap_s = earlier.end_s - span.begin_s
    if overlap_s < LASTING * span.slack_s:
        return span
    cause = f"the clock steps back {overlap_s:g} s from the end of {_name(earlier, span)}"
    if overlap_s < SURE * span.slack_s:
        problems.append(span.problem("overlap", f"{cause}, so the two are not joined"))
        return span
    problems.append(span.problem("overlap", f"{cause}; that much is left out, so that no time counts twice"))
    return span.without_first(min(round(overlap_s * span.rate), span.part.frames - 1))


def without_untimed_copies(spans: list[Span], problems: list[Problem]) -> list[Span]:
    """Among files with no time, a copy has its original's name, length and samples."""
    namesakes = defaultdict(list)
    for span in spans:
        namesakes[span.recording.name, span.rate, span.part.first_frame, span.part.frames].append(span)
    kept = []
    for group in namesakes.values():
        originals: dict[bytes, Span] = {}
        for span in sorted(group, key=_best_first):
            key = digest(span) if len(group) > 1 else None
            if key and (original := originals.setdefault(key, span)) is not span:
                problems.append(span.problem("duplicate", f"a copy of {original.recording.path}, and left out"))
            else:
                kept.append(span)
    return kept
