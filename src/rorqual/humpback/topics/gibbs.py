"""The compiled inner loops of ROST. Topics lie on the last axis of every table, where they are summed as vectors."""

import numba
import numpy as np

from rorqual.dsp.lanes import LANES, count_above, load, running_sum, spread, store, where_above

# Knuth's 64-bit congruential generator. Called inline, it costs a fraction of NumPy's.
_MULTIPLIER, _INCREMENT = np.uint64(6364136223846793005), np.uint64(1442695040888963407)
_PARTS, _PART_WORDS = 8, 1000  # the most parts of a corpus that are sampled abreast, and the fewest words for each

_compiled = numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
_inlined = numba.njit(inline="always")


@_compiled
def count(words: np.ndarray, edges: np.ndarray, labels: np.ndarray, by_word: np.ndarray, by_doc: np.ndarray) -> None:
    """Add each word's topic label to the tables of words by topics and of documents by topics."""
    for document in range(len(edges) - 1):
        for index in range(edges[document], edges[document + 1]):
            by_word[words[index], labels[index]] += 1
            by_doc[document, labels[index]] += 1


@_compiled
def _slide(
    window: np.ndarray, by_doc: np.ndarray, sequences: np.ndarray, document: int, g_time: int, anew: bool
) -> None:
    """Move `window`, the topic counts of a document's neighbours without its own, on to `document`."""
    sequence = np.searchsorted(sequences, document, "right")
    first, last = sequences[sequence - 1], sequences[sequence]
    if anew or document == first:
        window[:] = 0
        for neighbour in range(max(first, document - g_time), min(last, document + g_time + 1)):
            if neighbour != document:
                for topic in range(len(window)):
                    window[topic] += by_doc[neighbour, topic]
        return
    entering, leaving = document + g_time, document - g_time - 1
    for topic in range(len(window)):
        window[topic] += np.int32(by_doc[document - 1, topic]) - np.int32(by_doc[document, topic])
    if entering < last:
        for topic in range(len(window)):
            window[topic] += by_doc[entering, topic]
    if leaving >= first:
        for topic in range(len(window)):
            window[topic] -= by_doc[leaving, topic]


@_compiled
def resample(
    words: np.ndarray,
    edges: np.ndarray,
    sequences: np.ndarray,
    labels: np.ndarray,
    by_word: np.ndarray,
    by_doc: np.ndarray,
    totals: np.ndarray,
    alpha: float,
    beta: float,
    gamma: float,
    g_time: int,
    neighbour_weight: float,
    slots: int,
    state: np.uint64,
) -> None:
    """One collapsed Gibbs sweep: draw every word's topic, among the first `slots`. Tables hold whole vectors.

    A draw is a long chain of short steps, so the processor would mostly wait. Up to `_PARTS` words, from documents too
    far apart to be neighbours, are therefore taken out together, each drawn given all the rest, and put back.
    """
    (vocabulary, width), documents = by_word.shape, len(by_doc)
    parts = max(1, min(_PARTS, documents // (g_time + 1), len(words) // _PART_WORDS))
    stride = -(-documents // parts)
    windows, contexts = np.zeros((parts, width), np.int32), np.zeros((parts, width), np.float32)
    scales, sums = np.zeros((1, width), np.float32), np.zeros((parts, width + 2 * LANES), np.float32)
    # Indices are unsigned, to spare Numba's test for negative ones.
    taken = np.zeros((parts, 4), np.uintp)  # each word's index, number, document and part
    for step in range(stride):
        abreast, longest = range(step, documents, stride), 0
        for part, document in enumerate(abreast):
            _slide(windows[part], by_doc, sequences, document, g_time, step == 0)
            for first in range(0, width, LANES):
                store(contexts, part, first, load(windows, part, first) * neighbour_weight + alpha)
            longest = max(longest, edges[document + 1] - edges[document])
        for place in range(longest):
            out = np.uintp(0)
            for part, document in enumerate(abreast):
                index = np.uintp(edges[np.uintp(document)] + place)
                if index < np.uintp(edges[np.uintp(document + 1)]):
                    word = words[index]
                    taken[out, 0], taken[out, 1], taken[out, 2], taken[out, 3] = index, word, document, part
                    _tally(by_word, by_doc, totals, word, np.uintp(document), labels[index], -1)
                    out += np.uintp(1)
            vacant = _scale(scales, totals, vocabulary * beta, slots, gamma > 0)
            birth = alpha * gamma / vocabulary if vacant else 0.0
            for row in range(out):
                total = spread(0)
                for first in range(0, width, LANES):
                    context = load(contexts, taken[row, 3], first) + load(by_doc, taken[row, 2], first)
                    total += (load(by_word, taken[row, 1], first) + beta) * context * load(scales, 0, first)
                    store(sums, row, first, total)
                store(sums, row, width, running_sum(total))
                store(sums, row, width + LANES, running_sum(total) - total)
            for row in range(out):
                state = state * _MULTIPLIER + _INCREMENT
                uniform = np.int64(state >> np.uint64(11)) * 2.0**-53
                draw = uniform * (sums[row, np.uintp(width + LANES - 1)] + birth) - birth
                if draw < 0:
                    labels[taken[row, 0]] = np.argmin(totals)
                    continue
                topic = _locate(sums, row, np.float32(draw), width)
                if scales[0, topic] > 0:  # or else rounding took the draw to a topic of no weight
                    labels[taken[row, 0]] = topic
            for row in range(out):
                _tally(by_word, by_doc, totals, taken[row, 1], taken[row, 2], labels[taken[row, 0]], 1)


@_inlined
def _tally(
    by_word: np.ndarray, by_doc: np.ndarray, totals: np.ndarray, word: int, document: int, topic: int, change: int
) -> None:
    by_word[word, topic] += change
    by_doc[document, topic] += change
    totals[0, topic] += change


@_inlined
def _scale(scales: np.ndarray, totals: np.ndarray, prior: float, slots: int, grows: bool) -> int:
    """Fill in what divides each topic's weight, and count the empty topics.

    If the model `grows`, those have no weight: one outcome, a birth, stands for all of them.
    """
    vacant = 0
    for first in range(0, scales.shape[1], LANES):
        total, numbers = load(totals, 0, first), running_sum(spread(1)) + first
        usable = where_above(total, 0, 1, 0) if grows else where_above(numbers, slots, 0, 1)
        store(scales, 0, first, usable / (total + prior))
        vacant += count_above(1, total)
    return vacant


@_inlined
def _locate(sums: np.ndarray, row: int, draw: np.float32, width: int) -> np.uintp:
    """The topic on which a draw falls: first its lane, and then its vector, without a branch.

    The row holds running sums down each lane, then across the lanes' totals, and then those without the lane's own.
    """
    lane = np.uintp(min(count_above(draw, load(sums, row, width)), LANES - 1))
    topic, draw = lane, draw - sums[row, np.uintp(width + LANES) + lane]
    for first in range(0, width - LANES, LANES):
        topic += np.uintp(LANES * (sums[row, np.uintp(first) + lane] <= draw))
    return topic


@_compiled
def likeliest(
    words: np.ndarray,
    edges: np.ndarray,
    sequences: np.ndarray,
    phi: np.ndarray,
    by_doc: np.ndarray,
    alpha: float,
    g_time: int,
    neighbour_weight: float,
) -> np.ndarray:
    """Each word's topic of greatest weight. `phi` is words by topics."""
    labels, window = np.empty(len(words), np.uint16), np.zeros(phi.shape[1], np.int32)
    for document in range(len(by_doc)):
        _slide(window, by_doc, sequences, document, g_time, document == 0)
        for index in range(edges[document], edges[document + 1]):
            best, label, chances = 0.0, 0, phi[words[index]]
            for topic in range(len(window)):
                weight = chances[topic] * (neighbour_weight * window[topic] + by_doc[document, topic] + alpha)
                if weight > best:
                    best, label = weight, topic
            labels[index] = label
    return labels


@_compiled
def perplexities(words: np.ndarray, edges: np.ndarray, phi: np.ndarray, by_doc: np.ndarray, alpha: float) -> np.ndarray:
    """Each document's perplexity under its own topic mixture. `phi` is words by topics."""
    topics, result = phi.shape[1], np.empty(len(edges) - 1)
    for document in range(len(result)):
        length, total = edges[document + 1] - edges[document], 0.0
        for index in range(edges[document], edges[document + 1]):
            chance = 0.0
            for topic in range(topics):
                chance += (by_doc[document, topic] + alpha) * phi[words[index], topic]
            total += np.log(chance / (length + topics * alpha))
        result[document] = np.exp(-total / length)
    return result
