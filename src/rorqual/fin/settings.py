"""The choice between Rorqual's own methods and the paper's."""

from typing import Literal

from pydantic import Field

from rorqual.settings import Settings

Profile = Literal["global", "mediterranean"]


class ProfileSettings(Settings):
    profile: Profile = Field(
        default="global",
        description="'global' suits every ocean; 'mediterranean' uses the exact methods of Best et al. (2022).",
    )
