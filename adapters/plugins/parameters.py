"""Checked parameters, with errors that name the field and suggest the right one."""

from __future__ import annotations

import os
import typing
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from ofm.errors import BadInput, did_you_mean

M = TypeVar("M", bound=BaseModel)


class Strict(BaseModel):
    """An unknown key is an error. A key left empty is as good as absent."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _without_empty_keys(cls, given: Any) -> Any:
        return {key: value for key, value in given.items() if value is not None} if isinstance(given, dict) else given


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


@dataclass(frozen=True)
class Workspace:
    """Where a request's paths lead, and how far it is trusted."""

    base: Path
    readable: Sequence[Path] | None = None
    writable: Sequence[Path] | None = None
    """None lifts the limit: the request came from the operator's own file."""
    reserved: Sequence[Path] = ()
    """The controller's own files, which no request may write."""

    @property
    def trusted(self) -> bool:
        return self.writable is None

    def to_read(self, text: str, field: str) -> Path:
        return self._within(text, field, self.readable, "read_dirs")

    def to_write(self, text: str, field: str) -> Path:
        path = self._within(text, field, self.writable, "write_dirs")
        if any(path.is_relative_to(os.path.realpath(own)) for own in self.reserved):
            raise BadInput(f"{field}: {text} belongs to the controller. Choose another file.")
        return path

    def _within(self, text: str, field: str, allowed: Sequence[Path] | None, key: str) -> Path:
        if not text.isprintable() or len(text) > 2000 or any(len(part.encode()) > 200 for part in text.split("/")):
            raise BadInput(f"{field}: not a usable path.")
        path = Path(os.path.realpath(self.base / text))
        if allowed is not None and not any(path.is_relative_to(os.path.realpath(place)) for place in allowed):
            raise BadInput(f"{field}: {text} is outside the allowed directories. Add its directory to `{key}`.")
        return path
