"""Reads text as people save it, and writes it so that no reader ever sees half a file."""

from __future__ import annotations

import codecs
import contextlib
import json
import os
import secrets
import stat
from pathlib import Path
from typing import Any

from ofm.errors import BadInput

MAX_FILE_BYTES = 256 << 20
MAX_DOCUMENT_BYTES = 32 << 20
MAX_DEPTH = 64
MAX_VALUES = 5_000_000
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    try:
        with path.open("rb") as file:
            data = b"" if os.fstat(file.fileno()).st_size > limit else file.read(limit + 1)
            too_large = len(data) > limit or (not data and file.read(1))
    except (OSError, ValueError) as error:
        raise BadInput(f"{path}: cannot be read ({getattr(error, 'strerror', error)}). Check the path.") from None
    if too_large:
        raise BadInput(f"{path}: larger than the limit of {limit >> 20} MiB.")
    return data


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    return decode(read_bytes(path, limit), path.name)


def decode(data: bytes, name: str) -> str:
    encodings = [encoding for mark, encoding in _MARKS if data.startswith(mark)][:1]
    if not encodings and b"\0" in data[:200]:
        encodings = ["utf-16-le" if data[1:200:2].count(0) >= data[0:200:2].count(0) else "utf-16-be"]
    for encoding in encodings or ["utf-8", "cp1252"]:
        with contextlib.suppress(UnicodeError):
            if "\0" not in (text := data.decode(encoding)):
                return text.lstrip("\ufeff").rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n")
    raise BadInput(f"{name}: not a text file, or cut short. Save it as UTF-8.")


def read_document(path: Path) -> Any:
    """One JSON or YAML document."""
    documents = parse_documents(read_text(path, MAX_DOCUMENT_BYTES), path.name)
    if len(documents) > 1:
        raise BadInput(f"{path.name}: holds {len(documents)} YAML documents. Keep one.")
    return documents[0] if documents else None


def parse_documents(text: str, name: str) -> list[Any]:
    if text.lstrip()[:1] in ("{", "["):
        with contextlib.suppress(ValueError, RecursionError):
            return [json.loads(text)]
    import yaml

    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    try:
        _check_yaml(yaml.parse(text, loader), name)
        return [document for document in yaml.load_all(text, loader) if document is not None]
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f", line {mark.line + 1}" if mark else ""
        # Only the problem is shown: the library's full message quotes the line, which may hold a secret.
        problem = getattr(error, "problem", None) or "a value cannot be read"
        raise BadInput(
            f"{name}{where}: not valid YAML or JSON ({problem}). Check indents, quotes and commas."
        ) from None


def _check_yaml(events: Any, name: str) -> None:
    """Refuses deep nesting, alias bombs and repeated keys before anything is built."""
    import yaml

    count = 0
    sizes: dict[str, int] = {}
    stack: list[list[Any]] = []  # Anchor, count at the start, keys seen (None in a list), children.
    for event in events:
        if isinstance(event, yaml.CollectionEndEvent):
            anchor, start, _, _ = stack.pop()
            sizes[anchor] = count - start
        elif isinstance(event, yaml.NodeEvent):
            count += sizes.get(event.anchor or "", 1) if isinstance(event, yaml.AliasEvent) else 1
            if stack:
                keys, is_key = stack[-1][2], stack[-1][3] % 2 == 0
                stack[-1][3] += 1
                if keys is not None and is_key and isinstance(event, yaml.ScalarEvent) and event.value != "<<":
                    if event.value in keys:
                        line = event.start_mark.line + 1 if event.start_mark else "?"
                        raise BadInput(f"{name}, line {line}: {event.value[:80]!r} is given twice. Keep one.")
                    keys.add(event.value)
            if isinstance(event, yaml.CollectionStartEvent):
                stack.append([event.anchor, count, set() if isinstance(event, yaml.MappingStartEvent) else None, 0])
        if len(stack) > MAX_DEPTH or count > MAX_VALUES:
            raise BadInput(f"{name}: nested deeper than {MAX_DEPTH} levels, or more than {MAX_VALUES:,} values.")


def write_atomically(path: Path, content: str | bytes, mode: int | None = None) -> None:
    """Replace the file in one step. An existing file keeps its owner and mode. Raises OSError."""
    path = Path(os.path.realpath(path))
    scratch = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    old = path.stat() if path.exists() else None
    if old and not stat.S_ISREG(old.st_mode):
        raise OSError(0, "it is not a regular file")
    try:
        with open(os.open(scratch, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode or 0o644), "wb") as file:
            if old and mode is None:
                os.fchmod(file.fileno(), stat.S_IMODE(old.st_mode))
                with contextlib.suppress(PermissionError):
                    os.fchown(file.fileno(), old.st_uid, old.st_gid)
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_output(path: Path, content: str | bytes) -> None:
    """Write a file that the user asked for."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, content)
    except OSError as error:
        raise BadInput(f"{path}: cannot be written ({error.strerror}). Choose another place.") from None
