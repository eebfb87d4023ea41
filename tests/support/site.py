"""An emulated site, with a real `ofm serve` in a process or in a thread."""

import contextlib
import io
import json
import os
import subprocess
import sys
import threading
from pathlib import Path
from unittest import mock

import httpx
import pytest
import yaml

from adapters.files.fabric_writer import write_fabric
from api.cli import main
from api.daemon.daemon import Daemon
from api.http.connections import listen
from api.http.server import http_server
from api.lab.emulated_site import free_port, write_config
from emulator import ibsim
from emulator.lab import Lab
from emulator.switch import Behavior
from ofm.design import testbed
from tests.support.waiting import until

OFM = str(Path(sys.executable).with_name("ofm"))


def ofm(*arguments, expect=0):
    """Runs a command in this process. Returns its JSON if it was asked for, and else all that it printed."""
    out, errors = io.StringIO(), io.StringIO()
    with (
        mock.patch.object(sys, "argv", ["ofm", *map(str, arguments)]),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(errors),
        pytest.raises(SystemExit) as ended,
    ):
        main()
    assert (ended.value.code or 0) == expect, out.getvalue()[-3000:] + errors.getvalue()
    return json.loads(out.getvalue()) if "--json" in arguments else out.getvalue() + errors.getvalue()


@contextlib.contextmanager
def serving(config):
    with Daemon(config) as daemon, listen(daemon.config.http) as listener:
        server = http_server(daemon)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield daemon
        finally:
            server.should_exit = True
            thread.join()


def answers(url):
    with contextlib.suppress(httpx.HTTPError):
        return httpx.get(url, verify=False).is_success


class Site:
    def __init__(self, folder, fabric=None, protocol="restconf", opensm=False, switching_s=0, **settings):
        if opensm and not ibsim.installed():
            pytest.skip("OpenSM and ibsim are not installed; see .ci/services")
        self.folder, self.fabric = folder, fabric or testbed.testbed()
        self._stack = contextlib.ExitStack()
        self.lab = self._stack.enter_context(Lab(self.fabric, folder, protocol, Behavior(switching_s)))
        self.plant = self.lab.plant
        if opensm:
            self.lab.start_opensm()
        write_fabric(self.fabric, folder / "fabric")
        self.config = write_config(self.lab, folder / "fabric", **{"detection": {"mode": "off"}, **settings})
        self.port = yaml.safe_load(self.config.read_text())["http"]["port"]
        self.url = f"http://127.0.0.1:{self.port}"

    def edit(self, change, name="ofm.yaml"):
        settings = yaml.safe_load(self.config.read_text())
        change(settings)
        (self.folder / name).write_text(yaml.safe_dump(settings))
        return self.folder / name

    def twin(self):
        """The configuration and address of a second controller on the same state."""
        port = free_port()
        return self.edit(lambda settings: settings["http"].update(port=port), "twin.yaml"), f"http://127.0.0.1:{port}"

    def serve(self):
        self.daemon = self._stack.enter_context(serving(self.config))
        return self

    def spawn(self, config=None, url=None, env=None, **options):
        with (self.folder / "serve.log").open("a") as log:
            command = [OFM, "serve", "-c", config or self.config]
            process = subprocess.Popen(command, stdout=log, stderr=log, env={**os.environ, **(env or {})}, **options)
        self._stack.callback(process.wait)
        self._stack.callback(process.kill)
        until(lambda: process.poll() is not None or answers(f"{url or self.url}/healthz"), what="ofm serve")
        assert process.poll() is None, (self.folder / "serve.log").read_text()
        return process

    def ofm(self, *arguments, expect=0):
        return ofm(*arguments, "-c", self.config, "--json", expect=expect)

    @property
    def token(self):
        return (self.folder / "ofm.token").read_text().strip()

    def http(self, method, path, token="", url=None, headers=None, **options):
        login = {} if token is None else {"Authorization": f"Bearer {token or self.token}"}
        headers = {**login, **(headers or {})}
        return httpx.request(method, (url or self.url) + path, headers=headers, timeout=120, verify=False, **options)

    def hold(self, ocs, step):
        """The switch hangs at this step of every request, until what is returned is called."""
        released = threading.Event()
        self.lab.switches[ocs].on_step = lambda now: now == step and released.wait()
        self._stack.callback(released.set)
        return released.set

    def mirrors(self):
        return {name: dict(switch.pairs) for name, switch in self.lab.switches.items()}

    def published(self):
        return (self.folder / "topology.conf").read_text()

    def close(self):
        self._stack.close()
