"""Which files come from one recorder. Names say most of it; folders and the audio itself say the rest."""

import re
from bisect import bisect
from collections import Counter, defaultdict
from itertools import pairwise
from operator import attrgetter

from rorqual.errors import Problem
from rorqual.recordings.continuity.sameness import digest, lies_in, same_audio
from rorqual.recordings.continuity.span import SURE, Span
from rorqual.recordings.storage import common_folder

_MONTH = "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"  # noqa: E501
_PERIOD = "year|month|week|day|hour|disk|drive|card|sd|part|batch"
_DATE = re.compile(r"(?<!\d)(?:19|20)\d\d(?:[-_/]?[0-3]\d){1,2}(?!\d)")
# A date anywhere in a path, or a folder named only for a time, a disk or a number.
_WHEN = re.compile(rf"/(?:(?:{_MONTH}|{_PERIOD})(?![a-z])|[-_. =\d])+(?=/|$)|{_DATE.pattern}", re.IGNORECASE)
_COMPARISONS = 4  # For each pair of folders.
_Pair = tuple[str, str]


def split_by_recorder(spans: list[Span], problems: list[Problem]) -> list[tuple[str, list[Span]]]:
    """Sort one site's and one channel's timed spans into recorders, each with its name."""
    named = defaultdict(list)
    for span in spans:
        named[span.recording.tracks[span.channel - 1].sensor or span.recording.name].append(span)
    _merge_counted(named)
    _merge_clips(named)
    _note_renamed_copies(named, problems)
    return [recorder for name, group in named.items() for recorder in _split_by_folder(name, group, problems)]


def _merge_counted(named: dict[str, list[Span]]) -> None:
    """A number that goes up with each file, in three or more that never overlap, is a counter and not a serial."""
    families = defaultdict(list)
    for name, spans in named.items():
        for number in re.finditer(r"\d{1,18}", name) if len(spans) == 1 else ():
            family = (spans[0].recording.file.folder, name[: number.start()], name[number.end() :])
            families[family].append((int(number[0]), name, spans[0]))
    for (_, before, after), members in families.items():
        members.sort(key=lambda member: member[0])
        steps = [(b[0] - a[0], b[2].begin_s - a[2].end_s) for a, b in pairwise(members)]
        follow_on = sum(step == 1 and abs(gap_s) < SURE for step, gap_s in steps)
        in_order = all(gap_s > -SURE for _, gap_s in steps)
        if in_order and follow_on >= 2 and all(name in named for _, name, _ in members):
            spans = [span for _, name, _ in members for span in named.pop(name)]
            named.setdefault((before + after).strip("-_. "), []).extend(spans)


def _merge_clips(named: dict[str, list[Span]]) -> None:
    """A file named as a recorder's with words added, as in `_nice_song`, is that recorder's if its samples are."""
    in_order = {name: sorted(spans, key=attrgetter("begin_s")) for name, spans in named.items()}

    def is_cut_from(clip: Span, spans: list[Span]) -> bool:
        middle_s = clip.begin_s + clip.duration_s / 2
        whole = spans[bisect(spans, middle_s, key=attrgetter("begin_s")) - 1]
        return whole.begin_s <= middle_s < whole.end_s and lies_in(clip, whole)

    for name in sorted(named, key=len, reverse=True):
        for base in (name[: edge.start()] for edge in re.finditer(r"^(?=.)|[-_. ]", name)):
            if base in named and all(is_cut_from(clip, in_order[base]) for clip in named[name][:_COMPARISONS]):
                named[base] += named.pop(name)
                break


def _note_renamed_copies(named: dict[str, list[Span]], problems: list[Problem]) -> None:
    """Names that tell recorders apart are believed, but not in silence if the samples are the same."""
    firsts: dict[tuple[float, int], tuple[str, Span]] = {}
    compared = set()
    for name, spans in named.items():
        for span in spans:
            other_name, other = firsts.setdefault((span.begin_s, span.part.frames), (name, span))
            if other_name != name and (other_name, name) not in compared:
                compared.add((other_name, name))
                if (key := digest(span)) and key == digest(other):
                    cause = f"the same audio as {other.recording.path}, but named as another recorder, so both count"
                    problems.append(span.problem("recorders", cause))


def _split_by_folder(name: str, spans: list[Span], problems: list[Problem]) -> list[tuple[str, list[Span]]]:
    folders = defaultdict(list)
    for span in spans:
        folders[span.recording.file.folder].append(span)
    if len(folders) == 1:
        return [(name, spans)]
    undated = {folder: _WHEN.sub("", folder) for folder in folders}
    copies, rivals = _compare_folders(spans, undated)

    # A serial number that never clashes is one recorder wherever it lies. Otherwise only dated folders are one.
    if not rivals and (re.search(r"\d", name) or spans[0].recording.keeps_time):
        return [(name, spans)]
    family = undated
    # Where that puts rivals together, the numbers in the folders' names are places and not times.
    for finer in (lambda folder: _DATE.sub("", folder), str):
        clashing = {family[one] for one, other in rivals if family[one] == family[other]}
        family = {folder: finer(folder) if key in clashing else key for folder, key in family.items()}
    for one, other in copies - rivals.keys():
        kept, merged = sorted((family[one], family[other]))
        if kept != merged and not any({family[a], family[b]} == {kept, merged} for a, b in rivals):
            family = {folder: kept if key == merged else key for folder, key in family.items()}

    recorders = defaultdict[str, list[Span]](list)
    for folder, key in family.items():
        recorders[key] += folders[folder]
    if len(recorders) == 1:
        return [(name, spans)]
    for span, rival in rivals.values():
        if not span.recording.site:
            cause = f"other audio than {rival.recording.path} at the same time: kept as two recorders"
            problems.append(span.problem("recorders", f"{cause}; give --deployments to name their sites"))
    shared = common_folder(key + "/" for key in recorders)
    return [(f"{key[len(shared) :]}/{name}".strip("/"), group) for key, group in recorders.items()]


def _compare_folders(spans: list[Span], undated: dict[str, str]) -> tuple[set[_Pair], dict[_Pair, tuple[Span, Span]]]:
    """The pairs of folders that hold the same audio at the same time, and those that hold different audio."""
    copies, rivals = set[_Pair](), dict[_Pair, tuple[Span, Span]]()
    apart = set[_Pair]()  # Two sites need not be compared again in each day's folders.
    compared = Counter[_Pair]()
    running: dict[str, Span] = {}
    for span in sorted(spans, key=lambda span: span.begin_s):
        folder = span.recording.file.folder
        running = {key: other for key, other in running.items() if other.end_s > span.begin_s}
        for other_folder, other in running.items():
            places = (undated[folder], undated[other_folder])
            if other_folder == folder or places in apart:
                continue
            pair = (min(folder, other_folder), max(folder, other_folder))
            is_twin = span.begin_s == other.begin_s
            overlaps = is_twin or other.end_s - span.begin_s >= SURE * span.slack_s
            if not overlaps or pair in rivals or compared[pair] >= _COMPARISONS:
                continue
            same = same_audio(other, span)
            compared[pair] += same is not None
            if same:
                copies.add(pair)
            # The last minute of one day's folder may run into the next day's: that is a clock step.
            elif same is not None and (is_twin or _mostly_overlap(other, span)):
                rivals[pair] = (span, other)
                apart.update([places, places[::-1]] if places[0] != places[1] else [])
        if folder not in running or span.end_s > running[folder].end_s:
            running[folder] = span
    return copies, rivals


def _mostly_overlap(earlier: Span, later: Span) -> bool:
    return earlier.end_s - later.begin_s > 0.25 * min(earlier.duration_s, later.duration_s)
