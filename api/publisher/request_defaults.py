"""Fills a request in from the configuration, and says how far it is trusted."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path

from adapters.files.documents import read_document
from adapters.plugins.parameters import checked
from api.config.address import TOKEN_FILE
from api.config.schema import Config
from api.publisher.job import Job
from api.publisher.request import TopologyRequest
from ofm.errors import BadInput
from ofm.interfaces.publishing import Context
from ofm.interfaces.workspace import Workspace
from ofm.topology.canonical import Topology

DEFAULT_PROVIDER, DEFAULT_ENGINE = "fabric", "slurm"
_ADDRESSES = ("apiurl", "url", "radarapiurl", "instanceapiurl")


def export_environment(config: Config) -> None:
    for name, value in config.env.items():
        os.environ[name] = f"{os.environ.get(name, '')}:{value}" if name == "PATH" else value


def served_workspace(config: Config, config_path: Path) -> Workspace:
    base = config_path.resolve().parent
    own = [config_path.name, TOKEN_FILE, *(config.state + end for end in ("", "-wal", "-shm", ".lock", "-journal"))]
    return Workspace(
        base,
        None if config.read_dirs is None else [base / path for path in config.read_dirs],
        [base / path for path in config.write_dirs],
        [base / name for name in (*own, *([str(config.fabric)] if config.fabric else []))],
    )


def prepare(body: object, config: Config, base: Path, workspace: Workspace, own: Callable[[], Topology] | None) -> Job:
    given = checked(TopologyRequest, body, "")
    provider, engine = given.provider, given.engine
    provider_name, engine_name = (
        provider.name or config.provider or DEFAULT_PROVIDER,
        engine.name or config.engine or DEFAULT_ENGINE,
    )
    defaults = config.provider_params if provider_name == (config.provider or DEFAULT_PROVIDER) else {}
    engine_defaults = config.engine_params if engine_name == (config.engine or DEFAULT_ENGINE) else {}
    pinned = {_plain(key): value for key, value in defaults.items()}
    for key, value in provider.params.items():
        redirects = _plain(key) == "endpoint" or (
            _plain(key) in _ADDRESSES and _plain(key) in pinned and not provider.creds
        )
        if redirects and not workspace.trusted and value != pinned.get(_plain(key)):
            raise BadInput(
                f"provider.params.{key}: the server's own credentials go only to the address in its providerParams."
            )
    creds = provider.creds or (read_document(base / config.credentials_path) if config.credentials_path else {}) or {}
    if not isinstance(creds, dict):
        raise BadInput("credentialsPath: the file should be a mapping of keys to values.")
    request = given.model_copy(
        update={
            "provider": provider.model_copy(update={"name": provider_name, "params": {**defaults, **provider.params}}),
            "engine": engine.model_copy(update={"name": engine_name, "params": {**engine_defaults, **engine.params}}),
        }
    )
    return Job(request, Context(workspace, creds, config.page_size if config.page_size > 0 else None, own))


def _plain(key: str) -> str:
    return key.casefold().replace("_", "")
