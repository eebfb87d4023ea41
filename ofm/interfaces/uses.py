"""What a parameter of a provider or an engine names. That decides who may set it in a request."""

from __future__ import annotations

from enum import Enum
from typing import Annotated, TypeVar

T = TypeVar("T")


class Use(Enum):
    """Declared as `url: Annotated[str, Use.ADDRESS]`. A parameter that declares nothing is not trusted."""

    PLAIN = "is a plain setting"
    READS = "names a file to read"
    WRITES = "names a file to write"
    ADDRESS = "names an address"
    TARGET = "names the target of a command or a call"
    SECRET = "holds a secret"
    SITE_ONLY = "is for the site's own files"
    """No request over HTTP may choose it, whatever its token."""


Plain = Annotated[T, Use.PLAIN]
