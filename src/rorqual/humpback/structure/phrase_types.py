"""Sort phrases into types: first within each session of song, then across sessions and against known types."""

from dataclasses import dataclass, replace

import numpy as np

from rorqual.humpback.structure.alignment import phrase_distances
from rorqual.humpback.structure.clustering import consensus, membership, merge_groups, steadiest
from rorqual.humpback.structure.revision import count_parts, revise_groups
from rorqual.humpback.structure.stream import Phrases, evenly, runs
from rorqual.humpback.structure.variants import join_variants
from rorqual.humpback.structure.vocabulary import Vocabulary

EXAMPLES = 12
"""How many phrases stand for a type outside their own batch."""

_SESSION = 100  # phrases, or two or three songs: so few that singer, range and noise stay much the same
_BATCH, _BATCH_UNITS = 3000, 30_000  # all pairs are compared within a batch only, so time grows with length
_CARRIED = 150  # types that a batch is compared with
_FINE = (0.4, 0.5, 0.6, 0.7, 0.8)  # shares of the limit at which a transcript is first grouped, each in one try
_JOINED = 0.76  # and the share at which its variants are joined
_USUAL = 0.35  # the distance between successive phrases of one type, as a share of the limit
_SPREAD = 0.6  # the share of two groups' own spread that is not held against them
_ACROSS = 1.4  # scales what is left, to be compared with the limit
_CHANGE = 0.3  # the cost of a change of type from one phrase to the next, as a share of the limit
_ADOPT = 1.5  # a phrase with no type of its own joins one within this many limits
_NEIGHBOURS = 3  # a phrase's distance to a type is that to its nearest few members
_MIXED = 0.15  # the least share of a transitional phrase that leans to each neighbour


@dataclass(frozen=True)
class Typing:
    """For each phrase."""

    type: np.ndarray
    """Known types keep their numbers and new ones follow. A phrase like no other has -1."""
    confidence: np.ndarray
    """0 where another type fits as well, and 1 where the phrase is the image of others of its own."""
    transitional: np.ndarray


def type_phrases(
    phrases: Phrases,
    bout: np.ndarray,
    given: np.ndarray,
    known: Phrases,
    known_type: np.ndarray,
    limit: float,
    vocabulary: Vocabulary | None = None,
) -> Typing:
    """Type the phrases of a whole run.

    Args:
        phrases: In the order sung.
        bout: The number of each one's unbroken bout.
        given: Each one's type where the user labelled it, else -1.
        known: Examples of the types from a catalogue or from labels.
        known_type: Their types.
        limit: The mean distance beyond which two groups of phrases are two types.
        vocabulary: For a transcript. Its phrases are grouped finely, revised by their labels, and then joined.
    """
    typing = Typing(np.full(len(phrases), -1), np.zeros(len(phrases)), np.zeros(len(phrases), bool))
    session, follows = _sessions(bout), np.diff(bout, prepend=-1) == 0
    sizes = np.zeros(known_type.max(initial=-1) + 1)
    protected = len(sizes)
    for rows in _batches(session, phrases.edges):
        carried = (known_type < protected) | np.isin(known_type, np.argsort(-sizes, kind="stable")[:_CARRIED])
        batch, types = phrases[rows], known_type[carried]
        found = _type_batch(
            batch, session[rows], follows[rows], given[rows], known[carried], types, len(sizes), limit, vocabulary
        )
        typing.type[rows], typing.confidence[rows], typing.transitional[rows] = vars(found).values()
        for new in np.unique(found.type[found.type >= len(sizes)]):
            examples = choose_examples(found, new)
            known, known_type = known + batch[examples], np.r_[known_type, np.full(len(examples), new)]
        counts = np.bincount(found.type[found.type >= 0], minlength=len(sizes))
        sizes = counts + np.pad(sizes, (0, len(counts) - len(sizes)))
    return typing


def choose_examples(typing: Typing, number: int) -> np.ndarray:
    """A type's three surest phrases, and then others from all through the run, to show how it varies."""
    members = np.flatnonzero(typing.type == number)
    surest = members[np.lexsort((-typing.confidence[members], typing.transitional[members]))]
    others = np.sort(surest[3 : max(EXAMPLES, int(0.9 * len(surest)))])
    return np.r_[surest[:3], others[evenly(len(others), EXAMPLES - 3)]]


def _sessions(bout: np.ndarray) -> np.ndarray:
    """A number for each phrase, which changes with the bout and parts a long bout evenly."""
    opens = np.zeros(len(bout), bool)
    for rows in runs(bout):
        parts = -(-(rows.stop - rows.start) // _SESSION)
        opens[np.linspace(rows.start, rows.stop, parts, endpoint=False).astype(int)] = True
    return opens.cumsum()


def _batches(session: np.ndarray, edges: np.ndarray) -> list[slice]:
    batches: list[slice] = []
    for rows in runs(session):
        first = batches[-1].start if batches else 0
        if batches and rows.stop - first <= _BATCH and edges[rows.stop] - edges[first] <= _BATCH_UNITS:
            batches[-1] = slice(first, rows.stop)
        else:
            batches.append(rows)
    return batches


def _type_batch(
    phrases: Phrases,
    session: np.ndarray,
    follows: np.ndarray,
    given: np.ndarray,
    known: Phrases,
    known_type: np.ndarray,
    first_new: int,
    limit: float,
    vocabulary: Vocabulary | None,
) -> Typing:
    count, every = len(phrases), phrases + known
    distances, given, follows = phrase_distances(every), np.r_[given, known_type], np.pad(follows, (0, len(known)))
    if vocabulary is None:
        group = _group(distances, session, given, follows, limit)
    else:
        counts = count_parts(every, vocabulary.parts)
        by_role = phrase_distances(replace(every, units=replace(every.units, distances=vocabulary.by_role)))
        tries = []
        for share in _FINE:
            group = _group(distances, session, given, follows, share * limit)
            group = revise_groups(counts, distances, group, _ADOPT * limit, given, follows)
            tries.append(join_variants(distances, by_role, group, _JOINED * limit, given, follows))
        group = consensus(np.array(tries), given)

    transitional = np.pad(_transitional(phrases, group[:count], follows[:count]), (0, len(known)))
    number = np.full(group.max() + 1, -1)
    np.maximum.at(number, group, given)
    # A type must be repeated: at once, or else elsewhere and not merely as the passage between two themes.
    has_like = ((distances <= limit) & (group[:, None] == group)).sum(axis=1) > 1
    repeated = np.bincount(group, has_like & follows & (group == np.roll(group, 1))) > 0
    new = (number < 0) & (repeated | (np.bincount(group, has_like & ~transitional) >= 2))
    number[new] = first_new + np.arange(new.sum())
    types, confidence = _settle(distances, number[group], count, limit)
    confidence[given[:count] >= 0] = 1
    return Typing(types, confidence, _transitional(phrases, types, follows[:count]))


def _group(
    distances: np.ndarray, session: np.ndarray, given: np.ndarray, follows: np.ndarray, limit: float
) -> np.ndarray:
    """Group phrases within each session and then across them. The known examples come last, and have no `session`."""
    count = len(session)
    group = np.r_[np.arange(count), count + given[count:]]
    for rows in runs(session):
        group[rows] = rows.start + _type_session(distances[rows, rows], given[rows], follows[rows], limit)
    across = _across_sessions(distances, group, np.pad(session, (0, len(group) - count)), limit)
    return merge_groups(across, group, limit, given, follows)


def _type_session(distances: np.ndarray, given: np.ndarray, follows: np.ndarray, limit: float) -> np.ndarray:
    """Groups within one session. A doubtful phrase goes with its neighbours."""
    to_next = np.r_[np.inf, np.diag(distances, 1), np.inf]
    # Where even successive phrases differ, as in noise, more must differ before there are two types.
    allowance = (np.minimum(to_next[:-1], to_next[1:]).clip(max=limit) - _USUAL * limit) / 4
    distances = (distances - allowance - allowance[:, None]).clip(min=0) * (1 - np.eye(len(given)))
    group = merge_groups(distances, np.arange(len(given)), limit, given, follows)
    members = membership(group)
    costs = (members @ (distances + limit * np.eye(len(group)))).T / members.sum(axis=1)
    costs[given >= 0] = np.where(np.arange(costs.shape[1]) == group[given >= 0, None], 0, np.inf)
    return steadiest(costs, _CHANGE * limit * follows)


def _across_sessions(distances: np.ndarray, group: np.ndarray, session: np.ndarray, limit: float) -> np.ndarray:
    """Distances less a share of the groups' own spread, so that a type that varies much still matches itself.

    Groups that one session has kept apart get no such allowance.
    """
    alike = group[:, None] == group
    spread = distances.sum(axis=1, where=alike) / (alike.sum(axis=1, dtype=np.float32) - 1).clip(min=1)
    spread = _SPREAD / 2 * spread.clip(max=limit)
    return _ACROSS * np.where(session[:, None] == session, distances, (distances - spread - spread[:, None]).clip(0))


def _settle(distances: np.ndarray, types: np.ndarray, count: int, limit: float) -> tuple[np.ndarray, np.ndarray]:
    """Give untyped phrases the nearest type if it is near enough, and rate every phrase."""
    numbers = np.unique(types[types >= 0])
    np.fill_diagonal(distances, np.inf)
    to_type = np.full((count, len(numbers) + 1), _ADOPT * limit)  # the last column stands for no type
    for column, number in enumerate(numbers):
        near = np.sort(distances[:count, types == number], axis=1)
        to_type[:, column] = near[:, : max(1, min(_NEIGHBOURS, near.shape[1] - 1))].mean(axis=1)
    own = np.where(types[:count] >= 0, np.searchsorted(numbers, types[:count]), to_type.argmin(axis=1))
    to_own = to_type[np.arange(count), own]
    to_type[:, -1] = 2 * limit
    to_type[np.arange(count), own] = np.inf
    confidence = (1 - to_own / to_type.min(axis=1).clip(min=1e-6)).clip(0, 1)
    return np.r_[numbers, -1][own], np.where(own < len(numbers), confidence, 0)


def _transitional(phrases: Phrases, types: np.ndarray, follows: np.ndarray) -> np.ndarray:
    """Phrases between two types that begin like the phrase before and end like the phrase after."""
    mixed, shares = np.zeros(len(types), bool), phrases.shares
    for k in 1 + np.flatnonzero(follows[1:-1] & follows[2:] & (types[:-2] != types[2:])):
        before, phrase, after = phrases[k - 1 : k + 2]
        leaning = phrase.unlike(after).min(axis=1) - phrase.unlike(before).min(axis=1)
        front = np.cumsum(leaning * shares[phrases.edges[k] : phrases.edges[k + 1]])
        mixed[k] = np.minimum(front, front - front[-1]).max() > _MIXED
    return mixed
