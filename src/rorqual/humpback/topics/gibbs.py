"""The compiled inner loops of ROST. Topics lie on the last axis of every table, where they are summed as vectors."""

import numba
import numpy as np

# Knuth's 64-bit congruential generator. Called inline, it costs a fraction of NumPy's.
_MULTIPLIER, _INCREMENT = np.uint64(6364136223846793005), np.uint64(1442695040888963407)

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

    Most words keep their topic. That outcome is tested first, and it takes one vector sum and changes no count.
    """
    vocabulary, width = by_word.shape
    prior, beta32, birth = vocabulary * beta, np.float32(beta), alpha * gamma / vocabulary
    # A topic's weight for a word is (by_word + beta) * factor, and factor is (context + by_doc) * scale.
    scale, context = np.zeros(width, np.float32), np.zeros(width, np.float32)
    factor, weights = np.zeros(width, np.float32), np.zeros(width, np.float32)
    window, vacant = np.zeros(width, np.int32), 0
    for topic in range(slots):
        if gamma > 0 and totals[topic] == 0:
            vacant += 1  # it has no weight of its own: one outcome, a birth, stands for all such topics
        else:
            scale[topic] = 1 / (totals[topic] + prior)
    for sequence in range(len(sequences) - 1):
        first, last = sequences[sequence], sequences[sequence + 1]
        for document in range(first, last):
            _slide(window, by_doc, document, first, last, g_time)
            own = by_doc[document]
            for topic in range(width):
                context[topic] = np.float32(neighbour_weight) * np.float32(window[topic]) + np.float32(alpha)
                factor[topic] = (context[topic] + np.float32(own[topic])) * scale[topic]
            for index in range(edges[document], edges[document + 1]):
                word, old = words[index], labels[index]
                others = np.float32(0)
                for topic in range(width):
                    weight = (np.float32(by_word[word, topic]) + beta32) * factor[topic]
                    weight = weight if np.int32(topic) != np.int32(old) else np.float32(0)
                    weights[topic] = weight
                    others += weight
                stay = (by_word[word, old] - 1 + beta) * (own[old] - 1 + context[old]) / (totals[old] - 1 + prior)
                fresh = birth if vacant else 0.0
                if gamma > 0 and totals[old] == 1:
                    stay, fresh = birth, 0.0
                state = state * _MULTIPLIER + _INCREMENT
                draw = np.int64(state >> np.uint64(11)) * 2.0**-53 * (stay + fresh + others) - stay
                if draw < 0:
                    continue
                if draw < fresh:
                    new = np.uint16(np.argmin(totals))
                    vacant -= 1
                else:
                    new = _locate(weights, np.float32(draw - fresh))
                    if new == width or weights[new] == 0:  # rounding took the draw past the last topic
                        continue
                labels[index] = new
                for changed, change in ((old, -1), (new, 1)):
                    by_word[word, changed] += change
                    own[changed] += change
                    totals[changed] += change
                    scale[changed] = np.float32(1) / np.float32(totals[changed] + prior)
                    if gamma > 0 and totals[changed] == 0:
                        scale[changed] = 0
                        vacant += 1
                    factor[changed] = (context[changed] + np.float32(own[changed])) * scale[changed]


@numba.njit(inline="always")
def _locate(weights: np.ndarray, draw: np.float32) -> np.uint16:
    """Where the running sum of `weights` passes `draw`. It steps by eights, then counts without branching."""
    for first in range(0, len(weights), 8):
        block = np.float32(0)
        for offset in range(8):
            block += weights[np.uint32(first + offset)]
        if draw < block:
            found = first
            for offset in range(7):
                draw -= weights[np.uint32(first + offset)]
                found += draw >= 0
            return np.uint16(found)
        draw -= block
    return np.uint16(len(weights))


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
