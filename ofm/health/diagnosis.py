"""The likely cause of each sickness, and whether an OCS can help. It says what is, and predicts nothing."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ofm.health.judge import Judge
from ofm.health.verdicts import Ailment
from ofm.model.intent import BY_ERRORS, BY_POWER
from ofm.model.plant import Port, Wire

FEWEST_OF_A_DEVICE, FEWEST_OF_AN_OCS = 2, 4


class Finding(NamedTuple):
    part: str
    message: str
    movable: Port | None = None
    """The port whose link would likely be well on a spare port."""
    evidence: str | None = None


def diagnose(judge: Judge) -> list[Finding]:
    """One for each cause: the widest that explains an ailment takes it."""
    intent = judge.intent
    ailments = [
        ailment
        for port, own in judge.ailments.items()
        if port not in judge.dark and port.device not in intent.failed
        if intent.far_end(port) or (judge.is_lit(port) and not intent.is_failed(port))
        for ailment in own
    ]
    findings, explained = [], set[Port]()
    for finding, ports in (*_of_units(judge, ailments), *_of_devices(judge, ailments)):
        if not ports <= explained:
            findings.append(finding)
            explained |= ports
    # Weak light explains errors and a low rate on the same link, and errors explain the rate.
    for ailment in sorted(ailments, key=lambda each: (not each.is_fade, each.kind == "rate", each)):
        if explained.isdisjoint((ailment.port, intent.far_end(ailment.port))) or (
            ailment.is_fade and ailment.port not in explained
        ):
            findings.append(_of_port(judge, ailment))
            explained.add(ailment.port)
    return findings


def _of_units(judge: Judge, ailments: list[Ailment]) -> Iterator[tuple[Finding, set[Port]]]:
    for ocs, ports in _faded_by(ailments, lambda each: judge.plant.fibers[each.port].ocs).items():
        in_use = [port for port in judge.plant.senders[ocs].values() if judge.intent.far_end(port)]
        widely = max(Counter(port.device for port in ports).values()) < len(ports)
        if widely and len(ports) >= FEWEST_OF_AN_OCS and 2 * len(ports) > len(in_use):
            message = (
                f"The light of {len(ports)} ports on {ocs} has faded. The cause is likely that OCS or a trunk into "
                "it, so moving a link cannot help."
            )
            yield Finding(ocs, message), ports


def _of_devices(judge: Judge, ailments: list[Ailment]) -> Iterator[tuple[Finding, set[Port]]]:
    own = [ailment for ailment in ailments if ailment.kind != "path"]
    for device, ports in _faded_by(own, lambda each: each.port.device).items():
        if len(ports) >= FEWEST_OF_A_DEVICE and 2 * len(ports) > sum(map(judge.is_lit, judge.ports_of(device))):
            role = judge.intent.role_of(device)
            message = (
                f"The light of {len(ports)} ports of {device} has faded. The cause is likely its heat, its power or "
                "a shared fiber bundle, so a spare port cannot help."
            )
            yield Finding(device, message + (f" `ofm replace {role}` takes it out." if role else "")), ports


def _faded_by(ailments: list[Ailment], key: Callable[[Ailment], str]) -> dict[str, set[Port]]:
    groups: dict[str, set[Port]] = {}
    for ailment in ailments:
        if ailment.is_fade:
            groups.setdefault(key(ailment), set()).add(ailment.port)
    return groups


def _of_port(judge: Judge, ailment: Ailment) -> Finding:
    port, far = ailment.port, judge.intent.far_end(ailment.port)
    link = str(Wire.between(port, far)) if far else str(port)

    def finding(part: object, cause: str, evidence: str | None = None) -> Finding:
        return Finding(str(part), f"{ailment.evidence} {cause}", port if evidence and far else None, evidence)

    if port not in judge.plant.fibers:
        return finding(link, "It is a direct cable, so no OCS can help. Reseat or replace it.")
    match ailment.kind:
        case "sent":
            return finding(port, "The cause is likely its transceiver, or a dirty or bent transmit fiber.", BY_POWER)
        case "through":
            return finding(port, "The cause is likely its transceiver, its transmit fiber or its mirror.", BY_POWER)
        case "path":
            return finding(link, "The cause is likely a mirror of that OCS, not the transceivers or their fibers.")
        case "errors" if far and judge.is_lit(far):
            cause = f"The light of {far} is steady, so the cause is likely its own receive fiber or transceiver."
            return finding(port, cause, BY_ERRORS)
    return finding(link, "The cause is at one of its ends, and nothing shows which. Reseat and clean both.")
