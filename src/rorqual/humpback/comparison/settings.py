"""Settings of a comparison of songs."""

from pydantic import Field

from rorqual.settings import SeedSettings


class ComparisonSettings(SeedSettings):
    """How phrases become song cycles, and how those are compared."""

    start_theme: tuple[str, ...] = Field(
        default=(), description="A theme that begins a song cycle. By default, the one that returns most often."
    )
    keep_returns: bool = Field(
        default=False, description="Count a theme again when the singer goes back to it within one cycle."
    )
    max_pause_s: float = Field(default=120, gt=0, description="No theme or cycle runs across a longer pause.")
    replaced_below: float = Field(
        default=0.25, ge=0, le=1, description="Call a song replaced when Dice's index between seasons is under this."
    )
    bootstraps: int = Field(default=1000, ge=0, le=100_000, description="Resamples behind the dendrograms' support.")
