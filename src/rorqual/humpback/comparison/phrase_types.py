"""How unlike phrase types are, and which types of separate studies are the same."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rorqual.humpback.comparison.cycles import spell
from rorqual.humpback.comparison.similarity import Pool

# Another singer and recorder put a type this many times farther off than its own renditions lie from each other.
_REACH, _LEAST_REACH = 5, 0.05
_RENDITIONS = 200  # enough to find a type's typical string of units


def distances_by_sound(studies: Sequence[str]) -> tuple[pd.DataFrame, pd.Series]:
    """From 0 to 1, between the types in the catalogues of `humpback segment` studies, by study and name.

    Also gives each study's reach: how far from one of its types another rendition of that type might lie.
    """
    from rorqual.humpback.structure.catalogue import Catalogue, load_catalogue, type_distances

    types = {(study, each.name): each for study in studies for each in load_catalogue(study).phrase_types}
    every = Catalogue.model_construct(source="audio", phrase_types=list(types.values()))
    distances = type_distances(every, every).to_numpy()
    # Studies that were built on one catalogue hold the very same types.
    entry = pd.factorize(np.array([each.model_dump_json() for each in types.values()], object))[0]
    keys = pd.MultiIndex.from_tuples(types)
    between = pd.DataFrame(np.where(entry[:, None] == entry, 0, (distances + distances.T) / 2), keys, keys)
    examples = pd.Series([len(each.examples) for each in types.values()], keys)
    spread = np.diag(distances) * examples / (examples - 1).where(examples > 1)  # without each against itself
    return between, (_REACH * spread.groupby(level=0).median()).clip(lower=_LEAST_REACH)


def distances_by_units(units: pd.DataFrame) -> pd.DataFrame:
    """From 0 to 1, between the types in a transcript: the weighted edits between their typical strings of units.

    `units` is in the order sung, with `study, phrase_type, source, phrase, unit` and any measurements, named
    `*_s` or `*_hz`. A series of one unit counts once, since singers vary its length.
    """
    from rorqual.humpback.comparison.weighted import weighted_lsi

    units = units.assign(symbol=pd.factorize(units["unit"])[0])
    typical = {}
    for name, of_type in units.groupby(["study", "phrase_type"], sort=False):
        symbols, renditions = of_type["symbol"].to_numpy(), list(of_type.groupby(["source", "phrase"]).indices.values())
        sample = renditions[:: len(renditions) // _RENDITIONS + 1]
        typical[name] = Pool([spell(symbols[rows], keep_returns=True) for rows in sample]).median()
    similarity = weighted_lsi(list(typical.values()), _unit_costs(units), cyclic=False)
    keys = pd.MultiIndex.from_tuples(typical)
    return pd.DataFrame(1 - similarity, keys, keys)


def _unit_costs(units: pd.DataFrame) -> np.ndarray:
    """1 - exp(-d), where d is the RMS difference of two units' mean log measurements, in standard deviations."""
    from sklearn.metrics.pairwise import nan_euclidean_distances

    measured = np.log(units.filter(regex="_(s|hz)$").where(lambda values: values > 0))
    measured = measured.loc[:, measured.std() > 1e-6]
    by_name = 1 - np.eye(units["symbol"].nunique())
    if measured.empty:
        return by_name
    means = (measured / measured.std()).groupby(units["symbol"]).mean()
    costs = 1 - np.exp(-nan_euclidean_distances(means) / np.sqrt(means.shape[1]))
    return np.where(np.isnan(costs), by_name, costs)


def match_types(distances: np.ndarray, studies: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """A number for each type, shared by those that are the same. `studies` says where each type comes from.

    The nearest sets of types join first, while on average they lie within their `reach`. Two types of one
    study never join, since that study found them to differ.
    """
    apart = np.where(studies[:, None] == studies, np.inf, distances - (reach[:, None] + reach) / 2)
    sets, sizes = np.arange(len(studies)), np.ones(len(studies))
    while apart.min() <= 0:
        kept, gone = np.unravel_index(apart.argmin(), apart.shape)
        pair = [kept, gone]
        apart[kept] = apart[:, kept] = sizes[pair] @ apart[pair] / sizes[pair].sum()
        apart[gone] = apart[:, gone] = np.inf
        sizes[kept] += sizes[gone]
        sets[sets == gone] = kept
    return pd.factorize(sets)[0]


def pool_distances(distances: np.ndarray, sets: np.ndarray) -> np.ndarray:
    """The mean distance between the members of each pair of sets, and 0 from a set to itself."""
    members = np.eye(sets.max() + 1)[sets]
    members /= members.sum(axis=0)
    pooled = members.T @ distances @ members
    np.fill_diagonal(pooled, 0)
    return pooled
