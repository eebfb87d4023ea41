"""Reads the output of `ibnetdiscover`."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from ofm.errors import BadInput

_NODE = re.compile(r'(Switch|Ca|Hca|Rt)\s+(\d{1,3})\s+"([^"]+)"(?:\s*#\s*"(.*)")?')
_PORT = re.compile(r'\[(\d{1,3})\](?:\[ext \d+\])?(?:\(\w+\))?\s*"([^"]+)"\s*\[(\d{1,3})\]')
_SWITCH_NAME = re.compile(r"[^;:]+;([^;:]+):([^;:/]+).*")
_ADAPTER = re.compile(r"(?i)(?:HCA-|mlx\d_|mthca|qib|hfi\d_|ibp?|bnxt_re|rocep?)\d\w*")
_PRODUCT = re.compile(r"(?i)mellanox|connectx|nvidia|technologies|infinihost|bluefield|qlogic|\bMT\d{4,5}\b")
_UNSET_NAMES = {"localhost", "ubuntu", "debian", "(none)"}


@dataclass
class IbNode:
    id: str
    is_switch: bool
    size: int
    description: str
    line: int
    ports: dict[int, tuple[str, int]] = field(default_factory=dict)

    @property
    def guid(self) -> str:
        return f"0x{self.id[2:]}" if re.fullmatch(r"[SHR]-[0-9a-f]{16}", self.id) else ""

    @property
    def model(self) -> str:
        return match[2] if (match := _SWITCH_NAME.fullmatch(self.description)) else ""


class Identity(NamedTuple):
    name: str
    adapter: str = ""
    named: bool = True
    """False when the description does not say which machine it is. The name then holds the GUID."""


def parse_ibnetdiscover(text: str, source: str) -> dict[str, IbNode]:
    """Every node but the switches' own SHARP aggregation nodes. Output that was cut short is refused."""
    nodes: dict[str, IbNode] = {}
    node = None
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if match := _NODE.match(line):
            node = nodes[match[3]] = IbNode(
                match[3], match[1] == "Switch", int(match[2]), (match[4] or match[3]).strip(), number
            )
        elif node and (match := _PORT.match(line)):
            node.ports[int(match[1])] = match[2], int(match[3])
        elif node and line.startswith("["):
            raise BadInput(f"{source}, line {number}: this port line is garbled or cut short. Run ibnetdiscover again.")
    if not nodes:
        raise BadInput(f"{source}: no Switch or Ca line was found. Give the plain output of ibnetdiscover.")
    for node in nodes.values():
        if missing := [peer for peer, _ in node.ports.values() if peer not in nodes]:
            raise BadInput(
                f"{source}, line {node.line}: "
                f"{node.id} links to {missing[0]}, which is not described. The output was cut short."
            )
    built_in = {name for name, node in nodes.items() if "aggregation node" in node.description.casefold()}
    for node in nodes.values():
        node.ports = {port: far for port, far in node.ports.items() if far[0] not in built_in}
    return {name: node for name, node in nodes.items() if name not in built_in}


def identify(nodes: dict[str, IbNode]) -> dict[str, Identity]:
    """One name can stand for several machines: a default host name, or an adapter that turns up twice."""
    guesses = {name: _switch(node) if node.is_switch else _adapter(node) for name, node in nodes.items()}
    repeats = Counter(guess for guess in guesses.values() if guess.adapter)
    switch_names = Counter(guess.name for name, guess in guesses.items() if nodes[name].is_switch)
    shared = {guess.name for guess, count in repeats.items() if count > 1} | {
        n for n, count in switch_names.items() if count > 1
    }
    identities = {}
    for name, guess in guesses.items():
        clash = not nodes[name].is_switch and guess.name in switch_names
        unset = guess.name.casefold().partition(".")[0] in _UNSET_NAMES
        if not guess.named or guess.name in shared or unset or clash:
            guess = Identity(f"{guess.name}-{nodes[name].guid[2:] or name}", guess.adapter, named=False)
        identities[name] = guess
    return identities


def _switch(node: IbNode) -> Identity:
    if match := _SWITCH_NAME.fullmatch(node.description):
        return Identity(match[1])
    return (
        Identity("switch", named=False)
        if " " in node.description and _PRODUCT.search(node.description)
        else Identity(node.description)
    )


def _adapter(node: IbNode) -> Identity:
    words = node.description.split() or [node.id]
    adapter = next((word for word in words if _ADAPTER.fullmatch(word)), "")
    others = [word for word in words if word != adapter]
    if len(others) == 1 or (len(words) == 2 and not _PRODUCT.search(node.description)):
        return Identity(others[0], adapter or "".join(others[1:]))
    if others and re.fullmatch(r"[a-z][a-z0-9.-]*[0-9][a-z0-9.-]*", others[-1]) and not _PRODUCT.search(others[-1]):
        return Identity(others[-1], adapter)  # Some makers put the host's name after the product's.
    if len(words) > 1 and words[1] == adapter and not _PRODUCT.search(words[0]):
        return Identity(words[0], adapter)
    return Identity("host", named=False)
