"""An emulated switch's answers to NETCONF operations."""

from __future__ import annotations

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any
from xml.sax.saxutils import escape, quoteattr

from lxml import etree

from emulator.switch import EmulatedSwitch, Rejected

BASE = "urn:ietf:params:xml:ns:netconf:base:1.0"
NOTIFICATION = "urn:ietf:params:xml:ns:netconf:notification:1.0"
SWITCH = "http://www.polatis.com/yang/optical-switch"
VENDOR = "http://www.polatis.com/yang/polatis-switch"
CAPABILITIES = (
    "urn:ietf:params:netconf:base:1.0",
    "urn:ietf:params:netconf:base:1.1",
    "urn:ietf:params:netconf:capability:writable-running:1.0",
    "urn:ietf:params:netconf:capability:notification:1.0",
    f"{SWITCH}?module=optical-switch&revision=2018-03-22",
)


def hello(session: int) -> str:
    listed = "".join(f"<capability>{escape(capability)}</capability>" for capability in CAPABILITIES)
    return f'<hello xmlns="{BASE}"><capabilities>{listed}</capabilities><session-id>{session}</session-id></hello>'


def notification(name: str, port: int) -> str:
    event = f'<{name} xmlns="{VENDOR}"><port-id>{port}</port-id></{name}>'
    return (
        f'<notification xmlns="{NOTIFICATION}"><eventTime>{datetime.now(UTC).isoformat()}</eventTime>'
        f"{event}</notification>"
    )


def answer(switch: EmulatedSwitch, message: bytes, subscribe: Callable[[], None]) -> str:
    switch.receive()
    message_id = ""
    try:
        rpc = etree.fromstring(
            message.strip(), etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True)
        )
        message_id = f" message-id={quoteattr(rpc.get('message-id', ''))}"
        content = _perform(switch, rpc[0], subscribe)
    except Rejected as error:
        content = _error(error.tag, str(error))
    except (etree.XMLSyntaxError, IndexError, ValueError, TypeError):
        content = _error("malformed-message", "the request does not follow the model")
    return f'<rpc-reply xmlns="{BASE}"{message_id}>{content}</rpc-reply>'


def _perform(switch: EmulatedSwitch, operation: Any, subscribe: Callable[[], None]) -> str:
    name = etree.QName(operation).localname
    if name in ("get", "get-config"):
        chosen = operation.find("{*}filter")
        containers = ["cross-connects", *(["opm-power", "product-information"] if name == "get" else [])]
        filters = {c: None if chosen is None else chosen.find(f"{{{SWITCH}}}{c}") for c in containers}
        parts = (_data(switch, c, only) for c, only in filters.items() if chosen is None or only is not None)
        return f"<data>{''.join(parts)}</data>"
    if name == "edit-config":
        if operation.find("{*}target/{*}running") is None:
            raise Rejected("invalid-value", "only the running datastore can be edited")
        for container in operation.find("{*}config"):
            _edit(switch, container, operation.findtext("{*}default-operation", "merge"))
    elif name == "create-subscription":
        if operation.findtext("{*}stream") != "Polatis":
            raise Rejected("invalid-value", "the only stream is Polatis")
        subscribe()
    elif name != "close-session":
        raise Rejected("operation-not-supported", f"{name} is not emulated")
    return "<ok/>"


def _data(switch: EmulatedSwitch, container: str, subtree: Any) -> str:
    keys = [] if subtree is None else [int(key.text) for key in subtree.iter("{*}ingress", "{*}port-id") if key.text]
    if container == "cross-connects":
        pairs = switch.read()
        shown = (port for port in keys or sorted(pairs) if port in pairs)
        content = "".join(f"<pair><ingress>{port}</ingress><egress>{pairs[port]}</egress></pair>" for port in shown)
    elif container == "opm-power":
        readings = switch.power(keys or None).items()
        content = "".join(f"<port><port-id>{port}</port-id><power>{dbm:.2f}</power></port>" for port, dbm in readings)
    else:
        content = "".join(f"<{leaf}>{escape(value)}</{leaf}>" for leaf, value in switch.product().items())
    return f'<{container} xmlns="{SWITCH}">{content}</{container}>' if content else ""


def _edit(switch: EmulatedSwitch, container: Any, default: str) -> None:
    if container.tag == f"{{{SWITCH}}}cross-connects":
        whole = container.get(f"{{{BASE}}}operation", default)
        steps: list[tuple[str, int, int | None]] = []
        if whole in ("replace", "delete", "remove"):
            steps = [("remove", ingress, None) for ingress in switch.pairs]
        for pair in container:
            egress = pair.findtext("{*}egress")
            steps.append(
                (pair.get(f"{{{BASE}}}operation", "merge"), int(pair.findtext("{*}ingress")), egress and int(egress))
            )
        switch.edit(steps)
    elif container.tag == f"{{{SWITCH}}}opm-config":
        switch.wavelengths |= {
            int(p.findtext("{*}port-id")): float(p.findtext("{*}wavelength", "1550")) for p in container
        }
    elif container.tag == f"{{{SWITCH}}}opm-alarm-config":
        thresholds = dict(switch.alarm_thresholds)
        for port in container:
            number = int(port.findtext("{*}port-id"))
            thresholds[number] = float(port.findtext("{*}signal-low-threshold", "-60"))
            if port.findtext("{*}mode") != "POWER_ALARM_ENABLED":
                del thresholds[number]
        switch.alarm_thresholds = thresholds
        switch.raise_alarms()
    else:
        raise Rejected("unknown-element", f"{container.tag} is not emulated")


def _error(tag: str, message: str) -> str:
    return (
        f"<rpc-error><error-type>application</error-type><error-tag>{tag}</error-tag>"
        f"<error-severity>error</error-severity><error-message>{escape(message)}</error-message></rpc-error>"
    )
