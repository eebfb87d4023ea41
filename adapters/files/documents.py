"""YAML and JSON, with limits on their size and nesting."""

from __future__ import annotations

import contextlib
import json
from pathlib import Path
from typing import Any

from adapters.files.text import read_bytes, read_text
from ofm.errors import BadInput

MAX_DOCUMENT_BYTES = 32 << 20
MAX_DEPTH = 64
MAX_VALUES = 5_000_000


def read_settings(path: Path) -> Any:
    """Configuration or credentials. Their encoding is never guessed: it is as YAML and JSON define it."""
    return _the_one(parse_documents(read_bytes(path, MAX_DOCUMENT_BYTES), path.name), path.name)


def read_document(path: Path) -> Any:
    """One document, however it was saved."""
    return _the_one(parse_documents(read_text(path, MAX_DOCUMENT_BYTES), path.name), path.name)


def _the_one(documents: list[Any], name: str) -> Any:
    if len(documents) > 1:
        raise BadInput(f"{name}: holds {len(documents)} YAML documents. Keep one.")
    return documents[0] if documents else None


def parse_documents(text: str | bytes, name: str) -> list[Any]:
    with contextlib.suppress(ValueError, RecursionError):
        return [document for document in [json.loads(text)] if document is not None]
    import yaml

    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    try:
        _check_yaml(yaml.parse(text, loader), name)
        return [document for document in yaml.load_all(text, loader) if document is not None]
    except yaml.reader.ReaderError as error:
        line = len(text[: error.position + 1].splitlines())
        raise BadInput(f"{name}, line {line}: holds a byte that is not text. Save the file as UTF-8.") from None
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
