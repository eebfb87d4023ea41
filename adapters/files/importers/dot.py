"""From PTM's `topology.dot`: `"leaf1":"swp1" -- "spine1":"swp1"`."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from adapters.files.importers.draft import Draft, kind_from_words
from ofm.errors import BadInput

MAX_EDGES = 1_000_000
# Graphviz's language. Hand-written files leave names such as leaf-1 and Ethernet1/2 unquoted, so that is allowed.
_GRAMMAR = r"""
start: graph+
graph: "strict"i? ("graph"i | "digraph"i) _id? block
block: "{" (_statement ";"?)* "}"
_statement: chain | defaults | setting
chain: _side (("--" | "->") _side)* attributes
_side: ends | block | subgraph
ends: end ("," end)*
end: name (":" name)*
subgraph: "subgraph"i _id? block
defaults: (GRAPH | NODE | EDGE) attributes
attributes: ("[" (setting (";" | ",")?)* "]")*
setting: name "=" name
name: _id | QUOTED ("+" QUOTED)+
_id: WORD | QUOTED | HTML
GRAPH: "graph"i
NODE: "node"i
EDGE: "edge"i
WORD: /(?:[\w.]|-(?![->]))(?:[\w.]|-(?![->])|\/(?=\d))*/
QUOTED: /"(?:[^"\\]|\\.)*"/s
HTML: /<(?:[^<>]|<[^<>]*>)*>/
%ignore /\s+|\/\*.*?\*\/|\/\/[^\n]*|#[^\n]*/s
"""


class _End(NamedTuple):
    device: str
    port: str
    line: int


class _Edge(NamedTuple):
    tail: _End
    head: _End
    attributes: dict[str, str]


def import_dot(draft: Draft, text: str, source: str) -> None:
    from lark import UnexpectedInput

    edges: list[_Edge] = []
    try:
        for graph in _parser().parse(text).children:
            _Walk(draft, edges, source).block(graph.children[-1], {"node": {}, "edge": {}})
    except UnexpectedInput as error:
        raise BadInput(
            f"{source}, line {error.line}: not valid DOT near column {error.column}. "
            "Look for a missing quote or brace, or a file that was cut short."
        ) from None
    except RecursionError:
        raise BadInput(f"{source}: its subgraphs are nested too deeply.") from None
    for tail, head, attributes in edges:
        where = f"{source}, line {tail.line}"
        ports = tail.port or attributes.get("tailport", ""), head.port or attributes.get("headport", "")
        if all(ports):
            draft.link(where, (tail.device, ports[0]), (head.device, ports[1]))
        else:
            draft.skip(where, f"an end of {tail.device} -- {head.device} has no port")


@cache
def _parser() -> Any:
    from lark import Lark

    return Lark(_GRAMMAR, parser="lalr", lexer="basic")


class _Walk:
    def __init__(self, draft: Draft, edges: list[_Edge], source: str) -> None:
        self._draft, self._edges, self._source = draft, edges, source
        self._seen: set[str] = set()

    def block(self, block: Any, defaults: dict[str, dict[str, str]]) -> list[_End]:
        """Returns the ends named in it, as an edge to a block is an edge to each of them."""
        named: list[_End] = []
        for statement in block.children:
            if statement.data == "defaults":
                kind, attributes = statement.children[0].lower(), _attributes(statement.children[1])
                defaults = {**defaults, kind: {**defaults.get(kind, {}), **attributes}}
            elif statement.data == "chain":
                named += self._chain(statement.children[:-1], _attributes(statement.children[-1]), defaults)
        return list({end[:2]: end for end in named}.values())

    def _chain(self, parts: list[Any], attributes: dict[str, str], defaults: dict[str, dict[str, str]]) -> list[_End]:
        sides = [list(self._ends(part, defaults)) for part in parts]
        for end in sides[0] if len(sides) == 1 and "function" in attributes else ():
            self._draft.device(end.device, kind_from_words(attributes["function"]))
        for tails, heads in itertools.pairwise(sides):
            if len(self._edges) + len(tails) * len(heads) > MAX_EDGES:
                raise BadInput(f"{self._source}: more than the limit of {MAX_EDGES:,} edges.")
            given = {**defaults["edge"], **attributes}
            self._edges += (_Edge(tail, head, given) for tail in tails for head in heads)
        return [end for side in sides for end in side]

    def _ends(self, part: Any, defaults: dict[str, dict[str, str]]) -> Iterator[_End]:
        if part.data != "ends":
            yield from self.block(part if part.data == "block" else part.children[-1], defaults)
            return
        for end in part.children:
            device, port = (*map(_text, end.children), "")[:2]
            if device not in self._seen and "function" in defaults["node"]:
                self._draft.device(device, kind_from_words(defaults["node"]["function"]))
            self._seen.add(device)
            yield _End(device, port, end.children[0].children[0].line)


def _attributes(tree: Any) -> dict[str, str]:
    return {_text(setting.children[0]): _text(setting.children[1]) for setting in tree.children}


def _text(name: Any) -> str:
    pieces = (str(token) if token.type == "WORD" else token[1:-1] for token in name.children)
    return "".join(pieces).replace("\\\n", "").replace('\\"', '"')
