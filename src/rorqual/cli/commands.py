"""Build a command from a workflow: its leading parameters and its settings are the arguments and options."""

import inspect
import types
import typing
from typing import Any, Literal

import click
from click.core import ParameterSource
from pydantic.fields import FieldInfo

import rorqual
from rorqual.cli.results import show

_METAVARS = {"int": "N", "float": "NUMBER", "Path": "PATH"}


def build_command(name: str, function: str) -> click.Command:
    workflow = getattr(rorqual, function)
    fields: dict[str, FieldInfo] = workflow.settings_class.model_fields
    leading = [p for p in inspect.signature(workflow).parameters.values() if p.name not in fields]
    parameters = [*map(_argument, leading), *(_option(key, fields[key]) for key in _own_first(workflow.settings_class))]
    if function == "inspect":
        parameters.append(click.Option(["--json", "as_json"], is_flag=True, help="Print one JSON array."))

    @click.pass_context
    def callback(context: click.Context, /, as_json: bool = False, **values: Any) -> int:
        # Only what was typed is passed on, so that the settings' defaults and --config apply to the rest.
        typed = {k: v for k, v in values.items() if context.get_parameter_source(k) is not ParameterSource.DEFAULT}
        return show(workflow(**typed), as_json=as_json)

    summary = inspect.cleandoc(workflow.__doc__).split("\n\n")[0]
    return click.Command(name, callback=callback, params=parameters, help=summary)


def _own_first(settings_class: type) -> list[str]:
    """Field names with the command's own before the common ones."""
    declared = (name for base in settings_class.__mro__ for name in inspect.get_annotations(base))
    return [name for name in dict.fromkeys(declared) if name in settings_class.model_fields]  # type: ignore[attr-defined]


def _argument(parameter: inspect.Parameter) -> click.Parameter:
    required = parameter.default is parameter.empty
    if parameter.name == "out":
        default = "" if required or parameter.default is None else f"  [default: {parameter.default}]"
        return click.Option(["-o", "--out"], required=required, metavar="OUT", help=f"The folder to write.{default}")
    return click.Argument([parameter.name], nargs=-1 if parameter.name == "inputs" else 1, required=required)


def _option(name: str, field: FieldInfo) -> click.Option:
    """Values stay text: the settings class converts and checks them, as it does for Python callers."""
    flag, kind = "--" + name.replace("_", "-"), _first_type(field.annotation)
    default = field.get_default(call_default_factory=True)
    shown = " ".join(map(str, default)) if isinstance(default, tuple) else default
    help = f"{field.description}  [default: {shown}]" if shown not in (None, "", {}) else field.description
    if kind is bool:
        return click.Option([f"{flag}/--no-{flag[2:]}", name], help=field.description, default=default)
    if field.is_required():
        return click.Option([flag, name], help=f"{field.description}  [required]", **_value(kind))
    return click.Option([flag, name], help=help, **_value(kind))


def _value(kind: Any) -> dict[str, Any]:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is dict:
        return {"multiple": True, "metavar": "NAME=VALUE", "callback": _pairs}
    if origin is tuple:
        repeats = {"multiple": True} if arguments[-1] is Ellipsis else {"nargs": len(arguments)}
        return _value(_first_type(arguments[0])) | repeats
    if origin is Literal:
        return {"type": click.Choice(arguments, case_sensitive=False)}
    return {"metavar": _METAVARS.get(getattr(kind, "__name__", ""), "TEXT")}


def _first_type(annotation: Any) -> Any:
    if typing.get_origin(annotation) in (typing.Union, types.UnionType, typing.Annotated):
        return _first_type(typing.get_args(annotation)[0])
    return annotation


def _pairs(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    for value in values:
        if "=" not in value:
            raise click.BadParameter(f"{value!r} is not NAME=VALUE")
    return dict(value.split("=", 1) for value in values)
