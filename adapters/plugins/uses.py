"""Reads what a plug-in declares about itself and its parameters."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from types import NoneType
from typing import Any, Union, get_args, get_origin

from pydantic import BaseModel, SecretBytes, SecretStr
from pydantic.fields import FieldInfo

from ofm.interfaces.uses import Use

_SOUNDS_SECRET = re.compile(r"pass(word|phrase)|token|secret|key$")


def plain_key(key: str) -> str:
    """Keys are matched in any letter case, with or without underscores."""
    return key.casefold().replace("_", "")


def only_reads(plugin: Any, params: BaseModel) -> bool:
    """True if it says that it changes nothing, and runs nothing on other hosts."""
    return bool(hasattr(plugin, "only_reads") and plugin.only_reads(params))


def uses_of(params: BaseModel, key: str) -> set[Use | None]:
    """What the value under this key of a request names. None stands for a parameter that declares nothing."""
    fields = _fields_for(params, key)
    uses: set[Use | None] = set() if fields else {None}
    for field, value in fields:
        if not _is_blank(field, value):
            uses.update(_declared(field) or (None,), _nested(value))
    return uses


def is_default(params: BaseModel, key: str) -> bool:
    fields = _fields_for(params, key)
    return bool(fields) and all(value == _default(field) for field, value in fields)


def is_secret(params: BaseModel, key: str) -> bool:
    """One that declares nothing is taken for a secret if its type or its name suggests so."""
    uses = uses_of(params, key)
    typed = any(isinstance(value, SecretStr | SecretBytes) for _, value in _fields_for(params, key))
    return Use.SECRET in uses or (None in uses and (typed or bool(_SOUNDS_SECRET.search(plain_key(key)))))


def _fields_for(params: BaseModel, key: str) -> list[tuple[FieldInfo, object]]:
    return [
        (field, getattr(params, name))
        for name, field in type(params).model_fields.items()
        if plain_key(key) in (plain_key(name), plain_key(field.alias or name))
    ]


def _declared(field: FieldInfo) -> list[Use]:
    marks = list(field.metadata)
    choices = [choice for choice in get_args(field.annotation) if choice is not NoneType]
    if get_origin(field.annotation) is Union and len(choices) == 1:  # Annotated[str, Use.PLAIN] | None
        marks += getattr(choices[0], "__metadata__", ())
    return [mark for mark in marks if isinstance(mark, Use)]


def _default(field: FieldInfo) -> object:
    return field.get_default(call_default_factory=True, validated_data={})


def _is_blank(field: FieldInfo, value: object) -> bool:
    return not value and value == _default(field)


def _nested(value: object) -> Iterator[Use]:
    """A part of a parameter may declare more than the whole does."""
    if isinstance(value, BaseModel):
        for name, field in type(value).model_fields.items():
            if not _is_blank(field, part := getattr(value, name)):
                yield from (*_declared(field), *_nested(part))
    elif isinstance(value, Mapping | list | tuple | set | frozenset):
        for part in value.values() if isinstance(value, Mapping) else value:
            yield from _nested(part)
