"""A control method, ours or a user's: a function that plays one episode, and what it asks for.

All that rlcli knows of a method comes from its signature and its `@method` line.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Annotated, Any, Literal, Self, TypeVar, Union, get_args, get_origin

from pydantic import Field, create_model
from pydantic.fields import FieldInfo

from rlcli.algorithms import parts
from rlcli.algorithms.options import OPTIONS_OF, Options
from rlcli.errors import InputError, suggestion
from rlcli.fields import Number, Real, Scalar, Text

Function = TypeVar("Function", bound=Callable[..., Any])
Learns = Literal["optimal", "soft"]
Cut = Literal["bootstrap", "partial", "skip"]


class Plain(Enum):
    """What a parameter may be given, besides a part."""

    ARRAY = auto()  # action values as a NumPy array
    GAMMA = auto()
    EPISODE = auto()
    OPTION = auto()
    DEFAULT = auto()  # its own default, which no flag could spell


_PARTS = {name: getattr(parts, name) for name in parts.__all__}
# What each of these parameters is given where it has no annotation of ours.
_BY_NAME: dict[str, object] = {
    "env": parts.Environment,
    "q": Plain.ARRAY,
    "rng": parts.Rng,
    "gamma": Plain.GAMMA,
    "episode": Plain.EPISODE,
}
_OPTION_TYPES: dict[type, Any] = {
    bool: bool,
    int: Number,
    float: Real,
    str: Text,
    type(None): Scalar,
}


def method(
    *, learns: Learns = "optimal", cut: Cut | None = None, **defaults: object
) -> Callable[[Function], Function]:
    """Say how a learner is to be graded and described.

    `learns` is what its values tend to: the "optimal" ones, or the best "soft" ones at its ε.
    `cut` is what it does when an episode is truncated: "bootstrap" from there, learn the "partial"
    return, or "skip" the episode. Any other keyword changes the default of a part's option.
    """
    for name, value, kind in (("learns", learns, Learns), ("cut", cut or "skip", Cut)):
        if value not in get_args(kind):
            raise ValueError(f"{name} cannot be '{value}'. {suggestion(value, get_args(kind))}")

    def mark(function: Function) -> Function:
        vars(function)["declared"] = learns, cut, defaults
        return function

    return mark


def annotation_of(
    function: Callable[..., Any], parameter: inspect.Parameter, known: dict[str, Any]
) -> Any:
    """Under `from __future__ import annotations`, an annotation is text."""
    if not isinstance(parameter.annotation, str):
        return parameter.annotation
    try:
        return eval(parameter.annotation, known | function.__globals__)
    except (NameError, AttributeError, SyntaxError):  # It may be meant for a type checker alone.
        return None


@dataclass(frozen=True)
class Signature:
    takes: dict[str, object]  # a part or a `Plain` for each parameter, in order
    learns: Learns
    cut: Cut | None

    def has(self, *wanted: type) -> bool:
        """Whether it takes one of these parts, or one that extends it."""
        kinds = {kind for part in self.takes.values() for kind in getattr(part, "__mro__", ())}
        return not kinds.isdisjoint(wanted)

    @property
    def takes_episode(self) -> bool:
        return Plain.EPISODE in self.takes.values()

    def require_whole(self) -> None:
        """Refuse parts that cannot work together."""
        given = list(self.takes.values())
        for part in (parts.Environment, parts.ActionValues, parts.Exploration, parts.StepSize):
            same = [each for each in given if part in getattr(each, "__mro__", ())]
            if len(same) + (part is parts.ActionValues and Plain.ARRAY in given) > 1:
                raise InputError(f"it can take only one {part.__name__}")
        if self.has(parts.StateValues) != self.has(parts.FixedPolicy):
            raise InputError("StateValues are those of a FixedPolicy, so take both or neither")
        if self.has(parts.StateValues) and (self.has(parts.ActionValues) or Plain.ARRAY in given):
            raise InputError("it is graded on v or on q, so it cannot take both")
        if self.has(parts.Exploration) and not self.has(parts.ActionValues):
            raise InputError("our policies choose from our table, so annotate q: ActionValues")
        explores = self.has(parts.Exploration) and not self.has(parts.Behavior)
        if explores and self.has(parts.WeightedReturns):
            raise InputError("WeightedReturns starts at -inf, so its policy must be a Behavior")


def option_type(default: object, annotation: Any) -> Any:
    """The annotation if it has bounds or help, or else the default's type, if a flag has it."""
    kinds = get_args(annotation) if get_origin(annotation) is Union else [annotation]
    is_described = any(get_origin(kind) is Annotated for kind in kinds)
    return annotation if is_described else _OPTION_TYPES.get(type(default))


def _given_to(parameter: inspect.Parameter, annotation: Any) -> object:
    if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
        raise InputError(f"parameters are filled by name, so it cannot take {parameter}")
    if annotation in _PARTS.values():
        return annotation
    if parameter.name in _BY_NAME:
        return _BY_NAME[parameter.name]
    if parameter.default is not parameter.empty:
        return Plain.OPTION if option_type(parameter.default, annotation) else Plain.DEFAULT
    raise InputError(
        f"nothing fills its parameter '{parameter.name}'. Give it a default, annotate it as "
        f"PerPair or PerState, or name it one of {', '.join(_BY_NAME)}"
    )


def options_model(
    of_parts: list[type[Options]], own: dict[str, tuple[Any, Any]], defaults: dict[str, object]
) -> type[Options]:
    groups = dict.fromkeys(of_parts)
    inherited = {name: field for group in groups for name, field in group.model_fields.items()}
    if twice := inherited.keys() & own.keys():
        raise InputError(f"one of its parts has the option '{min(twice)}' already")
    if unknown := defaults.keys() - inherited.keys():
        raise InputError(f"@method sets '{min(unknown)}', which none of its parts has")
    fields: dict[str, Any] = {name: redefined(inherited[name], defaults[name]) for name in defaults}
    for name, (kind, default) in own.items():
        # An option may be called `copy` or `_x`, which a model's field may not.
        fields[f"own_{name}"] = kind, Field(default, alias=name)
    return create_model("Options", __base__=(*groups, Options), **fields)


@dataclass(frozen=True, eq=False)
class Method:
    function: Callable[..., Any]
    signature: Signature
    options: type[Options]  # its parts' and its own

    @classmethod
    def of(cls, function: Callable[..., Any]) -> Self:
        learns, cut, defaults = vars(function).get("declared", ("optimal", None, {}))
        takes: dict[str, object] = {}
        own = {}
        for name, parameter in inspect.signature(function, follow_wrapped=False).parameters.items():
            annotation, default = annotation_of(function, parameter, _PARTS), parameter.default
            takes[name] = _given_to(parameter, annotation)
            if takes[name] is Plain.OPTION:
                own[option_name(name)] = option_type(default, annotation), default
        signature = Signature(takes, learns, cut)
        signature.require_whole()
        of_parts = [OPTIONS_OF[part] for part in takes.values() if part in OPTIONS_OF]
        return cls(function, signature, options_model(of_parts, own, defaults))

    @property
    def option_fields(self) -> dict[str, FieldInfo]:
        """By the names that users write."""
        return {field.alias or name: field for name, field in self.options.model_fields.items()}


def option_name(parameter: str) -> str:
    """Python keeps `lambda` for itself, so that option's parameter is `lambda_`."""
    return parameter.removesuffix("_") or parameter


def redefined(field: FieldInfo, default: object) -> tuple[Any, Any]:
    """A field's type, bounds and help with another default, as `create_model` takes them."""
    described = Field(
        default,
        description=field.description,
        json_schema_extra=field.json_schema_extra,
        validate_default=True,
    )
    return field.rebuild_annotation(), described
