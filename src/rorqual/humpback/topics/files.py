"""ROST's CSV files, which have no header: a timestamp in milliseconds, then a number for each word of a document."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from rorqual.errors import RorqualError, UsageError
from rorqual.humpback.topics.corpus import Corpus
from rorqual.humpback.topics.documents import Documents
from rorqual.humpback.topics.rost import RostSettings, TopicModel
from rorqual.settings import PathLike

_MAX_NUMBER = np.iinfo(np.uint16).max
_BATCH_DOCUMENTS = 1000


def timestamps_ms(documents: Documents, g_time: int) -> np.ndarray:
    """One clock for all documents. It skips between sequences, so that ROST finds no neighbours across them."""
    corpus = documents.corpus
    sequence = np.repeat(np.arange(len(corpus.sequences) - 1), np.diff(corpus.sequences))
    return np.asarray((np.arange(len(corpus)) + sequence * max(g_time, 1)) * round(documents.step_s * 1000))


def write_model(folder: Path, model: TopicModel, stamps_ms: np.ndarray) -> None:
    """Write words.csv, topics.csv, topics.maxlikelihood.csv, topicmodel.csv and perplexity.csv."""
    folder.mkdir(parents=True, exist_ok=True)
    corpus = model.corpus
    by_word = {"words": corpus.words, "topics": model.labels, "topics.maxlikelihood": model.likeliest_labels()}
    for name, values in by_word.items():
        with (folder / f"{name}.csv").open("wb") as file:
            file.writelines(_lines(stamps_ms, corpus.edges, values))
    np.savetxt(folder / "topicmodel.csv", model.by_word.T, "%d", ",")
    with (folder / "perplexity.csv").open("w", encoding="ascii", newline="\n") as file:
        file.writelines(map("{},{:.6g}\n".format, stamps_ms.tolist(), model.perplexities().tolist()))


def _lines(stamps_ms: np.ndarray, edges: np.ndarray, values: np.ndarray) -> Iterator[bytes]:
    """The text of some documents at a time, looked up as cells of one width whose padding is then dropped."""
    cells = np.array([b",%d" % value for value in range(int(values.max()) + 1)], "S8")
    for first in range(0, len(stamps_ms), _BATCH_DOCUMENTS):
        some = edges[first : first + _BATCH_DOCUMENTS + 1]
        text, ends = cells[values[some[0] : some[-1]]].tobytes(), ((some - some[0]) * cells.itemsize).tolist()
        rows = zip(stamps_ms[first : first + _BATCH_DOCUMENTS].tolist(), ends, ends[1:], strict=False)
        yield b"".join([b"%d%b\n" % (stamp, text[begin:end]) for stamp, begin, end in rows]).translate(None, b"\0")


def read_words(paths: list[str], vocabulary: int | None = None) -> Documents:
    """Read ROST word files, each as the recording of its name. A skip in the timestamps starts a new sequence.

    `vocabulary` is one more than the highest word, unless it is given.
    """
    words, lengths, opens, tables = [], [], [], []
    for path in paths:
        stamps_ms, values, counts = _read_documents(Path(path))
        if vocabulary is not None and values.max() >= vocabulary:
            raise UsageError(f"{path}: holds word {values.max()}, so the vocabulary cannot be {vocabulary}")
        steps_ms = np.diff(stamps_ms, prepend=-np.inf)
        step_ms = np.quantile(steps_ms[1:], 0.5, method="lower") if len(steps_ms) > 1 else 1
        words.append(values)
        lengths.append(counts)
        opens.append(steps_ms > 1.5 * step_ms)
        ends_ms = np.minimum(stamps_ms + step_ms, np.append(stamps_ms[1:], np.inf))
        place = {"recording": str(Path(path).absolute().with_suffix("")), "channel": 1, "site": "", "time": pd.NaT}
        tables.append(pd.DataFrame(place | {"begin_s": stamps_ms / 1e3, "end_s": ends_ms / 1e3}))
    corpus = Corpus(
        np.concatenate(words),
        np.cumsum(np.concatenate([[0], *lengths])),
        np.flatnonzero(np.concatenate([*opens, [True]])),
        vocabulary or int(max(map(np.max, words))) + 1,
    )
    return Documents(
        corpus, pd.concat(tables, ignore_index=True), step_ms / 1e3, np.full(len(corpus.words), np.nan, np.float16)
    )


def read_model(folder: PathLike, settings: RostSettings | None = None) -> TopicModel:
    """Read words.csv, topics.csv and topicmodel.csv. The files do not hold the priors, so `settings` gives them."""
    words, topics, counts = (Path(folder) / f"{name}.csv" for name in ("words", "topics", "topicmodel"))
    table = [row for _, row in _read_rows(counts)]
    if len(set(map(len, table))) != 1:
        raise RorqualError(f"{counts}: each topic's row must have a count for every word")
    corpus = read_words([str(words)], len(table[0])).corpus
    _, labels, lengths = _read_documents(topics)
    if not np.array_equal(lengths, np.diff(corpus.edges)) or labels.max() >= len(table):
        raise RorqualError(f"{topics}: must give one of the {len(table)} topics in {counts.name} for each word")
    counted = TopicModel.from_labels(corpus, labels, len(table), settings or RostSettings())
    return TopicModel(corpus, labels, np.array(table, np.int32).T.copy(), counted.by_document, counted.settings)


def _read_documents(path: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The timestamps, all the numbers, and how many each document has. Rows with none are left out."""
    stamps_ms: list[int] = []
    rows = []
    for line, row in _read_rows(path):
        if stamps_ms and row[0] <= stamps_ms[-1]:
            raise RorqualError(f"{path}, line {line}: timestamps must rise, and {row[0]} follows {stamps_ms[-1]}")
        if row[1:].max(initial=0) > _MAX_NUMBER:
            raise RorqualError(f"{path}, line {line}: {row[1:].max()} is over the limit of {_MAX_NUMBER}")
        if len(row) > 1:
            stamps_ms.append(int(row[0]))
            rows.append(row[1:].astype(np.uint16))
    if not rows:
        raise RorqualError(f"{path}: holds no words")
    return np.array(stamps_ms), np.concatenate(rows), np.array(list(map(len, rows)))


def _read_rows(path: Path) -> Iterator[tuple[int, np.ndarray]]:
    if not path.is_file():
        raise UsageError(f"{path}: no such file")
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for line, text in enumerate(file, start=1):
            cells = re.findall(r"[^,;\s]+", text)
            if bad := next((cell for cell in cells if not cell.isdecimal() or len(cell) > 18), None):
                raise RorqualError(f"{path}, line {line}: {bad[:40]!r} is not a whole number, as in ROST's files")
            if cells:
                yield line, np.array(cells, np.int64)
