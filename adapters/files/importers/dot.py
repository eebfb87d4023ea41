"""From PTM's `topology.dot`: `"leaf1":"swp1" -- "spine1":"swp1"`."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator

from adapters.files.importers.draft import Draft, kind_from_words

_TOKEN = re.compile(
    r'/\*.*?(?:\*/|\Z)|//[^\n]*|#[^\n]*|"(?:[^"\\]|\\.)*"|--|->|(?:[\w.]|-(?![->]))+(?:/\d+)*|\S', re.DOTALL
)
_KEYWORDS = ("graph", "digraph", "subgraph", "strict", "node", "edge")


def import_dot(draft: Draft, text: str, source: str) -> None:
    for line, ends, attributes in _statements(text):
        where = f"{source}, line {line}"
        if len(ends) == 1 and "function" in attributes:
            draft.device(ends[0][0], kind_from_words(attributes["function"]))
        for a, b in itertools.pairwise(ends):
            if len(a) < 2 or len(b) < 2:
                draft.skip(where, "an end has no port")
            else:
                draft.link(where, (a[0], a[1]), (b[0], b[1]))


def _statements(text: str) -> Iterator[tuple[int, list[list[str]], dict[str, str]]]:
    """Each node or edge: its line, its ends as [device, port], and its attributes.

    A Graphviz library would not say which line an edge is on, and the report needs that.
    """
    ends: list[list[str]] = []
    attributes: dict[str, str] = {}
    line, start, position, previous, before_that, bracketed = 1, 1, 0, "", "", False
    for match in _TOKEN.finditer(text):
        line, position, token = line + text.count("\n", position, match.start()), match.start(), match[0]
        if token.startswith(("/*", "//", "#")):
            continue
        word = token[1:-1] if token.startswith('"') else token
        if token in ("[", "]"):
            bracketed = token == "["
        elif bracketed or previous == "=":
            attributes |= {before_that.strip('"'): word} if previous == "=" else {}
        elif previous == ":" and ends:
            ends[-1].append(word)
        elif previous in ("--", "->"):
            ends.append([word])
        elif token not in (":", "--", "->", "="):
            yield start, ends, attributes
            ends, attributes, start = [[word]] if token not in (*_KEYWORDS, *"{};,") else [], {}, line
        before_that, previous = previous, token
    yield start, ends, attributes
