"""Propose settings at random, or guided by the scores so far (Optuna's tree-structured Parzen estimator)."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

from pydantic import Field

from rorqual.humpback.sweep.space import Range, Space
from rorqual.settings import SeedSettings

# Fixed, and not the number of cores, so that a search takes the same path on any machine and when it resumes.
_OPENING, _ROUND, _RANDOM_ROUND = 10, 4, 32


class SearchSettings(SeedSettings):
    vary: tuple[str, ...] = Field(
        default=(),
        description="A setting to vary: NAME, NAME=LOW:HIGH or NAME=A,B,C. 'report' means alpha, beta, gamma and"
        " g_time. By default those, topics, document_s, vocabulary, clustering, mel_bands and filter.",
    )
    search: Literal["random", "guided"] = Field(default="random", description="How the next settings are chosen.")
    candidates: int = Field(default=30, ge=1, le=10_000, description="Sets of settings to try.")
    trials: int = Field(default=3, ge=1, le=100, description="Runs of each candidate, with different seeds.")
    ari_weight: float = Field(
        default=0.8, ge=0, le=1, description="Weight of the ARI in the score, against perplexity."
    )
    level: Literal["phrases", "units"] = Field(default="phrases", description="The ARI that counts in the score.")
    held_out: float = Field(
        default=0.3,
        ge=0,
        lt=1,
        description="Share of the annotated recordings kept from the search, to test its winner.",
    )


def search(space: Space, settings: SearchSettings, score: Callable[[list[dict[str, Any]]], Sequence[float]]) -> None:
    """Call `score` on rounds of candidates, seeking its highest value. A longer search begins as a shorter one does."""
    import optuna

    def distribution(values: Range | tuple[Any, ...]) -> Any:
        if not isinstance(values, Range):
            return optuna.distributions.CategoricalDistribution(values)
        whole = isinstance(values.low, int)
        kind = optuna.distributions.IntDistribution if whole else optuna.distributions.FloatDistribution
        return kind(values.low, values.high, log=values.low > 0)

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    guided, samplers = settings.search == "guided", optuna.samplers
    sampler = (
        samplers.TPESampler(n_startup_trials=_OPENING, seed=settings.seed)
        if guided
        else samplers.RandomSampler(settings.seed)
    )
    study = optuna.create_study(direction="maximize", sampler=sampler)
    distributions = {name: distribution(values) for name, values in space.items()}
    while (done := len(study.get_trials(deepcopy=False))) < settings.candidates:
        size = (_ROUND if done else _OPENING) if guided else _RANDOM_ROUND
        asked = [study.ask(distributions) for _ in range(min(size, settings.candidates - done))]
        for trial, value in zip(asked, score([_rounded(trial.params) for trial in asked]), strict=True):
            study.tell(trial, value)


def _rounded(values: dict[str, Any]) -> dict[str, Any]:
    """Four figures, so that the values that a report shows are those that were run."""
    return {name: float(f"{value:.4g}") if isinstance(value, float) else value for name, value in values.items()}
