"""Frozen, validated settings, and how a workflow takes them as keyword arguments."""

import functools
import glob
import inspect
import os
import tomllib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, Concatenate, Generic, ParamSpec, Protocol, TypeVar, overload

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from rorqual.errors import UsageError

PathLike = str | os.PathLike[str]
Inputs = PathLike | Sequence[PathLike]

P = ParamSpec("P")
R = TypeVar("R")
R_co = TypeVar("R_co", covariant=True)
S = TypeVar("S", bound="Settings")


def as_paths(inputs: Inputs) -> list[str]:
    """One path or several, as a list of strings."""
    return [os.fspath(path) for path in ([inputs] if isinstance(inputs, str | os.PathLike) else inputs)]


def matching_paths(given: str) -> list[str]:
    """The path itself or, if nothing has that name, all that it matches as a glob. There must be one."""
    path = given if os.path.lexists(given) else os.path.expanduser(given)
    if not (matches := [path] if os.path.exists(path) else sorted(glob.glob(path, recursive=True))):
        raise UsageError(f"{given}: no such file or folder")
    return matches


Paths = Annotated[tuple[Path, ...], BeforeValidator(as_paths)]
"""A setting that takes one path or several."""


class Settings(BaseModel):
    """Base of all settings. A field that cannot change a result is declared with `exclude=True`."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )

    config: Path | None = Field(
        default=None, exclude=True, description="A TOML file of settings. Options given beside it win."
    )

    @model_validator(mode="before")
    @classmethod
    def _read_config(cls, given: dict[str, Any]) -> dict[str, Any]:
        if (path := given.get("config")) is None:
            return given
        try:
            stored = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
        except (OSError, ValueError) as error:
            raise UsageError(f"{path}: cannot read the settings: {error}") from error
        return {name.replace("-", "_"): value for name, value in stored.items()} | given

    def only(self, part: type[S]) -> S:
        """The fields of one base class, so that a stored result depends on nothing else."""
        return part.model_construct(**{name: getattr(self, name) for name in part.model_fields})


class SeedSettings(Settings):
    seed: int = Field(default=0, ge=0, lt=2**32, description="Seed of all random choices.")


class ComputeSettings(Settings):
    jobs: int | None = Field(default=None, ge=1, exclude=True, description="Worker processes. All cores by default.")
    scheduler: Any = Field(
        default=None, exclude=True, description="Address of a Dask scheduler (or, in Python, a client) to run on."
    )

    def __getstate__(self) -> dict[Any, Any]:
        # Settings travel to workers, and a Dask client cannot.
        return super().__getstate__() | {"__dict__": self.__dict__ | {"scheduler": None}}


class _Workflow(Protocol[P, R_co]):
    def __call__(self, inputs: Inputs, out: PathLike, *args: P.args, **kwargs: P.kwargs) -> R_co: ...


class _WithOptionalOut(Protocol[R_co]):
    def __call__(self, first: Any, /, *, settings: Any) -> R_co: ...


class takes(Generic[P]):
    """Turn `function(..., settings)` into `function(..., **fields)`, typed and validated by the settings class."""

    def __init__(self, settings_class: Callable[P, Settings]) -> None:
        self.settings_class: Any = settings_class

    @overload
    def __call__(self, function: Callable[[Any, Any, Any], R]) -> _Workflow[P, R]: ...

    @overload
    def __call__(self, function: Callable[[Any, Any], R]) -> Callable[Concatenate[Inputs, P], R]: ...

    @overload
    def __call__(self, function: _WithOptionalOut[R]) -> Callable[..., R]: ...

    def __call__(self, function: Callable[..., R]) -> Callable[..., R]:
        signature = inspect.signature(function)
        *leading, _ = signature.parameters.values()

        @functools.wraps(function)
        def workflow(*args: Any, **options: Any) -> R:
            named = {parameter.name: options.pop(parameter.name) for parameter in leading if parameter.name in options}
            return function(*args, **named, settings=self._validate(options))

        fields = [
            inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, default=field.get_default(call_default_factory=True)
            )
            for name, field in self.settings_class.model_fields.items()
        ]
        vars(workflow).update(
            __signature__=signature.replace(parameters=leading + fields), settings_class=self.settings_class
        )
        return workflow

    def _validate(self, options: dict[str, Any]) -> Settings:
        try:
            return self.settings_class(**options)
        except ValidationError as error:
            fault = error.errors()[0]
            rule = "no such setting" if fault["type"] == "extra_forbidden" else fault["msg"]
            rule = rule.removeprefix("Value error, ")
            if not fault["loc"]:
                raise UsageError(rule) from None
            value = "" if fault["type"] == "missing" else f" = {fault['input']!r}"
            raise UsageError(f"{fault['loc'][0]}{value}: {rule[0].lower()}{rule[1:]}") from None
