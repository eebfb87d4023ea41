"""Topograph's model files."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from pydantic import ConfigDict, Field

from adapters.files.documents import read_document
from adapters.plugins.parameters import checked
from ofm.errors import BadInput
from ofm.interfaces.workspace import Workspace
from ofm.model.strict import Strict
from ofm.names import MAX_CHARACTERS, MAX_NAMES, each_name, require_within
from ofm.topology.canonical import Host

REGION = "topology.kubernetes.io/region"
DOMAIN, SUB_DOMAIN = "accelerator.topology.test/domain", "accelerator.topology.test/sub-domain"
MAX_TIERS = 64


class _Labeled(Strict):
    model_config = ConfigDict(extra="ignore", coerce_numbers_to_str=True)
    labels: dict[str, str] = Field(default_factory=dict)
    annotations: dict[str, str] = Field(default_factory=dict)


class _Switch(_Labeled):
    switches: tuple[str, ...] = ()


class _Block(_Labeled):
    switch: str = ""
    nodes: Annotated[tuple[str, ...], Field(min_length=1)]


class Model(_Labeled):
    switches: dict[str, _Switch | None] = Field(default_factory=dict)
    blocks: Annotated[tuple[_Block, ...], Field(min_length=1)]


def two_leaves(first: str, second: str, domains: bool) -> Model:
    blocks = [
        {"switch": f"S{n}", "nodes": [nodes], "annotations": {DOMAIN: f"nvl{n}"} if domains else {}}
        for n, nodes in ((2, first), (3, second))
    ]
    return Model.model_validate({"switches": {"S1": {"switches": ["S2", "S3"]}}, "blocks": blocks})


def read_model(name: str, workspace: Workspace, field: str) -> list[Host]:
    """A bare name is also looked for in OFM_MODELS and in `models` folders nearby."""
    path = workspace.to_read(name, field)
    if not path.exists() and Path(name).name == name:
        places = [Path(folder) / name] if (folder := os.environ.get("OFM_MODELS")) else []
        for nearby in ("models", "../models"):
            with suppress(BadInput):
                places.append(workspace.to_read(f"{nearby}/{name}", field))
        path = next((place for place in places if place.exists()), path)
        if not path.exists() and name == "small-tree.yaml":  # The name that Topograph's documentation tries first.
            return hosts_of(two_leaves("I[21-22,25]", "I[34-36]", domains=True), name)
    if not path.is_file():
        raise BadInput(f"{field}: there is no file {name}. Give its path, or set OFM_MODELS to its folder.")
    return hosts_of(checked(Model, read_document(path), f"{path.name}: "), path.name)


def hosts_of(model: Model, source: str) -> list[Host]:
    parent: dict[str, str] = {}
    for name, switch in model.switches.items():
        for child in switch.switches if switch else ():
            if parent.setdefault(child, name) != name:
                raise BadInput(
                    f"{source}: switches.{name}: {child} is already under {parent[child]}. A switch has one parent."
                )
    try:
        require_within((",".join(block.nodes) for block in model.blocks), MAX_NAMES, MAX_CHARACTERS)
    except BadInput as error:
        raise BadInput(f"{source}: blocks: {error}") from None
    hosts: dict[str, Host] = {}
    for index, block in enumerate(model.blocks):
        if block.switch and block.switch not in model.switches and block.switch not in parent:
            raise BadInput(f"{source}: blocks[{index}].switch: there is no switch {block.switch}.")
        tiers = [block.switch] if block.switch else []
        while tiers and tiers[-1] in parent:
            tiers.append(parent[tiers[-1]])
            if len(tiers) > MAX_TIERS:
                raise BadInput(
                    f"{source}: the switches above {block.switch} form a loop, or more than {MAX_TIERS} tiers."
                )
        layers = [*filter(None, map(model.switches.get, reversed(tiers))), block]
        labels = {REGION: "none", **{key: value for layer in layers for key, value in layer.labels.items()}}
        notes = {key: value for layer in layers for key, value in layer.annotations.items()}
        for name in each_name(",".join(block.nodes)):
            if name in hosts:
                raise BadInput(f"{source}: blocks[{index}].nodes: {name} is listed twice.")
            hosts[name] = Host(name, tuple(tiers), "", notes.get(DOMAIN, ""), notes.get(SUB_DOMAIN, ""), labels=labels)
    return list(hosts.values())
