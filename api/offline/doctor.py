"""Checks a site without changing anything, and says how to mend each failure."""

from __future__ import annotations

import ipaddress
import os
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import cache, partial
from pathlib import Path
from typing import Literal, NamedTuple

from adapters.engines.output_file import OutputFile
from api.config.address import TOKEN_FILE
from api.config.build_adapters import open_engines, open_subnet
from api.offline.site_view import SiteView
from ofm.control.runtime import Runtime
from ofm.errors import OfmError, Refused, some
from ofm.interfaces.publishing import Engine
from ofm.planning.drift import drift_on, wanted_on
from ofm.planning.spares import unprotected
from ofm.topology.canonical import Topology


class Check(NamedTuple):
    name: str
    result: Literal["ok", "warning", "failed"]
    detail: str
    mend: str = ""


class _Doubt(Exception):
    """It works, but not as well as it could."""


def examine(path: Path) -> Iterator[Check]:
    site = SiteView(path)
    yield _check("access", partial(_access, site), "See the section on access in the manual.")
    if site.config.fabric is None:
        return
    for name, probe, mend in (
        (
            "fabric",
            lambda: f"{len(site.fabric.plant.devices)} devices.",
            "Correct the tables; `ofm check` shows every error.",
        ),
        (
            "state",
            lambda: f"{len(site.intent.bindings)} roles are on spares.",
            "Check `state`, or undo the edit to the tables.",
        ),
        ("switches", lambda: f"{len(site.switches)} are configured.", "Correct the `switches` section."),
    ):
        yield (check := _check(name, probe, mend))
        if check.result == "failed":
            return
    yield _check("spares", partial(_spares, site), "Repair failed devices, or add spares that fit.")
    mend = "Check its url, login and certificate or host key. `ofm sync` mends drift; `ofm cabling` names dark fibers."
    with closing(Runtime()) as runtime:
        yield from runtime.each(lambda ocs: _check(ocs, partial(_switch, site, ocs), mend), list(site.switches))
    yield _check(
        "subnet", partial(_subnet, site), "Check the `subnet` section, and that ofm may use the fabric's port."
    )
    topology = cache(site.topology)
    for name, engine in open_engines(site.config, site.base):
        yield _check(
            f"publish {name}",
            partial(_engine, site, topology, engine),
            "Check its params, ofm's rights to its target, and that `ofm serve` runs.",
        )


def _check(name: str, probe: Callable[[], str], mend: str) -> Check:
    try:
        return Check(name, "ok", probe())
    except (_Doubt, OfmError) as error:
        return Check(name, "warning" if isinstance(error, _Doubt) else "failed", str(error), mend)


def _access(site: SiteView) -> str:
    token, tls = site.base / TOKEN_FILE, site.config.tls
    if token.exists() and token.stat().st_mode & 0o077:
        raise Refused(f"Others can read {token}. Run: chmod 600 {token}")
    for file in filter(None, (tls.cert, tls.key, tls.client_ca) if tls else ()):
        if not os.access(site.base / file, os.R_OK):
            raise Refused(f"ssl: {file} cannot be read.")
    with suppress(ValueError):
        if not tls and not ipaddress.ip_address(site.config.http.host).is_loopback:
            raise _Doubt(
                "The API listens beyond loopback without TLS, so tokens cross the network in the clear. Add `ssl`."
            )
    return "TLS is on." if tls else f"It listens on {site.config.http.host}."


def _spares(site: SiteView) -> str:
    if bare := unprotected(site.fabric.plant, site.intent):
        raise _Doubt(f"No spare can fill {some(bare)}.")
    return "Every switch role has a spare that fits."


def _switch(site: SiteView, ocs: str) -> str:
    plant, switch = site.fabric.plant, site.switches[ocs]
    product, table, power = switch.identity(), switch.read(), switch.power()
    if drift := drift_on(plant, ocs, wanted_on(plant, site.intent, ocs), table):
        raise Refused(f"{len(drift)} cross-connects differ from the intent.")
    if not power:
        raise _Doubt("It has no power monitors, so dead devices are found only through the subnet manager or alerts.")
    ports = (port for number, port in plant.senders[ocs].items() if power.get(number, 0) < site.config.dark_dbm)
    if dark := [
        port for port in ports if port.device not in site.intent.failed and port not in site.intent.failed_ports
    ]:
        raise _Doubt(f"No light comes from {some(dark)}.")
    return (
        f"{product['manufacturer']} {product['model-name']}, with {len(table)} cross-connects and "
        f"{len(power)} monitors."
    )


def _subnet(site: SiteView) -> str:
    section = site.config.subnet
    manager = open_subnet(section, site.base)
    if hasattr(manager, "require_running"):
        manager.require_running()
    survey = manager.survey(site.fabric.plant, site.intent)
    seen = survey.links if survey else None
    if seen is None and section.kind == "webhook":
        raise _Doubt("A webhook cannot be checked without telling it of a change.")
    if seen is not None and not seen:
        raise Refused(
            "It shows none of the fabric's links. Check this machine's own port, and give the switches a guid."
        )
    return "None is configured, so convergence is not proved." if seen is None else f"It sees {len(seen)} links."


def _engine(site: SiteView, topology: Callable[[], Topology], engine: Engine) -> str:
    file = getattr(engine, "file", None)
    path = file.path if isinstance(file, OutputFile) else getattr(engine, "path", None)
    if path and not os.access(path.parent, os.W_OK):
        raise Refused(f"{path.parent} does not exist, or cannot be written. The file is replaced by a rename in it.")
    changes = engine.publish(topology(), dry_run=True).changes
    if changes and site.has_run():
        raise Refused(f"{path or 'What is published'} differs from the fabric in {len(changes)} places.")
    if changes and path and path.exists():
        raise _Doubt(f"{path} differs from the fabric in {len(changes)} places. The first start will replace it.")
    return (
        f"A publish now would make {len(changes)} changes; its right to write was not tried."
        if changes
        else "It is up to date."
    )
