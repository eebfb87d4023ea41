"""Ordering of names with numbers in them, and Slurm's `node[01-04]` notation."""

from __future__ import annotations

import itertools
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache

from ofm.errors import BadInput

MAX_NAMES = 1_000_000
MAX_NAME_LENGTH = 255
MAX_CHARACTERS = 64_000_000
MAX_RANGES = 500_000
_DIGITS = re.compile(r"([0-9]{1,18})")
_NUMBERED = re.compile(r"(.*?)([0-9]{1,18})")
_RANGE = re.compile(r"\s*([0-9]{1,18})(?:-([0-9]{1,18}))?\s*")
_ITEM = re.compile(r"(?:[^,\[\]]++|\[[^\[\]]*+\])*+")


@lru_cache(maxsize=1 << 16)
def natural(name: str) -> tuple[str | int, ...]:
    """A sort key that puts leaf2 before leaf10."""
    parts = _DIGITS.split(name)
    return (*(int(part) if index % 2 else part for index, part in enumerate(parts)), -1, name)


def expand(text: str) -> list[str]:
    """`a[1-2],b` becomes a1, a2, b."""
    require_within([text], MAX_NAMES, MAX_CHARACTERS)
    return list(each_name(text))


def each_name(text: str) -> Iterator[str]:
    """The same, one at a time. The caller has checked the size with `require_within`."""
    for _, parts, spans in _items(text):
        choices = [[part] for part in parts]
        choices[1::2] = [[f"{n:0{width}d}" for numbers, width in group for n in numbers] for group in spans]
        yield from map("".join, itertools.product(*choices))


def require_within(lists: Iterable[str], most_names: int, most_characters: float = math.inf) -> None:
    """Measures host lists without expanding them."""
    names = characters = 0
    for item, parts, spans in (item for text in lists for item in _items(text)):
        length = sum(map(len, parts[::2])) + sum(max(max(w, len(str(r[-1]))) for r, w in group) for group in spans)
        if length > MAX_NAME_LENGTH:
            raise BadInput(f"{item[:80]!r} gives names of more than {MAX_NAME_LENGTH} characters. Check the list.")
        count = math.prod(sum(len(numbers) for numbers, _ in group) for group in spans)
        names, characters = names + count, characters + count * length
        if count > (most := MAX_NAMES) or names > (most := most_names):
            raise BadInput(f"With {item[:80]!r}, the list names more than {most:,} hosts. Shorten the ranges.")
        if characters > most_characters:
            raise BadInput(f"With {item[:80]!r}, the names take more than {most_characters:,} characters.")


def _items(text: str) -> Iterator[tuple[str, list[str], list[list[tuple[range, int]]]]]:
    """Each item, its parts outside and inside brackets in turn, and the ranges in each bracket."""
    position = 0
    while position < len(text):
        match = _ITEM.match(text, position)
        end = match.end() if match else position
        if text[end : end + 1] not in ("", ","):
            raise BadInput(f"{text[:80]!r} has an unmatched bracket. Write it like node[1-4,7].")
        if item := text[position:end].strip():
            if item.count("[") > MAX_NAME_LENGTH or item.count(",") > MAX_RANGES:
                raise BadInput(f"{item[:80]!r} has more than {MAX_NAME_LENGTH} brackets, or {MAX_RANGES:,} ranges.")
            parts = re.split(r"\[([^\]]*)\]", item)
            yield item, parts, [[_span(item, span) for span in part.split(",")] for part in parts[1::2]]
        position = end + 1


def _span(item: str, text: str) -> tuple[range, int]:
    match = _RANGE.fullmatch(text)
    if not match or int(match[2] or match[1]) < int(match[1]):
        raise BadInput(f"{item[:80]!r}: {text[:40]!r} is not a rising range. Write it like 1-4.")
    return range(int(match[1]), int(match[2] or match[1]) + 1), len(match[1])


def compress(names: Iterable[str]) -> list[str]:
    """a1, a2, b becomes `a[1-2]`, `b`. Zero padding is kept."""
    numbered: dict[str, list[str]] = defaultdict(list)
    plain = []
    for name in set(names):
        if match := _NUMBERED.fullmatch(name):
            numbered[match[1]].append(match[2])
        else:
            plain.append(name)
    items = [(name, name) for name in plain]
    for prefix, numbers in numbered.items():
        ranges = numbers[0] if len(numbers) == 1 else f"[{_ranges(numbers)}]"
        items.append((prefix, prefix + ranges))
    return [text for _, text in sorted(items)]


def _ranges(numbers: list[str]) -> str:
    runs: list[list[str]] = []
    for number in sorted(numbers, key=lambda digits: (len(digits), digits)):
        if runs and number == f"{int(runs[-1][1]) + 1:0{len(runs[-1][0])}d}":
            runs[-1][1] = number
        else:
            runs.append([number, number])
    return ",".join(first if first == last else f"{first}-{last}" for first, last in runs)
