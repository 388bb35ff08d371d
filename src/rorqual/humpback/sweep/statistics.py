"""A sweep's trials as scores for each candidate, and tests of which settings matter."""

import numpy as np
import pandas as pd

from rorqual.humpback.sweep.search import SearchSettings

MEASURES = ["phrase_ari", "unit_ari", "equal_blocks_ari", "perplexity", "perplexity_gain", "coherence", "topics_found"]
_TESTED = ["phrase_ari", "unit_ari", "perplexity"]
_TEST_COLUMNS = ["outcome", "setting", "test", "n", "rho", "p", "p_adjusted"]
_FEWEST = 5  # candidates for a test


def ari_column(settings: SearchSettings) -> str:
    """The column of the ARI that a sweep seeks to raise."""
    return {"phrases": "phrase_ari", "units": "unit_ari"}[settings.level]


def candidate_scores(trials: pd.DataFrame, settings: SearchSettings) -> pd.DataFrame:
    """By candidate: the weighted `score`, each measure's mean, and `ari_sd`, the ARI's spread between trials."""
    ari = ari_column(settings)
    by_trial = trials.groupby(["candidate", "trial"], sort=False)[MEASURES].mean().groupby("candidate", sort=False)
    means = by_trial.mean().assign(ari_sd=by_trial[ari].std())
    weighted = settings.ari_weight * means[ari] + (1 - settings.ari_weight) * means["perplexity_gain"].fillna(0)
    means.insert(0, "score", weighted)
    return means


def significance(candidates: pd.DataFrame, varied: list[str]) -> pd.DataFrame:
    """Test each setting against each outcome, and each ARI against perplexity.

    Numbers get Spearman's test and choices Kruskal and Wallis's. `p_adjusted` holds the false discovery rate over
    one outcome's tests (Benjamini and Hochberg).
    """
    from scipy import stats

    rows = []
    for outcome in _TESTED:
        for name in [*varied, "perplexity"]:
            if name == outcome:
                continue
            pairs = candidates[[name, outcome]].dropna()
            if len(pairs) < _FEWEST or pairs.nunique().min() < 2:
                continue
            if pd.api.types.is_numeric_dtype(pairs[name]):
                test, (rho, p) = "Spearman", stats.spearmanr(pairs[name], pairs[outcome])
            else:
                test, rho, p = "Kruskal-Wallis", np.nan, stats.kruskal(*pairs.groupby(name)[outcome].agg(list)).pvalue
            rows.append((outcome, name, test, len(pairs), rho, p, np.nan))
    tests = pd.DataFrame(rows, columns=_TEST_COLUMNS)
    return tests.assign(p_adjusted=tests.groupby("outcome")["p"].transform(stats.false_discovery_control))


def by_recording(trials: pd.DataFrame, ari: str) -> pd.DataFrame:
    """Each candidate's (rows) mean ARI on each recording (columns)."""
    return trials.pivot_table(ari, "candidate", "recording")


def recordings_differ(table: pd.DataFrame) -> float:
    """The p-value of a difference between the recordings of `by_recording`: Friedman's, or Wilcoxon's for two."""
    from scipy import stats

    columns = table.dropna().to_numpy().T
    if len(columns) < 2 or columns.shape[1] < _FEWEST or not np.ptp(columns, axis=0).any():
        return np.nan
    return float((stats.friedmanchisquare if len(columns) > 2 else stats.wilcoxon)(*columns).pvalue)
