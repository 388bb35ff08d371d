"""The choices that the statistics leave to the user."""

from typing import Literal

from pydantic import Field

from rorqual.fin.settings import ProfileSettings
from rorqual.settings import SeedSettings


class StatisticsSettings(ProfileSettings, SeedSettings):
    group_by: str = Field(default="site", min_length=1, description="The column whose values get results of their own.")
    type_period: Literal["auto", "all", "year", "quarter", "month"] = Field(
        default="auto",
        description="Period of each boundary between note types. 'auto' fits one, or one a quarter if the notes drift.",
    )
    season_start: int | None = Field(
        default=None,
        ge=1,
        le=12,
        description="Month in which a song season begins. Found from each site's own data by default.",
    )
    min_intervals: int = Field(
        default=20,
        ge=5,
        description="Fewest intervals for a quarter's stereotyped interval or a season's part in a trend.",
    )
    mask_db: float = Field(
        default=10,
        gt=0,
        description="An hour without song is masked if this much louder than the recorder's quiet hours.",
    )
    mask_level_db: float | None = Field(
        default=None, description="Also mask calibrated hours above this level at 17 to 25 Hz, in dB re 1 uPa."
    )
