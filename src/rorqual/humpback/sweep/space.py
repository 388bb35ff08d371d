"""Which settings a sweep varies, and over what values."""

from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from rorqual.errors import UsageError
from rorqual.humpback.topics.settings import ModelSettings

# The stages before the sampler get a few choices in place of a range, so that candidates share their results.
_USUAL = {
    "alpha": "0.001:0.2",
    "beta": "0.001:0.2",
    "gamma": "0.001:0.2",
    "g_time": "1:20",
    "topics": "5:60",
    "document_s": "0.25:16",
    "vocabulary": "30,100,300,1000",
    "clustering": "minibatch,kmeans,ward,random",
    "mel_bands": "32,64,128",
    "filter": "pcen,gaussian",
}
_ON_REQUEST = {"normalize": "bands,both", "components": "8,32,128", "embedding": "spectra,whisper"}
_REPORT = ("alpha", "beta", "gamma", "g_time")
_SPECTRA_ONLY = ("mel_bands", "filter")


@dataclass(frozen=True)
class Range:
    """Drawn evenly on a logarithmic scale, or on a linear one if it starts at 0. Whole ends give whole values."""

    low: float
    high: float


Space = dict[str, Range | tuple[Any, ...]]


def parse_space(vary: tuple[str, ...], base: ModelSettings) -> Space:
    """Read `NAME`, `NAME=LOW:HIGH`, `NAME=A,B,C` and `report`.

    With none of them, the usual settings vary, except any that the user has given a value.
    """
    given = vary or [name for name in _USUAL if name not in base.model_fields_set]
    space: Space = {}
    for text in (each for item in given for each in (_REPORT if item == "report" else [item])):
        name, _, values = (part.strip() for part in text.partition("="))
        name = name.replace("-", "_")
        if name not in ModelSettings.model_fields or name in ("seed", "config"):
            raise UsageError(f"vary = {text!r}: no such setting; try report, {', '.join(_USUAL | _ON_REQUEST)}")
        if not (values := values or (_USUAL | _ON_REQUEST).get(name, "")):
            raise UsageError(f"vary = {text!r}: give its values, as {name}=LOW:HIGH or {name}=A,B,C")
        if ":" in values and isinstance(getattr(base, name), int | float):
            low, high = (_checked(base, name, end) for end in values.split(":", 1))
            if low >= high:
                raise UsageError(f"vary = {text!r}: the low end must come first")
            space[name] = Range(low, high)
        else:
            space[name] = tuple(dict.fromkeys(_checked(base, name, value.strip()) for value in values.split(",")))
    if not space:
        raise UsageError("nothing is left to vary; name a setting with --vary")
    return space


def effective(values: dict[str, Any], base: ModelSettings) -> dict[str, Any]:
    """`values` without those that do nothing for their embedding, which is then not computed again for each."""
    spectra = values.get("embedding", base.embedding) == "spectra"
    return {name: value for name, value in values.items() if spectra or name not in _SPECTRA_ONLY}


def candidate(base: ModelSettings, values: dict[str, Any]) -> ModelSettings:
    """The base settings with some values changed."""
    try:
        return ModelSettings(**base.only(ModelSettings).model_dump() | values)
    except ValidationError as error:
        rule = error.errors()[0]["msg"].removeprefix("Value error, ")
        changed = ", ".join(f"{name}={value}" for name, value in values.items())
        raise UsageError(f"vary = {changed}: {rule[0].lower()}{rule[1:]}") from None


def _checked(base: ModelSettings, name: str, text: str) -> Any:
    return getattr(candidate(base, {name: text}), name)
