"""What to search for, and how strictly."""

import os
from pathlib import Path
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from rorqual.settings import Settings, as_paths


class ExampleSettings(Settings):
    example: tuple[str, ...] = Field(default=(), description="A recording that holds the phrase. Repeat for several.")
    begin: tuple[float, ...] = Field(default=(), description="Seconds into the example at which the phrase begins.")
    end: tuple[float, ...] = Field(
        default=(), description="And at which it ends. Give one pair for each example, or none to use whole files."
    )
    example_channel: int = Field(default=1, ge=1, description="The channel of the examples.")
    catalogue: Path | None = Field(default=None, description="A catalogue from 'humpback segment', or its study.")
    phrase_type: str | None = Field(default=None, description="The type in --catalogue to find.")

    @field_validator("example", mode="before")
    @classmethod
    def _paths(cls, given: Any) -> Any:
        return as_paths(given) if isinstance(given, str | os.PathLike | list | tuple) else given

    @field_validator("begin", "end", mode="before")
    @classmethod
    def _one_or_several(cls, given: Any) -> Any:
        return given if hasattr(given, "__iter__") and not isinstance(given, str) else [given]

    @model_validator(mode="after")
    def _check_examples(self) -> Self:
        if (self.catalogue is None) != (self.phrase_type is None):
            raise ValueError("--catalogue and --phrase-type go together")
        if not self.example and (self.begin or not self.catalogue):
            raise ValueError(
                "say what to find: --example FILE --begin S --end S, or --catalogue FILE --phrase-type NAME"
            )
        if len(self.begin) != len(self.end) or (self.begin and len(self.example) not in (1, len(self.begin))):
            raise ValueError("give one --begin and one --end for each --example")
        for begin, end in zip(self.begin, self.end, strict=True):
            if not 0 <= begin < end:
                raise ValueError(
                    f"--begin {begin:g} --end {end:g}: an example must begin at 0 s or later, and then end"
                )
        return self


class SearchSettings(Settings):
    threshold: float = Field(default=0.65, gt=0, le=1, description="The score from which a match counts as heard.")
    min_score: float = Field(default=0.2, ge=0.1, le=1, description="Weaker matches are not listed, unless heard.")
    semitones: float = Field(default=4, ge=0, le=12, description="How far the phrase's pitch may lie up or down.")
