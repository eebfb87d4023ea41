"""What Alertmanager says is down. A part stays reported while any alert that names it fires."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping

from ofm.control.controller import Controller
from ofm.errors import BadInput, NotFound

SETTING = "reports"
MAX_FIRING = 10_000


class Reports:
    """Any thread may call it. A change is stored first, under its lock, and then believed."""

    def __init__(self, controller: Controller) -> None:
        self._journal, self._observed, self._plant = controller.journal, controller.observed, controller.state.plant
        self._lock = controller.runtime.lock()
        stored: dict[str, str] = json.loads(self._journal.setting(SETTING) or "{}")
        self._firing = {fingerprint: target for fingerprint, target in stored.items() if self._exists(target)}
        self._observed.note_reports(self._firing.values())

    def take(self, alerts: Mapping[str, str | None]) -> None:
        """Each fingerprint with the part that it names, or None if it is resolved."""
        with self._lock:
            firing = {fingerprint: target for fingerprint, target in {**self._firing, **alerts}.items() if target}
            if len(firing) > MAX_FIRING:
                raise BadInput(f"More than {MAX_FIRING:,} alerts would be firing. Send ofm only those of dead parts.")
            self._replace(firing)

    def forget(self, targets: Collection[str]) -> None:
        with self._lock:
            self._replace({fingerprint: t for fingerprint, t in self._firing.items() if t not in targets})

    def _replace(self, firing: dict[str, str]) -> None:
        if firing != self._firing:
            self._journal.set_setting(SETTING, json.dumps(firing))
            self._firing = firing
            self._observed.note_reports(firing.values())

    def _exists(self, target: str) -> bool:
        try:
            return bool(self._plant.part(target))
        except NotFound:  # It has left the tables.
            return False
