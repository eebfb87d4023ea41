"""Checked parameters, with errors that name the field and suggest the right one."""

from __future__ import annotations

import typing
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from ofm.errors import BadInput, did_you_mean
from ofm.model.strict import Strict

M = TypeVar("M", bound=BaseModel)


class Parameters(Strict):
    """Parameters of a provider or an engine: camelCase, in any letter case, as Topograph takes them."""

    model_config = ConfigDict(alias_generator=to_camel, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _any_case(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        names = {name.casefold(): name for name in _keys(cls)}
        return {names.get(str(key).casefold().replace("_", ""), key): value for key, value in given.items()}


def checked(model: type[M], given: object, where: str) -> M:
    try:
        return model.model_validate({} if given is None else given)
    except ValidationError as error:
        raise BadInput(*explain(error.errors()[:50], where, model)) from None


def explain(errors: Sequence[Any], where: str, model: type[BaseModel] | None = None) -> list[str]:
    lines = []
    for error in errors:
        path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in error["loc"])
        message = error["msg"].removeprefix("Value error, ").rstrip(".") + "."
        if error["type"] == "extra_forbidden":
            known = {key for inner in (_models_at(model, error["loc"][:-1]) if model else ()) for key in _keys(inner)}
            listing = f" Use: {', '.join(sorted(known))}." if known else ""
            message = "unknown key." + (did_you_mean(str(error["loc"][-1]), known) or listing)
        elif error["type"] in ("model_type", "dict_type"):
            message = "should be a mapping of keys to values."
        field = f"{where}{path}".replace(" .", " ").strip(" .:")
        lines.append(f"{field}: {message}"[:500].encode(errors="replace").decode())
    return lines


def _keys(model: type[BaseModel]) -> list[str]:
    return [field.alias or name for name, field in model.model_fields.items()]


def _models_at(model: type[BaseModel], path: Sequence[object]) -> list[type[BaseModel]]:
    models = [model]
    for step in path:
        fields = [f for m in models for name, f in m.model_fields.items() if step in (name, f.alias)]
        models = [inner for field in fields for inner in _models_in(field.annotation)] or models
    return models


def _models_in(annotation: object) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from _models_in(argument)
