"""Builds the adapters that a configuration names."""

from __future__ import annotations

from pathlib import Path
from urllib.parse import urlsplit

import httpx

from adapters.clients.http import tls_context
from adapters.engines.kubernetes.labels import LabelEngine
from adapters.engines.slurm.engine import SlurmEngine
from adapters.notifiers.webhook import Notifier
from adapters.optical.login import Login
from adapters.plugins.registry import make_engine
from adapters.schedulers.drain import Drain, Scheduler
from adapters.schedulers.kubernetes_cordon import Cordon
from adapters.schedulers.kubernetes_health import KubernetesHealth
from adapters.schedulers.slurm_drain import SlurmDrain
from adapters.schedulers.slurm_health import SlurmHealth
from adapters.stores.database import Database, is_postgres
from adapters.subnet.infiniband_diags import Diagnostics
from adapters.subnet.none import NoSubnetManager
from adapters.subnet.opensm import OpenSm
from adapters.subnet.ufm import Ufm
from adapters.subnet.webhook import Webhook
from api.config.schema import SCHEMES, Config, PublishEntry, SubnetSection, SwitchSection
from ofm.errors import BadInput, did_you_mean, some
from ofm.interfaces.optical import OpticalSwitch
from ofm.interfaces.prepare import PrepareStep
from ofm.interfaces.publishing import Engine
from ofm.interfaces.scheduler import HostKeeper
from ofm.interfaces.subnet import SubnetManager
from ofm.interfaces.workspace import Workspace
from ofm.model.plant import Plant


def open_database(config: Config, base: Path) -> Database:
    return Database(config.state if is_postgres(config.state) else str(base / config.state), config.lease)


def open_switches(config: Config, base: Path, plant: Plant) -> dict[str, OpticalSwitch]:
    problems = [
        f"switches.{name}: the fabric has no such OCS.{did_you_mean(name, plant.ocs_units)}"
        for name in config.switches
        if name not in plant.senders
    ]
    if missing := [ocs for ocs in plant.ocs_units if ocs not in config.switches]:
        problems.append(
            f"switches: there is no entry for {some(missing)}. Give each OCS a url, username and password_env."
        )
    if problems:
        raise BadInput(*problems)
    return {name: open_switch(name, section, base) for name, section in config.switches.items()}


def open_switch(name: str, section: SwitchSection, base: Path) -> OpticalSwitch:
    url = urlsplit(section.url)
    login = Login(
        name,
        url.hostname or "",
        url.port or SCHEMES[url.scheme],
        section.username,
        section.secret("password", base, f"switches.{name}"),
        section.timeout,
        tls=url.scheme.endswith("https"),
        root=url.path.rstrip("/") or "/api",
        ca_file=_under(base, section.ca_file),
        known_hosts=_under(base, section.known_hosts),
        key_file=_under(base, section.key_file),
        wavelength_nm=section.wavelength_nm,
    )
    if url.scheme == "netconf":
        from adapters.optical.polatis.netconf import NetconfSwitch

        return NetconfSwitch(login)
    from adapters.optical.polatis.restconf import RestconfSwitch

    return RestconfSwitch(login)


def diagnostics_of(section: SubnetSection, base: Path) -> Diagnostics:
    options = [*(("-C", section.ca) if section.ca else ()), *(("-P", str(section.port)) if section.port else ())]
    return Diagnostics(section.command_prefix, options, section.env, _under(base, section.workdir))


def open_subnet(section: SubnetSection, base: Path) -> SubnetManager:
    if section.kind == "none":
        return NoSubnetManager()
    if section.kind == "opensm":
        return OpenSm(
            diagnostics_of(section, base), _under(base, section.pid_file), section.sweep_command, section.timeout
        )
    token, password = (section.secret(name, base, "subnet") for name in ("token", "password"))
    scheme = "Basic" if section.kind == "ufm" else "Bearer"  # UFM takes its token under the word Basic.
    client = httpx.Client(
        auth=(section.username, password) if password and not token else None,
        headers={"Authorization": f"{scheme} {token}"} if token else {},
        verify=tls_context(_under(base, section.ca_file)),
        timeout=section.timeout,
        trust_env=False,
    )
    if section.kind == "ufm":
        return Ufm(client, str(section.url), bool(token), section.timeout)
    return Webhook(client, str(section.url), section.timeout)


def open_engines(config: Config, base: Path) -> list[tuple[str, Engine]]:
    default = config.engine and config.provider in ("", "fabric") and not config.publish
    entries = enumerate(
        [PublishEntry(engine=config.engine, params=config.engine_params)] if default else config.publish
    )
    return [(e.engine, make_engine(e.engine, e.params, Workspace(base), f"publish[{i}]")) for i, e in entries]


def open_notifiers(config: Config, base: Path) -> list[Notifier]:
    notifiers = []
    for name, entry in ((f"notify[{index}]", entry) for index, entry in enumerate(config.notify)):
        url, token = (entry.secret(key, base, name) for key in ("url", "token"))
        if not url.startswith(("http://", "https://")):
            raise BadInput(f"{name}: give url, or url_env, an http:// or https:// address.")
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        client = httpx.Client(headers=headers, verify=tls_context(_under(base, entry.ca_file)), timeout=10)
        notifiers.append(Notifier(name, client, url, entry.events))
    return notifiers


def prepare_steps(engines: list[tuple[str, Engine]], config: Config) -> list[PrepareStep]:
    """Hosts are drained in the schedulers that the topology is published to."""
    schedulers: list[Scheduler] = [Cordon(engine.cluster) for _, engine in engines if isinstance(engine, LabelEngine)]
    if any(isinstance(engine, SlurmEngine) for _, engine in engines):
        schedulers.append(SlurmDrain(config.drain_timeout))
    return [Drain(schedulers)]


def host_keepers(engines: list[tuple[str, Engine]], config: Config) -> list[HostKeeper]:
    clusters = [engine.cluster for _, engine in engines if isinstance(engine, LabelEngine)]
    keepers: list[HostKeeper] = [
        KubernetesHealth(cluster, f"Kubernetes {number}" if number > 1 else "Kubernetes")
        for number, cluster in enumerate(clusters, 1)
    ]
    if any(isinstance(engine, SlurmEngine) for _, engine in engines):
        keepers.append(SlurmHealth())
    if config.health.drain and not keepers:
        raise BadInput("health.drain: there is nothing to drain in. Add a slurm or k8s engine to `publish`.")
    return keepers


def _under(base: Path, path: Path | None) -> Path | None:
    return base / path.expanduser() if path else None
