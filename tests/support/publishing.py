from pathlib import Path

from api.config.schema import Config
from api.publisher.request_defaults import prepare
from ofm.interfaces.workspace import Workspace


def run_request(
    provider, engine="graph", nodes=(), page_size=0, creds=None, engine_params=None, dry_run=False, **params
):
    body = {
        "provider": {"name": provider, "params": params, "creds": creds},
        "engine": {"name": engine, "params": engine_params},
        "nodes": [{"region": "us-east-1", "instances": dict(nodes)}] if nodes else None,
    }
    return prepare(body, Config(pageSize=page_size), Path.cwd(), Workspace(Path.cwd()), None).run(dry_run)
