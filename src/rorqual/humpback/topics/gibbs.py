"""The compiled inner loops of ROST. Topics lie on the last axis of every table, where they are summed as vectors."""

import numba
import numpy as np

# Knuth's 64-bit congruential generator. Called inline, it costs a fraction of NumPy's.
_MULTIPLIER, _INCREMENT = np.uint64(6364136223846793005), np.uint64(1442695040888963407)
_ZERO, _UNIT = np.float32(0), np.float32(2.0**-53)

_compiled = numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


@_compiled
def count(words: np.ndarray, edges: np.ndarray, labels: np.ndarray, by_word: np.ndarray, by_doc: np.ndarray) -> None:
    """Add each word's topic label to the tables of words by topics and of documents by topics."""
    for document in range(len(edges) - 1):
        for index in range(edges[document], edges[document + 1]):
            by_word[words[index], labels[index]] += 1
            by_doc[document, labels[index]] += 1


@_compiled
def _slide(window: np.ndarray, by_doc: np.ndarray, document: int, first: int, last: int, g_time: int) -> None:
    """Move `window`, the topic counts of a document's neighbours without its own, on to `document`."""
    if document == first:
        window[:] = 0
        for neighbour in range(first + 1, min(last, first + g_time + 1)):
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
    """One collapsed Gibbs sweep: draw every word's topic given all the others, among the first `slots` topics.

    Half of the words or more keep their topic. That outcome is tested first, and it changes no count.
    """
    vocabulary, width = by_word.shape
    # All in single precision, with unsigned indices: each word waits for the last, so every conversion shows.
    prior, beta32, birth = np.float32(vocabulary * beta), np.float32(beta), np.float32(alpha * gamma / vocabulary)
    # A topic's weight for a word is (by_word + beta) * factor. An empty topic has none if `grows`: one outcome, a
    # birth, stands for all of them.
    context, factor, weights = np.zeros(width, np.float32), np.zeros(width, np.float32), np.zeros(width, np.float32)
    window, grows = np.zeros(width, np.int32), gamma > 0
    vacant = np.count_nonzero(totals == 0) if grows else 0
    for sequence in range(len(sequences) - 1):
        first, last = sequences[sequence], sequences[sequence + 1]
        for document in range(first, last):
            _slide(window, by_doc, document, first, last, g_time)
            for topic in range(slots):
                context[topic] = np.float32(neighbour_weight) * np.float32(window[topic]) + np.float32(alpha)
                factor[topic] = _factor(context[topic], by_doc[document, topic], totals[topic], prior, grows)
            for index in range(np.uintp(edges[document]), np.uintp(edges[document + 1])):
                word, old = words[index], labels[index]
                others = np.float32(0)
                for topic in range(width):
                    weight = (np.float32(by_word[word, topic]) + beta32) * factor[topic]
                    weight = weight if np.int32(topic) != np.int32(old) else np.float32(0)
                    weights[topic] = weight
                    others += weight
                without = _factor(context[old], by_doc[document, old] - 1, totals[old] - 1, prior, grows)
                stay, fresh = (np.float32(by_word[word, old] - 1) + beta32) * without, birth if vacant else _ZERO
                if alone := grows and totals[old] == 1:
                    stay, fresh = birth, _ZERO
                state = state * _MULTIPLIER + _INCREMENT
                draw = np.float32(np.int64(state >> np.uint64(11))) * _UNIT * (stay + others + fresh) - stay
                if draw < 0:
                    continue
                if draw < fresh:
                    new = np.uintp(np.argmin(totals))
                    vacant -= 1
                else:
                    new = _locate(weights, draw - fresh)
                    if new == width or weights[new] == 0:  # rounding took the draw past the last topic
                        continue
                labels[index] = new
                vacant += alone
                by_word[word, old] -= 1
                by_word[word, new] += 1
                by_doc[document, old] -= 1
                by_doc[document, new] += 1
                totals[old] -= 1
                totals[new] += 1
                factor[old] = without
                factor[new] = _factor(context[new], by_doc[document, new], totals[new], prior, False)


@numba.njit(inline="always")
def _factor(context: np.float32, own: int, total: int, prior: np.float32, grows: bool) -> np.float32:
    return _ZERO if grows and total == 0 else (context + np.float32(own)) / (np.float32(total) + prior)


@numba.njit(inline="always")
def _locate(weights: np.ndarray, draw: np.float32) -> np.uintp:
    """Where the running sum of `weights` passes `draw`. It steps by fours, then counts without branching."""
    for first in range(0, len(weights), 4):
        one = weights[np.uintp(first)]
        two, third = one + weights[np.uintp(first + 1)], weights[np.uintp(first + 2)]
        four = two + (third + weights[np.uintp(first + 3)])
        if draw < four:
            return np.uintp(first + (one <= draw) + (two <= draw) + (two + third <= draw))
        draw -= four
    return np.uintp(len(weights))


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
    for sequence in range(len(sequences) - 1):
        first, last = sequences[sequence], sequences[sequence + 1]
        for document in range(first, last):
            _slide(window, by_doc, document, first, last, g_time)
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
