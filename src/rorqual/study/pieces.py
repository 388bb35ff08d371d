"""Cut stretches into pieces, and analyse one piece. This is the part of a run that workers do."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass

import numpy as np

from rorqual.dsp.audio import Audio, Columns, Tables, listen
from rorqual.errors import Problem, RorqualError
from rorqual.recordings import Stretch
from rorqual.study.store import Result

Analysis = Callable[[Audio], Tables]

# Event times lie on round grids, and rounding could give one that is exactly on a seam to both pieces or to neither.
_SEAM_SHIFT_S = 1e-4 / np.pi


@dataclass(frozen=True)
class Piece:
    """Audio to read, of which frames `first` to `last` are this piece's to report. The rest is context."""

    audio: Stretch
    first: int
    last: int

    @property
    def duration_s(self) -> float:
        return (self.last - self.first) / self.audio.rate


def cut_pieces(stretch: Stretch, piece_s: float, margin_s: float) -> Iterator[tuple[int, Piece]]:
    """Each piece with the frame at which its audio begins. The cuts do not depend on where files end."""
    frames, step, margin = stretch.frames, round(piece_s * stretch.rate), round(margin_s * stretch.rate)
    for first in range(0, frames, step):
        begin, last = max(0, first - margin), min(frames, first + step)
        yield begin, Piece(part_of(stretch, begin, min(frames, last + margin)), first - begin, last - begin)


def part_of(stretch: Stretch, first: int, last: int) -> Stretch:
    """`stretch.cut`, without a copy where that is all of it, as it is for each of 100,000 short recordings."""
    return stretch if last - first == stretch.frames else stretch.cut(first, last)


def analyze_pieces(analysis: Analysis, rates: Sequence[float], pieces: Sequence[Piece]) -> list[Result]:
    """Analyse each piece at the first of the rising `rates` that is as high as its own, or else at the last."""
    results = []
    for piece in pieces:
        rate = next((rate for rate in rates if rate >= piece.audio.rate), rates[-1])
        try:
            results.append(_analyze_piece(analysis, rate, piece))
        except RorqualError:
            raise
        except Exception as error:  # one odd recording must not end a week's run
            results.append(lost_piece(piece, f"the analysis of this part failed with {error!r}"))
    return results


def _analyze_piece(analysis: Analysis, rate: float, piece: Piece) -> Result:
    problems: list[Problem] = []
    source_rate, frames = piece.audio.rate, piece.audio.frames
    keep_from, keep_to = np.array([piece.first, piece.last]) / source_rate - _SEAM_SHIFT_S
    live, found = [], dict[str, list[Columns]]()
    for audio in listen(piece.audio, rate, problems):
        end_s = audio.begin_s + audio.duration_s
        first = round(audio.begin_s * source_rate)
        # The last sample at the analysis rate falls up to half a sample short of the end.
        last = frames if frames / source_rate - end_s < 1 / rate else round(end_s * source_rate)
        span = max(first, piece.first), min(last, piece.last)
        if span[0] >= span[1]:
            continue
        live.append(span)
        for name, columns in analysis(audio).items():
            time_s = np.clip(
                audio.begin_s + columns["time_s"].astype(float), first / source_rate, (last - 1) / source_rate
            )
            keep = (time_s >= keep_from) & (time_s < keep_to)
            found.setdefault(name, []).append(select(columns | {"time_s": time_s}, keep))
    return Result(
        {name: join(tables) for name, tables in found.items()},
        notes={"live": live, "problems": list(map(asdict, problems))},
        final=not any(problem.unread for problem in problems),
    )


def lost_piece(piece: Piece, cause: str) -> Result:
    """What stands for a piece that could not be analysed, until the next run tries it again."""
    problems = [
        Problem(part.recording, "crash", cause, True) for part in piece.audio.cut(piece.first, piece.last).parts
    ]
    return Result({}, notes={"live": [], "problems": list(map(asdict, problems))}, final=False)


def select(columns: Columns, rows: np.ndarray | slice) -> Columns:
    return {name: values[rows] for name, values in columns.items()}


def join(tables: Sequence[Columns]) -> Columns:
    if len(tables) == 1:
        return tables[0]
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
